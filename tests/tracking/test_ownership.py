"""Folders with one study name in one store. test_servers.py has them on a real server."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from support import run_jobs, small_plan
from tracking_support import mlflow_client, runs_by_name, skip_last_cell, tracked

from qbench.study.results.destination import is_synced
from qbench.support.files import write_json
from qbench.support.storage.mirror import INDEX
from qbench.tracking.store import folder_id


def test_an_id_moves_with_its_folder_and_a_copy_gets_another(monkeypatch):
    def id_of(folder):
        with chdir(folder):
            return folder_id()

    Path("first").mkdir()
    first = id_of("first")
    assert id_of(Path("first").rename("moved")) == first
    copy = id_of(shutil.copytree("moved", "copy"))
    assert first == id_of("moved") != copy == id_of("copy")
    monkeypatch.setattr("socket.gethostname", lambda: "another-machine")
    assert id_of("moved") == first
    assert id_of(Path("copy").rename("sent")) != copy


def test_a_copy_goes_on_with_the_runs_of_its_copied_database(plan):
    record = tracked(plan)
    with chdir(shutil.copytree(".", "copy", ignore=shutil.ignore_patterns("copy"))):
        assert tracked(plan).last_run_id == record.last_run_id
    Path("mlflow.db").unlink()
    with pytest.MonkeyPatch.context() as patch:
        # Or MLflow would go on with its open connection to the deleted file.
        patch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db?timeout=30")
        rebuilt = tracked(plan)
    assert (rebuilt.status, rebuilt.study_id) == ("ok", record.study_id)
    assert rebuilt.destination == record.destination


def test_runs_without_an_id_are_adopted_only_by_the_folder_that_trained_them(plan, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('team.db').absolute()}")
    skip_last_cell(plan := small_plan(models=["lr", "nb"]))
    record, client = tracked(plan), mlflow_client()
    ids = {name: run.info.run_id for name, run in runs_by_name(record).items()}
    for run_id in ids.values():
        # As release 31bdf96 logged them. It had no run for the report.
        client.set_tag(run_id, "qbench.key", "unknown")
        for tag in ("study_id", "qbench.run"):
            client.delete_tag(run_id, tag)
    client.delete_run(ids.pop("small: report"))

    Path("other").mkdir()
    with chdir("other"):
        # The same scores, so only the time of training differs.
        run_jobs(small_plan())
        skip_last_cell(plan)
        other = runs_by_name(tracked(plan))
    assert other.keys() > ids.keys()
    assert not any("study_id" in client.get_run(run_id).data.tags for run_id in ids.values())
    after = {name: run.info.run_id for name, run in runs_by_name(tracked(plan)).items()}
    assert after.items() > ids.items()


def test_a_releases_run_is_superseded_only_if_its_scores_differ():
    run_jobs(plan := small_plan(models=["lr", "nb"]))
    before, client = runs_by_name(tracked(plan)), mlflow_client()
    for run in before.values():
        client.set_tag(run.info.run_id, "qbench.key", "unknown")
        client.delete_tag(run.info.run_id, "qbench.run")
    client.log_metric(before["heart × nb"].info.run_id, "brier", 0.9)
    client.update_run(before["heart × lr"].info.run_id, name="mine")
    after = runs_by_name(tracked(plan))
    assert "heart × lr" not in after
    superseded = {name.removesuffix(" (superseded)") for name in after if "superseded" in name}
    assert superseded == {name for name in before if "lr" not in name}


def test_a_releases_run_gains_new_scores_but_not_new_settings(plan):
    before, client = runs_by_name(tracked(plan)), mlflow_client()
    for run in before.values():
        client.set_tag(run.info.run_id, "qbench.key", "unknown")
    run_jobs(plan := small_plan(calibrators=["temperature"]))
    after = runs_by_name(tracked(plan))
    assert after.keys() == before.keys()
    assert after["heart × lr"].data.metrics.keys() > before["heart × lr"].data.metrics.keys()
    # The same scores, since the solver converges long before.
    patient = {"name": "lr", "params": {"max_iter": 54321}}
    run_jobs(plan := small_plan(calibrators=["temperature"], models=[patient]))
    assert runs_by_name(tracked(plan))["heart × lr"].data.params["max_iter"] == "54321"


def test_a_deleted_experiment_is_left_deleted_and_the_remedy_works(plan):
    record, client = tracked(plan), mlflow_client()
    client.delete_experiment(record.experiment_id)
    assert f"mlflow experiments restore -x {record.experiment_id}" in tracked(plan).reason
    assert client.get_experiment(record.experiment_id).lifecycle_stage == "deleted"
    client.restore_experiment(record.experiment_id)
    assert tracked(plan).last_run_id == record.last_run_id


def test_two_studies_of_a_folder_share_the_experiment_that_the_user_names(plan, monkeypatch):
    unnamed = tracked(plan)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", name := "/Users/ada/my trial")
    assert not is_synced(unnamed)
    run_jobs(other := small_plan(name="other", models=["nb"]))
    for record in tracked(plan), tracked(other):
        assert mlflow_client().get_experiment(record.experiment_id).name == name
        assert record.status == "ok"
        assert {run.data.tags["superseded"] for run in runs_by_name(record).values()} == {"false"}


def test_all_mirrors_of_a_storage_have_one_id():
    def id_of(folder, url):
        write_json(Path(folder, INDEX), {"url": url})
        with chdir(folder):
            return folder_id()

    assert id_of("here", "s3://b/a") == id_of("there", "s3://b/a") != id_of("other", "s3://b/c")
