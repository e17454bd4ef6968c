"""Calibration errors that compare predicted probabilities with observed frequencies, bin by bin."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.metrics.arguments import check_choice, check_count
from qbench.metrics.inputs import View, row_blocks, view_pairs
from qbench.metrics.predictions import Predictions, public
from qbench.metrics.weights import part, weighted

Binning = Literal["uniform", "equal_mass", "adaptive"]
Closed = Literal["right", "left"]

ADAPTIVE_SHARE = 0.1
# Sums of weights that differ by a smaller share are equal but for rounding.
ROUNDING = 1e-9


@dataclass(frozen=True)
class BinTable:
    """The bins of a reliability diagram. An empty bin has count 0 and NaN means.

    `count` is always the number of rows. With `sample_weight` the means are weighted, and `weight`
    has each bin's sum of the weights, which are scaled to a mean of 1.
    """

    view: View
    binning: Binning
    edges: NDArray[np.float64]
    count: NDArray[np.intp]
    mean_probability: NDArray[np.float64]
    mean_outcome: NDArray[np.float64]
    weight: NDArray[np.float64] | None = None

    @property
    def gap(self) -> NDArray[np.float64]:
        """Outcome minus probability: negative where the probabilities are too high."""
        return self.mean_outcome - self.mean_probability

    @property
    def expected_error(self) -> float:
        mass = self.count if self.weight is None else self.weight
        return float(np.nansum(mass * np.abs(self.gap)) / mass.sum())

    @property
    def worst_bin(self) -> int:
        return int(np.nanargmax(np.abs(self.gap)))

    @property
    def maximum_error(self) -> float:
        return float(abs(self.gap[self.worst_bin]))


@public
def bin_table(
    rows: Predictions,
    *,
    n_bins: int = 15,
    binning: Binning = "uniform",
    view: View = "top_label",
    closed: Closed = "right",
) -> BinTable:
    """Bin the probabilities, and count how often each bin's event happened.

    Parameters
    ----------
    n_bins : int
        Adaptive binning finds its own number, and ignores this one.
    binning : {"uniform", "equal_mass", "adaptive"}
        Bins of equal width; of equal count, never splitting ties; or split at their mean until
        none holds a tenth of the rows.
    view : "top_label", "positive" or int
        What is binned: the largest probability (also for two classes), that of the second of two
        classes, or that in the given column.
    closed : {"right", "left"}
        The end that a uniform bin includes. The outer bins always include 0 and 1.

    Examples
    --------
    >>> bin_table([0, 1, 1], [0.25, 0.5, 1.0], n_bins=4, view="positive").count
    array([1, 1, 0, 1])
    """
    return _tabulate(rows, view, n_bins, binning, closed)


@public
def ece(
    rows: Predictions,
    *,
    n_bins: int = 15,
    binning: Binning = "uniform",
    view: View = "top_label",
    closed: Closed = "right",
) -> float:
    """Expected calibration error: Σ over bins of (share of rows) · |outcome − probability|.

    It lies in [0, 1] (Naeini et al. 2015). The options are those of `bin_table`.

    Examples
    --------
    >>> ece([0, 0, 0, 1], [[0.5, 0.5]] * 4)
    0.25
    """
    return _tabulate(rows, view, n_bins, binning, closed).expected_error


@public
def mce(
    rows: Predictions,
    *,
    n_bins: int = 15,
    binning: Binning = "uniform",
    view: View = "top_label",
    closed: Closed = "right",
) -> float:
    """Maximum calibration error: the largest |outcome − probability| of a non-empty bin.

    That bin may hold only one row. `bin_table` gives its count, and describes the options.
    """
    return _tabulate(rows, view, n_bins, binning, closed).maximum_error


@public
def classwise_ece(
    rows: Predictions, *, n_bins: int = 15, binning: Binning = "uniform", closed: Closed = "right"
) -> float:
    """Mean of each class's own ECE over all K classes, absent ones too (Kull et al. 2019).

    The options are those of `bin_table`.
    """
    n_classes = rows.proba.shape[1]
    if binning != "uniform" or rows.sample_weight is not None:
        tables = (_tabulate(rows, k, n_bins, binning, closed) for k in range(n_classes))
        return float(np.mean([table.expected_error for table in tables]))
    # Observed minus expected events in each bin of each class, counted for all classes at once.
    check_count("n_bins", n_bins)
    surplus = np.zeros(n_classes * n_bins)
    for block in row_blocks(*rows.proba.shape):
        y, proba = rows.y[block], rows.proba[block]
        cells = assign_bins(proba, n_bins, binning, closed)[0] + n_bins * np.arange(n_classes)
        surplus += np.bincount(cells[np.arange(len(y)), y], None, len(surplus))
        surplus -= np.bincount(cells.ravel(), proba.ravel(), len(surplus))
    return float(np.abs(surplus).sum() / rows.proba.size)


@public
def debiased_ce(
    rows: Predictions,
    *,
    n_bins: int = 15,
    binning: Binning = "equal_mass",
    view: View = "top_label",
    squared: bool = False,
) -> float:
    """Root mean squared gap of the bins, minus its sampling bias (Kumar et al. 2019).

    The square is Σ (share of rows) · [gap² − ō(1 − ō)/(count − 1)] over the bins with two rows or
    more, where ō is a bin's mean outcome. It estimates the binned L2 error, and not ECE.
    With `sample_weight`, the bracket is the weighted mean product of two different rows' gaps.

    Parameters
    ----------
    squared : bool
        Return that sum, which may be negative, and not the root of its positive part. Average
        this form over repeats. The other options are those of `bin_table`.
    """
    square = squared_ce(rows, n_bins, binning, view)
    return square if squared else max(square, 0.0) ** 0.5


def squared_ce(
    rows: Predictions, n_bins: int, binning: Binning = "equal_mass", view: View = "top_label"
) -> float:
    """The square of `debiased_ce`. Of a bin's pairs of rows, those within a group do not count."""
    weights, n_rows = rows.sample_weight, len(rows.y)
    if weights is None and rows.groups is None:
        table = _tabulate(rows, view, n_bins, binning, "right")
        used = table.count > 1
        count, outcome = table.count[used], table.mean_outcome[used]
        squares = table.gap[used] ** 2 - outcome * (1 - outcome) / (count - 1)
        return float(count @ squares / n_rows)
    values, outcomes = view_pairs(rows.y, rows.proba, view)
    bins = assign_bins(values, n_bins, binning, "right", weights)[0]
    terms = pd.DataFrame({"gap": values - outcomes, "n": 1.0})
    terms = terms if weights is None else terms.mul(weights, axis=0)
    groups = np.arange(n_rows) if rows.groups is None else rows.groups
    in_bin, in_group = terms.groupby(bins).sum(), terms.groupby([bins, groups]).sum()
    pairs = in_bin**2 - (in_group**2).groupby(level=0).sum()
    return float((in_bin["n"] * pairs["gap"] / pairs["n"])[pairs["n"] > 0].sum() / n_rows)


def _tabulate(
    rows: Predictions, view: View, n_bins: int, binning: Binning, closed: Closed
) -> BinTable:
    counts, sums = [], []
    # Only uniform edges are known before all rows are seen.
    for block in row_blocks(*rows.proba.shape) if binning == "uniform" else [slice(None)]:
        values, outcomes = view_pairs(rows.y[block], rows.proba[block], view)
        weights = part(rows.sample_weight, block)
        bins, edges = assign_bins(values, n_bins, binning, closed, weights)
        size = len(edges) - 1
        misses, hits = np.bincount(2 * bins + outcomes, weights, 2 * size).reshape(size, 2).T
        counts.append(misses + hits if weights is None else np.bincount(bins, None, size))
        sums.append([misses + hits, np.bincount(bins, weighted(values, weights), size), hits])
    count, (mass, *totals) = np.sum(counts, axis=0), np.sum(sums, axis=0)
    probability, outcome = np.divide(totals, np.where(count > 0, mass, np.nan))
    weight = None if weights is None else mass
    return BinTable(view, binning, edges, count, probability, outcome, weight)


def assign_bins(
    values: NDArray, n_bins: int, binning: Binning, closed: Closed, weights: NDArray | None = None
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return each value's bin, and the bins' edges, including 0 and 1."""
    check_count("n_bins", n_bins)
    check_choice("closed", closed, ("right", "left"))
    check_choice("binning", binning, ("uniform", "equal_mass", "adaptive"))

    if binning == "uniform":
        # Compare each value with the nearest edge. Rounding down a product would misplace some.
        # Divide, and do not multiply by a step: as floats, 5 * (1/6) differs from 5/6.
        nearest = np.rint(values * n_bins)
        nearest -= values <= nearest / n_bins if closed == "right" else values < nearest / n_bins
        bins = nearest.clip(0, n_bins - 1, out=nearest).astype(np.intp)
        return bins, np.arange(n_bins + 1) / n_bins
    ordered, masses = np.sort(values), None if weights is None else weights[np.argsort(values)]
    if binning == "adaptive":
        inner = _adaptive_edges(ordered, masses)
    elif masses is None:
        runs = np.array_split(ordered, min(n_bins, len(ordered)))
        inner = np.array([run[-1] for run in runs[:-1]])
    else:
        wanted = masses.sum() * (np.arange(1, n_bins) / n_bins - ROUNDING)
        inner = ordered[np.searchsorted(masses.cumsum(), wanted)]
    bins = np.searchsorted(inner, values, side="right" if binning == "adaptive" else "left")
    return bins, np.concatenate([[0.0], inner, [1.0]])


def _adaptive_edges(ordered: NDArray, masses: NDArray | None) -> NDArray:
    """Split every bin that holds a tenth of the rows at its mean, while both sides get rows."""
    edges, pending = [], [(0, len(ordered))]
    while pending:
        start, stop = pending.pop()
        run, own = ordered[start:stop], part(masses, slice(start, stop))
        size = len(run) if own is None else own.sum() * (1 + ROUNDING)
        if size < ADAPTIVE_SHARE * len(ordered):
            continue
        mean = np.average(run, weights=own)
        below = int(np.searchsorted(run, mean))
        if 0 < below < len(run):
            edges.append(mean)
            pending += [(start, start + below), (start + below, stop)]
    return np.sort(edges)
