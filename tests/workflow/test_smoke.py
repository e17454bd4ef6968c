import re
from pathlib import Path

import pytest
from pictures import pictures, write_backbone, write_folders
from support import ROOT
from workflows import read_metrics, snakemake, write_study

from qbench.support.files import read_json


@pytest.mark.slow
def test_the_smoke_study_runs_to_its_report_and_then_nothing():
    study = ROOT / "studies/smoke.yaml"
    run = snakemake(study=study)
    sources = "".join(path.read_text() for path in (ROOT / "workflow/rules").iterdir())
    rules = re.findall(r"^(?:rule|use rule \w+ as) (\w+)", sources, re.M)
    on_request = {"finalize", "subgroups", "importance", "embed", "shift", "shift_gpu"}
    on_request.add("learning_curve")
    unused = {"download", "train_images", *on_request}
    assert set(re.findall(r"\(Rule: (\w+)\)", run.output)) == {*rules, "all"} - unused
    assert str(Path("results/smoke/report.html").absolute()) in run.output
    assert "qbench ui" in run.output

    metrics = read_metrics("smoke")
    assert metrics["status"].tolist() == ["ok"] * 36
    metrics = metrics[metrics["calibrator"] == "none"]
    assert metrics.loc["lr", "accuracy"] > 0.75
    network = read_json(Path("results/smoke/cells/digits/lenet5_qmdm/r0/run.json"))
    assert list(network["files"]) == ["predictions.parquet", "inner_fits.parquet", "weights.keras"]
    assert len(network["folds"][0]["history"]) == 3
    for name, n_drawn in {"heart": 13, "digits": 11}.items():
        drawn = read_json(Path(f"results/smoke/figures/{name}.json"))["files"]
        assert sum(file.endswith(".svg") and "/models/" not in file for file in drawn) == n_drawn
    page = Path("results/smoke/report.html").read_text()
    assert 'id="figure-digits/models/lenet5_qmdm/recalibrated"' in page

    assert snakemake(study=study).idle


@pytest.mark.slow
def test_the_full_study_has_a_job_per_repeat():
    output = snakemake("--dry-run", "--quiet", "rules", study=ROOT / "studies/full.yaml").output
    counts = dict(re.findall(r"^(train\w*) +(\d+)", output, re.M))
    assert counts == {"train": str(5 * 15 * 5), "train_gpu": str(2 * 10)}


@pytest.mark.slow
def test_images_go_through_a_backbone_and_a_shift_and_then_nothing_runs():
    write_folders("pets", *pictures())
    shift = {"kinds": ["blur"], "strengths": [1], "foreign": "digits"}
    entry = {"name": "pets", "path": "pets", "backbone": write_backbone(), "shift": shift}
    write_study(datasets=[entry, {"name": "heart", "shift": True}])
    assert {"embed", "shift", "shift_gpu"} <= set(re.findall(r"Rule: (\w+)", snakemake().output))
    assert "AUROC of the confidence" in Path("results/small/tables/pets/foreign.md").read_text()
    assert snakemake().idle
