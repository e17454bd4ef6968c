"""These need QBENCH_EXTRAS=tabicl. Their weights are random, so they show no accuracy."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from support import small_plan

from qbench.classical import TabICL
from qbench.classical.tabicl import find_weights
from qbench.orchestration.model_checks import check_code
from qbench.support.errors import QbenchError

pytestmark = pytest.mark.slow


def table(n_classes=3):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(4, size=70), rng.normal(size=(70, 2))])
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, np.array(list("mlkjihgfedcba"))[np.arange(70) % n_classes]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty cache, and a hub that is down. Return the list of the attempts to download."""
    attempts = []

    def download(*names):
        attempts.append(names)
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return attempts


@pytest.mark.parametrize("n_classes", [3, 13])
def test_it_gives_what_the_library_gives_for_a_frame(n_classes, tabicl_weights, capfd):
    from tabicl import TabICLClassifier

    X, y = table(n_classes)
    model = TabICL(categorical_features=[0], random_state=0).fit(X[:50], y[:50])
    proba = model.predict_proba(X[50:])
    assert capfd.readouterr() == ("", "")
    frame = pd.DataFrame(X, columns=list("abc")).astype({"a": "category"})
    library = TabICLClassifier(model_path=tabicl_weights, random_state=model.seed_, device="cpu")
    assert_allclose(proba, library.fit(frame[:50], y[:50]).predict_proba(frame[50:]), atol=1e-6)
    assert np.ptp(proba, axis=0).max() > 1e-4


def test_a_row_gets_the_same_alone_and_from_a_saved_model(tabicl_weights, monkeypatch):
    X, y = table()
    model = TabICL(n_estimators=2, categorical_features=[0]).fit(X[:50], y[:50])
    together = model.predict_proba(X[50:])
    loaded = skops.io.loads(skops.io.dumps(model), trusted=["qbench.classical.tabicl.TabICL"])
    assert_array_equal(loaded.predict_proba(X[50:]), together)
    monkeypatch.setattr("qbench.classical.tabicl.ROWS_AT_ONCE", 1)
    assert_allclose(model.predict_proba(X[50:]), together, atol=1e-6)


def test_an_offline_study_is_refused_before_any_job_and_downloads_nothing(hub, monkeypatch):
    check_code(small_plan(models=["tabicl"], offline=False))
    with pytest.raises(QbenchError, match=r"the run is offline.*hf download.*QBENCH_DATA"):
        check_code(small_plan(models=["tabicl"], offline=True))
    monkeypatch.setenv("QBENCH_OFFLINE", "1")
    with pytest.raises(QbenchError, match="the run is offline"):
        TabICL().fit(*table())
    assert not hub


def test_a_failed_download_says_how_to_supply_the_weights(hub):
    with pytest.raises(QbenchError, match=r"download failed \(.*no route\).*QBENCH_DATA"):
        TabICL().fit(*table())
    assert hub == [("jingang/TabICL", "tabicl-classifier-v2-20260212.ckpt")]


def test_weights_in_the_hubs_cache_are_not_downloaded_again(hub, tmp_path):
    cached, revision = tmp_path / "hub/models--jingang--TabICL", "a" * 40
    file = cached / "snapshots" / revision / "tabicl-classifier-v2-20260212.ckpt"
    for path, content in {file: "", cached / "refs/main": revision}.items():
        path.parent.mkdir(parents=True)
        path.write_text(content)
    assert find_weights() == file


def test_a_damaged_file_is_named(tabicl_weights):
    tabicl_weights.write_bytes(tabicl_weights.read_bytes()[:1000])
    with pytest.raises(QbenchError, match=rf"{tabicl_weights.name} .* download it again"):
        TabICL().fit(*table())
