"""Measures of a predicted risk, for two classes (Van Calster et al. 2025).

The event is the second class. The functions that take `events` and `risks` give 95% intervals.
"""

import math
import warnings
from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize
from scipy.special import expit, logit
from sklearn.exceptions import UndefinedMetricWarning

from qbench.metrics.clusters import critical_value, log_odds
from qbench.metrics.comparison import Z
from qbench.metrics.discrimination import count_below
from qbench.metrics.intervals import UNSEEN_EVENTS, Interval, variance_of_sum, with_ends
from qbench.metrics.predictions import Predictions, public
from qbench.metrics.regression.logistic import fit_logistic
from qbench.metrics.weights import effective_size, error_variances, part, weighted

UNDEFINED = Interval(math.nan, math.nan, math.nan)
# Log-odds that differ by less are equal but for rounding.
SAME_LOG_ODDS = 1e-9
# Fewer rows of a class say too little about the variance of the AUROC, and one says nothing.
FEWEST_FOR_AUROC = 5
# A wider margin on the log scale says nothing. It takes one row with nearly all the weight.
WIDEST_MARGIN = 100


@public
def calibration_slope(rows: Predictions) -> float:
    """b in the logistic fit of the outcome on a + b·logit(p). Below 1, risks are too extreme.

    p is cut to [2⁻⁵², 1 − 2⁻⁵²]. Where there is no finite slope, the result is NaN, and an
    UndefinedMetricWarning gives the reason.

    Examples
    --------
    >>> round(calibration_slope([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4), 3)
    0.5
    """
    events, risks, weights = _of_two_classes(rows)
    _warn("slope", why_no_slope(events, risks))
    return slope(events, risks, None, weights).value


@public
def calibration_intercept(rows: Predictions) -> float:
    """a in the logistic fit of the outcome on a + logit(p). Above 0, risks are too low.

    If all rows are of one class, the result is NaN, with an UndefinedMetricWarning.

    Examples
    --------
    >>> round(calibration_intercept([0, 1], [0.25, 0.25]), 3)
    1.099
    """
    events, risks, weights = _of_two_classes(rows)
    _warn("intercept", _one_class(events))
    return intercept(events, risks, None, weights).value


@public
def net_benefit(rows: Predictions, *, thresholds: ArrayLike) -> NDArray[np.float64]:
    """TP/n − FP/n · t/(1 − t) at each threshold t, where rows with p ≥ t are flagged.

    The result has the shape of `thresholds`, which must lie in [0, 1).

    Examples
    --------
    >>> net_benefit([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9], thresholds=[0.5, 0.75])
    array([0.25, 0.25])
    """
    events, risks, weights = _of_two_classes(rows)
    cuts = np.asarray(thresholds, np.float64)
    if not ((cuts >= 0) & (cuts < 1)).all():
        raise ValueError(f"thresholds must be at least 0 and below 1, got {thresholds!r}.")
    order = np.argsort(risks)
    first_flagged = np.searchsorted(risks[order], cuts)
    true, false = (
        np.append(weighted(members, weights)[order][::-1].cumsum()[::-1], 0)[first_flagged]
        for members in (events, ~events)
    )
    return (true - false * cuts / (1 - cuts)) / len(risks)


def _of_two_classes(rows: Predictions) -> tuple[NDArray, NDArray, NDArray | None]:
    if not rows.is_binary:
        raise ValueError(f"This score is for two classes, and y_proba has {rows.proba.shape[1]}.")
    return rows.events, rows.risks, rows.sample_weight


def _warn(name: str, reason: str | None) -> None:
    if reason:
        message = f"The calibration {name} is undefined: {reason}."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=4)


def _one_class(events: NDArray) -> str | None:
    return "all rows are of one class" if events.all() or not events.any() else None


def why_no_slope(events: NDArray, risks: NDArray) -> str | None:
    if reason := _one_class(events):
        return reason
    z = log_odds(risks)
    if np.ptp(z) < SAME_LOG_ODDS:
        return "all rows have the same probability"
    if z[events].min() >= z[~events].max() or z[events].max() <= z[~events].min():
        return "the probabilities separate the classes"
    return None


def slope(
    events: NDArray, risks: NDArray, groups: NDArray | None = None, weights: NDArray | None = None
) -> Interval:
    if why_no_slope(events, risks):
        return UNDEFINED
    z = log_odds(risks)
    design = np.column_stack([np.ones(len(z)), (z - z.mean()) / z.std()])
    value, offset = fit_logistic(design.T[1:], 1.0 * events, weighted(np.ones(len(z)), weights))
    margin = _wald_margin(design, events, expit(design @ [offset, value]), groups, weights)
    return Interval(*(float(each / z.std()) for each in (value, value - margin, value + margin)))


def intercept(
    events: NDArray, risks: NDArray, groups: NDArray | None = None, weights: NDArray | None = None
) -> Interval:
    if _one_class(events):
        return UNDEFINED
    z = log_odds(risks)
    observed = weighted(events, weights).sum()
    value = optimize.brentq(lambda a: weighted(expit(a + z), weights).sum() - observed, -100, 100)
    margin = _wald_margin(np.ones((len(z), 1)), events, expit(value + z), groups, weights)
    return Interval(value, value - margin, value + margin)


def _wald_margin(
    design: NDArray, y: NDArray, fitted: NDArray, groups: NDArray | None, weights: NDArray | None
) -> float:
    """For the last coefficient, from the larger of the usual variance and the sandwich.

    The usual one holds only if the logistic curve fits. The sandwich is too small on few rows.
    """
    inverse = np.linalg.pinv(design.T * weighted(fitted * (1 - fitted), weights) @ design)[-1]
    leverage, usual = design @ inverse, inverse[-1]
    if weights is not None:
        usual = leverage**2 @ _variances(y, fitted, weights)
    sandwich = variance_of_sum(leverage * weighted(y - fitted, weights), groups)
    return critical_value(groups, weights) * math.sqrt(max(usual, sandwich))


def _variances(events: NDArray, risks: NDArray, weights: NDArray | None) -> NDArray:
    return error_variances(events.astype(int), np.column_stack([1 - risks, risks]), weights)[:, 1]


def observed_to_expected(
    events: NDArray, risks: NDArray, groups: NDArray | None = None, weights: NDArray | None = None
) -> Interval:
    """The number of events over the sum of the risks. The interval is on the log scale."""
    observed, expected = (float(weighted(each, weights).sum()) for each in (events, risks))
    if expected == 0:
        return UNDEFINED
    if observed == 0:
        typical_weight = len(risks) / effective_size(len(risks), weights)
        return Interval(0.0, 0.0, UNSEEN_EVENTS * typical_weight / expected)
    ratio = observed / expected
    # As above. A few events give the sandwich too little to go on.
    scaled = np.minimum(risks * ratio, 1)
    usual = _variances(events, scaled, weights).sum() / observed**2
    influence = weighted(events / observed - risks / expected, weights)
    variance = max(usual, variance_of_sum(influence, groups))
    margin = critical_value(groups, weights) * math.sqrt(variance)
    factor = math.exp(margin) if margin < WIDEST_MARGIN else math.nan
    return Interval(ratio, ratio / factor, ratio * factor)


def auroc(
    events: NDArray, risks: NDArray, groups: NDArray | None = None, weights: NDArray | None = None
) -> Interval:
    """DeLong's (1988) interval, on the logit scale. An area of 0 or 1, or on few rows, has none."""
    if _one_class(events):
        return UNDEFINED
    area, influence = _area_and_influence(events, risks, weights)
    units = np.arange(len(risks)) if groups is None else groups
    if not 0 < area < 1 or cases_of_rarer_class(events, groups) < FEWEST_FOR_AUROC:
        return Interval(area, math.nan, math.nan)
    error = math.sqrt(variance_of_sum(influence, groups))
    critical = critical_value(groups)
    if weights is not None:
        # The class with fewer effective rows says how well the variance is known.
        critical = max(critical_value(units[rows], weights[rows]) for rows in (events, ~events))
    margin = critical * error / (area * (1 - area))
    return Interval(area, *expit(logit(area) + np.array([-margin, margin])).tolist())


def risk_scores(rows: Predictions, only: Collection[str] = ()) -> dict[str, float]:
    measures = {
        "auc_positive": auroc,
        "calibration_slope": slope,
        "calibration_intercept": intercept,
        "oe_ratio": observed_to_expected,
    }
    sample = rows.events, rows.risks, rows.groups, rows.sample_weight
    return with_ends({name: measures[name](*sample) for name in only or measures})


def cases_of_rarer_class(events: NDArray, groups: NDArray | None) -> int:
    """A group is one case."""
    sides = events, ~events
    return min(int(own.sum()) if groups is None else len(np.unique(groups[own])) for own in sides)


def row_auroc(events: NDArray, risks: NDArray, weights: NDArray | None = None) -> NDArray:
    """Values whose weighted mean is the AUROC, and the variance of that mean DeLong's."""
    if _one_class(events):
        return np.full(len(risks), 0.5)
    area, influence = _area_and_influence(events, risks, weights)
    return area + len(risks) * influence / (1 if weights is None else weights)


def auroc_difference(events: NDArray, first: NDArray, second: NDArray) -> Interval:
    """The first score's area minus the second's on the same rows, with DeLong's interval."""
    (area, influence), (other, of_other) = (_area_and_influence(events, s) for s in (first, second))
    margin = Z * math.sqrt(variance_of_sum(influence - of_other, None))
    return Interval(area - other, area - other - margin, area - other + margin)


def _area_and_influence(
    events: NDArray, risks: NDArray, weights: NDArray | None = None
) -> tuple[float, NDArray]:
    influence = np.empty(len(risks))
    for members, sign in ((~events, -1), (events, 1)):
        own, others = part(weights, members), part(weights, ~members)
        # The share of the other class that each row outranks.
        beaten = count_below(risks[members], risks[~members], others)
        beaten /= weighted(~members, weights).sum()
        area, n = np.average(beaten, weights=own), effective_size(members.sum(), own)
        errors = weighted(beaten - area, None if own is None else own * n / own.sum())
        influence[members] = sign * errors / math.sqrt(n * max(n - 1, 1))
    # Sums of weights are rounded, so a perfect ranking is found by itself.
    return 1.0 if risks[events].min() > risks[~events].max() else float(area), influence
