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


@pytest.fixture(autouse=True, scope="session")
def _keep_out_of_the_users_state(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def no_mlflow(monkeypatch):
    """Run the finalize job and `register` in this process, which is quicker."""
    from qbench.api.handover import register_here
    from qbench.saved.finalize import finalize
    from qbench.study.plan.tasks import IN_PLACE

    def save(plan, record):
        finalize(plan.datasets[record.parts[-3]], record.parts[-2], IN_PLACE)

    monkeypatch.setattr("qbench.api.launch.save_model", save)
    monkeypatch.setattr("qbench.api.handover._register_apart", register_here)


@pytest.fixture
def tabicl_weights(tmp_path, monkeypatch):
    """Supply a small TabICL with random weights in place of the real one. Return its file."""
    import numpy as np
    import torch
    from tabicl._model.tabicl import TabICL

    from qbench.classical.tabicl import WEIGHTS

    config = {"embed_dim": 16, "col_num_inds": 4, "row_num_cls": 2}
    for part in ("col", "row", "icl"):
        config |= {f"{part}_num_blocks": 1, f"{part}_nhead": 2}
    # Its own first weights have zeros, with which it would ignore the rows.
    network, rng = TabICL(**config), np.random.default_rng(0)
    for tensor in network.parameters():
        if tensor.requires_grad:
            tensor.detach().numpy()[...] = rng.normal(0, 0.4, tensor.shape)
    (folder := tmp_path / "supplied").mkdir()
    torch.save({"config": config, "state_dict": network.state_dict()}, folder / WEIGHTS)
    monkeypatch.setenv("QBENCH_DATA", str(folder))
    monkeypatch.setenv("QBENCH_OFFLINE", "1")
    return folder / WEIGHTS


def pytest_collection_modifyitems(items):
    """Start the slow workflow tests first, so that both workers end together."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")
