"""Calibration measured by isotonic regression (Dimitriadis, Gneiting and Jordan 2021)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import xlogy

from qbench.metrics.arguments import check_choice
from qbench.metrics.calibration.binned import assign_bins
from qbench.metrics.inputs import View, view_pairs
from qbench.metrics.predictions import Predictions, public
from qbench.metrics.proper import LOG_FLOOR
from qbench.metrics.weights import weighted

MAX_BAND_POINTS = 500


@dataclass(frozen=True)
class Decomposition:
    """score = miscalibration − discrimination + uncertainty, and no part is negative."""

    score: float
    miscalibration: float
    discrimination: float
    uncertainty: float


@public
def corp_decomposition(
    rows: Predictions, *, score: Literal["brier", "log_loss"] = "brier", view: View | None = None
) -> Decomposition:
    """Split a score into miscalibration, discrimination and uncertainty.

    Miscalibration is what the best increasing map of the probabilities would gain. That map is
    fitted on the rows that it scores, so even a calibrated model has some. Uncertainty is the
    score of always predicting the mean outcome, and discrimination what the map gains on that.

    Parameters
    ----------
    score : {"brier", "log_loss"}
        The score of the viewed event's probability.
    view : "top_label", "positive", int or None
        As in `bin_table`. None sums over the views of all classes, so that the Brier parts add up
        to `brier_score`.

    Examples
    --------
    >>> corp_decomposition([0, 1], [0.25, 0.75])
    Decomposition(score=0.125, miscalibration=0.125, discrimination=0.5, uncertainty=0.5)
    """
    check_choice("score", score, ("brier", "log_loss"))
    # Two classes share one ranking: 1 - p would round small values of p into ties.
    class_views: list[View] = [1, 1] if rows.is_binary else list(range(rows.proba.shape[1]))
    totals = np.zeros(3)
    for each in class_views if view is None else [view]:
        values, counts, hits = _pool_ties(*view_pairs(rows.y, rows.proba, each), rows.sample_weight)
        forecasts = (values, _fit(counts, hits), hits.sum() / counts.sum())
        totals += [_total_score(forecast, counts, hits, score) for forecast in forecasts]
    own, fitted, constant = (totals / len(rows.y)).tolist()
    return Decomposition(own, max(own - fitted, 0.0), max(constant - fitted, 0.0), constant)


def corp_curve(
    values: NDArray, outcomes: NDArray, weights: NDArray | None = None
) -> tuple[NDArray, NDArray]:
    """Return the corners of the isotonic fit of the outcomes on the values."""
    distinct, counts, hits = _pool_ties(values, outcomes, weights)
    fitted = _fit(counts, hits)
    rises = np.diff(fitted) > 0
    corners = np.append(rises, True) | np.append(True, rises)
    return distinct[corners], fitted[corners]


def corp_band(
    values: NDArray, rng: np.random.Generator, n_resamples: int = 999
) -> tuple[NDArray, NDArray, NDArray]:
    """Return points, and the limits within which a calibrated model's curve is 95% of the time."""
    points, counts = np.unique(values, return_counts=True)
    if len(points) > MAX_BAND_POINTS:
        # Close values are pooled. The uniform bins keep a thin tail from becoming one point.
        by_mass = assign_bins(values, MAX_BAND_POINTS // 2, "equal_mass", "right")[0]
        pools = by_mass + assign_bins(values, MAX_BAND_POINTS // 2, "uniform", "right")[0]
        sizes = np.bincount(pools)
        counts = sizes[sizes > 0]
        points = (np.bincount(pools, values)[sizes > 0] / counts).clip(0, 1)
    redrawn = rng.binomial(counts, points, (n_resamples, len(points)))
    low, high = band_of_draws(counts, redrawn)
    return points, low, high


def band_of_draws(counts: NDArray, redrawn: NDArray) -> NDArray:
    """`redrawn` has a row for each draw, with the events among each point's `counts` rows.

    With weights, `counts` has a row for each draw too.
    """
    fits = [_fit(*draw) for draw in zip(*np.broadcast_arrays(counts, redrawn), strict=True)]
    return np.quantile(fits, [0.025, 0.975], axis=0)


def _pool_ties(values: NDArray, outcomes: NDArray, weights: NDArray | None) -> tuple[NDArray, ...]:
    distinct, inverse = np.unique(values, return_inverse=True)
    counts, hits = np.bincount(inverse, weights), np.bincount(inverse, weighted(outcomes, weights))
    return distinct, counts, hits


def _fit(counts: NDArray, hits: NDArray) -> NDArray:
    return isotonic_regression(hits / counts, weights=counts).x


def _total_score(forecast: NDArray, counts: NDArray, hits: NDArray, score: str) -> float:
    misses = counts - hits
    if score == "brier":
        return float(np.sum(hits * (1 - forecast) ** 2 + misses * forecast**2))
    yes, no = np.maximum(forecast, LOG_FLOOR), np.maximum(1 - forecast, LOG_FLOOR)
    return float(-np.sum(xlogy(hits, yes) + xlogy(misses, no)))
