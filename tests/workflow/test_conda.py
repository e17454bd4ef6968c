"""`--sdm conda`, which downloads its packages from conda-forge and PyPI."""

import shutil
from pathlib import Path

import pytest
from fault_drill import scores
from support import ROOT
from workflows import snakemake, write_study

# Added to the second clone's package.
TELLS_WHERE_IT_RUNS = """
import pathlib, sys
with pathlib.Path("pythons").open("a") as file:
    print(sys.prefix, file=file)
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_conda_gives_the_same_digits_and_runs_each_clones_own_code(tmp_path):
    study = write_study(models=["lr", "qmc", "boosting", "ensemble"], calibrators=["temperature"])
    conda = ["--sdm", "conda", "--conda-prefix", tmp_path / "shared"]
    channels = {"CONDA_CHANNELS": "conda-forge"}
    snakemake("--directory", "conda", *conda, "results/small/metrics.csv", study=study, **channels)
    snakemake("--directory", "plain", "results/small/metrics.csv", study=study)
    assert scores(Path("conda")) == scores(Path("plain"))

    clone = Path("clone").absolute()
    for name in ("src", "workflow", "envs", "profiles"):
        shutil.copytree(ROOT / name, clone / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, clone)
    with (clone / "src/qbench/__init__.py").open("a") as package:
        package.write(TELLS_WHERE_IT_RUNS)
    second = {"snakefile": clone / "Snakefile", "PYTHONPATH": str(clone / "src")}
    snakemake(*conda, "results/small/splits/heart/r0.json", **second, **channels)
    (environment,) = (path for path in Path("shared").iterdir() if path.is_dir())
    assert str(environment.absolute()) in Path("pythons").read_text().split()
