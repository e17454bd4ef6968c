import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose
from sampling import not_copies
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from qbench.quantum import ExactQMC
from qbench.quantum.exact import evidence, widths
from qbench.quantum.exact.factors import ColumnFactors, MixedFactors, PureFactor
from qbench.quantum.exact.learned import LearnedFactor
from qbench.quantum.exact.linear import LinearFactors
from qbench.quantum.exact.powers import fit_concentration
from qbench.quantum.exact.rows import Layout, row_weights, scale_columns

NEW = np.full(5, -1)


def in_order(n):
    return Layout(np.arange(n), np.arange(n), np.arange(n) % 6)


def all_ratios(factor, X, own):
    return factor.log_ratios(X, own, np.ones(len(factor.power_deviations), bool))


def logistic(seed, n_rows, n_columns, n_useful=2):
    """Rows, labels, and the true probability of class 1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    truth = expit(1.5 * X[:, :n_useful].sum(axis=1))
    return X, (rng.random(n_rows) < truth).astype(int), truth


@pytest.fixture
def small():
    rng = np.random.default_rng(0)
    Y = np.eye(3)[np.arange(40) % 3]
    return rng.normal(size=(40, 4)) + Y[:, :1], Y, rng.uniform(0.5, 2, 4), rng.normal(size=(5, 4))


@parametrize_with_checks([ExactQMC()], expected_failed_checks=not_copies)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_the_widths_loss_is_the_leave_one_out_loss_and_has_its_gradient(small, monkeypatch):
    X, Y, _, _ = small
    monkeypatch.setattr(widths, "BLOCK_CELLS", 1)
    monkeypatch.setattr(widths, "MIN_BLOCK_ROWS", 7)
    prior, t = Y.mean(axis=0), np.random.default_rng(1).normal(0, 0.3, 7)
    row_weights = np.linspace(0.2, 2, 40)[:, None]
    arguments = X, Y * row_weights, prior, 30, row_weights
    weights, noise, power = widths._unpack(t, X)
    expected = t @ t / 2
    for i in range(30):
        rest = np.arange(40) != i
        squares = (((X[rest] - X[i]) * weights) ** 2).sum(axis=1)
        q = np.exp(-np.sqrt(squares + 0.01)) @ (Y * row_weights)[rest]
        scores = prior * ((q / q.sum() + noise * prior) / prior) ** power
        expected -= row_weights[i, 0] * np.log(scores @ Y[i] / scores.sum())

    loss, gradient = widths.penalised_loss(t, *arguments)
    assert loss == pytest.approx(expected / 30, rel=1e-9)
    numeric = approx_fprime(t, lambda t: widths.penalised_loss(t, *arguments)[0])
    assert_allclose(gradient, numeric, atol=1e-6)


def test_the_mixed_factor_is_the_born_rule_on_explicit_states(small):
    X, Y, weights, new = small
    points = np.vstack([X, new]) * weights
    # States whose squared overlaps are the kernel.
    states = np.linalg.cholesky(np.exp(-np.sqrt(cdist(points, points) ** 2 + 0.01) / 2))
    blocks = np.einsum("ik,ia,ib->kab", Y, states[:40], states[:40])
    q = np.einsum("ia,kab,ib->ik", states[40:], blocks, states[40:])
    expected = np.log(q / q.sum(axis=1, keepdims=True) / Y.mean(axis=0) + 0.1)
    assert_allclose(all_ratios(MixedFactors(X, Y, weights, 0.1), new, NEW)[:, :, 0], expected)


@pytest.mark.parametrize("kernel", ["gauss", "laplace"])
def test_the_pure_factor_leaves_rows_out_as_refitting_kernel_ridge_does(small, kernel):
    X, Y, weights, new = small
    everyone, prior = np.arange(40), Y.mean(axis=0)
    factor = PureFactor(X, Y, weights, kernel, everyone, everyone)
    points = np.vstack([X, new]) * factor.weights
    squares = cdist(points, points[:40]) ** 2 + 1e-4
    gram = np.exp(-squares if kernel == "gauss" else -np.sqrt(squares))

    def expected(row):
        rest = everyone[everyone != row]
        peer = KernelRidge(alpha=factor.ridge, kernel="precomputed")
        peer.fit(gram[np.ix_(rest, rest)], Y[rest] - prior)
        amplitudes = peer.predict(gram[[row]][:, rest])[0] + prior
        return np.log(((amplitudes + 0.5) ** 2 + 0.01) / ((prior + 0.5) ** 2 + 0.01))

    found = all_ratios(factor, np.vstack([X[:3], new]), np.append(everyone[:3], NEW))[:, :, 0]
    # Apart from the 1e-6 on the diagonal that guards against round-off.
    assert_allclose(found, [expected(row) for row in (0, 1, 2, 40, 41, 42, 43, 44)], atol=2e-3)


def test_a_column_factor_leaves_its_own_row_out(small):
    X, Y, _, _ = small
    prior = Y.mean(axis=0)
    sums = np.exp(-np.abs(X[1:, 2] - X[0, 2]) / 0.1) @ Y[1:] + 4 * prior
    found = all_ratios(ColumnFactors(X, Y, 0.5), X[:1], np.array([0]))
    assert_allclose(found[0, :, 3 * 2 + 1], np.log(sums / sums.sum() / prior))


def test_a_row_of_weight_three_counts_as_three_rows_and_leaves_as_one(small):
    X, Y, weights, new = small
    copies, everyone = 1 + 2 * (np.arange(40) % 4 == 0), np.arange(40)
    factor = PureFactor(X, Y * copies[:, None], weights / 3, "matern", everyone, everyone, [0.1])
    prior, kernel = np.average(Y, axis=0, weights=copies), Matern(np.sqrt(3), nu=1.5)

    def expected(point, without):
        rows = everyone.repeat(copies * (everyone != without))
        peer = KernelRidge(alpha=0.1, kernel="precomputed")
        peer.fit(kernel(X[rows] * weights / 3), Y[rows] - prior)
        amplitudes = peer.predict(kernel([point * weights / 3], X[rows] * weights / 3))[0] + prior
        return np.log(((amplitudes + 0.5) ** 2 + 0.01) / ((prior + 0.5) ** 2 + 0.01))

    found = all_ratios(factor, np.vstack([X[:2], new[:1]]), np.array([0, 1, -1]))[:, :, 0]
    assert_allclose(found, [expected(X[0], 0), expected(X[1], 1), expected(new[0], -1)], atol=2e-3)


def test_copies_are_worth_what_the_correlation_of_their_labels_allows():
    rng = np.random.default_rng(0)
    # In a beta-binomial with a + b = 3, that correlation is 1 / 4.
    events = rng.binomial(5, rng.beta(1, 2, 20_000))
    weights = row_weights(np.column_stack([events, 5 - events]).astype(float))
    assert_allclose(weights, 5 / (1 + 4 / 4), rtol=0.02)


def test_the_linear_factor_is_a_logistic_regression_on_the_other_folds(small):
    X, Y, _, _ = small
    # Equal class shares, so that the peer needs no offsets.
    X, Y = X[:39], Y[:39]
    factor, rest = LinearFactors(X, Y, in_order(39)), np.arange(39) % 6 != 1
    rows = np.column_stack([X, np.full(39, 3)])
    found = softmax(all_ratios(factor, X[[1, 7]], np.array([1, 7])), axis=1)
    for i, penalty in enumerate(factor.PENALTIES):
        peer = LogisticRegression(C=1 / penalty, fit_intercept=False, tol=1e-8)
        expected = peer.fit(rows[rest], Y[rest].argmax(axis=1)).predict_proba(rows[[1, 7]])
        assert_allclose(found[:, :, i], expected, atol=2e-3)


def test_the_evidence_has_the_gradient_of_a_gaussian_density(small):
    X, Y, _, _ = small
    rng, start = np.random.default_rng(1), evidence.FeatureMap.on_quantiles(X)
    shapes, weights = [(3,), (4,), (4, 16), (4, 4)], rng.uniform(1, 3, 40)

    def unpack(flat):
        parts = np.split(flat, [3, 7, 71])
        return evidence.Parameters(*(p.reshape(s) for p, s in zip(parts, shapes, strict=True)))

    def loss(flat):
        t = unpack(flat)
        kernel = Matern(np.sqrt(3), nu=1.5)(start.moved_by(t)(X))
        noise = (0.3 * np.exp(t.shared[2]) + 0.003) / weights
        density = multivariate_normal(cov=np.exp(t.shared[1]) * kernel + np.diag(noise))
        return -2 / 3 * density.logpdf(Y.T).sum()

    flat = rng.normal(0, 0.2, 87)
    found = evidence.evidence_gradient(unpack(flat), start, *start.locate(X), Y, weights)
    assert_allclose(
        np.concatenate([p.ravel() for p in found]), approx_fprime(flat, loss), atol=1e-3
    )


def test_the_learned_factor_of_a_row_does_not_see_that_rows_label():
    X, y, _ = logistic(0, 60, 3)
    Y, rows = np.eye(2)[y], np.arange(60)
    # Two labels of one half change places, so the class shares stay.
    other = next(i for i in rows[::2] if y[i] != y[0])
    swapped = Y[np.select([rows == 0, rows == other], [other, 0], rows)]
    first, second = (
        LearnedFactor(X, A, in_order(len(X)), 100, np.random.RandomState(0)) for A in (Y, swapped)
    )
    assert not np.allclose(first.maps[0](X), second.maps[0](X))
    second.maps[1], second.states[1] = first.maps[1], first.states[1]
    assert_allclose(*(all_ratios(f, X[:1], rows[:1]) for f in (first, second)))
    again = LearnedFactor(X, swapped, in_order(len(X)), 100, np.random.RandomState(0))
    assert_allclose(again.maps[1](X), first.maps[1](X))


def test_it_finds_a_rule_of_two_columns_among_twenty():
    X = np.random.default_rng(0).normal(size=(1500, 20))
    y = (X[:, 0] > 0.3) ^ (X[:, 1] > -0.2)
    assert ExactQMC(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.95


def test_the_concentration_of_a_dirichlet_is_recovered():
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([5, 5, 5], 4000)
    counts = np.array([rng.multinomial(6, rng.dirichlet(3 * p)) for p in proba])
    assert fit_concentration(counts, np.ones(counts.shape), proba) == pytest.approx(3, rel=0.1)


def test_copies_of_rows_change_nothing_for_other_rows():
    X, y, _ = logistic(0, 300, 4)
    copies = np.random.default_rng(1).integers(1, 6, 200)
    plain = ExactQMC(random_state=0).fit(X[:200], y[:200])
    copied = ExactQMC(random_state=0).fit(X[:200].repeat(copies, axis=0), y[:200].repeat(copies))
    assert_allclose(copied.predict_proba(X[200:]), plain.predict_proba(X[200:]), atol=1e-9)


def test_a_table_of_four_patterns_gets_their_frequencies():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (4000, 2))
    y = (X[:, 0] ^ X[:, 1]) ^ (rng.random(4000) < 0.2)
    proba = ExactQMC().fit(X, y).predict_proba([[0, 0], [-0.0, 1], [1, 0], [1, 1]])
    assert_allclose(proba[:, 1], [0.2, 0.8, 0.8, 0.2], atol=0.04)


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_useful", "options"),
    [(600, 4, 2, {}), (2000, 4, 2, {"n_landmarks": 50, "n_left_out": 700})],
    ids=["signal", "landmarks"],
)
def test_probabilities_come_near_the_true_ones(n_rows, n_columns, n_useful, options):
    X, y, truth = logistic(0, n_rows + 1000, n_columns, n_useful)
    model = ExactQMC(random_state=0, **options).fit(X[:n_rows], y[:n_rows])
    assert np.abs(model.predict_proba(X[n_rows:])[:, 1] - truth[n_rows:]).mean() < 0.06


def test_many_columns_of_noise_earn_no_confidence():
    errors = []
    for seed in range(8):
        X, y, _ = logistic(seed, 500, 100, n_useful=0)
        proba = ExactQMC(random_state=0).fit(X[:200], y[:200]).predict_proba(X[200:])
        errors.append(np.abs(proba - 0.5).mean())
    # The class share of 200 rows alone is off by 0.03 on average.
    assert np.mean(errors) < 0.06


def test_the_size_of_the_blocks_changes_nothing(monkeypatch):
    X, y, _ = logistic(0, 90, 3)
    whole = ExactQMC(random_state=0).fit(X[:70], y[:70]).predict_proba(X)
    monkeypatch.setattr("qbench.quantum.exact.classifier.MAX_BLOCK_CELLS", 200)
    assert_allclose(ExactQMC(random_state=0).fit(X[:70], y[:70]).predict_proba(X), whole, atol=1e-9)


def test_skops_saves_it():
    X, y, _ = logistic(0, 60, 2)
    model = ExactQMC().fit(X[:50], y[:50])
    saved = skops.io.dumps(model)
    own = [name for name in skops.io.get_untrusted_types(data=saved) if name.startswith("qbench.")]
    assert_allclose(skops.io.loads(saved, trusted=own).predict_proba(X), model.predict_proba(X))


def test_the_columns_units_do_not_matter():
    X, y, _ = logistic(0, 200, 3)
    rescaled = X * [1e-3, 1, 1e4] + [0, 50, -1e5]
    model = ExactQMC(random_state=0)
    first, second = (model.fit(A[:150], y[:150]).predict_proba(A[150:]) for A in (X, rescaled))
    assert_allclose(first, second, atol=0.005)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("factors", [["mixed"], ["pure"], ["columns"], ("mixed", "pure")])
@pytest.mark.parametrize(
    ("X", "y"),
    [([[1, 1]] * 3, [0, 0, 1]), ([[0, 1], [1, 1]], [0, 1]), ([[0, 0], [1, 0], [9, 0]], [0, 1, 2])],
    ids=["one row", "two rows", "a class each"],
)
def test_tiny_tables_and_distant_rows_get_probabilities(X, y, factors, dtype):
    model = ExactQMC(factors=factors).fit(np.array(X, dtype), y)
    proba = model.predict_proba([[1, 1], [0.5, 3], [1e300, -1e300]])
    assert proba.min() > 0
    assert_allclose(proba.sum(axis=1), 1)


@pytest.mark.parametrize(
    "options",
    [{"factors": "mixed"}, {"factors": ["mix"]}, {"n_left_out": 0}, {"categorical_features": [1]}],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ExactQMC(**options).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("seed", range(4))
def test_leaving_out_the_measurements_without_a_power_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(90, 3)), rng.integers(2, size=90)])
    model = ExactQMC(random_state=0).fit(X[:60], rng.integers(3, size=60))
    model.powers_ = rng.random(len(model.powers_)) * rng.integers(2, size=len(model.powers_))
    rows, own = scale_columns(X[60:], model.scales_, X.dtype), np.full(30, -1)
    ratios = np.concatenate([all_ratios(f, rows, own) for f in model.factors_], axis=2)
    assert_allclose(
        model.predict_proba(X[60:]), softmax(ratios @ model.powers_ + model.offsets_, 1)
    )
