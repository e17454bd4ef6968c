"""The public classes that hold out rows of their own keep groups together."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from qbench.classical import SVM, CatBoost, LightGBM
from qbench.metrics import brier_score
from qbench.quantum import ExactQMC

MODELS = {
    "exact": lambda: ExactQMC(random_state=0),
    "svm": lambda: SVM(random_state=0),
    "catboost": lambda: CatBoost(learning_rate=0.3, depth=4, random_state=0),
    "lightgbm": lambda: LightGBM(learning_rate=0.3, random_state=0),
}


def subjects(n, signal, seed):
    rng, groups = np.random.default_rng(seed), np.arange(n).repeat(4)
    centres = rng.normal(size=(n, 8))
    y = signal * centres[:, 0] + rng.logistic(size=n) > 0
    return centres[groups] + 0.02 * rng.normal(size=(4 * n, 8)), y[groups].astype(int), groups


@pytest.mark.parametrize("name", MODELS)
def test_with_groups_random_labels_give_no_confidence(name):
    (X, y, groups), (X_new, y_new, _) = subjects(100, 0, 0), subjects(500, 0, 1)
    by_row, by_group = (
        brier_score(y_new, MODELS[name]().fit(X, y, groups=own).predict_proba(X_new))
        for own in (np.arange(400), [f"s{group}" for group in groups])
    )
    assert by_group < 0.54 < 0.6 < by_row


@pytest.mark.parametrize("signal", [0, 2])
def test_exact_qmc_finds_near_copies_and_does_as_well_as_on_one_row_of_each(signal):
    (X, y, _), (X_new, y_new, _) = subjects(100, signal, 0), subjects(500, signal, 1)
    on_all, on_one = (
        brier_score(y_new, ExactQMC(random_state=0).fit(X[::k], y[::k]).predict_proba(X_new))
        for k in (1, 4)
    )
    assert on_all < on_one + 0.02


def test_exact_qmc_loses_little_by_leaving_out_whole_centres():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    y = 2 * np.sin(2 * X[:, 0]) + rng.logistic(size=3000) > 0
    alone, by_centre = (
        brier_score(y[600:], model.fit(X[:600], y[:600], groups=groups).predict_proba(X[600:]))
        for model, groups in ((MODELS["exact"](), None), (MODELS["exact"](), np.arange(600) % 6))
    )
    assert by_centre < alone + 0.01


@pytest.mark.parametrize("name", MODELS)
def test_groups_of_one_row_change_nothing(name):
    X, y, _ = (each[::4] for each in subjects(80, 2, 0))
    plain, alone = (MODELS[name]().fit(X, y, groups=own) for own in (None, -np.arange(80)))
    assert_array_equal(plain.predict_proba(X + 0.1), alone.predict_proba(X + 0.1))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("kind", ["one group", "a group for each class", "a class in one group"])
def test_awkward_groups_still_give_probabilities(name, kind):
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 3
    groups = {"one group": 0 * y, "a group for each class": y}.get(
        kind, np.where(y == 0, -1, np.arange(60) // 6)
    )
    proba = MODELS[name]().fit(X, y, groups=groups).predict_proba(X + 0.1)
    assert proba.shape == (60, 3)
    assert_allclose(proba.sum(axis=1), 1)
