"""A calibration error without bins."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.fft import dct
from scipy.optimize import brentq

from qbench.metrics.inputs import View, view_pairs
from qbench.metrics.weights import check_weighted

GRID_STEPS = 2**14
STEPS_PER_WIDTH = 48
# Smoothing damps the further cosines by more than 10¹⁹.
COSINES_PER_WIDTH = 3
TOLERANCE = 1e-6


def smooth_ece(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    view: View = "top_label",
) -> float:
    """The width σ at which the smoothed gap's mean size is σ (Błasiok and Nakkiran 2023).

    The gaps, outcome − probability, are smoothed along the probability axis by a normal density
    that is reflected at 0 and 1, so rows at the ends keep their whole weight. The result lies
    between |mean gap| and mean |gap|, and is accurate to 1e-4. `view` is as in `bin_table`.

    Examples
    --------
    >>> round(smooth_ece([0, 0, 0, 1], [[0.5, 0.5]] * 4), 4)
    0.25
    """
    y, proba, weights = check_weighted(y_true, y_proba, labels, sample_weight)
    values, outcomes = view_pairs(y, proba, view)
    column = None if weights is None else weights[:, None]
    return float(smooth_errors(values, outcomes[:, None], column)[0])


def smooth_errors(
    values: NDArray, outcomes: NDArray, weights: NDArray | None = None
) -> NDArray[np.float64]:
    """Return the smooth ECE of each column of outcomes and weights, shape (n, n_columns)."""
    # Each row is shared between the two grid points around it.
    below = np.minimum((values * GRID_STEPS).astype(np.intp), GRID_STEPS - 1)
    upper_share = values * GRID_STEPS - below
    masses, limits = np.zeros((outcomes.shape[1], GRID_STEPS + 1)), []
    for place, column in enumerate(outcomes.T):
        gaps = (column - values) / len(values)
        if weights is not None:
            gaps *= weights[:, place] / weights[:, place].mean()
        np.add.at(masses[place], below, gaps * (1 - upper_share))
        np.add.at(masses[place], below + 1, gaps * upper_share)
        limits.append((abs(gaps.sum()), np.abs(gaps).sum()))
    # The transform counts its inner points twice, and its ends once.
    masses[:, [0, -1]] *= 2
    spectra = zip(dct(masses, 1, overwrite_x=True), limits, strict=True)
    return np.array([_fixed_point(cosines, *own, len(values)) for cosines, own in spectra])


def _fixed_point(cosines: NDArray, low: float, high: float, n_rows: int) -> float:
    @cache  # brentq asks for both ends again
    def excess(width: float) -> float:
        # Reflected smoothing damps each cosine by a known factor. A wide kernel needs few of them.
        n_widths = 1 / max(width, TOLERANCE)
        steps = min(GRID_STEPS, 2 ** math.ceil(math.log2(STEPS_PER_WIDTH * n_widths)))
        kept = cosines[: math.ceil(COSINES_PER_WIDTH * n_widths)]
        damping = np.exp(-0.5 * (np.pi * width * np.arange(len(kept))) ** 2)
        smoothed = np.abs(dct(kept * damping, 1, steps + 1))
        return float((smoothed.sum() - (smoothed[0] + smoothed[-1]) / 2) / (2 * steps) - width)

    # The mean size never rises with the width, so the result lies between any width and its mean
    # size. This width is about a calibrated model's result.
    guess = max(low, high * n_rows ** (-1 / 3))
    low, high = (min(max(end, low), high) for end in sorted([guess, guess + excess(guess)]))
    if excess(high) >= 0:
        return high
    return low if excess(low) <= 0 else brentq(excess, low, high, xtol=TOLERANCE)
