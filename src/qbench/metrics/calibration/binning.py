"""Three ways to sort values in [0, 1] into bins."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.arguments import check_choice, check_count

Binning = Literal["uniform", "equal_mass", "adaptive"]
Closed = Literal["right", "left"]

ADAPTIVE_SHARE = 0.1


def assign_bins(
    values: NDArray[np.float64], n_bins: int, binning: Binning, closed: Closed
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return each value's bin, and the bins' edges, including 0 and 1."""
    check_count("n_bins", n_bins)
    check_choice("closed", closed, ("right", "left"))
    check_choice("binning", binning, ("uniform", "equal_mass", "adaptive"))

    if binning == "uniform":
        # Divide, and do not multiply by a step: as floats, 5 * (1/6) differs from 5/6.
        return _uniform_bins(values, n_bins, closed), np.arange(n_bins + 1) / n_bins
    if binning == "equal_mass":
        inner, closed = _equal_mass_edges(np.sort(values), n_bins), "right"
    else:
        inner, closed = _adaptive_edges(np.sort(values)), "left"
    bins = np.searchsorted(inner, values, side="left" if closed == "right" else "right")
    return bins, np.concatenate([[0.0], inner, [1.0]])


def _uniform_bins(values: NDArray[np.float64], n_bins: int, closed: Closed) -> NDArray[np.intp]:
    """Compare each value with the nearest edge. Rounding down a product would misplace some."""
    nearest = np.rint(values * n_bins)
    edge = nearest / n_bins
    nearest -= values <= edge if closed == "right" else values < edge
    return nearest.clip(0, n_bins - 1, out=nearest).astype(np.intp)


def _equal_mass_edges(ordered: NDArray[np.float64], n_bins: int) -> NDArray[np.float64]:
    runs = np.array_split(ordered, min(n_bins, len(ordered)))
    return np.array([run[-1] for run in runs[:-1]])


def _adaptive_edges(ordered: NDArray[np.float64]) -> NDArray[np.float64]:
    """Split every bin that holds a tenth of the rows at its mean, while both sides get rows."""
    edges, pending = [], [ordered]
    while pending:
        run = pending.pop()
        if len(run) < ADAPTIVE_SHARE * len(ordered):
            continue
        mean = run.mean()
        below = int(np.searchsorted(run, mean))
        if 0 < below < len(run):
            edges.append(mean)
            pending += [run[:below], run[below:]]
    return np.sort(edges)
