"""The measures of a risk, against statsmodels, dcurves, scikit-learn and simulations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import roc_auc_score

from qbench import metrics
from qbench.metrics import risk
from qbench.metrics.comparison import Z
from qbench.metrics.regression.loess import calibration_curve, span


def predictions(seed, n=500, slope=1.0, shift=0.0, centre=-1.0):
    rng = np.random.default_rng(seed)
    z = rng.normal(centre, 1.5, n)
    return rng.random(n) < expit(shift + slope * z), expit(z)


def glm(events, risks, with_slope, **options):
    z = logit(risks.clip(2.0**-52, 1 - 2.0**-52))
    design, offset = (sm.add_constant(z), None) if with_slope else (np.ones(len(z)), z)
    model = sm.GLM(events.astype(float), design, sm.families.Binomial(), offset=offset)
    return model.fit(tol=1e-13, **options)


@pytest.mark.parametrize(("slope", "shift"), [(1, 0), (0.4, 0.5), (2.5, -1), (-1, 0)])
@pytest.mark.parametrize("with_slope", [True, False])
def test_slope_and_intercept_are_those_of_statsmodels(slope, shift, with_slope):
    events, risks = predictions(0, slope=slope, shift=shift)
    usual, robust = (glm(events, risks, with_slope, cov_type=c) for c in ("nonrobust", "HC0"))
    public = metrics.calibration_slope if with_slope else metrics.calibration_intercept
    assert public(events, risks) == pytest.approx(usual.params[-1], abs=1e-7)
    labelled = public(np.where(events, "a", "b"), risks, labels=["b", "a"])
    assert labelled == public(events, np.column_stack([1 - risks, risks]))

    found = (risk.slope if with_slope else risk.intercept)(events, risks)
    margin = Z * max(usual.bse[-1], robust.bse[-1])
    assert_allclose([found.low, found.high], usual.params[-1] + np.array([-margin, margin]), 1e-5)


def test_copies_of_rows_in_one_group_do_not_narrow_the_intervals():
    events, risks = predictions(1)
    copied = np.tile(events, 5), np.tile(risks, 5), np.tile(np.arange(500), 5)
    for measure in (risk.slope, risk.intercept, risk.observed_to_expected, risk.auroc):
        once, grouped = measure(events, risks), measure(*copied)
        assert grouped.high - grouped.low == pytest.approx(once.high - once.low, rel=0.1)
    robust = glm(*copied[:2], True, cov_type="cluster", cov_kwds={"groups": copied[2]})
    margin = stats.t.ppf(0.975, len(events) - 1) * robust.bse[1]
    assert risk.slope(*copied).low == pytest.approx(robust.params[1] - margin, abs=1e-4)


def test_risks_of_0_and_1_are_cut():
    events, risks = predictions(2)
    risks = risks.round(1)
    assert {0, 1} <= set(risks)
    expected = glm(events, risks, True).params[1]
    assert metrics.calibration_slope(events, risks) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("y", "p", "reason"),
    [
        ([0, 1, 0, 1], [0.3] * 4, "same probability"),
        ([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.9], "separate"),
        ([1, 1, 0, 0], [0.1, 0.3, 0.3, 0.9], "separate"),
        ([1, 1], [0.1, 0.2], "one class"),
    ],
)
def test_an_undefined_slope_gives_its_reason(y, p, reason):
    with pytest.warns(UndefinedMetricWarning, match=reason):
        assert np.isnan(metrics.calibration_slope(y, p))


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="two classes"):
        metrics.calibration_intercept([0, 1, 2], np.eye(3))
    for thresholds in ([0.5, 1], -0.1, [np.nan]):
        with pytest.raises(ValueError, match="thresholds"):
            metrics.net_benefit([0, 1], [0.2, 0.7], thresholds=thresholds)


def test_net_benefit_is_that_of_dcurves():
    from dcurves import dca

    events, risks = predictions(3)
    # Rounded, so that many rows lie on a threshold.
    table = pd.DataFrame({"y": events.astype(int), "p": risks.round(2).clip(0.01, 0.99)})
    thresholds = (np.arange(1, 100, 7) / 100).tolist()
    expected = dca(table, "y", ["p"], thresholds=thresholds).query("model == 'p'")["net_benefit"]
    found = metrics.net_benefit(table["y"], table["p"], thresholds=thresholds)
    assert_allclose(found, expected, atol=1e-12)


def test_auroc_has_delongs_variance():
    events, risks = predictions(4, n=120)
    risks = risks.round(1)
    wins = np.sign(risks[events, None] - risks[~events]) / 2 + 0.5
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    area, found = roc_auc_score(events, risks), risk.auroc(events, risks)
    assert found.value == pytest.approx(area)
    assert logit(found.high) - logit(area) == pytest.approx(Z * variance**0.5 / (area * (1 - area)))


def test_auroc_has_no_interval_on_a_few_events_or_groups_with_events():
    risks, rows = np.random.default_rng(0).random(100), np.arange(100)
    assert np.isfinite(risk.auroc(rows < 5, risks).low)
    for events, groups in ((rows < 4, None), (rows >= 1, None), (rows < 20, rows // 10)):
        found = risk.auroc(events, risks, groups)
        assert found.value == pytest.approx(roc_auc_score(events, risks))
        assert np.isnan([found.low, found.high]).all()


@pytest.mark.slow
@pytest.mark.parametrize(("slope", "shift", "centre"), [(1, 0, -1), (0.5, 0.3, -1), (1, 0, -3.5)])
def test_the_intervals_cover_the_truth(slope, shift, centre):
    measures = risk.slope, risk.intercept, risk.observed_to_expected, risk.auroc
    population = predictions(999, 400_000, slope, shift, centre)
    truths, hits = [measure(*population).value for measure in measures], np.zeros(4)
    for seed in range(300):
        found = [measure(*predictions(seed, 400, slope, shift, centre)) for measure in measures]
        hits += [each.low <= true <= each.high for each, true in zip(found, truths, strict=True)]
    # Three standard errors below 95%.
    assert (hits / 300 > 0.912).all()
    assert (hits < 300).all()


def test_the_curve_is_statsmodels_lowess():
    events, risks = predictions(5, slope=0.6)
    curve = calibration_curve(events, risks)
    expected = sm.nonparametric.lowess(events, risks, span(500), it=0, xvals=curve.risk)
    assert_allclose(curve.rate, expected.clip(0, 1), atol=1e-9)


def test_the_band_holds_a_calibrated_models_line():
    curves = [calibration_curve(*predictions(seed)) for seed in range(100)]
    assert 0.93 < np.mean([(c.low <= c.risk) & (c.risk <= c.high) for c in curves]) < 0.99


def test_the_band_holds_at_its_ends_and_has_no_spike_where_the_line_runs_into_zero():
    curves = [calibration_curve(*predictions(seed)) for seed in range(100)]
    held = np.mean([((c.low <= c.risk) & (c.risk <= c.high))[[0, -1]] for c in curves], axis=0)
    assert held.min() >= 0.9
    # The first two points are close, and rest on the same rows.
    assert max(c.high[0] - c.high[1] for c in curves) < 0.05


def test_few_distinct_risks_get_their_own_rates():
    curve = calibration_curve(np.array([0, 1, 0, 0, 1, 1], bool), np.repeat([0.2, 0.5, 0.9], 2))
    assert (curve.risk.tolist(), curve.rate.tolist()) == ([0.2, 0.5, 0.9], [0.5, 0, 1])


def test_blocks_of_tied_risks_leave_no_gap_in_the_curve():
    rng = np.random.default_rng(0)
    risks = np.concatenate([np.zeros(900), rng.random(15), np.ones(900)])
    curve = calibration_curve(rng.random(len(risks)) < 0.1 + 0.8 * risks, risks)
    assert np.isfinite(curve).all()
    assert_allclose(curve.rate[[0, -1]], [0.1, 0.9], atol=0.03)
