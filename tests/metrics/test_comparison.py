import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import fixture

from qbench.metrics.comparison import corrected_t_test, holm, paired_t_test, rank_models

RECORDED = fixture("statistics")


def test_the_corrected_t_test_matches_baycomp():
    first, second = np.array(RECORDED["folds"])
    result = corrected_t_test(first - second, test_to_train=1 / 4)
    assert result.pvalue == pytest.approx(2 * min(RECORDED["correlated_t_tails"]), rel=1e-9)


def test_differences_without_spread():
    assert corrected_t_test(np.zeros(5), 1 / 4).pvalue == 1
    assert np.isnan(corrected_t_test(np.full(5, 0.1), 1 / 4).pvalue)
    assert holm([np.nan, 0.01]).tolist() == [1, 0.02]


def test_the_paired_test_matches_scipy_and_counts_neither_copies_nor_repeats_as_rows():
    differences = np.random.default_rng(0).normal(0.2, 1, 50)
    scipy = stats.ttest_1samp(differences, 0)
    for result in (
        paired_t_test([differences], [None]),
        paired_t_test([differences.repeat(7)], [np.arange(50).repeat(7)]),
        paired_t_test([differences] * 4, [None] * 4),
    ):
        assert_allclose(
            [result.pvalue, result.low, result.high], [scipy.pvalue, *scipy.confidence_interval()]
        )


def test_holm_matches_statsmodels():
    assert_allclose(holm(RECORDED["pvalues"]), RECORDED["holm"])


def test_ranks_friedman_and_nemenyi():
    losses = np.array(RECORDED["losses"])
    ranking = rank_models(losses)
    ranks = losses.argsort(axis=1).argsort(axis=1).mean(axis=0) + 1
    assert_allclose(ranking.mean_ranks, ranks)
    chi_squared = 12 * 14 / (4 * 5) * np.sum((ranks - 2.5) ** 2)
    assert ranking.friedman_pvalue == pytest.approx(stats.chi2.sf(chi_squared, 3))
    apart = np.abs(ranks - ranks[:, None]) > ranking.critical_difference
    assert apart.any()
    assert (apart == (np.array(RECORDED["nemenyi_pvalues"]) < 0.05)).all()
    # Demšar's table has 2.569 for four models.
    assert ranking.critical_difference == pytest.approx(2.569 * (4 * 5 / 6 / 14) ** 0.5, abs=1e-3)


def test_wilcoxon_is_exact_and_drops_zero_differences():
    differences = np.array([0, 1, 2, -3, 4, 5, 6, 7, 0.0])
    sums = [np.dot(signs, range(1, 8)) for signs in itertools.product([0, 1], repeat=7)]
    ranking = rank_models(np.column_stack([differences, np.zeros(9)]))
    assert ranking.pvalues[0, 1] == pytest.approx(2 * np.mean(np.array(sums) <= 3))
    assert ranking.friedman_pvalue is None


@pytest.mark.parametrize(
    ("n_datasets", "n_models", "can"), [(5, 2, 0), (6, 2, 1), (12, 15, 0), (13, 15, 1)]
)
def test_a_model_that_always_wins_is_significant_only_on_enough_data_sets(
    n_datasets, n_models, can
):
    ranking = rank_models(np.outer(np.arange(1, n_datasets + 1), np.arange(n_models)))
    assert ranking.can_differ == ranking.differ.any() == can


def test_identical_models_do_not_differ():
    ranking = rank_models(np.ones((8, 3)))
    assert (ranking.friedman_pvalue, ranking.differ.any()) == (1, False)
