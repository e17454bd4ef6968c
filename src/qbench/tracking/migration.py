"""Migrate the folder's own database after an upgrade of MLflow, and refuse any other old one.

This must come before MLflow opens a database: if a table is missing, it migrates with no backup.
"""

import shutil
import sqlite3
from contextlib import closing
from functools import cache
from importlib.resources import files
from pathlib import Path

import mlflow.db
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine

from qbench.support import progress
from qbench.support.errors import QbenchError, describe
from qbench.support.files import atomic
from qbench.tracking.destination import DATABASE, is_own_database


def is_current(uri: str) -> bool:
    return _revision(uri) == _known_revisions()[0]


def migrate_if_needed(uri: str) -> None:
    revision, known = _revision(uri), _known_revisions()
    if revision in (None, known[0]):
        return
    if revision not in known:
        raise QbenchError(
            f"A later MLflow than this one ({mlflow.__version__}) wrote the database. "
            "Upgrade MLflow, and run `qbench track`."
        )
    if not is_own_database():
        raise QbenchError(
            f"The database is from an MLflow before {mlflow.__version__}, and others may use it. "
            "Ask its owner to make a backup and run `mlflow db upgrade`. Then run `qbench track`."
        )
    _migrate(Path(DATABASE).absolute(), Path(f"{DATABASE}.{revision}.backup").absolute())


def _migrate(database: Path, backup: Path) -> None:
    """Migrate a copy: a database that is killed in its migrations never opens again."""
    with atomic(backup) as temporary:
        _copy(database, temporary)
    with atomic(database) as temporary:
        _copy(backup, temporary)
        try:
            mlflow.db.commands.main(["upgrade", f"sqlite:///{temporary}"], standalone_mode=False)
        except Exception as error:
            raise QbenchError(
                f"`mlflow db upgrade` failed ({describe(error)}). The database is unchanged. Go "
                "back to the earlier MLflow, or rename the database and run `qbench track`. A new "
                "one lacks your notes, your own runs and the superseded runs."
            ) from error
    progress.announce(
        f"Note: {DATABASE} is migrated to MLflow {mlflow.__version__}. Its backup is {backup}."
    )


def _copy(source: Path, target: Path) -> None:
    """SQLite's own copy is whole, even while another program writes."""
    target.unlink(missing_ok=True)
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
    shutil.copymode(source, target)


def _revision(uri: str) -> str | None:
    with create_engine(uri, poolclass=NullPool).connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


@cache
def _known_revisions() -> list[str]:
    """The newest comes first."""
    scripts = ScriptDirectory(str(files("mlflow.store") / "db_migrations"))
    return [script.revision for script in scripts.walk_revisions()]
