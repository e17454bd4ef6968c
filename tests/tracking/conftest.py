import shutil
from contextlib import chdir

import pytest
from support import run_jobs, small_plan

from qbench.tracking import database


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    database.create_database(file := tmp_path_factory.mktemp("empty") / "mlflow.db")
    return file


@pytest.fixture(autouse=True)
def _migrate_once(empty_database, monkeypatch):
    """MLflow's migrations take longer than all else in a test."""
    monkeypatch.setattr(database, "create_database", lambda path: shutil.copy(empty_database, path))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("trained")):
        run_jobs(plan := small_plan())
    return folder, plan


@pytest.fixture
def plan(trained):
    """A finished study of `lr`, in the test's own folder."""
    folder, plan = trained
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    return plan
