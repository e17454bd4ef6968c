"""A fault gets a clear message, and costs no finished work."""

import os
import signal
import time
from pathlib import Path

import pytest
from fault_drill import drill, mlflow_runs
from workflows import read_metrics, snakemake, start, write_study

CAUSES = {
    "raises": "RuntimeError: out of <b>luck</b>",
    "returns_nan": "Moody.predict_proba is faulty",
    "hangs": "exceeded its time limit",
    "dies": "ended without a result",
    "full_disk": "The disk is full",
}


def moody(fault, **fields):
    return {"name": fault, "estimator": "faulty.Moody", "params": {"fault": fault}, **fields}


def cell_runs():
    names = {f"heart × {model}" for model in ("nb", *CAUSES)}
    return sorted(row[1:] for row in mlflow_runs(Path()) if row[0] in names and "active" in row)


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="fills the disk with Linux's /dev/full")
def test_failed_cells_are_reported_and_retried_alone():
    models = [moody(fault) for fault in CAUSES if fault != "hangs"]
    write_study(models=["nb", *models, moody("hangs", resources={"time_limit_minutes": 0.1})])
    for fault in CAUSES:
        Path(fault).touch()
    unwritable = Path("results/small/cells/heart/full_disk/r0/.partial.predictions.parquet")
    unwritable.parent.mkdir(parents=True)
    unwritable.symlink_to("/dev/full")

    failed = snakemake(expect=1)
    metrics, page = read_metrics(), Path("results/small/report.html").read_text()
    assert metrics["status"].tolist() == ["ok"] + ["failed"] * 5
    for model, cause in CAUSES.items():
        assert cause in metrics.loc[model, "reason"]
        assert cause in failed.output.rpartition("Cells: 1 ok, 5 failed")[2]
        assert cause.replace("<", "&lt;").replace(">", "&gt;") in page
    assert "Traceback" not in failed.output
    assert cell_runs() == [("FAILED", "active")] * 5 + [("FINISHED", "active")]

    for fault in CAUSES:
        Path(fault).unlink()
    write_study(models=["nb", *models, moody("hangs")])
    assert snakemake().jobs == {f"Train heart × {model}" for model in CAUSES}
    assert set(read_metrics()["status"]) == {"ok"}
    assert cell_runs() == [("FINISHED", "active")] * 6


def test_ctrl_c_stops_at_once_and_fails_no_cell():
    write_study(models=[moody("hangs")])
    Path("hangs").touch()
    with start() as run:
        while run.poll() is None and not Path("fits").exists():
            time.sleep(0.1)
        os.killpg(run.pid, signal.SIGINT)
        assert "run the same command to go on" in run.stdout.read()
    assert not Path("results/small/metrics.csv").exists()


def test_the_message_after_a_kill_says_how_to_go_on():
    write_study()
    with start() as run:
        next(line for line in run.stdout if line.startswith("Job "))
        os.killpg(run.pid, signal.SIGKILL)
    assert "--unlock" in snakemake(expect=1).output


@pytest.mark.slow
def test_a_short_fault_drill(tmp_path):
    assert drill(tmp_path, write_study(search={"trials": 30}), n_kills=3, seed=0)
