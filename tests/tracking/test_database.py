import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT
from tracking_support import NOTE, mlflow_client, tracked

from qbench.tracking.destination import is_synced, tracking_uri

OLD_DATABASE = gzip.decompress((ROOT / "tests/fixtures/mlflow-3.4.db.gz").read_bytes())


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def test_an_old_database_is_migrated_after_a_backup_and_keeps_a_users_run(plan, capsys):
    Path("mlflow.db").write_bytes(OLD_DATABASE)
    before = dump("mlflow.db")
    assert is_synced(tracked(plan))
    (backup,) = Path().glob("mlflow.db.*.backup")
    assert backup.name in capsys.readouterr().err
    assert dump(backup) == before
    (run,) = mlflow_client().search_runs(["1"])
    assert run.data.tags[NOTE] == "My note"


def test_a_migration_that_fails_halfway_leaves_the_database_as_it_was(plan, monkeypatch):
    def half_migrate(arguments, **_):
        Path(arguments[1].removeprefix("sqlite:///")).write_text("half")
        raise OSError

    monkeypatch.setattr("mlflow.db.commands.main", half_migrate)
    Path("mlflow.db").write_bytes(OLD_DATABASE)
    assert "The database is unchanged" in tracked(plan).reason
    assert Path("mlflow.db").read_bytes() == OLD_DATABASE


def test_an_old_database_that_others_may_use_is_not_migrated(plan, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///team.db")
    Path("team.db").write_bytes(OLD_DATABASE)
    assert "Ask its owner" in tracked(plan).reason
    assert Path("team.db").read_bytes() == OLD_DATABASE


def test_a_database_of_a_later_mlflow_asks_for_an_upgrade(plan):
    Path("mlflow.db").write_bytes(OLD_DATABASE.replace(b"71994744cf8e", b"ffffffffffff"))
    assert "Upgrade MLflow" in tracked(plan).reason


def test_a_damaged_database_is_left_alone_and_the_remedy_says_what_it_loses(plan):
    Path("mlflow.db").write_text("not a database" * 100)
    assert "A new one lacks your notes" in tracked(plan).reason
    assert Path("mlflow.db").read_text().startswith("not a database")


@pytest.mark.parametrize("scheme", ["sqlite", "sqlite+pysqlite"])
def test_options_in_the_address_reach_sqlite(scheme, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}:///mlflow.db?timeout=30")
    assert tracking_uri() == f"sqlite:///{Path.cwd()}/mlflow.db?timeout=30"
