"""Which MLflow store a run writes to. The Snakefile asks this, so it does not import MLflow."""

import os
import re
import shlex
from pathlib import Path

from qbench.study.results.records import TrackRecord
from qbench.support.files import SQLITE_URI
from qbench.support.redaction import without_credentials
from qbench.tracking.pages import runs_page

DATABASE = "mlflow.db"
ARTIFACTS = "mlartifacts"


def _given_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{DATABASE}"


def tracking_uri() -> str:
    """The address to connect to. It can hold a password: show `destination` in its place."""
    sqlite = SQLITE_URI.match(_given_uri())
    return destination() + sqlite["options"] if sqlite else _given_uri()


def destination() -> str:
    """Name the store, without any password, and so that a moved database counts as another."""
    database = database_file()
    return f"sqlite:///{database}" if database else without_credentials(_given_uri())


def database_file() -> Path | None:
    sqlite = SQLITE_URI.match(_given_uri())
    return Path(sqlite["file"]).absolute() if sqlite else None


def is_own_database() -> bool:
    """Whether the store is this folder's mlflow.db. Any other may serve other people too."""
    database = database_file()
    return database is not None and database.resolve() == Path.cwd() / DATABASE


def named_experiment() -> str:
    """The experiment that the user wants in place of the study's name, if any."""
    return os.environ.get("MLFLOW_EXPERIMENT_NAME", "")


def artifact_folder(database: Path, experiment: str) -> Path:
    """A study's name stays as it is. Another experiment's may look like a path."""
    return database.parent / ARTIFACTS / re.sub(r"[^\w-]", "_", experiment, flags=re.ASCII)


def database_stamp() -> str:
    """A text that changes whenever the database's file does."""
    status = database.stat() if (database := database_file()) else None
    return f"{status.st_size}-{status.st_mtime_ns}" if status else ""


def is_synced(record: TrackRecord | None) -> bool:
    """Whether the store that the track job's record speaks of is still the one in use."""
    if record is None or record.status != "ok" or record.destination != destination():
        return False
    if record.experiment != named_experiment():
        return False
    database = database_file()
    if database is None:
        return True
    if not (database.exists() and any(database.parent.glob(f"{ARTIFACTS}/*/{record.last_run_id}"))):
        return False
    if record.database_stamp == database_stamp():
        return True
    # A user may have written a note, or `mlflow ui` has put an empty database in a lost one's
    # place. Only MLflow can tell, and importing it takes seconds.
    from qbench.tracking.store import has_run

    return has_run(str(record.last_run_id))


def how_to_open(record: TrackRecord | None, results: Path) -> str:
    if record is None or record.status != "ok":
        return f"not up to date. {record.reason if record else ''}".strip()
    if record.destination.startswith("http"):
        return runs_page(record, record.destination)
    return f"open it with `./run {shlex.join(['qbench', 'ui', str(results.absolute())])}`"
