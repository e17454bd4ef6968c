"""Open an MLflow store safely."""

from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from qbench import progress
from qbench.errors import QbenchError
from qbench.files import atomic
from qbench.tracking.destination import ARTIFACTS, database_file, tracking_uri
from qbench.tracking.migration import is_current, migrate_if_needed
from qbench.tracking.moved import follow_move

DATABASE_SCHEMES = ("sqlite", "postgresql", "mysql", "mssql")


def open_experiment(name: str) -> tuple[MlflowClient, str]:
    """Return a client and the experiment's id. The caller holds the writer's lock."""
    uri, database = tracking_uri(), database_file()
    if database and make_url(uri).database != str(database):
        raise QbenchError(
            "MLflow cannot open a path with a ? or a %-code in it: rename the folder."
        )
    if database and not database.exists():
        _create_database(database)
    elif uri.startswith(DATABASE_SCHEMES):
        migrate_if_needed(uri)
    client = MlflowClient(uri)
    location = (database.parent / ARTIFACTS / name).as_uri() if database else None

    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        return client, client.create_experiment(name, location)
    if experiment.lifecycle_stage == "deleted":
        # A deleted experiment keeps its name taken.
        client.restore_experiment(experiment.experiment_id)
        progress.announce(f"Note: the experiment {name} was deleted in MLflow. It is restored.")
    if database:
        follow_move(client, database, name)
    return client, experiment.experiment_id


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
