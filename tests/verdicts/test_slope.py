"""The calibration slope is part of the verdict's test."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

from qbench.metrics.clusters import cluster_test
from qbench.verdicts.assessing.assessment import Predictions, assess
from qbench.verdicts.options import Scoring

SCORING = Scoring(n_bins=15, ece_closed="right", log_loss_clip=None, n_resamples=999)


def with_slope(slope, n_rows, seed=0, mean=-3.0, spread=1.2):
    """The risks are right on average, so only the slope is wrong."""
    rng = np.random.default_rng(seed)
    true = rng.normal(mean, spread, n_rows)
    y = (rng.random(n_rows) < expit(true)).astype(int)
    shift = sm.GLM(y, np.ones(n_rows), sm.families.Binomial(), offset=true / slope).fit().params
    z = true / slope + shift
    return y, expit(np.column_stack([-z, z])), z


@pytest.mark.parametrize("design", ["independent", "groups", "weights"])
@pytest.mark.parametrize(("slope", "kind"), [(1.5, "underconfident"), (0.7, "overconfident")])
def test_a_wrong_slope_is_found_with_its_direction(design, slope, kind):
    y, proba, _ = with_slope(slope, 3000)
    groups = np.arange(3000) // 3 if design == "groups" else None
    weights = np.random.default_rng(1).uniform(1, 2, 3000) if design == "weights" else None
    found = assess([Predictions(y, proba, 0, groups, sample_weight=weights)], SCORING)
    assert found["scores"]["calibration_slope_pvalue"] <= 0.005
    assert found["scores"]["calibration_pvalue"] <= 0.01
    assert found["direction"] == {"kind": kind}


def test_it_is_raos_score_test():
    y, proba, z = with_slope(1.1, 3000, mean=0)
    without = sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=z).fit()
    expected = np.ravel(without.score_test(exog_extra=z[:, None])[1])[0]
    assert 0.001 < expected < 0.5
    redrawn = assess([Predictions(y, proba, 0)], SCORING)["scores"]["calibration_slope_pvalue"]
    assert redrawn == pytest.approx(expected, abs=3 * (expected / 999) ** 0.5)
    by_t = cluster_test(y, proba, np.arange(len(y)))[1][0]
    assert -by_t == pytest.approx(stats.norm.isf(expected / 2), rel=0.05)


def test_nearly_constant_predictions_have_no_slope_to_test():
    """Each fold's class share is highest where the other folds' is lowest."""
    y = np.concatenate([np.arange(200) < events for events in (45, 52, 60, 68, 75)]).astype(int)
    risk = np.repeat((y.sum() - y.reshape(5, 200).sum(axis=1)) / 800, 200)
    scores = assess([Predictions(y, np.column_stack([1 - risk, risk]), 0)], SCORING)["scores"]
    assert scores["calibration_slope_high"] < 0
    assert "calibration_slope_pvalue" not in scores
