"""Open an MLflow store safely."""

from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import atomic, read_json, write_json
from qbench.tracking.destination import (
    ARTIFACTS,
    artifact_folder,
    database_file,
    destination,
    named_experiment,
    tracking_uri,
)
from qbench.tracking.migration import is_current, migrate_if_needed
from qbench.tracking.moved import follow_move
from qbench.tracking.ownership import all_runs

DATABASE_SCHEMES = ("sqlite", "postgresql", "mysql", "mssql")
STILL_DELETED = Path("mlflow-restoring.json")


def open_experiment(study: str) -> tuple[MlflowClient, str]:
    """Return a client and the experiment's id. The caller holds the writer's lock."""
    uri, database, name = tracking_uri(), database_file(), named_experiment() or study
    if database and make_url(uri).database != str(database):
        raise QbenchError(
            "MLflow cannot open a path with a ? or a %-code in it: rename the folder."
        )
    if database and not database.exists():
        _create_database(database)
    elif uri.startswith(DATABASE_SCHEMES):
        migrate_if_needed(uri)
    client = MlflowClient(uri)
    location = artifact_folder(database, name).as_uri() if database else None

    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        return client, client.create_experiment(name, location)
    _restore_if_deleted(client, experiment)
    if database:
        follow_move(client, database, name)
    return client, experiment.experiment_id


def _restore_if_deleted(client: MlflowClient, experiment: Experiment) -> None:
    """A deleted experiment keeps its name taken, and MLflow restores it only with all of its runs,
    even those that were deleted long before. So they are deleted again, and the writer restores
    the study's current ones. A file lists them meanwhile, in case this is cut off."""
    pending, own = read_json(STILL_DELETED), f"{destination()} {experiment.experiment_id}"
    if experiment.lifecycle_stage == "deleted":
        pending[own] = [run.info.run_id for run in all_runs(client, experiment.experiment_id)]
        write_json(STILL_DELETED, pending)
        client.restore_experiment(experiment.experiment_id)
        progress.announce(
            f"Note: the experiment {experiment.name} was deleted in MLflow. It is restored for "
            "this study's current runs. Its other runs stay deleted."
        )
    if own in pending:
        listed = set(pending.pop(own))
        for run in all_runs(client, experiment.experiment_id):
            if run.info.run_id in listed:
                client.delete_run(run.info.run_id)
        write_json(STILL_DELETED, pending) if pending else STILL_DELETED.unlink()


def has_run(run_id: str) -> bool:
    """Ask a database without changing it. The track job reports why one does not open."""
    with suppress(MlflowException, SQLAlchemyError):
        if is_current(uri := tracking_uri()):
            return MlflowClient(uri).get_run(run_id).info.lifecycle_stage == "active"
    return False


def _create_database(database: Path) -> None:
    """Build it under another name: one that is killed in its migrations never opens again."""
    with atomic(database) as temporary:
        temporary.unlink(missing_ok=True)
        store = SqlAlchemyStore(f"sqlite:///{temporary}", (database.parent / ARTIFACTS).as_uri())
        store.engine.dispose()
