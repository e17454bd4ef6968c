"""A calibration error without bins."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct
from scipy.optimize import brentq

from qbench.metrics.inputs import View, view_pairs
from qbench.metrics.predictions import Predictions, public

GRID_STEPS = 2**14
STEPS_PER_WIDTH = 48
# Smoothing damps the further cosines by more than 10¹⁹.
COSINES_PER_WIDTH = 3
TOLERANCE = 1e-6
# Each takes a root search, and their mean is all that is needed.
N_DRAWS = 25


@public
def smooth_ece(rows: Predictions, *, view: View = "top_label") -> float:
    """The width σ at which the smoothed gap's mean size is σ (Błasiok and Nakkiran 2023).

    The gaps, outcome − probability, are smoothed along the probability axis by a normal density
    that is reflected at 0 and 1, so rows at the ends keep their whole weight. The result lies
    between |mean gap| and mean |gap|, and is accurate to 1e-4. `view` is as in `bin_table`.

    Examples
    --------
    >>> round(smooth_ece([0, 0, 0, 1], [[0.5, 0.5]] * 4), 4)
    0.25
    """
    values, outcomes = view_pairs(rows.y, rows.proba, view)
    weights = np.ones(len(values)) if rows.sample_weight is None else rows.sample_weight
    return float(_smooth_errors(values, [(outcomes - values) * weights])[0])


class SmoothError:
    """A statistic for `redraw`, which takes the first draws only."""

    def __init__(self, proba: NDArray, is_weighted: bool) -> None:
        self._confidence, self._predicted = proba.max(axis=1), proba.argmax(axis=1)
        self._correct = np.empty((1 + N_DRAWS, len(proba)), bool)
        self._weights = np.ones((1 + N_DRAWS, len(proba) if is_weighted else 1))

    def add(self, rows: NDArray, labels: NDArray, weights: NDArray | None) -> None:
        self._correct[:, rows] = labels.T[: 1 + N_DRAWS] == self._predicted[rows]
        if weights is not None:
            self._weights[:, rows] = weights.T[: 1 + N_DRAWS]

    def values(self) -> NDArray:
        values, draws = self._confidence, zip(self._correct, self._weights, strict=True)
        return _smooth_errors(values, ((hit - values) * (w / w.mean()) for hit, w in draws))


def _smooth_errors(values: NDArray, draws: Iterable[NDArray]) -> NDArray[np.float64]:
    """Return the smooth ECE of each draw's weighted gaps."""
    # Each row is shared between the two grid points around it.
    below = np.minimum((values * GRID_STEPS).astype(np.intp), GRID_STEPS - 1)
    upper_share = values * GRID_STEPS - below
    masses, limits = [], []
    for gaps in (draw / len(values) for draw in draws):
        mass = np.bincount(below, gaps * (1 - upper_share), GRID_STEPS + 1)
        np.add.at(mass, below + 1, gaps * upper_share)
        # The transform counts its inner points twice, and its ends once.
        mass[[0, -1]] *= 2
        masses.append(mass)
        limits.append((abs(gaps.sum()), np.abs(gaps).sum()))
    spectra = zip(dct(masses, 1, overwrite_x=True), limits, strict=True)
    return np.array([_fixed_point(cosines, *own) for cosines, own in spectra])


def _fixed_point(cosines: NDArray, low: float, high: float) -> float:
    @cache  # brentq asks for both ends again
    def excess(width: float) -> float:
        # Reflected smoothing damps each cosine by a known factor. A wide kernel needs few of them.
        n_widths = 1 / max(width, TOLERANCE)
        steps = min(GRID_STEPS, 2 ** math.ceil(math.log2(STEPS_PER_WIDTH * n_widths)))
        kept = cosines[: math.ceil(COSINES_PER_WIDTH * n_widths)]
        damping = np.exp(-0.5 * (np.pi * width * np.arange(len(kept))) ** 2)
        smoothed = np.abs(dct(kept * damping, 1, steps + 1))
        return float((smoothed.sum() - (smoothed[0] + smoothed[-1]) / 2) / (2 * steps) - width)

    if excess(high) >= 0:
        return high
    return low if excess(low) <= 0 else brentq(excess, low, high, xtol=TOLERANCE)
