"""ExactQMC's categories and missing values, and what it adds for large tables."""

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit, log_softmax
from sklearn.kernel_ridge import KernelRidge

from qbench.quantum import ExactQMC
from qbench.quantum.exact import cells, network
from qbench.quantum.exact.levels import Expansion, LevelFactors
from qbench.quantum.exact.rows import Layout

NAN = np.nan


def in_order(n):
    return Layout(np.arange(n), np.arange(n), np.arange(n) % 6)


def all_ratios(factor, X, own):
    return factor.log_ratios(X, np.asarray(own), np.ones(len(factor.power_deviations), bool))


def error(X, truth, n_train, **options):
    """The mean distance from the true probability, on the rows after the first `n_train`."""
    y = np.random.default_rng(99).random(len(X)) < truth
    model = ExactQMC(random_state=0, **options).fit(X[:n_train], y[:n_train])
    return np.abs(model.predict_proba(X[n_train:])[:, 1] - truth[n_train:]).mean()


def test_levels_become_indicators_and_gaps_become_flags():
    X = np.array([[7, 1, 5, 0], [3, NAN, NAN, 1], [NAN, 2, 6, 0], [7, 9, 7, 1]])
    expansion = Expansion(X, np.array([True, False, False, True]))
    numbers, codes = expansion(np.array([[7, 4, NAN, 1], [NAN, NAN, 8, 0], [5, 0, 0, 2]]))
    # The levels 3, 7 and NaN; the last column's level 1; two numbers; the flag that they share.
    assert_array_equal(
        numbers, [[0, 1, 0, 1, 4, 6, 1], [0, 0, 1, 0, 2, 8, 0], [0, 0, 0, 0, 0, 0, 0]]
    )
    assert_array_equal(codes, [[1, 1], [2, 0], [3, 2]])


def test_a_missing_value_can_decide_the_class():
    rng = np.random.default_rng(0)
    X, is_missing = rng.normal(size=(900, 3)), rng.random(900) < 0.3
    # Most other values are the median, so filling the gaps would hide them.
    X[:, 0] = np.where(is_missing, NAN, X[:, 0] * (rng.random(900) < 0.2))
    assert error(X, np.where(is_missing, 0.9, 0.1), 500) < 0.06


def test_a_pair_of_levels_is_measured_by_counting_the_other_rows():
    rng = np.random.default_rng(0)
    codes, Y = rng.integers([25, 3], size=(150, 2)), np.eye(2)[rng.integers(2, size=150)]
    prior, n_same = Y.mean(axis=0), (codes[:, None] == codes).all(axis=2).sum(axis=1)
    row = np.flatnonzero(n_same == 3)[0]
    others = np.arange(150) != row

    def expected(rows):
        return np.log((Y[rows].sum(axis=0) + 4 * prior) / (rows.sum() + 4) / prior)

    factor = LevelFactors(codes, Y, np.array([25, 3]))
    known, unseen = all_ratios(factor, np.array([codes[row], [25, 0]]), [row, -1])
    assert_allclose(known[:, 0], expected(others & (codes[:, 0] == codes[row, 0])))
    assert_allclose(known[:, 2], expected(others & (codes == codes[row]).all(axis=1)))
    assert_allclose(known[:, 3], expected(others & np.isin(n_same, [2, 3])))
    assert_allclose(unseen[:, 2], 0, atol=1e-12)
    assert_allclose(unseen[:, 3], expected(n_same == 1))


def test_it_learns_from_pairs_of_rare_levels():
    rng = np.random.default_rng(0)
    X = rng.integers([150, 2], size=(4000, 2))
    # Each of the first column's levels has the opposite effect in the second's two levels.
    truth = np.where(rng.integers(2, size=150)[X[:, 0]] == X[:, 1], 0.95, 0.05)
    noise = rng.normal(size=(4000, 1))
    assert error(np.hstack([X, noise]), truth, 3000, categorical_features=[0, 1]) < 0.06


def test_the_order_of_the_codes_does_not_matter():
    rng = np.random.default_rng(0)
    codes, numbers = rng.integers(30, size=300), rng.normal(size=300)
    y = rng.random(300) < expit(rng.normal(size=30)[codes] + numbers)
    model = ExactQMC(categorical_features=[True, False], factors=["columns"], random_state=0)
    tables = [np.column_stack([c, numbers]) for c in (codes, 7.5 * rng.permutation(30)[codes])]
    assert_allclose(
        *(model.fit(X[:250], y[:250]).predict_proba(X[250:]) for X in tables), atol=0.01
    )


def test_a_column_of_identifiers_earns_no_confidence():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(1800), rng.integers(400, size=1800)])
    assert error(X, np.full(1800, 0.3), 1300, categorical_features=[0, 1]) < 0.03


def test_a_cell_measures_as_kernel_ridge_on_its_other_rows(monkeypatch):
    monkeypatch.setattr(cells, "CELL_ROWS", 40)
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(101, 2)), np.eye(3)[rng.integers(3, size=100)]
    found = cells.Cells(X[:100], np.ones(2), np.arange(100))
    assert [len(members) for members in found.members] == [40] * 5
    factor, prior = cells.LocalPureFactor(X[:100], Y, found), Y.mean(axis=0)
    squares = cdist(X, X, "sqeuclidean")
    kernel = np.exp(-np.sqrt(squares / squares[:100, :100].mean() + 1e-4))
    for row in (0, 50, 100):
        members = found.members[found.find(X[[row]])[0]]
        assert (
            np.argsort(squares[row, :100])[:3].tolist()
            == sorted(members, key=squares[row].__getitem__)[:3]
        )
        rest, shares = members[members != row], Y[members].mean(axis=0)
        peer = KernelRidge(alpha=0.015, kernel="precomputed")
        peer.fit(kernel[np.ix_(rest, rest)], Y[rest] - shares)
        amplitudes = peer.predict(kernel[[row]][:, rest])[0] + shares
        expected = np.log(((amplitudes + 0.5) ** 2 + 0.01) / ((prior + 0.5) ** 2 + 0.01))
        measured = all_ratios(factor, X[[row]], [row if row < 100 else -1])
        assert_allclose(measured[0, :, 0], expected, atol=1e-8)


def test_a_tight_cluster_far_from_the_rest_can_be_solved_in_float32():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(20, 3)), 300 + rng.normal(0, 1e-3, (1400, 3))]).astype("f")
    Y = 500 * np.eye(2)[rng.integers(2, size=1420)]
    assert np.isfinite(cells.CellState(X, Y, np.ones(3), np.full(2, 0.5)).left_out).all()


def test_the_networks_gradient_is_that_of_its_likelihood():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(30, 3)), rng.random((6, 30, 3))
    factor = network.NetworkFactor(X, Y[0], in_order(30), np.random.RandomState(0))
    t = {name: rng.normal(size=part.shape) for name, part in factor.parameters.items()}
    passed = factor.pieces(X)

    def loss(changed):
        return -np.vdot(Y, log_softmax(network.forward(t | changed, X, passed)[-1], axis=2))

    for name, slope in network.gradient(t, X, passed, Y).items():
        step = 1e-7 * rng.normal(size=slope.shape)
        rise = loss({name: t[name] + step}) - loss({name: t[name] - step})
        assert np.vdot(slope, step) == pytest.approx(rise / 2, rel=1e-4)


def test_the_network_cannot_recall_the_labels_of_the_fold_that_it_scores(monkeypatch):
    # With one check, at the end, nothing stops it from learning random labels by heart.
    monkeypatch.setattr(network, "N_CHECKS", 1)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 20)), rng.integers(2, size=600)
    factor = network.NetworkFactor(X, np.eye(2)[y], in_order(600), np.random.RandomState(0))
    left_out, recalled = (
        np.mean(all_ratios(factor, X, own)[:, :, 0].argmax(axis=1) == y)
        for own in (np.arange(600), np.full(600, -1))
    )
    assert left_out < 0.57 < 0.8 < recalled


def test_it_finds_a_rare_class_behind_three_thresholds():
    X = np.random.default_rng(0).normal(size=(6000, 12))
    truth = np.where((X[:, 0] > 0.5) & (X[:, 1] < -0.3) & (X[:, 2] > 0), 0.9, 0.01)
    # The class share alone would be off by 0.1.
    assert error(X, truth, 4000) < 0.025


def test_one_wild_value_does_not_make_a_row_certain():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    y = rng.random(500) < expit(3 * X[:, 0] + 0.5 * X[:, 1])
    # The straight line would give exp(−241).
    assert ExactQMC(random_state=0).fit(X, y).predict_proba([[3, -500]])[0, 1] > 1e-4


@pytest.mark.parametrize("group_size", [1, 4])
def test_a_large_model_is_saved_and_predicts_each_row_alone(group_size):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(40, size=1700), rng.normal(size=(1700, 2))])
    y = np.digitize(X[:, 1] * X[:, 2] + X[:, 0] % 2 + rng.normal(0, 0.3, 1700), [0, 1])
    X[::7, 1] = NAN
    model = ExactQMC(categorical_features=[0], random_state=0)
    model.fit(X[:1600], y[:1600], groups=np.arange(1600) // group_size)
    assert model.score(X[1600:], y[1600:]) > 0.65
    saved = skops.io.dumps(model)
    own = [name for name in skops.io.get_untrusted_types(data=saved) if name.startswith("qbench.")]
    loaded, rows = skops.io.loads(saved, trusted=own), X[1590:1610]
    alone = np.vstack([loaded.predict_proba([row]) for row in rows])
    assert_allclose(alone, model.predict_proba(rows), atol=1e-5)
    assert np.isfinite(loaded.score_samples(rows)).all()
