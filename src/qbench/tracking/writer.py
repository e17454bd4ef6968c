"""Make a study's runs match the wanted ones. Each step can be stopped and repeated."""

import json
import posixpath
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag
from mlflow.entities import Run as StoredRun

from qbench.study.plan.keys import make_key
from qbench.study.plan.tasks import DatasetPlan
from qbench.support.files import file_hash
from qbench.tracking.descriptions import DESCRIPTION_TAG, updated_description
from qbench.tracking.identity import ID_TAG
from qbench.tracking.runs import Run

KEY_TAG = "qbench.key"
# A hash of what the run holds. A run is whole if it has ended and this is current.
CONTENT_TAG = "qbench.content"
SUPERSEDED_TAG = "superseded"
PARENT_TAG = "mlflow.parentRunId"
# MLflow has no state for a skipped run, and "Finished" would read as a success.
ENDINGS = {"ok": "FINISHED", "failed": "FAILED", "skipped": "KILLED"}
MAX_TEXT = 5000
TEXT_FILES = (".csv", ".html", ".json", ".yaml")


class Writer:
    """`restored` counts what had been deleted from MLflow, and is now back."""

    def __init__(
        self,
        client: MlflowClient,
        experiment: str,
        study: str,
        own_runs: list[StoredRun],
        hide: Callable[[str], str],
    ) -> None:
        self._client, self._experiment, self._study = client, experiment, study
        self._hide = hide
        self.restored: Counter[str] = Counter()
        # Of two runs with one key, the one that is not deleted counts.
        self._stored = {_key(run): run for run in sorted(own_runs, key=is_deleted, reverse=True)}

    def write(self, run: Run, parent: str = "") -> str:
        """Create the run or bring it up to date, and return its id."""
        client, content = self._client, _content(run)
        tags = self._as_texts(run.tags) | {KEY_TAG: run.key, ID_TAG: self._study}
        tags |= {PARENT_TAG: parent} if parent else {}
        found = self._stored.get(run.key)
        if found is None:
            state = {SUPERSEDED_TAG: "false", CONTENT_TAG: content}
            started = _milliseconds(run.started or time.time())
            found = client.create_run(self._experiment, started, tags | state, run.name)
        elif is_deleted(found):
            client.restore_run(found.info.run_id)
            self.restored["runs"] += run.tags["status"] == "ok"
        run_id = found.info.run_id
        self._set_tags(found, tags)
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
        kept = {
            run.info.run_id
            for key, run in self._stored.items()
            if key in current or (_has_result(run) and not is_deleted(run))
        }
        for key, old in self._stored.items():
            run_id = old.info.run_id
            if key in current:
                self._mark(old, superseded=False)
            elif run_id in kept and old.data.tags.get(PARENT_TAG, run_id) in kept:
                self._mark(old, superseded=True)
            elif not is_deleted(old):
                # It holds no result or half of one, or it is a fold of a deleted run.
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
        tags = {}
        if run.description:
            note = stored.tags.get(DESCRIPTION_TAG)
            tags[DESCRIPTION_TAG] = updated_description(
                note, self._hide(run.description)[:MAX_TEXT]
            )
        client.log_batch(
            run_id,
            _new_metrics(run, found),
            [
                Param(k, value)
                for k, value in self._as_texts(run.params).items()
                if k not in stored.params
            ],
            [RunTag(name, value) for name, value in tags.items() if stored.tags.get(name) != value],
        )
        if run.dataset:
            client.log_inputs(run_id, [_as_input(run.dataset)])
        for name, source in run.artifacts.items():
            if not isinstance(source, Path):
                client.log_text(run_id, source(), name)
            elif source.suffix in TEXT_FILES:
                client.log_text(run_id, self._hide(source.read_text(encoding="utf-8")), name)
            else:
                client.log_artifact(run_id, str(source), posixpath.dirname(name) or None)
        ended = found.info.start_time + _milliseconds(run.seconds)
        client.set_terminated(run_id, ENDINGS[run.tags["status"]], ended)

    def _as_texts(self, values: dict) -> dict[str, str]:
        return {name: self._hide(str(value))[:MAX_TEXT] for name, value in values.items()}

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


def _key(run: StoredRun) -> str:
    """Users can remove any tag. A run without its key matches no wanted one."""
    return run.data.tags.get(KEY_TAG, run.info.run_id)


def _has_result(run: StoredRun) -> bool:
    """Release 31bdf96 ended a skipped run as finished too."""
    return run.info.status == "FINISHED" and run.data.tags.get("status", "ok") == "ok"


def is_deleted(run: StoredRun) -> bool:
    return run.info.lifecycle_stage == "deleted"


def _milliseconds(seconds: float) -> int:
    return int(1000 * seconds)
