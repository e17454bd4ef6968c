"""Open a study's part of an MLflow store. Others' runs in the same experiment are never touched."""

import logging
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.entities import Run as StoredRun
from sqlalchemy import make_url

from qbench.study.migration.tracked import adopt_runs
from qbench.study.plan.keys import make_key
from qbench.study.results.destination import (
    ID_TAG,
    database_file,
    is_own_database,
    named_experiment,
    tracking_uri,
)
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import read_json, rooted, write_json
from qbench.support.storage.mirror import Mirror
from qbench.tracking import database
from qbench.tracking.private import hide_in_log
from qbench.tracking.runs import Run

LOCK = Path("mlflow.db.lock")
# Outside `results`, so that it outlasts deleting the results to start again.
ID_FILE = Path("qbench-id.json")
OWNER_TAG, KEY_TAG = "qbench.owner", "qbench.run"
DATABASE_SCHEMES = ("sqlite", "postgresql", "mysql", "mssql")


class Store(NamedTuple):
    """`runs` are those with the study's id. A run that a user has deleted counts as absent."""

    client: MlflowClient
    experiment: Experiment
    study_id: str
    runs: list[StoredRun]
    by_key: dict[str | None, StoredRun]


@contextmanager
def open_store(study: str, wanted: list[Run]) -> Iterator[Store]:
    """Hold the lock that gives MLflow one writer."""
    for handler in logging.getLogger("mlflow").handlers:
        handler.addFilter(hide_in_log)
    with FileLock(rooted(LOCK)):
        client, experiment = _open_experiment(name := named_experiment() or study)
        # In an experiment that the user names, the studies of one folder need an id each.
        study_id = _owner(client, experiment) + f"-{study}" * (name != study)

        def search(query: str) -> list[StoredRun]:
            ids = [experiment.experiment_id]
            runs = list(page := client.search_runs(ids, query))
            while page.token:
                runs += (page := client.search_runs(ids, query, page_token=page.token))
            return runs

        adopt_runs(client, search, wanted, study_id, is_own_database() and not named_experiment())
        runs = search(f"tags.{ID_TAG} = '{study_id}'")
        yield Store(client, experiment, study_id, runs, {r.data.tags.get(KEY_TAG): r for r in runs})


def _open_experiment(name: str) -> tuple[MlflowClient, Experiment]:
    uri, file = tracking_uri(), database_file()
    if file and make_url(uri).database != str(file):
        raise QbenchError(
            "MLflow cannot open a path with a ? or a %-code in it: rename the folder."
        )
    if file and not file.exists():
        database.create_database(file)
    elif uri.startswith(DATABASE_SCHEMES):
        database.refuse_other_version(uri)
    client = MlflowClient(uri)
    if file:
        database.follow_move(client, file, name)
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        location = database.artifact_folder(file, name).as_uri() if file else None
        return client, client.get_experiment(client.create_experiment(name, location))
    if experiment.lifecycle_stage == "deleted":
        raise QbenchError(
            f"The experiment {name} is deleted, and its name stays taken. Choose another with "
            "MLFLOW_EXPERIMENT_NAME, or bring back all of its runs with `mlflow experiments "
            f"restore -x {experiment.experiment_id}`. Then run `qbench track`."
        )
    return client, experiment


def _owner(client: MlflowClient, experiment: Experiment) -> str:
    """A folder's own database remembers the id, so a copy of both goes on with the copied runs."""
    # In any case, so that the id's file follows a move before the folder is copied.
    own = folder_id()
    if not is_own_database():
        return own
    if not (owner := experiment.tags.get(OWNER_TAG)):
        client.set_experiment_tag(experiment.experiment_id, OWNER_TAG, own)
    return owner or own


def folder_id() -> str:
    """A moved folder keeps its id, and a copy gets a new one. All mirrors of a storage are one."""
    if mirror := Mirror.at(rooted()):
        return make_key(mirror.url)[:12]
    stored = read_json(rooted(ID_FILE))
    own = stored.get("id")
    if own and _is_copy(stored):
        progress.announce(f"Note: MLflow treats this folder as a copy of {stored['folder']}.")
        own = None
    own = own or uuid.uuid4().hex[:12]
    here = {"id": own, "folder": str(rooted().absolute()), "host": socket.gethostname()}
    if here != stored:
        write_json(rooted(ID_FILE), here)
    return own


def _is_copy(stored: dict[str, str]) -> bool:
    """If in doubt, it is one: then runs are logged twice, but nobody's runs are changed."""
    original = Path(stored.get("folder", ""), ID_FILE)
    try:
        if original.samefile(rooted(ID_FILE)):
            return False
        if read_json(original).get("id") == stored["id"]:
            return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError:
        return True
    # The original is not in its place. It has moved here, unless it is on another machine.
    return stored.get("host") != socket.gethostname()
