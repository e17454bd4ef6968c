"""Weighted scores, against scikit-learn, statsmodels, repeated rows and simulations."""

from dataclasses import astuple, is_dataclass
from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
import weight_rates
from numpy.testing import assert_allclose
from rates import N_SIMULATIONS, assert_at_most
from scipy import stats
from scipy.special import logit
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression
from support import random_predictions

from qbench import metrics
from qbench.metrics import risk
from qbench.metrics.calibration.corp import corp_curve
from qbench.metrics.clusters import critical_value
from qbench.metrics.regression.loess import calibration_curve
from qbench.metrics.step_down import step_down
from qbench.metrics.weights import class_factors, error_variances

N = 200
WEIGHTS = np.random.default_rng(1).lognormal(size=N)
# With whole weights, these equal the scores of repeated rows.
MEANS = [
    metrics.accuracy, metrics.auc, metrics.brier_score, metrics.calibration_intercept,
    metrics.calibration_slope, metrics.classwise_ece, metrics.corp_decomposition, metrics.ece,
    metrics.f1_score, metrics.log_loss, metrics.mce, metrics.precision, metrics.recall,
    metrics.smooth_ece, metrics.specificity,
    partial(metrics.net_benefit, thresholds=[0, 0.2, 0.7]),
    partial(metrics.ece, binning="adaptive"),
    partial(metrics.ece, binning="equal_mass", n_bins=5),
    partial(metrics.classwise_ece, binning="equal_mass", n_bins=5),
]  # fmt: skip
OTHERS = [
    metrics.confusion_matrix,
    metrics.skce,
    partial(metrics.debiased_ce, squared=True),
    partial(metrics.calibration_test, n_resamples=19),
    partial(metrics.calibration_test, notion="vector", n_resamples=19),
    partial(metrics.confidence_interval, n_resamples=99),
    partial(metrics.confidence_interval, score="classwise_ece", n_resamples=99),
]


def numbers(found):
    return astuple(found) if is_dataclass(found) else found


@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_are_those_of_scikit_learn(n_classes):
    y, proba = random_predictions(0, N, n_classes)
    proba = (proba.round(1) + 0.01) / (proba.round(1) + 0.01).sum(axis=1, keepdims=True)  # ties
    predicted, given = proba.argmax(axis=1), {"sample_weight": WEIGHTS}
    areas = [sk.roc_auc_score(y == k, proba[:, k], **given) for k in range(n_classes)]
    expected = {
        metrics.brier_score: sk.brier_score_loss(y, proba, scale_by_half=False, **given),
        metrics.log_loss: sk.log_loss(y, proba, **given),
        metrics.accuracy: sk.accuracy_score(y, predicted, **given),
        metrics.precision: sk.precision_score(y, predicted, average="macro", **given),
        metrics.recall: sk.recall_score(y, predicted, average="macro", **given),
        metrics.f1_score: sk.f1_score(y, predicted, average="macro", **given),
        metrics.auc: areas[1] if n_classes == 2 else np.mean(areas),
        metrics.confusion_matrix: sk.confusion_matrix(y, predicted, **given) / WEIGHTS.mean(),
    }
    for score, value in expected.items():
        assert_allclose(score(y, proba, **given), value, 1e-12)
    assert risk.auroc(y == 1, proba[:, 1], None, WEIGHTS).value == pytest.approx(areas[1])
    corners, fitted = corp_curve(proba[:, 1], y == 1, WEIGHTS)
    isotonic = IsotonicRegression().fit(proba[:, 1], y == 1, WEIGHTS)
    assert fitted == pytest.approx(isotonic.predict(corners))


@pytest.mark.parametrize("score", MEANS)
def test_whole_weights_give_the_value_of_repeated_rows(score):
    y, proba = random_predictions(0, N, 2)
    times = np.tile([0, 1, 2, 7], N // 4)
    repeated = score(y.repeat(times), proba.repeat(times, axis=0))
    assert_allclose(numbers(score(y, proba, sample_weight=times)), numbers(repeated), 1e-5)


@pytest.mark.parametrize("score", MEANS + OTHERS)
def test_only_the_ratios_of_the_weights_count(score):
    y, proba = random_predictions(0, N, 2)

    def found(weights, rows=slice(None)):
        return numbers(score(y[rows], proba[rows], sample_weight=weights))

    assert np.array_equal(found(np.full(N, 0.3)), found(None))
    assert not np.allclose(found(WEIGHTS), found(None), 1e-6, 0)
    assert_allclose(found(1000 * WEIGHTS), found(WEIGHTS), 1e-7)
    kept = np.arange(N) % 3 > 0
    assert np.array_equal(found(WEIGHTS * kept), found(WEIGHTS[kept], kept))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "row 1 .* has -1"),
        ([np.nan, 1], "row 0 .* has nan"),
        ([1, np.inf], "row 1 .* has inf"),
        ([0, 0], "above zero in some row"),
        ([1], r"shape \(2,\)"),
        (["a", "b"], "must hold numbers"),
    ],
)
def test_invalid_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        metrics.brier_score([0, 1], [0.5, 0.5], sample_weight=weights)


def test_the_kernel_error_is_a_weighted_mean_over_pairs():
    y, proba = random_predictions(0, N, 12)
    errors = np.eye(12)[y] - proba
    terms = np.exp(-np.abs(proba[:, None] - proba).sum(axis=2) / 0.4) * (errors @ errors.T)
    expected = np.average(terms, weights=np.outer(WEIGHTS, WEIGHTS) * (1 - np.eye(N)))
    assert metrics.skce(y, proba, sample_weight=WEIGHTS) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("with_slope", [True, False])
def test_slope_and_intercept_have_the_sandwich_of_statsmodels(with_slope):
    y, proba = random_predictions(0, N, 2)
    events, z = y == 1, logit(proba[:, 1])
    design, offset = (sm.add_constant(z), None) if with_slope else (np.ones(N), z)
    model = sm.GLM(1.0 * events, design, sm.families.Binomial(), offset, var_weights=WEIGHTS)
    fit, weights = model.fit(tol=1e-13, cov_type="HC0"), WEIGHTS / WEIGHTS.mean()
    # With copies of each row as a group, the sandwich is the larger of the two variances.
    copies = (np.tile(each, 5) for each in (events, proba[:, 1], np.arange(N), weights))
    found = (risk.slope if with_slope else risk.intercept)(*copies)
    error = fit.bse[-1] * np.sqrt(N / (N - 1))
    margin = stats.t.isf(0.025, np.sum(weights**2) ** 2 / np.sum(weights**4) - 1) * error
    assert_allclose(astuple(found), fit.params[-1] + np.array([0, -margin, margin]), 1e-5)


@pytest.mark.parametrize("groups", [None, np.arange(N) // 4])
def test_a_gap_has_the_mean_and_about_the_error_of_weighted_least_squares(groups):
    losses = np.random.default_rng(0).random((N, 2))
    fit = sm.WLS(losses[:, 0] - losses[:, 1], np.ones(N), WEIGHTS).fit
    robust = fit(cov_type="HC2") if groups is None else fit("pinv", "cluster", {"groups": groups})
    gaps = step_down(losses, None, groups, 0, sample_weight=1000 * WEIGHTS)
    assert gaps.mean[0, 1] == pytest.approx(robust.params[0])
    # statsmodels corrects for the number of groups, and not for each one's leverage.
    assert gaps.error[0, 1] == pytest.approx(robust.bse[0], rel=1e-9 if groups is None else 0.03)
    assert stats.t.isf(0.025, gaps.degrees_of_freedom) == pytest.approx(
        critical_value(groups, WEIGHTS)
    )


def test_a_case_control_sample_is_calibrated_only_with_its_weights():
    design = weight_rates.DESIGNS["case-control"]
    y, proba, _, weights = design.sample(np.random.default_rng(0))
    assert metrics.calibration_test(y, proba).pvalue == 0.001
    test = metrics.calibration_test(y, proba, sample_weight=weights)
    assert test.pvalue > 0.05
    assert test.statistic < 3 * test.noise_floor < 0.05
    curve = calibration_curve(y == 1, proba[:, 1], None, weights)
    assert np.abs(curve.rate - curve.risk)[curve.risk < 0.1].max() < 0.03
    factors = class_factors(y, proba, weights)
    assert factors[0] / factors[1] == pytest.approx(20)


@pytest.mark.parametrize("name", ["case-control", "survey"])
def test_the_variance_of_the_errors_is_that_over_many_samples(name):
    rng, totals, variances = np.random.default_rng(0), [], []
    for _ in range(400):
        y, proba, _, weights = weight_rates.DESIGNS[name].sample(rng)
        totals.append(weights @ (y - proba[:, 1]))
        variances.append(error_variances(y, proba, weights)[:, 1].sum())
    # The variance of 400 numbers has a standard error of about 7%.
    assert np.var(totals) == pytest.approx(np.mean(variances), rel=0.25)


@pytest.mark.parametrize(
    "name",
    [
        "case-control, 200 rows",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in (
                "case-control by stratum",
                "case-control, 250 groups",
                "survey, 100 groups",
            )
        ),
    ],
)
def test_false_alarms_are_rare(name):
    found = weight_rates.rates(weight_rates.tests, weight_rates.DESIGNS[name], N_SIMULATIONS)
    assert_at_most(found["calibration: false alarms"])
    assert_at_most(found["comparison: false alarms"])
    assert found["calibration: power"] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("name", ["case-control, 200 rows", "survey, 200 rows"])
def test_intervals_cover_and_floors_are_the_mean_error(name):
    design = weight_rates.DESIGNS[name]
    for coverage in weight_rates.rates(weight_rates.intervals, design, N_SIMULATIONS):
        # The documented coverage goes down to 93% on so few effective rows.
        assert_at_most(1 - coverage, 0.07)
    found = weight_rates.rates(weight_rates.floors, design, 200)
    assert found["ece floor"] == pytest.approx(found["ece"], rel=0.1)
    assert found["marks in the band"] > 0.92
