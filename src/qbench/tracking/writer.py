"""Make an experiment's runs match the wanted ones. Each step can be stopped and repeated."""

import json
import posixpath
import time
from collections import Counter
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag, ViewType
from mlflow.entities import Run as StoredRun

from qbench.files import file_hash
from qbench.study.plan.keys import make_key
from qbench.study.plan.tasks import DatasetPlan
from qbench.tracking.descriptions import DESCRIPTION_TAG, updated_description
from qbench.tracking.runs import Run

KEY_TAG = "qbench.key"
# A hash of what the run holds. A run is whole if it has ended and this is current.
CONTENT_TAG = "qbench.content"
SUPERSEDED_TAG = "superseded"
# MLflow has no state for a skipped run, and "Finished" would read as a success.
ENDINGS = {"ok": "FINISHED", "failed": "FAILED", "skipped": "KILLED"}
MAX_TEXT = 5000


class Writer:
    """`restored` counts what had been deleted from MLflow, and is now back."""

    def __init__(self, client: MlflowClient, experiment: str) -> None:
        self._client, self._experiment = client, experiment
        self.restored: Counter[str] = Counter()
        self._stored: dict[str, StoredRun] = {}
        token = None
        while True:
            page = client.search_runs([experiment], "", ViewType.ALL, 1000, page_token=token)
            for run in page:
                key = run.data.tags.get(KEY_TAG)
                if key and (key not in self._stored or not _is_deleted(run)):
                    self._stored[key] = run
            if not (token := page.token):
                break

    def write(self, run: Run, parent: str = "") -> str:
        """Create the run or bring it up to date, and return its id."""
        client, content = self._client, _content(run)
        found = self._stored.get(run.key)
        if found is None:
            tags = run.tags | {KEY_TAG: run.key, SUPERSEDED_TAG: "false", CONTENT_TAG: content}
            tags |= {"mlflow.parentRunId": parent} if parent else {}
            started = _milliseconds(run.started or time.time())
            found = client.create_run(self._experiment, started, _shorten(tags), run.name)
        elif _is_deleted(found):
            client.restore_run(found.info.run_id)
            self.restored["runs"] += run.tags["status"] == "ok"
        run_id = found.info.run_id
        for child in run.children:
            self.write(child, parent=run_id)

        if found.info.status == "RUNNING" and found.data.tags.get(CONTENT_TAG) == content:
            self._fill(run, found)
        elif found.data.tags.get(CONTENT_TAG) != content or self._has_lost_files(run, run_id):
            client.set_tag(run_id, CONTENT_TAG, "")
            self._fill(run, found)
            client.set_tag(run_id, CONTENT_TAG, content)
        return run_id

    def mark_superseded(self, current: set[str]) -> None:
        for key, old in self._stored.items():
            superseded, run_id = key not in current, old.info.run_id
            if superseded and _is_deleted(old):
                continue
            if superseded and (old.data.tags["status"] != "ok" or old.info.status == "RUNNING"):
                # It holds no result, or half of one.
                self._client.delete_run(run_id)
            elif superseded != (old.data.tags.get(SUPERSEDED_TAG) == "true"):
                name = old.info.run_name.removesuffix(" (superseded)")
                self._client.update_run(run_id, name=name + " (superseded)" * superseded)
                tags = {SUPERSEDED_TAG: str(superseded).lower()}
                if superseded and old.data.tags.get("recommended") == "true":
                    tags |= {"recommended": "false", CONTENT_TAG: ""}
                self._client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()])

    def _fill(self, run: Run, found: StoredRun) -> None:
        client, run_id, stored = self._client, found.info.run_id, found.data
        tags = _shorten(run.tags)
        if run.description:
            note = stored.tags.get(DESCRIPTION_TAG)
            tags[DESCRIPTION_TAG] = updated_description(note, run.description[:MAX_TEXT])
        client.log_batch(
            run_id,
            _new_metrics(run, found),
            [
                Param(k, value)
                for k, value in _shorten(run.params).items()
                if k not in stored.params
            ],
            [RunTag(name, value) for name, value in tags.items() if stored.tags.get(name) != value],
        )
        if run.dataset:
            client.log_inputs(run_id, [_as_input(run.dataset)])
        for name, source in run.artifacts.items():
            if isinstance(source, Path):
                client.log_artifact(run_id, str(source), posixpath.dirname(name) or None)
            else:
                client.log_text(run_id, source(), name)
        ended = found.info.start_time + _milliseconds(run.seconds)
        client.set_terminated(run_id, ENDINGS[run.tags["status"]], ended)

    def _has_lost_files(self, run: Run, run_id: str) -> bool:
        folders = {posixpath.dirname(name) or None for name in run.artifacts}
        there = {f.path for folder in folders for f in self._client.list_artifacts(run_id, folder)}
        lost = run.artifacts.keys() - there
        self.restored["files"] += len(lost)
        return bool(lost)


def _new_metrics(run: Run, found: StoredRun) -> list[Metric]:
    """A point logged twice with one time counts once. Of two values, the later one shows."""
    shown, start, now = found.data.metrics, found.info.start_time, _milliseconds(time.time())
    fixed = [Metric(k, v, start, step) for k, v, step in run.metrics if step or k not in shown]
    return fixed + [Metric(k, v, now, 0) for k, v in run.standing.items() if shown.get(k) != v]


def _content(run: Run) -> str:
    files = {k: isinstance(file, Path) and file_hash(file) for k, file in run.artifacts.items()}
    points = [(name, step) for name, _, step in run.metrics]
    return make_key(run.tags, run.description, list(run.params), points, run.standing, files)


def _as_input(dataset: DatasetPlan) -> DatasetInput:
    source = json.dumps({"uri": str(dataset.data.folder)})
    return DatasetInput(Dataset(dataset.name, dataset.data.key, "local", source))


def _is_deleted(run: StoredRun) -> bool:
    return run.info.lifecycle_stage == "deleted"


def _shorten(values: dict) -> dict[str, str]:
    return {name: str(value)[:MAX_TEXT] for name, value in values.items()}


def _milliseconds(seconds: float) -> int:
    return int(1000 * seconds)
