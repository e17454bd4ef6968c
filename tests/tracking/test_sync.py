import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from fault_drill import mlflow_runs
from support import run_jobs, small_plan

from qbench.files import read_json
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.records import TrackRecord
from qbench.tracking.destination import destination, how_to_open, is_synced
from qbench.tracking.sync import track

from mlflow import MlflowClient  # isort: skip  (qbench.tracking turns telemetry off first)

STUDY = {"models": ["lr", {"name": "kqm", "params": {"epochs": 4}}]}


@pytest.fixture
def plan():
    plan = small_plan(**STUDY)
    run_jobs(plan)
    return plan


def tracked(plan):
    track(plan, IN_PLACE, [])
    return TrackRecord.read(plan.record("track"))


def runs_by_name(record):
    runs = MlflowClient(destination()).search_runs([record.experiment_id])
    by_name = {run.info.run_name: run for run in runs}
    assert len(by_name) == len(runs)
    return by_name


def test_a_cell_is_a_run_with_a_child_per_trained_model(plan):
    runs, client = runs_by_name(tracked(plan)), MlflowClient(destination())
    assert len(runs) == 2 * (1 + 2)
    cell, child = runs["heart × kqm"], runs["heart × kqm, repeat 0, fold 1"]
    row = pd.read_csv(plan.folder / "metrics.csv").iloc[1]
    assert cell.data.metrics["brier"] == pytest.approx(row["brier"])
    assert (cell.data.params["epochs"], cell.data.params["search.trials"]) == ("4", "3")
    artifacts = {Path(file.path).name for file in client.list_artifacts(cell.info.run_id, "r0")}
    assert artifacts == {"predictions.parquet", "run.json", "search.json", "trials.csv"}

    assert child.data.tags["mlflow.parentRunId"] == cell.info.run_id
    chosen = read_json(plan.tasks[1].search_record)["chosen"][1]
    assert child.data.params["n_prototypes"] == str(chosen["n_prototypes"])
    trials = sorted(
        client.get_metric_history(child.info.run_id, "trial/log_loss"), key=lambda m: m.step
    )
    expected = pd.read_csv(plan.tasks[1].trials).query("fold == 1")["value"].tolist()
    assert [point.value for point in trials] == pytest.approx(expected)
    assert len(client.get_metric_history(child.info.run_id, "epoch/loss")) == 4

    before = mlflow_runs(Path())
    assert is_synced(tracked(plan))
    assert mlflow_runs(Path()) == before


def test_a_sync_that_is_cut_off_anywhere_ends_like_a_clean_one(plan, monkeypatch):
    tracked(plan)
    clean = mlflow_runs(Path())
    monkeypatch.chdir(shutil.copytree(".", "again", ignore=shutil.ignore_patterns("ml*", "again")))

    def break_after(method):
        original = getattr(MlflowClient, method)

        def broken(*arguments, **keywords):
            original(*arguments, **keywords)
            raise ConnectionError

        return broken

    for method in ("create_run", "log_batch", "set_terminated", "log_artifact", "create_run"):
        with monkeypatch.context() as patch:
            patch.setattr(MlflowClient, method, break_after(method))
            assert not is_synced(tracked(plan))
    assert is_synced(tracked(plan))
    assert mlflow_runs(Path()) == clean


def test_runs_of_changed_cells_are_marked_superseded(plan):
    tracked(plan)
    changed = small_plan(models=[{"name": "lr", "params": {"C": 1}}, STUDY["models"][1]])
    run_jobs(changed)
    runs = runs_by_name(tracked(changed))
    old = {name for name, run in runs.items() if run.data.tags["superseded"] == "true"}
    assert (len(runs), len(old)) == (9, 3)
    assert "heart × lr (superseded)" in old


def test_artifacts_follow_a_moved_folder(plan, monkeypatch, tmp_path_factory):
    record = tracked(plan)
    moved = tmp_path_factory.mktemp("moved") / "with space"
    Path.cwd().rename(moved)
    monkeypatch.chdir(moved)
    assert not is_synced(record)
    run = runs_by_name(tracked(plan))["heart × lr"]
    assert len(MlflowClient(destination()).list_artifacts(run.info.run_id, "r0")) == 4


def test_a_damaged_database_is_left_alone_with_a_remedy(plan, capsys):
    Path("mlflow.db").write_text("not a database" * 100)
    assert not is_synced(tracked(plan))
    assert "delete it to rebuild it" in capsys.readouterr().err
    assert Path("mlflow.db").read_text().startswith("not a database")


def test_a_password_stays_out_of_the_records(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://ada:secret@127.0.0.1:1/base")
    assert destination() == "http://127.0.0.1:1/base"


@contextmanager
def mlflow_server(port):
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(port)]
    command += ["--host", "127.0.0.1", "--backend-store-uri", "sqlite:///server.db"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, env=environment, start_new_session=True) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                        break
                time.sleep(0.2)
            yield
        finally:
            os.killpg(server.pid, 9)


def test_a_server_that_is_down_and_comes_back(plan, monkeypatch, capsys):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        record = tracked(plan)
    assert not is_synced(record)
    assert "Nothing is lost" in capsys.readouterr().err
    assert "not up to date" in how_to_open(record, plan.folder)

    with mlflow_server(port):
        record = tracked(plan)
        assert is_synced(record)
        runs = runs_by_name(tracked(plan))
        assert [run.info.status for run in runs.values()] == ["FINISHED"] * 6
        assert len(MlflowClient().list_artifacts(runs["heart × lr"].info.run_id, "r0")) == 4
    assert not Path("mlflow.db").exists()
