import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from qbench.metrics import compare_losses
from qbench.metrics.step_down import OVERLAP_FACTOR, step_down


def losses_with(gaps, n=200, seed=0):
    """Skewed losses that share each row's difficulty."""
    rng = np.random.default_rng(seed)
    return rng.exponential(1, (n, 1)) + rng.exponential(0.5, (n, len(gaps))) + gaps


def test_two_models_get_scipys_paired_t_test():
    losses = losses_with([0, 0.2], n=30)
    scipy, ours = (
        stats.ttest_rel(losses[:, 1], losses[:, 0]),
        compare_losses(losses, random_state=0),
    )
    assert ours.pvalues[1] == pytest.approx(scipy.pvalue, abs=0.01)
    assert ours.upper[1] == pytest.approx(scipy.confidence_interval().high, abs=0.01)


def test_independent_models_get_tukeys_quantile():
    losses = np.random.default_rng(0).normal(size=(20_000, 6))
    expected = stats.studentized_range.isf(0.05, 6, np.inf) / 2**0.5
    assert step_down(losses, None, None, 0).quantile == pytest.approx(expected, abs=0.04)


def test_it_drops_the_models_that_a_plain_multiplier_bootstrap_drops():
    losses = losses_with(
        [0, 0, 0.02, *np.linspace(0.06, 0.18, 9), 0.5, 0.6, 0.7, 0.8, 0.9], n=400, seed=3
    )
    multipliers, steps = np.random.default_rng(1).normal(size=(20_000, 400)), []
    remaining = set(range(losses.shape[1]))
    while not steps or steps[-1]:
        pairs = list(itertools.permutations(remaining, 2))
        d = np.column_stack([losses[:, a] - losses[:, b] for a, b in pairs])
        error = d.std(axis=0, ddof=1) / 20
        bar = np.quantile((multipliers @ (d - d.mean(axis=0)) / 400 / error).max(axis=1), 0.95)
        steps.append(
            {a for (a, _), t in zip(pairs, d.mean(axis=0) / error, strict=True) if t > bar}
        )
        remaining -= steps[-1]
    assert len(steps) > 2
    result = compare_losses(losses, random_state=0)
    assert set(np.flatnonzero(~result.worse)) == remaining
    assert (result.worse == (result.pvalues <= 0.05)).all()


def test_the_bounds_hold_together_and_the_stated_rows_show_a_gap_four_times_in_five():
    gaps = np.array([0, 0.01, 0.03, 0.08])
    samples = (losses_with(gaps, seed=seed) for seed in range(200))
    assert (
        np.mean([(compare_losses(s, random_state=0).upper >= gaps).all() for s in samples]) > 0.93
    )

    pilot = losses_with([0, 0], n=500)
    pilot += np.array([0, 0.05]) - pilot.mean(axis=0)
    n = round(500 * step_down(pilot, None, None, 0).growth_to_settle[1, 0])
    found = [
        compare_losses(losses_with([0, 0.05], n, s), random_state=0).worse[1] for s in range(200)
    ]
    assert np.mean(found) == pytest.approx(0.8, abs=0.09)


def test_copies_and_repeats_are_not_extra_rows():
    losses, folds = losses_with([0, 0.05, 0.2]), np.arange(200) % 5
    names = np.array([f"row {i}" for i in range(200)])
    once = compare_losses(losses, random_state=0)
    copied = compare_losses(losses.repeat(7, axis=0), groups=names.repeat(7), random_state=0)
    assert_allclose(copied.upper, once.upper, atol=0.003)

    once = step_down(losses, folds, None, 0)
    stacked = np.vstack([losses] * 3), np.concatenate([folds, folds + 5, folds + 10])
    thrice = step_down(*stacked, np.tile(np.arange(200), 3), 0)
    assert (thrice.error >= OVERLAP_FACTOR * step_down(losses, None, None, 0).error - 1e-12).all()
    assert_allclose(thrice.error, once.error, rtol=0.3)


def test_one_failed_fit_is_no_evidence_against_a_learner():
    losses, folds = losses_with([0, 0], n=500), np.arange(500) % 5
    losses[folds == 2, 1] += 2
    assert compare_losses(losses, random_state=0).worse[1]
    assert not compare_losses(losses, folds=folds, random_state=0).worse.any()


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_twins_never_separate_and_a_constant_gap_needs_enough_rows(scale):
    column = losses_with([0])
    result = compare_losses(scale * np.hstack([column, column, column + 0.1]), random_state=0)
    assert result.worse.tolist() == [False, False, True]
    assert_allclose(result.upper / scale, [0, 0, 0.1], atol=1e-9)
    assert compare_losses(scale * (column[:4] + np.array([0, 0.1]))).pvalues.tolist() == [1, 1 / 8]


def test_one_model_or_one_row_decides_nothing():
    assert [list(part) for part in compare_losses([[0.1], [0.3]])] == [[False], [1], [0]]
    assert compare_losses([[0.1, 0.9]]).upper.tolist() == [np.inf, np.inf]


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        ([0.1, 0.2], {}, r"shape \(n_rows, n_models\)"),
        ([[0, 1], [np.nan, 1]], {}, "row 1 of model 0"),
        ([[0, 1], [0, 1]], {"folds": [0]}, r"folds must have shape \(2,\)"),
        ([[0, 1], [0, 1]], {"groups": ["a", None]}, "groups has no value in row 1"),
    ],
)
def test_bad_input_is_named(losses, options, message):
    with pytest.raises(ValueError, match=message):
        compare_losses(losses, **options)
