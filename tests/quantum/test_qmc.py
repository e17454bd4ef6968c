"""QMC's maps and states against the full density matrix, and its fit in batches."""

import tracemalloc
from functools import reduce
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import clone
from sklearn.preprocessing import MinMaxScaler

from qbench.quantum import QMC, fourier, qmc

FEATURE_MAPS = ("fourier", "one_hot", "softmax", "coherent", "squeezed")
STATES = ("mixed", "pure", "classical")

SETTINGS = {"n_levels": 3, "beta": 5.0, "gamma": 1.5, "squeezing": 0.8, "n_components": 12}
# The textbook amplitudes at those settings, before they are scaled to unit length.
AMPLITUDE = {
    "one_hot": lambda x, a: float(x == a),
    "softmax": lambda x, a: np.exp(-5.0 * (x - a / 2) ** 2) ** 0.5,
    "coherent": lambda x, a: (1.5**0.5 * x) ** a / factorial(a) ** 0.5,
    "squeezed": lambda x, a: (
        factorial(2 * a) ** 0.5 / (2**a * factorial(a)) * (-np.exp(1j * x) * np.tanh(0.8)) ** a
    ),
}


def table(feature_map, n):
    rng = np.random.default_rng(0)
    low, high = {"softmax": (0, 1), "squeezed": (0, np.pi), "one_hot": (0, 3)}.get(
        feature_map, (-2, 2)
    )
    X = rng.uniform(low, high, (n, 3))
    return np.floor(X) if feature_map == "one_hot" else X, rng.integers(3, size=n)


def dense_state(model, row):
    if model.feature_map == "fourier":
        psi = np.cos(row @ model.weights_["W"] + model.weights_["b"])
    else:
        psi = reduce(np.kron, [[AMPLITUDE[model.feature_map](x, a) for a in range(3)] for x in row])
    return psi / np.linalg.norm(psi)


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("feature_map", FEATURE_MAPS)
def test_it_equals_the_measurement_of_the_full_density_matrix(feature_map, state):
    X, y = table(feature_map, 305)
    new, X, y = X[:5], X[5:], y[5:]
    model = QMC(feature_map=feature_map, state=state, rescale=False, random_state=0, **SETTINGS)
    model.fit(X, y)
    joint = np.array(
        [np.kron(dense_state(model, x), np.eye(3)[k]) for x, k in zip(X, y, strict=True)]
    )
    rho = {
        "mixed": joint.T @ joint.conj(),
        "pure": np.outer(joint.sum(axis=0), joint.sum(axis=0).conj()),
        "classical": np.diag(np.diag(joint.T @ joint.conj())),
    }[state]
    for row, proba in zip(new, model.predict_proba(new), strict=True):
        psi = dense_state(model, row)
        projector = np.kron(np.outer(psi, psi.conj()), np.eye(3))
        measured = projector @ rho @ projector
        expected = np.diag(measured).reshape(-1, 3).sum(axis=0) / np.trace(measured)
        assert_allclose(proba, expected.real, rtol=1e-9)


@pytest.mark.parametrize(("state", "power"), [("mixed", 1), ("pure", 2)])
def test_a_wide_table_does_not_underflow(state, power):
    rng = np.random.default_rng(0)
    X, y = rng.normal(0, 0.01, (12, 600)), np.arange(12) % 3
    new = 1.8 + X[:4]
    exponents = -cdist(new, X, "sqeuclidean") / power
    assert not np.exp(exponents).any()
    expected = (softmax(exponents, axis=1) @ np.eye(3)[y]) ** power
    model = QMC(feature_map="coherent", state=state, gamma=1, n_levels=40).fit(X, y)
    assert_allclose(model.predict_proba(new), expected / expected.sum(axis=1)[:, None], rtol=1e-9)


def test_squeezed_states_tend_to_their_closed_form():
    X, y = table("squeezed", 20)
    terms = (1 + np.sinh(2) ** 2 * np.sin((X[:, None] - X) / 2) ** 2) ** -0.5
    expected = terms.prod(axis=2) @ np.eye(3)[y]
    model = QMC(feature_map="squeezed", squeezing=1, n_levels=200, rescale=False).fit(X, y)
    assert_allclose(model.predict_proba(X), expected / expected.sum(axis=1)[:, None], rtol=1e-9)


@pytest.mark.parametrize(("feature_map", "top"), [("softmax", 1), ("squeezed", np.pi)])
def test_the_training_range_is_stretched_over_the_domain(feature_map, top):
    X, y = table("fourier", 30)
    scale = MinMaxScaler(clip=True).fit(X).transform
    plain = QMC(feature_map=feature_map, rescale=False).fit(top * scale(X), y)
    proba = QMC(feature_map=feature_map).fit(X, y).predict_proba(2 * X)
    assert_allclose(proba, plain.predict_proba(top * scale(2 * X)))
    with pytest.raises(ValueError, match=r"got -1\.0 in column 2"):
        plain.predict_proba([[0, 0, -1]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_hot_counts_matching_rows_and_skips_an_unseen_category(dtype):
    X = [[-0.7, 0.1], [-0.7, 0.1], [-0.7, 0.1], [-0.7, 0.3], [1.4, 0.3]]
    model = QMC(feature_map="one_hot").fit(X, [0, 0, 1, 1, 1])
    seen, unseen_category, unseen_pair = [-0.7, 0.1], [-0.7, 0.2], [1.4, 0.1]
    proba = model.predict_proba(np.array([seen, unseen_category, unseen_pair], dtype))
    assert_allclose(proba[:, 0], [2 / 3, 2 / 4, 2 / 5])


def test_one_hot_cuts_a_column_of_many_values_at_its_quantiles():
    model = QMC(feature_map="one_hot", n_levels=2)
    model.fit([[1], [2], [3], [4], [5], [100]], [0, 0, 1, 1, 1, 1])
    assert_allclose(model.predict_proba([[-9], [3.4], [3.6], [999]])[:, 0], [2 / 3, 2 / 3, 0, 0])


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("feature_map", FEATURE_MAPS)
def test_batches_equal_one_fit(feature_map, state):
    X, y = table("fourier", 90)
    X, y = X[np.argsort(y)], np.array(list("abc"))[np.sort(y)]
    gamma = 0.3 if feature_map == "fourier" else "scale"
    model = QMC(feature_map=feature_map, state=state, n_components=12, gamma=gamma, random_state=0)
    expected = clone(model).fit(X, y).predict_proba(1.1 * X)
    for batch in np.split(np.arange(90), [1, 5, 12, 13, 50]):
        model.partial_fit(X[batch], y[batch], classes=["c", "b", "a"])
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert_allclose(model.predict_proba(1.1 * X), expected, atol=1e-12)


def test_chunks_and_panels_change_nothing(monkeypatch):
    X, y = table("fourier", 90)
    X, y = X[np.argsort(y)], np.sort(y)
    monkeypatch.setattr(qmc, "CHUNK_ROWS", 7)
    monkeypatch.setattr(fourier, "PANEL_COLUMNS", 5)
    model = QMC(n_components=12, random_state=0).fit(X, y)
    states = np.array([dense_state(model, row) for row in X])
    expected = (states @ states.T) ** 2 @ np.eye(3)[y]
    assert_allclose(model.predict_proba(X), expected / expected.sum(axis=1)[:, None], rtol=1e-12)
    assert_allclose(model.class_prior_, np.bincount(y) / 90)


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    def peak_bytes(call, *arguments):
        tracemalloc.start()
        output = call(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - getattr(output, "nbytes", 0)

    monkeypatch.setattr(qmc, "CHUNK_ROWS", 4096)
    X, y = table("fourier", 100_000)
    model = QMC(n_components=16)
    assert peak_bytes(model.fit, X, y) < 1.5 * peak_bytes(model.fit, X[:10_000], y[:10_000])
    assert peak_bytes(model.predict_proba, X) < 1.5 * peak_bytes(model.predict_proba, X[:10_000])


def test_the_first_batch_settles_the_fourier_scale():
    X, y = table("fourier", 60)
    model = QMC(n_components=12, random_state=0)
    whole = clone(model).set_params(gamma=1 / X[:20].var(axis=0).sum()).fit(X, y)
    model.fit(X[:20], y[:20]).partial_fit(X[20:], y[20:])
    assert_allclose(model.predict_proba(X), whole.predict_proba(X))


def test_a_batch_cannot_change_the_classes():
    model = QMC(n_components=4).partial_fit([[0], [1]], [0, 2])
    with pytest.raises(ValueError, match=r"y holds \[1\], which the classes \[0, 2\] lack"):
        model.partial_fit([[0]], [1])
    with pytest.raises(ValueError, match=r"classes must stay \[0, 2\]"):
        model.partial_fit([[0]], [0], classes=[0, 1, 2])
