"""The track job: make MLflow's runs match the result files, however often it is stopped."""

import json
import posixpath
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunData, RunInfo, RunTag
from mlflow.entities import Run as StoredRun

from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import JobFiles
from qbench.study.results.destination import (
    ID_TAG,
    database_file,
    database_stamp,
    destination,
    named_experiment,
    runs_page,
)
from qbench.study.results.records import Record, TrackRecord
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.tracking import pages
from qbench.tracking.database import insert_runs
from qbench.tracking.failures import explain
from qbench.tracking.pages import DESCRIPTION_TAG, MAX_TEXT, updated_description
from qbench.tracking.private import hider
from qbench.tracking.runs import Run, study_runs
from qbench.tracking.store import KEY_TAG, Store, open_store

# A run is whole if it has ended and this is current.
CONTENT_TAG = "qbench.content"
SUPERSEDED_TAG = "superseded"
PARENT_TAG, NAME_TAG = "mlflow.parentRunId", "mlflow.runName"
# MLflow has no state for a skipped run, and "Finished" would read as a success.
ENDINGS = {"ok": "FINISHED", "failed": "FAILED", "skipped": "KILLED"}
TEXT_FILES = (".csv", ".html", ".json", ".log", ".svg", ".yaml")


def track(plan: Plan, files: JobFiles) -> None:
    """An MLflow that is out of order does not fail the study: the next run tries again."""
    runs = study_runs(plan, files)
    if pages.REPORT not in runs[-1].artifacts:
        progress.announce(f"Warning: MLflow gets no report. {pages.NO_REPORT}")
    record = TrackRecord(
        key=plan.keys["track"], destination=destination(), experiment=named_experiment()
    )
    try:
        _refuse_changed_results(plan, files)
        with open_store(plan.config.name, runs) as store:
            record.experiment_id, record.study_id = store.experiment.experiment_id, store.study_id
            writer = _Writer(store, hider(plan, files), runs_page(record))
            if database := database_file():
                insert_runs(database, writer.new_runs(runs))
            for number, run in enumerate(runs, 1):
                record.last_run_id = writer.write(run)
                progress.step(f"MLflow: run {number} of {len(runs)}")
            writer.mark_superseded()
            stored = store.client.get_experiment(record.experiment_id).tags
            for name, value in pages.experiment_tags(record, stored).items() - stored.items():
                store.client.set_experiment_tag(record.experiment_id, name, value)
            record.database_stamp = database_stamp()
    except Exception as error:
        record.status, record.reason = "incomplete", explain(error)
        progress.announce(f"Warning: MLflow at {destination()} is not up to date. {record.reason}")
    record.write(files[plan.record("track")])


def _refuse_changed_results(plan: Plan, files: JobFiles) -> None:
    """Or the runs would lose the verdicts that they have."""
    path = plan.record("aggregate")
    record = Record.find(found) if (found := files.find(path)) else None
    if record and record.key == plan.keys["aggregate"] and (changed := record.damaged(path, files)):
        raise QbenchError(
            f"{changed[0]} is missing or has been edited. Move an edited file away, and run "
            "`qbench report`."
        )


class _Writer:
    """Each step can be stopped and repeated. Every text passes through `hide`."""

    def __init__(self, store: Store, hide: Callable[[str], str], page: str) -> None:
        self._store, self._client, self._by_key = store, store.client, store.by_key
        self._hide, self._page = hide, page
        self._written: set[str] = set()

    def new_runs(self, runs: list[Run], parent: str = "") -> Iterator[tuple[StoredRun, list]]:
        """Yield the runs that are not stored yet, with their metrics. They then count as stored.

        One with files is left running, so that `write` adds them, also after a kill.
        """
        experiment = self._store.experiment
        for run in runs:
            if run.key not in self._by_key:
                run_id, start = uuid.uuid4().hex, _start(run)
                status, end = (
                    ("RUNNING", None) if run.artifacts or run.dataset else _end(run, start)
                )
                folder = posixpath.join(experiment.artifact_location, run_id, "artifacts")
                about = experiment.experiment_id, "unknown", status, start, end, "active", folder
                metrics = _new_metrics(run, {}, start)
                params = [Param(*pair) for pair in self._as_texts(run.params).items()]
                tags = [RunTag(*pair) for pair in self._first_tags(run, parent).items()]
                data = RunData(metrics, params, tags)
                self._by_key[run.key] = StoredRun(RunInfo(run_id, *about, run.name), data)
                yield self._by_key[run.key], metrics
            yield from self.new_runs(run.children, self._by_key[run.key].info.run_id)

    def write(self, run: Run, parent: str = "") -> str:
        """Create the run or bring it up to date, and return its id."""
        client, experiment = self._client, self._store.experiment.experiment_id
        found = self._by_key.get(run.key)
        found = found or client.create_run(experiment, _start(run), self._first_tags(run, parent))
        self._written.add(run_id := found.info.run_id)
        self._set_tags(found, self._tags(run, parent, found.data.tags.get(DESCRIPTION_TAG)))
        for child in run.children:
            self.write(child, parent=run_id)

        if found.data.tags.get(CONTENT_TAG) != run.content:
            client.set_tag(run_id, CONTENT_TAG, "")
            self._fill(run, found)
            client.set_tag(run_id, CONTENT_TAG, run.content)
        elif found.info.status == "RUNNING":
            self._fill(run, found)
        return run_id

    def _first_tags(self, run: Run, parent: str) -> dict[str, str]:
        state = {NAME_TAG: run.name, SUPERSEDED_TAG: "false", CONTENT_TAG: run.content}
        return self._tags(run, parent, None) | state

    def _tags(self, run: Run, parent: str, stored_description: str | None) -> dict[str, str]:
        tags = self._as_texts(run.tags) | {KEY_TAG: run.key, ID_TAG: self._store.study_id}
        if run.description:
            # The browser's Back would show the list of runs without its columns.
            text = self._hide(f"[All models]({self._page})\n\n{run.description}")[:MAX_TEXT]
            tags[DESCRIPTION_TAG] = updated_description(stored_description, text)
        return tags | ({PARENT_TAG: parent} if parent else {})

    def mark_superseded(self) -> None:
        """Of the study's runs that were not written just now, keep only those with a result."""
        whole = {run.info.run_id for run in self._store.runs if _has_result(run)}
        for run in self._store.runs:
            run_id = run.info.run_id
            if run_id in self._written or {run_id, run.data.tags.get(PARENT_TAG, run_id)} <= whole:
                self._mark(run, superseded=run_id not in self._written)
            else:
                self._client.delete_run(run_id)

    def _mark(self, run: StoredRun, superseded: bool) -> None:
        tags = {SUPERSEDED_TAG: str(superseded).lower()}
        if run.data.tags.get(SUPERSEDED_TAG) == tags[SUPERSEDED_TAG]:
            return
        name = run.info.run_name.removesuffix(" (superseded)")
        self._client.update_run(run.info.run_id, name=name + " (superseded)" * superseded)
        if superseded and run.data.tags.get("recommended") == "true":
            tags["recommended"] = "false"
        self._set_tags(run, tags)

    def _set_tags(self, run: StoredRun, tags: dict[str, str]) -> None:
        if changed := [RunTag(k, v) for k, v in tags.items() if run.data.tags.get(k) != v]:
            self._client.log_batch(run.info.run_id, tags=changed)

    def _fill(self, run: Run, found: StoredRun) -> None:
        client, run_id, stored = self._client, found.info.run_id, found.data
        start = found.info.start_time
        params = self._as_texts(run.params).items()
        new_params = [Param(name, value) for name, value in params if name not in stored.params]
        client.log_batch(run_id, _new_metrics(run, stored.metrics, start), new_params)
        if dataset := run.dataset:
            source = json.dumps({"uri": str(dataset.data.folder)})
            used = Dataset(dataset.name, dataset.data.key, "local", source)
            client.log_inputs(run_id, [DatasetInput(used)])
        for name, artifact in run.artifacts.items():
            if not isinstance(artifact, Path):
                client.log_text(run_id, self._hide(artifact()), name)
            elif artifact.suffix in TEXT_FILES:
                client.log_text(run_id, self._hide(artifact.read_text("utf-8", "replace")), name)
            else:
                client.log_artifact(run_id, str(artifact), posixpath.dirname(name) or None)
        client.set_terminated(run_id, *_end(run, start))

    def _as_texts(self, values: dict) -> dict[str, str]:
        return {name: self._hide(str(value))[:MAX_TEXT] for name, value in values.items()}


def _start(run: Run) -> int:
    return int(1000 * (run.started or time.time()))


def _end(run: Run, start: int) -> tuple[str, int]:
    return ENDINGS[run.tags["status"]], start + int(1000 * run.seconds)


def _new_metrics(run: Run, shown: dict[str, float], start: int) -> list[Metric]:
    """A point logged twice with one time counts once. Of two values, the later one shows."""
    now = int(1000 * time.time())
    fixed = [Metric(k, v, start, step) for k, v, step in run.metrics if step or k not in shown]
    return fixed + [Metric(k, v, now, 0) for k, v in run.standing.items() if shown.get(k) != v]


def _has_result(run: StoredRun) -> bool:
    return run.info.status != "RUNNING" and run.data.tags.get("status", "ok") == "ok"
