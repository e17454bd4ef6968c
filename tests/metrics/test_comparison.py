import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import fixture

from qbench.metrics.comparison import Difference, holm
from qbench.verdicts.across import rank_models

RECORDED = fixture("statistics")


def ranked(losses):
    return rank_models(dict(enumerate(losses.T)))


def differing(ranking):
    return any(pair["differ"] for pair in ranking["pairs"])


def test_differences_without_spread():
    assert Difference.from_t(0, 0, 4).pvalue == 1
    assert np.isnan(Difference.from_t(0.1, 0, 4).pvalue)
    assert holm([np.nan, 0.01]).tolist() == [1, 0.02]


def test_a_difference_gets_scipys_t_test():
    differences = np.random.default_rng(0).normal(0.2, 1, 50)
    scipy = stats.ttest_1samp(differences, 0)
    result = Difference.from_t(differences.mean(), differences.var(ddof=1) / 50, 49)
    assert_allclose(result[1:], [*scipy.confidence_interval(), scipy.pvalue])


def test_a_difference_with_nadeau_and_bengios_variance_matches_baycomp():
    differences = np.subtract(*RECORDED["folds"])
    result = Difference.from_t(differences.mean(), (1 / 15 + 1 / 4) * differences.var(ddof=1), 14)
    assert result.pvalue == pytest.approx(2 * min(RECORDED["correlated_t_tails"]), rel=1e-9)


def test_holm_matches_statsmodels():
    assert_allclose(holm(RECORDED["pvalues"]), RECORDED["holm"])


def test_ranks_friedman_and_nemenyi():
    losses = np.array(RECORDED["losses"])
    ranking = ranked(losses)
    ranks = losses.argsort(axis=1).argsort(axis=1).mean(axis=0) + 1
    assert_allclose([ranking["mean_ranks"][model] for model in range(4)], ranks)
    chi_squared = 12 * 14 / (4 * 5) * np.sum((ranks - 2.5) ** 2)
    assert ranking["friedman_pvalue"] == pytest.approx(stats.chi2.sf(chi_squared, 3))
    apart = np.abs(ranks - ranks[:, None]) > ranking["nemenyi_critical_difference"]
    assert apart.any()
    assert (apart == (np.array(RECORDED["nemenyi_pvalues"]) < 0.05)).all()
    # Demšar's table has 2.569 for four models.
    assert ranking["nemenyi_critical_difference"] == pytest.approx(
        2.569 * (4 * 5 / 6 / 14) ** 0.5, abs=1e-3
    )


def test_wilcoxon_is_exact_and_drops_zero_differences():
    differences = np.array([0, 1, 2, -3, 4, 5, 6, 7, 0.0])
    sums = [np.dot(signs, range(1, 8)) for signs in itertools.product([0, 1], repeat=7)]
    ranking = ranked(np.column_stack([differences, np.zeros(9)]))
    assert ranking["pairs"][0]["adjusted_pvalue"] == pytest.approx(2 * np.mean(np.array(sums) <= 3))
    assert ranking["friedman_pvalue"] is None


@pytest.mark.parametrize(
    ("n_datasets", "n_models", "can"), [(5, 2, 0), (6, 2, 1), (12, 15, 0), (13, 15, 1)]
)
def test_a_model_that_always_wins_is_significant_only_on_enough_data_sets(
    n_datasets, n_models, can
):
    ranking = ranked(np.outer(np.arange(1, n_datasets + 1), np.arange(n_models)))
    assert ranking["can_differ"] == differing(ranking) == can


def test_identical_models_do_not_differ():
    ranking = ranked(np.ones((8, 3)))
    assert (ranking["friedman_pvalue"], differing(ranking)) == (1, False)
