"""The cluster profiles, on the Slurm that .ci/start-slurm sets up."""

from pathlib import Path

import pytest
from fault_drill import mlflow_runs, scores
from support import ROOT
from workflows import has_test_cluster, slurm, snakemake, write_study

from qbench.support.files import read_json

pytestmark = pytest.mark.slow

QUICK = ["--seconds-between-status-checks", "1", "--latency-wait", "5"]


@pytest.fixture(autouse=True)
def _needs_the_test_cluster():
    if not has_test_cluster():
        pytest.skip("needs the Slurm that .ci/start-slurm starts")


def submitted():
    """Return each job of this test's folder as (partition, generic resources, memory, minutes)."""
    fields = "WorkDir:500,Partition,tres-per-job,tres-per-node,MinMemory,TimeLimit"
    lines = slurm("squeue", "--noheader", "--states=all", "--sort=i", f"--Format={fields}")
    jobs = [line.split() for line in lines.splitlines()]
    return [(j[1], "gpu" in j[2] + j[3], *j[4:]) for j in jobs if Path(j[0]) == Path.cwd()]


def test_the_slurm_profile_gives_a_local_runs_results():
    tiny = {"params": {"epochs": 1}, "max_train_rows": 100}
    networks = [
        {"name": "lenet5", "space": {}, **tiny},
        {"name": "lenet5_qmdm", "search": {"trials": 1}, **tiny},
    ]
    study = write_study(datasets=["digits"], models=networks)
    # This Slurm keeps no accounts, so sacct would never answer.
    options = ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "1"]
    run = snakemake("--profile", ROOT / "profiles/slurm", *options, *QUICK)

    network = read_json(Path("results/small/cells/digits/lenet5_qmdm/r0/run.json"))
    assert network["cuda_visible_devices"] == "0"
    # Two jobs for each network. The others: preprocess, evaluate, figures and report.
    assert sorted(job[:2] for job in submitted()) == [("cpu", False)] * 4 + [("gpu", True)] * 4
    assert "Cells: 2 ok" in run.output
    assert mlflow_runs(Path())

    snakemake("--directory", "local", "results/small/metrics.csv", study=study)
    assert scores(Path()) == scores(Path("local"))


def test_the_generic_profile_retries_with_more_memory_and_time():
    model = {"name": "m", "estimator": "faulty.Moody", "gpu": True}
    write_study(models=[model])
    Path("raises").touch()
    profile = ["--profile", ROOT / "profiles/cluster-generic", "--retries", "1", "--no-hooks"]
    snakemake("results/small/cells/heart/m/r0/run.json", *profile, *QUICK, expect=1)
    preprocess, search, *train = submitted()
    assert (preprocess[:2], search[:2]) == (("cpu", False), ("gpu", True))
    assert train == [("gpu", True, "1000M", "5:00"), ("gpu", True, "2000M", "10:00")]
