"""Open an MLflow store safely."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow import MlflowClient
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import make_url

from qbench import progress
from qbench.errors import QbenchError
from qbench.files import atomic
from qbench.tracking.destination import ARTIFACTS, database_file, destination, tracking_uri

ARTIFACT_PATHS = dict.fromkeys(["experiments", "logged_models"], "artifact_location")
ARTIFACT_PATHS["runs"] = "artifact_uri"


def open_experiment(name: str) -> tuple[MlflowClient, str]:
    """Return a client and the experiment's id. The caller holds the writer's lock."""
    database = database_file()
    if database and make_url(destination()).database != str(database):
        raise QbenchError("MLflow cannot open a path with a ? or a %-code in it: rename the folder")
    if database and not database.exists():
        _create_database(database)
    client = MlflowClient(destination() if database else tracking_uri())
    location = (database.parent / ARTIFACTS / name).as_uri() if database else None

    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        return client, client.create_experiment(name, location)
    if experiment.lifecycle_stage == "deleted":
        # A deleted experiment keeps its name taken.
        client.restore_experiment(experiment.experiment_id)
        progress.announce(f"Note: the experiment {name} was deleted in MLflow. It is restored.")
    if database:
        _follow_move(database, name)
    return client, experiment.experiment_id


def _create_database(database: Path) -> None:
    """Build it under another name: one that is killed in its migrations never opens again."""
    with atomic(database) as temporary:
        temporary.unlink(missing_ok=True)
        store = SqlAlchemyStore(f"sqlite:///{temporary}", (database.parent / ARTIFACTS).as_uri())
        store.engine.dispose()


def _follow_move(database: Path, study: str) -> None:
    """Point the artifact paths, which MLflow stores as absolute, at where the folder is now."""
    with closing(sqlite3.connect(database)) as connection, connection:
        query = "SELECT experiment_id, name, artifact_location FROM experiments"
        for experiment, name, old in connection.execute(query).fetchall():
            folder = database.parent / ARTIFACTS / name
            # If the files are lost, the study's own experiment gets them again in this folder.
            is_here = folder.is_dir() or name == study
            if old != folder.as_uri() and old.endswith(f"/{ARTIFACTS}/{name}") and is_here:
                for table, column in ARTIFACT_PATHS.items():
                    connection.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?) "
                        "WHERE experiment_id = ?",
                        [old, folder.as_uri(), experiment],
                    )
