import numpy as np
import pytest
from numpy.testing import assert_allclose

from qbench.quantum import DMKDC, QMC


def uneven_classes():
    y = np.repeat([0, 1, 2], [20, 9, 2])
    return np.random.default_rng(0).normal(size=(len(y), 3)) + y[:, None], y


@pytest.mark.parametrize("n_components", [1, 9, 50])
def test_the_plain_model_is_qmc_divided_by_the_class_sizes(n_components):
    X, y = uneven_classes()
    options = {"n_components": n_components, "random_state": 0}
    expected = QMC(**options).fit(X, y).predict_proba(X) / [20, 9, 2]
    expected /= expected.sum(axis=1, keepdims=True)
    assert_allclose(DMKDC(**options).fit(X, y).predict_proba(X), expected, atol=1e-12)


@pytest.mark.parametrize("n_components", [5, 50])
def test_rank_one_keeps_each_classs_leading_vector_at_unit_trace(n_components):
    X, y = uneven_classes()
    model = DMKDC(n_components=n_components, rank=1, priors="empirical", random_state=0).fit(X, y)
    states = np.cos(X @ model.weights_["W"] + model.weights_["b"])
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    leading = [np.linalg.eigh(states[y == k].T @ states[y == k])[1][:, -1] for k in range(3)]
    expected = (states @ np.transpose(leading)) ** 2 * [20, 9, 2]
    assert_allclose(model.predict_proba(X), expected / expected.sum(axis=1)[:, None], atol=1e-12)


@pytest.mark.parametrize("priors", ["equal", "empirical"])
def test_gradients_equal_finite_differences(priors):
    X, y = uneven_classes()
    model = DMKDC(n_components=4, rank=3, priors=priors, random_state=0).fit(X, y)
    rng = np.random.default_rng(1)
    model.weights_["V"] = rng.normal(size=(4, 3, 3))
    model.weights_["l"] = np.array([[0.5, -0.2, 1.5], [0.1, 0.2, 0.3], [-1, -2, -3]])
    gradients = model._loss_and_gradients(model.weights_, X, y)[1]
    for name, weight in model.weights_.items():
        for at in np.ndindex(weight.shape):
            losses, value = [], weight[at]
            for weight[at] in (value + 1e-6, value - 1e-6, value):
                losses.append(-np.log(model.predict_proba(X)[np.arange(len(y)), y]).mean())
            assert gradients[name][at] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-7)
