"""Calibration tests and intervals on given rows. tests/verdicts has their error rates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rates import N_SIMULATIONS, assert_at_most
from scipy import stats
from scipy.special import softmax
from support import random_predictions

from qbench import metrics
from qbench.metrics.calibration.consistency import joint_pvalue
from qbench.metrics.calibration.redraws import BinnedError, redraw
from qbench.metrics.predictions import Predictions

MEASURES = {"confidence": metrics.ece, "classwise": metrics.classwise_ece, "vector": metrics.skce}


@pytest.mark.parametrize("notion", MEASURES)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_floor_and_pvalue_are_those_of_a_plain_loop(notion, n_classes):
    y, proba = random_predictions(3, n=60, n_classes=n_classes)
    result = metrics.calibration_test(y, proba, notion=notion, n_resamples=4999)
    measure, rng = MEASURES[notion], np.random.default_rng(1)
    plain = np.array([measure(rng.multinomial(1, proba).argmax(axis=1), proba) for _ in range(600)])
    assert result.statistic == pytest.approx(measure(y, proba), abs=1e-12)
    assert result.noise_floor == pytest.approx(plain.mean(), abs=3.5 * plain.std() / 600**0.5)
    assert result.pvalue == pytest.approx(np.mean(plain >= result.statistic), abs=0.07)


def test_one_bin_gives_the_exact_binomial_answer():
    result = metrics.calibration_test([1] * 13 + [0] * 7, [0.8] * 20, n_resamples=99_999)
    counts = np.arange(21)
    chances, errors = stats.binom.pmf(counts, 20, 0.8), np.abs(counts - 16) / 20
    assert result.noise_floor == pytest.approx(chances @ errors, abs=1e-3)
    # 19 of 20 is as far off as 13, though not in floating point.
    assert result.pvalue == pytest.approx(chances[errors >= 3 / 20].sum(), abs=5e-3)


def test_many_blocks_give_the_same_statistics_and_binomial_bands():
    y, proba = random_predictions(0, n=5000)
    errors = [BinnedError(proba, 15), BinnedError(proba, 15, by_class=True)]
    redraw(errors, Predictions(y, proba), 99, np.random.default_rng(0))
    assert errors[0].values()[0] == pytest.approx(metrics.ece(y, proba))
    assert errors[0].largest_gaps()[0] == pytest.approx(metrics.mce(y, proba))
    assert errors[1].values()[0] == pytest.approx(metrics.classwise_ece(y, proba))

    constant = np.tile([0.3, 0.7], (40, 1))
    error = BinnedError(constant, 1)
    redraw([error], Predictions(y[:40] % 2, constant), 99_999, np.random.default_rng(0))
    assert_allclose(error.band().ravel(), stats.binom.ppf([0.025, 0.975], 40, 0.7) / 40)


@pytest.mark.parametrize("notion", MEASURES)
def test_certain_predictions_pass_only_if_right(notion):
    proba = np.eye(3)[[0, 1, 2, 2]]
    assert metrics.calibration_test([0, 1, 2, 2], proba, notion=notion).pvalue == 1
    wrong = metrics.calibration_test([0, 1, 0, 0], proba, notion=notion)
    assert (wrong.noise_floor, wrong.pvalue) == (0, 0.001)


def test_only_the_vector_test_sees_a_fault_that_each_class_hides():
    # Each class's probability is right on average, for every value that it takes.
    proba = np.array([[1, 3, 6], [1, 6, 3], [3, 1, 6], [3, 6, 1], [6, 1, 3], [6, 3, 1]]) / 10
    counts = np.array([[2, 2, 6], [0, 7, 3], [2, 2, 6], [4, 5, 1], [7, 0, 3], [5, 4, 1]]) * 15
    y = np.concatenate([np.repeat(np.arange(3), row) for row in counts])
    rows = proba.repeat(150, axis=0)
    pvalues = [metrics.calibration_test(y, rows, notion=notion).pvalue for notion in MEASURES]
    assert pvalues[:2] == [1, 1]
    assert pvalues[2] < 0.01


def test_copies_of_a_row_in_one_group_add_no_evidence():
    y, proba = random_predictions(0, n=100, n_classes=2)
    copies = {"y_true": y.repeat(30), "y_proba": proba.repeat(30, axis=0)}
    groups = np.arange(100).repeat(30)
    alone, grouped = (
        metrics.calibration_test(y, proba),
        metrics.calibration_test(**copies, groups=groups),
    )
    assert metrics.calibration_test(**copies).pvalue == 0.001
    assert grouped.noise_floor == pytest.approx(alone.noise_floor, rel=0.05)
    twice = metrics.calibration_test(y.repeat(2), proba.repeat(2, axis=0), groups=groups[::15])
    assert grouped.pvalue == pytest.approx(twice.pvalue)
    assert min(grouped.pvalue, alone.pvalue) > 0.05
    for score in ("brier", "ece"):
        single = metrics.confidence_interval(y, proba, score=score)
        many = metrics.confidence_interval(**copies, groups=groups, score=score)
        assert (many.low, many.high) == pytest.approx((single.low, single.high), abs=0.01)


@pytest.mark.slow
def test_patients_with_one_label_and_unlike_rows_raise_no_more_false_alarms():
    rng, groups, alarms = np.random.default_rng(0), np.arange(30).repeat(10), 0
    for seed in range(N_SIMULATIONS):
        y = rng.integers(6, size=30)[groups]
        # The exact posterior of each row by itself.
        proba = softmax(rng.normal(size=(300, 6)) + np.eye(6)[y], axis=1)
        options = {"groups": groups, "n_resamples": 39, "random_state": seed}
        alarms += metrics.calibration_test(y, proba, notion="classwise", **options).pvalue <= 0.05
    assert_at_most(alarms / N_SIMULATIONS)


def test_the_joint_test_is_exact_for_any_dependence():
    rng = np.random.default_rng(0)
    shared = rng.exponential(size=200)
    draws = np.array([shared, 50 * shared + rng.normal(size=200), rng.random(200), np.ones(200)])
    pvalues = [joint_pvalue(np.roll(draws, shift, axis=1)) for shift in range(200)]
    assert np.mean(np.array(pvalues) <= 0.05) == 0.05


@pytest.mark.parametrize(("n", "score"), [(80, "brier"), (80, "log_loss"), (6000, "brier")])
def test_intervals_match_scipys_bca(n, score):
    y, proba = random_predictions(0, n=n)
    brier = ((proba - np.eye(3)[y]) ** 2).sum(axis=1)
    losses = brier if score == "brier" else -np.log(proba[np.arange(n), y])
    resamples = 20_000 if n < 100 else 2000
    low, high = stats.bootstrap(
        [losses], np.mean, n_resamples=resamples, rng=0, batch=500
    ).confidence_interval
    ours = metrics.confidence_interval(y, proba, score=score, n_resamples=resamples)
    slack = (high - low) * (0.02 if n < 100 else 0.07)
    assert (ours.value, ours.low, ours.high) == pytest.approx((losses.mean(), low, high), abs=slack)


def test_a_faultless_run_still_leaves_accuracy_uncertain():
    ours = metrics.confidence_interval([1] * 40, [0.9] * 40, score="accuracy")
    wilson = stats.binomtest(40, 40).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx(wilson)
    certain = metrics.confidence_interval([1] * 400, [1.0] * 400, score="ece")
    assert certain.high == pytest.approx(
        1 - stats.binomtest(400, 400).proportion_ci().low, rel=0.01
    )


def test_the_seed_decides_the_result_and_bad_options_are_named():
    y, proba = random_predictions(0)
    first, again, other = (metrics.calibration_test(y, proba, random_state=s) for s in (1, 1, 2))
    assert first == again != other
    for options in ({"notion": "top"}, {"n_resamples": 0}, {"groups": [1, 2]}):
        with pytest.raises(ValueError, match=next(iter(options))):
            metrics.calibration_test(y, proba, **options)
    with pytest.raises(ValueError, match="score must be"):
        metrics.confidence_interval(y, proba, score="auc")
