"""Which MLflow store a run writes to. The Snakefile asks this, so it does not import MLflow."""

import os
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from qbench.study.results.records import TrackRecord
from qbench.tracking.pages import runs_page

SQLITE = "sqlite:///"
ARTIFACTS = "mlartifacts"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"


def database_file() -> Path | None:
    uri = tracking_uri()
    return Path(uri.removeprefix(SQLITE)).absolute() if uri.startswith(SQLITE) else None


def destination() -> str:
    """Name the store, without any password, and so that a moved database counts as another."""
    if database := database_file():
        return f"{SQLITE}{database}"
    parts = urlsplit(tracking_uri())
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


def is_synced(record: TrackRecord | None) -> bool:
    """Whether the store that the track job's record speaks of is still the one in use."""
    if record is None or record.status != "ok" or record.destination != destination():
        return False
    database = database_file()
    if database is None:
        return True
    if not any(database.parent.glob(f"{ARTIFACTS}/*/{record.last_run_id}")):
        return False
    # The file's presence is not enough: `mlflow ui` puts an empty database in a lost one's place.
    query = "SELECT count(*) FROM runs WHERE run_uuid = ? AND lifecycle_stage = 'active'"
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(query, [record.last_run_id]).fetchone() == (1,)
    except sqlite3.Error:
        return False


def how_to_open(record: TrackRecord | None, results: Path) -> str:
    if record is None or record.status != "ok":
        return "not up to date. Nothing is lost: the next run copies the results there."
    if record.destination.startswith("http"):
        return runs_page(record, record.destination)
    return f"open it with `./run {shlex.join(['qbench', 'ui', str(results.absolute())])}`"
