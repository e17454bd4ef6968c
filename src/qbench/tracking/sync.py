"""The track job: bring MLflow up to date with the result files, however often it is stopped."""

import time
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.entities import Run as StoredRun

from qbench import progress
from qbench.errors import describe
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import JobFiles
from qbench.study.results.records import TrackRecord
from qbench.tracking.destination import database_file, destination
from qbench.tracking.models import KEY_TAG, log_saved_model
from qbench.tracking.runs import Run, study_runs
from qbench.tracking.store import open_experiment

SUPERSEDED_TAG = "superseded"
LOCK = Path("mlflow.db.lock")
MAX_TEXT = 5000
MAX_CAUSE = 300


def track(plan: Plan, files: JobFiles, saved_models: list[Path]) -> None:
    """An MLflow that is out of order does not fail the study: the next run tries again."""
    runs = list(study_runs(plan, files))
    record = TrackRecord(key=plan.keys["track"], destination=destination())
    try:
        with FileLock(LOCK):
            client, record.experiment_id = open_experiment(plan.config.name)
            record.last_run_id = _sync(client, record.experiment_id, runs)
            for folder in saved_models:
                if uri := log_saved_model(client, record.experiment_id, folder):
                    record.models[str(plan.folder.joinpath(*folder.parts[-3:]))] = uri
    except Exception as error:
        record.status, cause = "incomplete", describe(error)[:MAX_CAUSE]
        remedy = " If the database is damaged, delete it to rebuild it." if database_file() else ""
        progress.announce(
            f"Warning: MLflow at {destination()} is not up to date ({cause}). "
            f"Nothing is lost: the next run copies the results there.{remedy}"
        )
    record.write(files[plan.record("track")])


def _sync(client: MlflowClient, experiment: str, runs: list[Run]) -> str:
    """Return the id of the last run."""
    stored = _stored_runs(client, experiment)
    for number, run in enumerate(runs, 1):
        run_id = _write(client, experiment, run, stored)
        progress.step(f"MLflow: cell {number} of {len(runs)}")

    current = {member.key for run in runs for member in (run, *run.children)}
    for key, old in stored.items():
        superseded = key not in current
        if superseded and (old.data.tags["status"] != "ok" or old.info.status == "RUNNING"):
            # It holds no result, or half of one.
            client.delete_run(old.info.run_id)
        elif superseded != (old.data.tags[SUPERSEDED_TAG] == "true"):
            name = old.info.run_name.removesuffix(" (superseded)")
            client.update_run(old.info.run_id, name=f"{name} (superseded)" if superseded else name)
            client.set_tag(old.info.run_id, SUPERSEDED_TAG, str(superseded).lower())
    return run_id


def _stored_runs(client: MlflowClient, experiment: str) -> dict[str, StoredRun]:
    stored: dict[str, StoredRun] = {}
    token = None
    while True:
        page = client.search_runs([experiment], max_results=1000, page_token=token)
        stored |= {run.data.tags[KEY_TAG]: run for run in page if KEY_TAG in run.data.tags}
        if not (token := page.token):
            return stored


def _write(client: MlflowClient, experiment: str, run: Run, stored: dict, parent: str = "") -> str:
    """Write a run unless it is there. Each step can be repeated, and ending it comes last."""
    found = stored.get(run.key)
    if found is None:
        tags = run.tags | {KEY_TAG: run.key, SUPERSEDED_TAG: "false"}
        tags |= {"mlflow.parentRunId": parent} if parent else {}
        started = _milliseconds(run.started)
        found = client.create_run(experiment, started, _shorten(tags), run.name)
    run_id = found.info.run_id
    for child in run.children:
        _write(client, experiment, child, stored, parent=run_id)

    if found.info.status == "RUNNING":
        # A metric that is logged twice is one point only if its time is the same.
        moment = found.info.start_time
        metrics = [Metric(name, value, moment, step) for name, value, step in run.metrics]
        params = [Param(name, value) for name, value in _shorten(run.params).items()]
        client.log_batch(run_id, metrics, params)
        for file, folder in run.artifacts:
            client.log_artifact(run_id, str(file), folder)
        ending = "FAILED" if run.tags["status"] == "failed" else "FINISHED"
        client.set_terminated(run_id, ending, _milliseconds(run.finished))
    return run_id


def _shorten(values: dict) -> dict[str, str]:
    return {name: str(value)[:MAX_TEXT] for name, value in values.items()}


def _milliseconds(seconds: float | None) -> int:
    return int(1000 * (seconds or time.time()))
