import itertools

import numpy as np
import pytest
from group_rates import calibration_alarms, column_alarms
from rates import N_SIMULATIONS, assert_at_most
from scipy import stats

from qbench import metrics
from qbench.metrics.calibration.binned import squared_ce
from qbench.metrics.calibration.corp import corp_band
from qbench.metrics.clusters import cluster_test, correlation_within
from qbench.verdicts.assessing.assessment import Predictions, assess
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.options import Scoring

SCORING = Scoring(n_bins=15, ece_closed="right", log_loss_clip=None, n_resamples=199)
DESIGNS = [
    "500 groups of 4",
    "100 groups of 4, all alike",
    "9 groups of 500",
    "3,700 and 8 groups of 100",
]


@pytest.mark.parametrize(
    "design", [*DESIGNS[:2], *(pytest.param(each, marks=pytest.mark.slow) for each in DESIGNS[2:])]
)
def test_false_alarms_are_rare_and_a_large_fault_is_found(design):
    for calibrated in ("calibrated", "calibrated, 4.5% events"):
        assert_at_most(calibration_alarms(design, calibrated, N_SIMULATIONS))
    assert calibration_alarms(design, "16% for 4.5%", 50) >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_a_doubled_column_is_named_and_others_rarely(design):
    assert_at_most(column_alarms(design, 1, N_SIMULATIONS))
    assert column_alarms(design, 2, 10) >= 0.9


def test_on_even_groups_the_mean_error_gets_students_test_of_their_means():
    rng, groups = np.random.default_rng(0), np.arange(8).repeat(50)
    y = (rng.random(400) < np.linspace(0.3, 0.7, 8)[groups]).astype(int)
    proba = np.tile([0.65, 0.35], (400, 1))
    expected = stats.ttest_1samp(y.reshape(8, 50).mean(axis=1), 0.35).pvalue
    assert cluster_test(y, proba, groups)[0]["class_gap_pvalue"] == pytest.approx(expected)


def nine_centres(seed=0):
    rng, groups = np.random.default_rng(seed), np.arange(9).repeat(500)
    y = (rng.random(4500) < 0.045 * np.exp(0.2 * rng.normal(size=9))[groups]).astype(int)
    risk = rng.uniform(0.14, 0.2, 4500)
    return y, np.column_stack([1 - risk, risk]), groups


@pytest.mark.parametrize("notion", ["confidence", "classwise", "vector"])
def test_nine_centres_show_that_17_percent_is_not_5(notion):
    y, proba, groups = nine_centres()
    test = metrics.calibration_test(y, proba, groups=groups, notion=notion)
    assert test.pvalue < 0.001
    assert test.statistic > 5 * test.noise_floor
    assert np.isnan(metrics.calibration_test(y, proba, groups=groups // 5, notion=notion).pvalue)


def test_the_verdict_on_nine_centres_survives_the_correction_for_many_models():
    y, proba, groups = nine_centres()
    found = assess([Predictions(y, proba, 0, groups)], SCORING)
    assert found["scores"]["calibration_pvalue"] < 0.05 / 21
    assert found["direction"] == {"kind": "biased towards", "class": 1}
    assert Evidence([], {"m": {"none": found}}, {}, 9, 199).untested == {}


def test_intervals_of_five_groups_hold_students():
    y, proba, groups = (each[:2500] for each in nine_centres())
    means = (2 * (y - proba[:, 1]) ** 2).reshape(5, 500).mean(axis=1)
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    found = metrics.confidence_interval(y, proba, groups=groups)
    assert (found.low, found.high) == pytest.approx((low, high))


def test_copies_bias_neither_the_squared_errors_nor_the_corp_band():
    rng = np.random.default_rng(0)
    p = rng.random(60)
    y, proba = (rng.random(60) < p).astype(int), np.column_stack([1 - p, p])
    groups = np.arange(60).repeat(5)
    copied = assess([Predictions(y[groups], proba[groups], 0, groups)], SCORING)
    assert copied["scores"]["skce"] == pytest.approx(metrics.skce(y, proba))
    gaps = proba.max(axis=1) - (proba.argmax(axis=1) == y)
    expected = np.mean([a * b for a, b in itertools.permutations(gaps, 2)])
    assert squared_ce(Predictions(y[groups], proba[groups], 0, groups), 1) == pytest.approx(
        expected
    )

    widths = [np.mean(np.diff(corp_band(values, rng)[1:], axis=0)) for values in (p, p[groups])]
    width = np.mean(np.diff(copied["diagrams"]["corp_band"][1:], axis=0))
    assert width == pytest.approx(widths[0], rel=0.15)
    assert width > 1.4 * widths[1]


def test_the_correlation_within_groups_is_that_of_the_simulation():
    rng, groups = np.random.default_rng(0), np.arange(4000).repeat(3)
    values = rng.normal(size=4000)[groups] + 2 * rng.normal(size=12_000)
    assert correlation_within(values, groups) == pytest.approx(1 / 5, abs=0.03)
