import shutil
from contextlib import chdir

import pytest
from support import run_jobs, small_plan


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
