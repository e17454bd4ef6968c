import gzip
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT
from tracking_support import NOTE, mlflow_client, runs_by_name, tracked

from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.destination import is_synced, tracking_uri
from qbench.tracking import database, sync

OLD_DATABASE = gzip.decompress((ROOT / "tests/fixtures/mlflow-3.4.db.gz").read_bytes())


def test_the_empty_database_is_what_mlflows_migrations_make(monkeypatch):
    shipped, made = database.EMPTY_DATABASE, Path("made.db").absolute()
    monkeypatch.setattr(database, "EMPTY_DATABASE", Path("absent"))
    database.create_database(made)
    with closing(sqlite3.connect(made)) as connection:
        # The default experiment holds a path. MLflow adds it again.
        connection.executescript("DELETE FROM experiments; VACUUM")
    (packed := made.with_name(shipped.name)).write_bytes(gzip.compress(made.read_bytes(), mtime=0))

    def content(file):
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.deserialize(gzip.decompress(file.read_bytes()))
            # A table's constraints come in any order.
            return sorted(sorted(re.split(r",?\s+", line)) for line in connection.iterdump())

    remedy = f"Replace the empty database in {shipped.parent} with {packed}"
    assert shipped.exists(), remedy
    assert content(shipped) == content(packed), remedy


def test_inserted_runs_equal_those_that_mlflows_calls_make(plan, monkeypatch):
    cell, study = sync.study_runs(plan, IN_PLACE)
    odd = [("nan", np.nan, 0), ("inf", -np.inf, 0), ("a", 1, 2), ("a", 1, 2), ("a", 5.0, 1)]
    cell.children[0] = replace(cell.children[0], metrics=odd)
    monkeypatch.setattr(sync, "study_runs", lambda *_: [cell, study])
    monkeypatch.setattr(sync, "time", SimpleNamespace(time=lambda: 1e9))

    def logged(name):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{name}")
        runs, client, found = runs_by_name(tracked(plan)), mlflow_client(), []
        # Folds start at the same time, so MLflow orders them by their random ids.
        for _, run in sorted(runs.items()):
            found.append(run.to_dictionary())
            for key in sorted(run.data.metrics):
                points = client.get_metric_history(run.info.run_id, key)
                found.append(sorted((p.step, p.timestamp, str(p.value)) for p in points))
        text = json.dumps(found, sort_keys=True, default=dict)
        for run in runs.values():
            text = text.replace(run.info.run_id, run.info.run_name)
        return text

    inserted = logged("inserted.db")
    monkeypatch.setattr(sync, "insert_runs", lambda *_: None)
    assert inserted == logged("called.db")


@pytest.mark.slow
def test_an_old_database_is_left_as_it_is_until_the_named_command_has_migrated_it(plan):
    Path("mlflow.db").write_bytes(OLD_DATABASE)
    command = tracked(plan).reason.split("`")[1].split()
    assert Path("mlflow.db").read_bytes() == OLD_DATABASE
    subprocess.run([sys.executable, "-m", *command], check=True)
    assert is_synced(tracked(plan))
    (run,) = mlflow_client().search_runs(["1"])
    assert run.data.tags[NOTE] == "My note"


def test_a_database_of_a_later_mlflow_asks_for_an_upgrade(plan):
    Path("mlflow.db").write_bytes(OLD_DATABASE.replace(b"71994744cf8e", b"ffffffffffff"))
    assert "upgrade MLflow" in tracked(plan).reason


def test_a_damaged_database_is_left_alone_and_the_remedy_says_what_it_loses(plan):
    Path("mlflow.db").write_text("not a database" * 100)
    assert "A new one lacks your notes" in tracked(plan).reason
    assert Path("mlflow.db").read_text().startswith("not a database")


@pytest.mark.parametrize("scheme", ["sqlite", "sqlite+pysqlite"])
def test_options_in_the_address_reach_sqlite(scheme, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}:///mlflow.db?timeout=30")
    assert tracking_uri() == f"sqlite:///{Path.cwd()}/mlflow.db?timeout=30"
