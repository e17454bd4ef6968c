"""The debiased, smooth and kernel errors, and the CORP decomposition."""

from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression
from support import fixture, random_predictions

from qbench import metrics
from qbench.metrics.calibration.corp import corp_band, corp_curve

RECORDED = fixture("statistics")
Y, P = RECORDED["y"], RECORDED["p"]


def test_the_debiased_error_matches_uncertainty_calibration():
    square = metrics.debiased_ce(Y, RECORDED["p_untied"], view="positive", squared=True)
    assert square == pytest.approx(RECORDED["debiased_square"], abs=1e-14)
    assert metrics.debiased_ce(Y, RECORDED["p_untied"], view="positive") == square**0.5


def test_a_negative_debiased_square_keeps_its_sign_and_shows_as_zero():
    # One bin with no gap, minus 0.25 / 3.
    assert metrics.debiased_ce([0, 1] * 2, [0.5] * 4, squared=True) == pytest.approx(-1 / 12)
    assert metrics.debiased_ce([0, 1] * 2, [0.5] * 4) == 0


def integrated_smooth_ece(y, p):
    t = (np.arange(4000)[:, None] + 0.5) / 4000

    def excess(width):
        images = (norm.pdf(t, sign * p + 2 * j, width) for j in (-1, 0, 1) for sign in (-1, 1))
        return np.abs(sum(images) @ (y - p)).mean() / len(y) - width

    return brentq(excess, 0.003, 0.7, xtol=1e-6)


@pytest.mark.parametrize("power", [1, 0.2, 0.02])
def test_smooth_ece_is_the_integral_also_where_values_pile_up_at_the_ends(power):
    rng = np.random.default_rng(1)
    p = np.append(rng.random(40) ** power, [0, 0, 1, 1, 1])
    y = (rng.random(45) < 0.05 + 0.9 * p).astype(int)
    found = metrics.smooth_ece(y, p, view="positive")
    assert found == pytest.approx(integrated_smooth_ece(y, p), abs=1e-4)
    assert abs(np.mean(y - p)) - 1e-12 <= found <= np.mean(np.abs(y - p))


def test_smooth_ece_matches_relplot_and_exact_cases():
    assert metrics.smooth_ece(Y, P, view="positive") == pytest.approx(
        RECORDED["smooth_ece"], abs=1e-3
    )
    assert metrics.smooth_ece([0, 1], [0.0, 1.0]) == 0
    assert metrics.smooth_ece([0, 1], [0.5, 0.5]) == pytest.approx(0, abs=1e-6)
    assert metrics.smooth_ece([1, 0], [0.0, 1.0]) == pytest.approx(1)


@pytest.mark.parametrize("bandwidth", [0.2, 0.05])
def test_skce_matches_probcal(bandwidth):
    expected = RECORDED["skce"][str(bandwidth)]
    assert metrics.skce(Y, P, bandwidth=bandwidth) == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("n_classes", [9, 200])
def test_skce_of_many_classes_is_the_double_sum(n_classes):
    rng = np.random.default_rng(0)
    y, proba = rng.integers(9, size=40), rng.dirichlet(np.full(n_classes, 0.5), 40)
    residuals = np.eye(n_classes)[y] - proba
    terms = np.exp(-np.abs(proba[:, None] - proba).sum(axis=2) / 0.4) * (residuals @ residuals.T)
    expected = terms[~np.eye(40, dtype=bool)].mean()
    assert metrics.skce(y, proba, labels=range(n_classes)) == pytest.approx(expected, abs=1e-14)


def test_skce_is_the_double_sum_and_its_blocks_are_unbiased():
    y, proba = random_predictions(0, n=60, n_classes=4)
    y = (y + 1) % 4
    r = np.eye(4)[y] - proba
    terms = [
        np.exp(-np.abs(proba[i] - proba[j]).sum() / 2 / 0.2) * r[i] @ r[j]
        for i in range(60)
        for j in range(60)
        if i != j
    ]
    assert metrics.skce(y, proba) == pytest.approx(np.mean(terms), abs=1e-14)
    blocked = [metrics.skce(y, proba, block_size=13, random_state=seed) for seed in range(300)]
    assert abs(np.mean(blocked) - np.mean(terms)) < 3 * np.std(blocked) / 300**0.5
    with pytest.raises(ValueError, match="at least 2 rows"):
        metrics.skce([0], [0.5])


@pytest.mark.parametrize("score", ["brier", "log_loss"])
def test_corp_matches_model_diagnostics(score):
    parts = metrics.corp_decomposition(Y, P, score=score, view="positive")
    assert_allclose(astuple(parts), RECORDED["corp"][score], atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("sharpness", [1, 60])
def test_corp_parts_add_up_to_the_brier_score(n_classes, sharpness):
    y, proba = random_predictions(2, n_classes=n_classes)
    proba = proba**sharpness / (proba**sharpness).sum(axis=1, keepdims=True)
    score, *parts = astuple(metrics.corp_decomposition(y, proba))
    assert score == pytest.approx(metrics.brier_score(y, proba))
    assert np.dot(parts, [1, -1, 1]) == pytest.approx(score)
    assert np.isfinite(astuple(metrics.corp_decomposition(y, proba, score="log_loss"))).all()


def test_the_corp_curve_is_scikit_learns_isotonic_fit():
    curve = corp_curve(np.array(P), np.array(Y))
    assert_allclose(np.interp(P, *curve), IsotonicRegression().fit_transform(P, Y), atol=1e-12)


@pytest.mark.parametrize("n", [200, 3000])
def test_the_corp_band_holds_a_calibrated_curve_95_percent_of_the_time(n):
    rng = np.random.default_rng(0)
    p = rng.beta(0.5, 2, n)
    points, low, high = corp_band(p, rng)
    curves = np.array([np.interp(points, *corp_curve(p, rng.random(n) < p)) for _ in range(200)])
    middle = (points > 0.1) & (points < 0.6)
    assert 0.92 < ((low <= curves) & (curves <= high))[:, middle].mean() < 0.98
