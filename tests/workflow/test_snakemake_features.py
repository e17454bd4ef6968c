"""What Snakemake offers for any workflow works for this one: it sees the real files."""

import io
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import yaml
from fault_drill import mlflow_runs, scores
from support import ROOT, SMALL, customers, qbench
from workflows import snakemake, start, wait_for_a_fit, write_study

from qbench.data.sources.source import BUNDLED
from qbench.support.files import WRITTEN

RESULTS = Path("results/small")
MODELS = ["lr", {"name": "nb", "space": {}}]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_study(models=MODELS)
        snakemake()
    return folder


def files_in(folder):
    found = (path.relative_to(folder.parents[1]) for path in folder.rglob("*") if path.is_file())
    return {str(path) for path in found if "logs" not in path.parts and WRITTEN not in path.name}


@pytest.mark.slow
def test_a_result_as_the_target_runs_only_what_it_needs():
    write_study(datasets=["heart", "glass"], models=MODELS)
    run = snakemake(RESULTS / "cells/heart/lr/r0/predictions.parquet")
    assert run.jobs == {"Search heart × lr", "Train heart × lr"}
    assert [path.name.split("-")[0] for path in Path("cache/datasets").iterdir()] == ["heart"]
    assert not (RESULTS / "scores").exists()

    planned = snakemake(RESULTS / "figures/heart/reliability.pdf", "--dry-run")
    assert planned.jobs == {"Search heart × nb", "Train heart × nb"}
    assert "glass" not in planned.output

    assert not snakemake(RESULTS / "splits/glass.parquet", "--dry-run").jobs

    snakemake(RESULTS / "models/heart/lr/model.json")
    assert (RESULTS / "models/heart/lr/model.skops").exists()
    assert not (RESULTS / "cells/glass").exists()

    # Glass has no scores yet, which only MLflow needs.
    pd.read_csv(BUNDLED / "heart.csv.gz").head(5).to_csv("new.csv", index=False)
    assert "for 5 rows" in qbench("predict", ".", "new.csv", "--dataset", "heart", "--model", "nb")
    qbench("track", error="needs the scores of glass")


@pytest.mark.slow
def test_the_summary_lists_every_result(finished, monkeypatch):
    monkeypatch.chdir(finished)
    output = snakemake("--summary").output
    table = pd.read_csv(io.StringIO(output[output.index("output_file") :]), sep="\t").dropna()
    listed = table[table["output_file"].str.startswith("results")]
    folder = str(RESULTS / "figures/heart/models")
    files = {folder if name.startswith(folder) else name for name in files_in(finished / RESULTS)}
    assert set(listed["output_file"]) == files
    assert set(listed["plan"]) == {"no update"}


@pytest.mark.slow
def test_snakemakes_report_holds_the_figures_and_tables(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(finished)
    snakemake("--report", tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        held = {archive.read(name) for name in archive.namelist()}
    figures = "figures/heart/reliability.svg", "figures/heart/models/nb/classes.svg"
    for name in (*figures, "tables/heart/scores.tex", "report.html"):
        assert (RESULTS / name).read_bytes() in held


@pytest.mark.slow
def test_another_workflow_uses_this_one_as_a_module_with_a_prefix(finished):
    Path("Snakefile").write_text((ROOT / "tests/workflow/parent.smk").read_text())
    settings = {"qbench_snakefile": str(ROOT / "Snakefile"), "qbench": SMALL | {"models": MODELS}}
    Path("parent.yaml").write_text(yaml.safe_dump(settings))
    assert "--rerun-triggers" in snakemake(snakefile="Snakefile", study="parent.yaml").output
    assert Path("copy.csv").read_text() == (Path("bench") / RESULTS / "metrics.csv").read_text()
    assert scores(Path("bench")) == scores(finished)
    assert files_in("bench" / RESULTS) == files_in(finished / RESULTS)
    assert mlflow_runs(Path("bench")) == mlflow_runs(finished)
    assert not {"results", "cache", "mlflow.db"} & {path.name for path in Path().iterdir()}
    assert snakemake(snakefile="Snakefile", study="parent.yaml").idle


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("rsync"), reason="the fs plugin needs rsync")
def test_jobs_on_machines_that_share_only_a_storage(finished, tmp_path_factory):
    """Each job runs in an empty folder of its own, and one of them fails."""
    # Snakemake sends the jobs only the sources that are inside the working folder.
    for name in ("Snakefile", "config.yaml", "workflow", "profiles", "envs"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, name)
    customers().to_csv("own.csv", index=False)
    own = {"name": "own", "path": "own.csv", "target": "Churn"}
    moody = {"name": "moody", "estimator": "faulty.Moody", "datasets": ["heart"]}
    write_study(datasets=["heart", own], models=["lr", moody, "ensemble"])
    store, machines = map(tmp_path_factory.mktemp, ("store", "machines"))
    options = ["--executor", "cluster-generic", "--jobs", "2", "--shared-fs-usage", "none"]
    options += ["--cluster-generic-submit-cmd", ROOT / "tests/workflow/run_elsewhere.sh"]
    options += ["--cluster-generic-status-cmd", "echo", "--seconds-between-status-checks", "1"]
    options += ["--default-storage-provider", "fs", "--default-storage-prefix", store]
    options += ["--job-deploy-sources"]
    snakemake(*options, snakefile="Snakefile", expect=1, MACHINES=str(machines))

    assert not RESULTS.exists()
    table = pd.read_csv(store / RESULTS / "metrics.csv").set_index(["dataset", "model"])
    assert table["status"].tolist() == ["ok", "failed", "skipped", "ok"]
    assert "out of <b>luck</b>" in table.loc[("heart", "moody"), "reason"]
    assert table["brier"].iloc[0] == pd.read_csv(finished / RESULTS / "metrics.csv")["brier"][0]
    assert "Failed on Heart" in (store / RESULTS / "report.html").read_text()


@pytest.mark.slow
def test_a_failed_cell_is_reported_also_with_a_relative_directory():
    write_study(models=[*MODELS, {"name": "moody", "estimator": "faulty.Moody"}, "ensemble"])
    Path("inner").mkdir()
    Path("inner/raises").touch()
    assert "Cells: 3 ok, 1 failed" in snakemake("--directory", "inner", expect=1).output
    statuses = pd.read_csv("inner" / RESULTS / "metrics.csv")["status"]
    assert statuses.tolist() == ["ok", "ok", "failed", "ok"]

    Path("inner/raises").unlink()
    assert "Combine the models" in snakemake("--directory", "inner", "--dry-run").output


@pytest.mark.slow
def test_an_edit_during_the_run_does_not_cost_the_report():
    Path("mine.py").write_text((ROOT / "tests/faulty.py").read_text())
    hangs = {"estimator": "mine.py:Moody", "params": {"fault": "hangs"}}
    slow = {"name": "slow", **hangs, "resources": {"time_limit_minutes": 0.1}}
    write_study(models=[{"name": "fine", "estimator": "mine.py:Moody"}, slow])
    Path("hangs").touch()
    with start() as run:
        wait_for_a_fit(run)
        Path("mine.py").write_text(Path("mine.py").read_text() + "EDITED = True\n")
        assert "Cells: 1 ok, 1 failed" in run.stdout.read()


@pytest.mark.slow
def test_a_final_model_that_fails_leaves_the_earlier_one():
    moody = {"name": "moody", "estimator": "faulty.Moody"}
    record = RESULTS / "models/heart/moody/model.json"
    write_study(models=[moody])
    snakemake(record)
    record.with_name("notes.txt").write_text("mine")
    before, n_fits = record.read_text(), Path("fits").read_text()

    write_study(models=[moody], metrics={"n_bins": 5})
    snakemake(record)
    assert (record.read_text(), Path("fits").read_text()) == (before, n_fits)

    write_study(models=[moody], calibrators=["platt"])
    Path("raises").touch()
    snakemake(record, expect=1)
    assert (record.read_text(), record.with_name("notes.txt").read_text()) == (before, "mine")
