import os

import pytest

# Tests run two at a time on small arrays, where more threads only wait for each other.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"):
    os.environ.setdefault(variable, "1")
# The developer's own data folders and MLflow server must not reach a test.
for variable in ("QBENCH_DATA", "QBENCH_OFFLINE", "MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
    os.environ.pop(variable, None)


@pytest.fixture(autouse=True)
def _work_in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_mlflow(monkeypatch):
    """Run the finalize job in this process, which is quicker than through Snakemake."""
    from qbench.saved.finalize import finalize
    from qbench.study.plan.tasks import IN_PLACE

    def save(plan, record):
        finalize(plan.datasets[record.parts[-3]], record.parts[-2], IN_PLACE)

    monkeypatch.setattr("qbench.api.models.save_model", save)


def pytest_collection_modifyitems(items):
    """Start the slow workflow tests first, so that both workers end together."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")
