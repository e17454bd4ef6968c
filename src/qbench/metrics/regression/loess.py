"""A smooth calibration curve: Cleveland's (1979) local linear fit of the outcome on the risk.

A calibrated model's curve is a straight line, which this fit follows without bias.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.comparison import Z
from qbench.metrics.intervals import variance_of_sum, wilson
from qbench.metrics.weights import class_factors, part, weighted

# With no more distinct risks than this, each gets the event rate of its own rows.
FEW_RISKS = 10
N_POINTS = 24
# The curve leaves out this share of the rows at each end, where it would rest on too few.
TAIL = 0.005


class Curve(NamedTuple):
    """The event rate at each risk. Its 95% band holds for each point by itself."""

    risk: NDArray
    rate: NDArray
    low: NDArray
    high: NDArray


def span(n_rows: int) -> float:
    """The share of the rows in each local fit."""
    return min(0.75, 2 * n_rows**-0.2)


def calibration_curve(
    events: NDArray, risks: NDArray, groups: NDArray | None = None, weights: NDArray | None = None
) -> Curve:
    factors = None
    if weights is not None:
        factors = class_factors(events.astype(int), np.column_stack([1 - risks, risks]), weights)
    order = np.argsort(risks, kind="stable")
    risks, events = risks[order], 1.0 * events[order]
    points, n_near = np.unique(risks), 1
    if len(points) > FEW_RISKS:
        dense = np.quantile(risks, np.linspace(TAIL, 1 - TAIL, N_POINTS), method="nearest")
        points = np.union1d(dense, np.linspace(dense[0], dense[-1], N_POINTS))
        n_near = int(span(len(risks)) * len(risks))
    # Twice the middle of each run of `n_near` + 1 rows, to find the rows nearest to a point.
    middles, fits = risks[:-n_near] + risks[n_near:], []
    for point in points:
        start = np.searchsorted(middles, 2 * point)
        ends = risks[[start, start + n_near - 1]]
        radius = np.abs(ends - point).max()
        # With all rows that tie with the first and the last.
        near = slice(np.searchsorted(risks, ends[0]), np.searchsorted(risks, ends[1], "right"))
        own = part(groups, order[near]), part(weights, order[near])
        fits.append(_fit_at(risks[near] - point, radius, events[near], *own, factors))
    return Curve(points, *np.transpose(fits))


def _fit_at(
    offsets: NDArray,
    radius: float,
    y: NDArray,
    groups: NDArray | None,
    sample_weight: NDArray | None,
    factors: NDArray | None,
) -> list[float]:
    x = offsets / (radius or 1)
    weights = (1 - np.minimum(np.abs(x), 1) ** 3) ** 3
    # Between two blocks of tied risks, all of the nearest rows are at the edge.
    weights = weighted(weights if weights.max() > 1e-9 else np.ones(len(x)), sample_weight)
    weights /= weights.sum()
    centred = x - (middle := weights @ x)
    tilt = weights * centred / spread if (spread := weights @ centred**2) > 1e-12 else 0 * x
    shares = weights - middle * tilt
    rate = min(max(float(shares @ y), 0.0), 1.0)
    residuals = y - weights @ y - (tilt @ y) * centred
    # Wilson's interval, for as many independent rows as the weights and the residuals allow.
    n_rows, variance = 1 / float(shares @ shares), variance_of_sum(shares * residuals, groups)
    if factors is not None:
        # As in `error_variances`: with the other label, a row might have had another weight.
        other_weight = (rate * factors[0] + (1 - rate) * factors[1]) / factors[y.astype(int)]
        n_rows = 1 / (shares**2 @ other_weight)
    if variance > 0:
        # Not the rate itself: where the line runs into 0 or 1, that would count as no row at all.
        centre = sum(wilson(rate, n_rows)) / 2
        n_rows = min(n_rows, centre * (1 - centre) / variance)
    low, high = wilson(rate, n_rows)
    if tilt.any():
        # A line's end borrows the noise of rows with other risks, which Wilson's does not expect.
        margin = Z * variance**0.5
        low, high = max(min(low, rate - margin), 0), min(max(high, rate + margin), 1)
    return [rate, low, high]
