"""Measures of a predicted risk, for two classes (Van Calster et al. 2025).

The event is the second class. The functions that take `events` and `risks` give 95% intervals.
"""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn.exceptions import UndefinedMetricWarning

from qbench.metrics.clusters import critical_value
from qbench.metrics.inputs import check_inputs, view_pairs
from qbench.metrics.intervals import UNSEEN_EVENTS, Interval, Z, variance_of_sum
from qbench.metrics.proper import LOG_FLOOR

UNDEFINED = Interval(math.nan, math.nan, math.nan)
# Log-odds that differ by less are equal but for rounding.
SAME_LOG_ODDS = 1e-9
# Fewer rows of a class say too little about the variance of the AUROC, and one says nothing.
FEWEST_FOR_AUROC = 5


def calibration_slope(
    y_true: ArrayLike, y_proba: ArrayLike, *, labels: ArrayLike | None = None
) -> float:
    """b in the logistic fit of the outcome on a + b·logit(p). Below 1, risks are too extreme.

    p is cut to [2⁻⁵², 1 − 2⁻⁵²]. Where there is no finite slope, the result is NaN, and an
    UndefinedMetricWarning gives the reason.

    Examples
    --------
    >>> round(calibration_slope([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4), 3)
    0.5
    """
    events, risks = _check(y_true, y_proba, labels)
    _warn("slope", why_no_slope(events, risks))
    return slope(events, risks).value


def calibration_intercept(
    y_true: ArrayLike, y_proba: ArrayLike, *, labels: ArrayLike | None = None
) -> float:
    """a in the logistic fit of the outcome on a + logit(p). Above 0, risks are too low.

    If all rows are of one class, the result is NaN, with an UndefinedMetricWarning.

    Examples
    --------
    >>> round(calibration_intercept([0, 1], [0.25, 0.25]), 3)
    1.099
    """
    events, risks = _check(y_true, y_proba, labels)
    _warn("intercept", _one_class(events))
    return intercept(events, risks).value


def net_benefit(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    thresholds: ArrayLike,
    labels: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """TP/n − FP/n · t/(1 − t) at each threshold t, where rows with p ≥ t are flagged.

    The result has the shape of `thresholds`, which must lie in [0, 1).

    Examples
    --------
    >>> net_benefit([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9], thresholds=[0.5, 0.75])
    array([0.25, 0.25])
    """
    events, risks = _check(y_true, y_proba, labels)
    cuts = np.asarray(thresholds, np.float64)
    if not ((cuts >= 0) & (cuts < 1)).all():
        raise ValueError(f"thresholds must be at least 0 and below 1, got {thresholds!r}.")
    true, false = (
        len(own) - np.searchsorted(np.sort(own), cuts) for own in (risks[events], risks[~events])
    )
    return (true - false * cuts / (1 - cuts)) / len(risks)


def _check(y_true: ArrayLike, y_proba: ArrayLike, labels: ArrayLike | None) -> tuple[NDArray, ...]:
    y, proba = check_inputs(y_true, y_proba, labels)
    if proba.shape[1] != 2:
        raise ValueError(f"This score is for two classes, and y_proba has {proba.shape[1]}.")
    return view_pairs(y, proba, "positive")[::-1]


def _warn(name: str, reason: str | None) -> None:
    if reason:
        message = f"The calibration {name} is undefined: {reason}."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)


def _log_odds(risks: NDArray) -> NDArray:
    return logit(risks.clip(LOG_FLOOR, 1 - LOG_FLOOR))


def _one_class(events: NDArray) -> str | None:
    return "all rows are of one class" if events.all() or not events.any() else None


def why_no_slope(events: NDArray, risks: NDArray) -> str | None:
    if reason := _one_class(events):
        return reason
    z = _log_odds(risks)
    if np.ptp(z) < SAME_LOG_ODDS:
        return "all rows have the same probability"
    if z[events].min() >= z[~events].max() or z[events].max() <= z[~events].min():
        return "the probabilities separate the classes"
    return None


def slope(events: NDArray, risks: NDArray, groups: NDArray | None = None) -> Interval:
    if why_no_slope(events, risks):
        return UNDEFINED
    z = _log_odds(risks)
    design = np.column_stack([np.ones(len(z)), (z - z.mean()) / z.std()])

    def loss(weights: NDArray) -> tuple[float, NDArray]:
        eta = design @ weights
        gradient = design.T @ (expit(eta) - events) / len(z)
        return np.logaddexp(0, np.where(events, -eta, eta)).mean(), gradient

    def curvature(weights: NDArray) -> NDArray:
        fitted = expit(design @ weights)
        return design.T * (fitted * (1 - fitted)) @ design / len(z)

    fit = optimize.minimize(
        loss, np.zeros(2), jac=True, hess=curvature, method="trust-exact", options={"gtol": 1e-12}
    )
    value, margin = fit.x[1], _wald_margin(design, events, expit(design @ fit.x), groups)
    return Interval(*(float(each / z.std()) for each in (value, value - margin, value + margin)))


def intercept(events: NDArray, risks: NDArray, groups: NDArray | None = None) -> Interval:
    if _one_class(events):
        return UNDEFINED
    z = _log_odds(risks)
    value = optimize.brentq(lambda a: expit(a + z).sum() - events.sum(), -100, 100)
    margin = _wald_margin(np.ones((len(z), 1)), events, expit(value + z), groups)
    return Interval(value, value - margin, value + margin)


def _wald_margin(design: NDArray, y: NDArray, fitted: NDArray, groups: NDArray | None) -> float:
    """For the last coefficient, from the larger of the usual variance and the sandwich.

    The usual one holds only if the logistic curve fits. The sandwich is too small on few rows.
    """
    inverse = np.linalg.pinv(design.T * (fitted * (1 - fitted)) @ design)[-1]
    sandwich = variance_of_sum(design @ inverse * (y - fitted), groups)
    return critical_value(groups) * math.sqrt(max(inverse[-1], sandwich))


def observed_to_expected(
    events: NDArray, risks: NDArray, groups: NDArray | None = None
) -> Interval:
    """The number of events over the sum of the risks. The interval is on the log scale."""
    observed, expected = int(events.sum()), float(risks.sum())
    if expected == 0:
        return UNDEFINED
    if observed == 0:
        return Interval(0.0, 0.0, UNSEEN_EVENTS / expected)
    ratio = observed / expected
    # As above. A few events give the sandwich too little to go on.
    scaled = np.minimum(risks * ratio, 1)
    usual = (scaled * (1 - scaled)).sum() / observed**2
    variance = max(usual, variance_of_sum(events / observed - risks / expected, groups))
    factor = math.exp(critical_value(groups) * math.sqrt(variance))
    return Interval(ratio, ratio / factor, ratio * factor)


def auroc(events: NDArray, risks: NDArray, groups: NDArray | None = None) -> Interval:
    """DeLong's (1988) interval, on the logit scale. An area of 0 or 1, or on few rows, has none."""
    if _one_class(events):
        return UNDEFINED
    area, influence = _area_and_influence(events, risks)
    units = np.arange(len(risks)) if groups is None else groups
    n_rarer = min(len(np.unique(units[members])) for members in (events, ~events))
    if not 0 < area < 1 or n_rarer < FEWEST_FOR_AUROC:
        return Interval(area, math.nan, math.nan)
    error = math.sqrt(variance_of_sum(influence, groups))
    margin = critical_value(groups) * error / (area * (1 - area))
    return Interval(area, *expit(logit(area) + np.array([-margin, margin])).tolist())


def auroc_difference(events: NDArray, first: NDArray, second: NDArray) -> Interval:
    """The first score's area minus the second's on the same rows, with DeLong's interval."""
    (area, influence), (other, of_other) = (_area_and_influence(events, s) for s in (first, second))
    margin = Z * math.sqrt(variance_of_sum(influence - of_other, None))
    return Interval(area - other, area - other - margin, area - other + margin)


def _area_and_influence(events: NDArray, risks: NDArray) -> tuple[float, NDArray]:
    ranks, influence = stats.rankdata(risks), np.empty(len(risks))
    for members, sign in ((~events, -1), (events, 1)):
        n = members.sum()
        # The share of the other class that each row outranks.
        beaten = (ranks[members] - stats.rankdata(risks[members])) / (len(risks) - n)
        influence[members] = sign * (beaten - beaten.mean()) / math.sqrt(n * max(n - 1, 1))
    return float(beaten.mean()), influence
