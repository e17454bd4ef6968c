"""Do to a database what MLflow's calls cannot do, or do slowly. Only this module writes SQL."""

import gzip
import math
import re
import shlex
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import mlflow
import numpy as np
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from mlflow.entities import Metric, Run, ViewType
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import NullPool, create_engine

from qbench.study.results.destination import destination
from qbench.support.errors import QbenchError
from qbench.support.files import atomic

ARTIFACTS = "mlartifacts"
# What the migrations of one version of MLflow make, in over a second. A test writes it.
EMPTY_DATABASE = Path(__file__).with_name(f"empty-{mlflow.__version__}.db.gz")
PATH_COLUMNS = {
    "experiments": "artifact_location",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
    "runs": "artifact_uri",
}
METRIC_COLUMNS = "key, step, timestamp, value, is_nan"


def create_database(database: Path) -> None:
    """Build it under another name: one that is killed in its migrations never opens again."""
    with atomic(database) as temporary:
        temporary.unlink(missing_ok=True)
        if EMPTY_DATABASE.exists():
            temporary.write_bytes(gzip.decompress(EMPTY_DATABASE.read_bytes()))
        store = SqlAlchemyStore(f"sqlite:///{temporary}", (database.parent / ARTIFACTS).as_uri())
        store.engine.dispose()


def insert_runs(database: Path, runs: Iterable[tuple[Run, list[Metric]]]) -> None:
    """Add new runs, each with all points of its metrics, in one transaction.

    MLflow's calls take four transactions for each run, which is most of the step's time.
    """
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:

        def insert(table: str, columns: str, run_id: str, rows: Iterable[tuple]) -> None:
            marks = ", ".join("?" for _ in columns.split())
            query = f"INSERT INTO {table} (run_uuid, {columns}) VALUES (?, {marks})"
            connection.executemany(query, ((run_id, *row) for row in rows))

        for run, metrics in runs:
            # Most of what MLflow says about a run has a column of the same name.
            info = dict(run.info) | {"source_type": "UNKNOWN"}
            run_id, info["name"] = info.pop("run_id"), info.pop("run_name")
            insert("runs", ", ".join(info), run_id, [tuple(info.values())])
            insert("tags", "key, value", run_id, run.data.tags.items())
            insert("params", "key, value", run_id, run.data.params.items())
            # MLflow stores NaN as 0 with a flag, and infinity as the largest number.
            values = np.nan_to_num([float(point.value) for point in metrics]).tolist()
            points = {
                (point.key, int(point.step), point.timestamp, value, math.isnan(point.value))
                for point, value in zip(metrics, values, strict=True)
            }
            latest = {point[0]: point for point in sorted(points)}
            insert("metrics", METRIC_COLUMNS, run_id, sorted(points))
            insert("latest_metrics", METRIC_COLUMNS, run_id, latest.values())


def refuse_other_version(uri: str) -> None:
    """If a table is missing, MLflow would migrate the database without a backup."""
    with create_engine(uri, poolclass=NullPool).connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    migrations = ScriptDirectory(str(files("mlflow.store") / "db_migrations"))
    if revision not in (None, migrations.get_current_head()):
        raise QbenchError(
            f"Another MLflow than {mlflow.__version__} wrote the database. If it was a later one, "
            "upgrade MLflow. Otherwise, make a backup and run `mlflow db upgrade "
            f"{shlex.quote(destination())}`, or ask its owner to. Then run `qbench track`."
        )


def artifact_folder(database: Path, experiment: str) -> Path:
    """A study's name stays as it is. Another experiment's may look like a path."""
    return database.parent / ARTIFACTS / re.sub(r"[^\w-]", "_", experiment, flags=re.ASCII)


def follow_move(client: mlflow.MlflowClient, database: Path, own_experiment: str) -> None:
    """Point MLflow's paths to its artifacts at the place where the folder is now.

    MLflow makes every local path absolute, and has no call or command that changes one. Logging
    again would lose the users' notes and the registry.
    """
    for experiment in client.search_experiments(ViewType.ALL):
        old, folder = experiment.artifact_location, artifact_folder(database, experiment.name)
        is_here = folder.is_dir() or experiment.name == own_experiment
        if old != folder.as_uri() and old.endswith(f"/{ARTIFACTS}/{folder.name}") and is_here:
            with closing(sqlite3.connect(database)) as connection, connection:
                for table, path in PATH_COLUMNS.items():
                    # The slash keeps out an experiment with a longer name.
                    connection.execute(
                        f"UPDATE {table} SET {path} = :new || substr({path}, length(:old) + 1) "
                        f"WHERE instr({path} || '/', :old || '/') = 1",
                        {"old": old, "new": folder.as_uri()},
                    )
