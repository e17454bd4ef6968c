"""`score_samples` against ⟨ψ|ρ|ψ⟩, with the density matrix written out."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from qbench.quantum import DMKDC, KQM, QMC, QMCD, QMCSGD, ExactQMC
from qbench.quantum.exact.rows import scale_columns


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    return rng.normal(size=(60, 3)), np.arange(60) % 2, rng.normal(size=(9, 3))


def unit(vectors, axis):
    return vectors / np.linalg.norm(vectors, axis=axis, keepdims=True)


def states(model, X):
    return unit(np.cos(X @ model.weights_["W"] + model.weights_["b"]), 1)


def assert_proportional(model, new, density):
    assert np.ptp(model.score_samples(new) - np.log(density)) < 1e-6


def test_one_pass_models_measure_the_mean_of_their_rows_states(rows):
    X, y, new = rows
    for model in (QMC(), DMKDC(priors="empirical"), QMCSGD(epochs=0)):
        model.set_params(n_components=16, random_state=0).fit(X, y)
        assert_proportional(model, new, np.square(states(model, new) @ states(model, X).T).sum(1))


def test_qmc_d_measures_its_trained_mixture(rows):
    X, y, new = rows
    weights = (model := QMCD(n_components=16, rank=5, random_state=0).fit(X, y)).weights_
    rho = (unit(weights["A"], 0) * np.abs(weights["l"])) @ unit(weights["A"], 0).T
    assert_proportional(model, new, np.vecdot(states(model, new) @ rho, states(model, new)))


def test_kqms_polynomial_state_is_normalised(rows):
    X, y, new = rows
    weights = (model := KQM(kernel="polynomial", random_state=0).fit(X, y)).weights_

    def features(rows):
        first = np.column_stack(
            [rows * weights["sigma"] ** 0.5, [weights["alpha"] ** 0.5] * len(rows)]
        )
        return np.einsum("ia,ib->iab", first, first).reshape(len(rows), -1)

    overlaps = unit(features(new), 1) @ features(weights["C"]).T
    assert_proportional(model, new, overlaps**2 @ np.exp(weights["l"]))


def test_exact_qmc_sums_its_laplace_kernel(rows):
    X, y, new = rows
    model = ExactQMC(random_state=0).fit(X, y)
    points = (scale_columns(a, model.scales_, X.dtype) * model.column_weights_ for a in (new, X))
    assert_proportional(model, new, np.exp(-np.sqrt(cdist(*points) ** 2 + 0.01)).sum(axis=1))


def test_a_tensor_product_map_offers_none():
    assert not hasattr(QMC(feature_map="coherent"), "score_samples")
