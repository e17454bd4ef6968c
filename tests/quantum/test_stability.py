import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from qbench.estimator.adam import Adam
from qbench.metrics import brier_score
from qbench.quantum import KQM, QMCD, QMCSGD
from qbench.study.config.entries import MODEL_CATALOG
from qbench.support.files import read_catalog


@pytest.mark.parametrize(
    ("name", "kind", "setting"),
    [
        ("qmc_d", QMCD, {"gamma": 0.003}),
        ("qmc_sgd", QMCSGD, {"gamma": 0.003, "n_components": 64}),
        ("kqm", KQM, {"kernel": "polynomial"}),
    ],
)
def test_at_the_catalogs_highest_rate_rounding_does_not_matter(name, kind, setting):
    X, y = load_breast_cancer(return_X_y=True)
    X, entry = scale(X).astype(np.float32), read_catalog(MODEL_CATALOG)[name]
    setting = setting | {"learning_rate": entry["space"]["learning_rate"]["float"][1]}
    # The classes' defaults give the stability. The catalog only sets sizes.
    setting |= {k: v for k, v in entry["params"].items() if k in ("rank", "batch_size")}
    briers = []
    for seed in range(5):
        rows = X * (1 + 1e-7 * np.random.default_rng(seed).normal(size=X.shape)).astype(X.dtype)
        model = kind(**setting, random_state=0).fit(rows[::2], y[::2])
        briers.append(brier_score(y[1::2], model.predict_proba(X[1::2])))
    assert max(briers) < 1.3 * np.median(briers) < 0.13


def test_the_first_step_has_the_stated_size():
    """Adam's first step moves each weight by the whole rate."""
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2

    def weights(**options):
        options = {
            "n_components": 4,
            "batch_size": 40,
            "epochs": 1,
            "learning_rate": 0.01,
            "relative_steps": False,
        } | options
        return QMCSGD(**options, random_state=0).fit(X, y).weights_

    start, plain, relative = weights(epochs=0), weights(), weights(relative_steps=True)
    assert_allclose(np.abs(plain["W"] - start["W"]), 0.01, rtol=0.01)
    assert_allclose(relative["l"] - start["l"], (plain["l"] - start["l"]) * start["l"], atol=1e-12)
    assert_allclose(relative["W"], plain["W"])


def test_the_rate_rises_over_the_warmup_and_a_long_gradient_is_clipped(monkeypatch):
    rates, step = [], Adam.step
    monkeypatch.setattr(Adam, "step", lambda *given: (rates.append(given[2]), step(*given)))
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2
    QMCD(epochs=4, batch_size=20, learning_rate=0.1, warmup=0.5, schedule="constant").fit(X, y)
    assert rates == pytest.approx([0.025, 0.05, 0.075] + [0.1] * 5)

    clipped, plain = (Adam({"w": np.zeros(2)}, float, max_norm=norm) for norm in (1, None))
    for given, shortened in (([0.3, 0.1], [0.3, 0.1]), ([30, -40], [0.6, -0.8])):
        clipped.step({"w": np.array(given, float)}, 0.1)
        plain.step({"w": np.array(shortened)}, 0.1)
    assert_allclose(clipped.weights["w"], plain.weights["w"])
