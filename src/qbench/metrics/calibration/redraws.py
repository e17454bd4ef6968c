"""Draw a new label for each row from its probabilities, and recompute statistics on the draws.

That shows what a statistic would be if the model were calibrated. All statistics are summed block
by block over one pass of draws. In every array here, draw 0 holds the real labels.

Sampling weights may depend on the label. So a class is then drawn as often as it would be sampled,
and the row's weight changes with its label. That serves for floors and bands, and for no test.
"""

import math
from collections.abc import Collection, Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from qbench.metrics.calibration.binned import Binning, Closed, assign_bins
from qbench.metrics.clusters import correlation_within
from qbench.metrics.inputs import row_blocks
from qbench.metrics.predictions import Predictions
from qbench.metrics.weights import class_factors
from qbench.support import progress

# The kernel statistic costs rows × block size × classes for each draw. These bound the blocks.
ORDERED_PAIRS = 2_000_000
MIN_BLOCK = 200
# With more classes, one count for all of them is quicker than one for each.
FEW_CLASSES = 8
# Gives the slope's statistic about as long a tail as the kernel error's. In a joint test, the one
# with the longer tail would hide the other.
SLOPE_EXPONENT = 1.5


class Statistic(Protocol):
    def add(self, rows: NDArray, labels: NDArray, weights: NDArray | None) -> None:
        """Add a block of rows, with one column of labels and of weights per draw."""

    def values(self) -> NDArray:
        """Return the statistic of each draw."""


def redraw(
    statistics: Collection[Statistic], real: Predictions, n_resamples: int, rng: np.random.Generator
) -> None:
    y, proba, groups, weights = real.y, real.proba, real.groups, real.sample_weight
    if weights is not None:
        factors = class_factors(y, proba, weights)
        proba = proba / factors
        proba /= proba.sum(axis=1, keepdims=True)
    correlation = 0.0
    if groups is not None:
        correlation = correlation_within((y[:, None] == np.arange(proba.shape[1])) - proba, groups)
    blocks = _blocks(len(y), groups, correlation, 1 + n_resamples, rng)
    for rows, uniform in progress.bar(blocks, count_blocks(len(y)), "Redrawing the labels"):
        limits = proba[rows].cumsum(axis=1)
        limits = (limits / limits[:, -1:]).astype(np.float32)
        labels = np.zeros(uniform.shape, np.min_scalar_type(proba.shape[1]))
        for limit in limits.T[:-1]:
            labels += (uniform >= limit[:, None]).view(np.uint8)
        labels[:, 0] = y[rows]
        drawn = None
        if weights is not None:
            drawn = (weights[rows] / factors[y[rows]])[:, None] * factors[labels]
        for statistic in statistics:
            statistic.add(rows, labels, drawn)


def count_blocks(n_rows: int) -> int:
    return math.ceil(n_rows / max(MIN_BLOCK, ORDERED_PAIRS // n_rows))


def _blocks(
    n_rows: int, groups: NDArray | None, correlation: float, n_draws: int, rng: np.random.Generator
) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield random blocks of rows, with a uniform number per row and draw.

    Two rows of a group have the same number as often as `correlation` says, which mimics labels
    that depend on each other. That is close enough for a noise floor, but not for a test.
    """
    n_blocks = count_blocks(n_rows)
    if groups is None:
        for rows in np.array_split(rng.permutation(n_rows), n_blocks):
            yield rows, rng.random((len(rows), n_draws), np.float32)
        return
    shuffled = rng.permutation(groups.max() + 1)[groups]
    last_group, last_numbers = -1, np.empty(n_draws)
    for rows in np.array_split(np.argsort(shuffled, kind="stable"), n_blocks):
        members = shuffled[rows] - shuffled[rows[0]]
        numbers = rng.random((members[-1] + 1, n_draws), np.float32)
        if shuffled[rows[0]] == last_group:
            numbers[0] = last_numbers
        last_group, last_numbers = shuffled[rows[-1]], numbers[-1]
        own, chance = rng.random((2, len(rows), n_draws), np.float32)
        yield rows, np.where(chance < correlation**0.5, numbers[members], own)


class BinnedError:
    """ECE, or `by_class` the mean error of the classes' views. Sums are (views, bins, draws).

    `weights` only place the edges of bins that are not uniform.

    Attributes
    ----------
    events, probabilities, bins : ndarray, shape (n, views)
        The class that a view is about in each row, its probability, and that probability's bin.
    mass, promised, hits : ndarray
        The rows of each bin, the sum of their probabilities, and how often the event happened.
        With weights, all three are weighted sums. `counts` always has the number of rows.
    """

    def __init__(
        self,
        proba: NDArray,
        n_bins: int,
        binning: Binning = "uniform",
        closed: Closed = "right",
        weights: NDArray | None = None,
        by_class: bool = False,
    ):
        classes = np.broadcast_to(np.arange(proba.shape[1]), proba.shape)
        self.events = classes if by_class else proba.argmax(axis=1, keepdims=True)
        self.probabilities = proba if by_class else proba.max(axis=1, keepdims=True)
        self.bins, self.edges = np.empty(self.events.shape, np.int32), []
        for view, column in enumerate(self.probabilities.T):
            self.bins[:, view], edges = assign_bins(column, n_bins, binning, closed, weights)
            self.edges.append(edges)
        self.n_bins = max(map(len, self.edges)) - 1
        views = list(zip(self.bins.T, self.probabilities.T, strict=True))
        self.counts = np.array([np.bincount(bins, None, self.n_bins) for bins, _ in views])
        promised = np.array([np.bincount(bins, p, self.n_bins) for bins, p in views])
        self.mass, self.promised = self.counts[..., None], promised[..., None]
        self.hits: NDArray = np.zeros((*self.counts.shape, 1))
        self._weighted_sums = np.zeros((3, *self.hits.shape))

    def add(self, rows: NDArray, labels: NDArray, weights: NDArray | None) -> None:
        if weights is None:
            self.hits = self.hits + self._count(rows, labels)
            return
        sums = [
            [members @ weights, members @ (weights * p[:, None]), members @ (weights * happened)]
            for members, p, happened in self._by_view(rows, labels)
        ]
        self._weighted_sums = self._weighted_sums + np.swapaxes(sums, 0, 1)
        self.mass, self.promised, self.hits = self._weighted_sums

    def _count(self, rows: NDArray, labels: NDArray) -> NDArray:
        """The hits of these rows, without weights."""
        if len(self.counts) <= FEW_CLASSES:
            return np.array([members @ hit for members, _, hit in self._by_view(rows, labels)])
        # A label is an event in one class's view only.
        cells, counts = self.bins[rows] + self.n_bins * np.arange(len(self.counts)), []
        for draws in row_blocks(*labels.T.shape):
            hit, n_draws = np.take_along_axis(cells, labels[:, draws], 1), draws.stop - draws.start
            hit = hit * n_draws + np.arange(n_draws)
            counts.append(np.bincount(hit.ravel(), minlength=self.counts.size * n_draws))
        return np.concatenate([own.reshape(*self.counts.shape, -1) for own in counts], axis=-1)

    def _by_view(self, rows: NDArray, labels: NDArray) -> Iterator[tuple]:
        """Yield which rows each bin has, their probabilities, and where the event happened."""
        ones, starts = np.ones(len(rows), np.int16), np.arange(len(rows) + 1)
        for bins, p, event in zip(self.bins.T, self.probabilities.T, self.events.T, strict=True):
            members = csc_array((ones, bins[rows], starts), shape=(self.n_bins, len(rows)))
            yield members, p[rows], labels == event[rows, None].astype(labels.dtype)

    @property
    def total(self) -> NDArray:
        """The mass of all rows."""
        return self.mass[0].sum(axis=0)

    def means(self, sums: NDArray) -> NDArray:
        """Turn sums per bin and draw into means. An empty bin gets 0."""
        return sums / np.where(self.mass > 0, self.mass, 1)

    def surplus(self) -> NDArray:
        """Observed minus expected events, per bin and draw."""
        return self.hits - self.promised

    def values(self) -> NDArray:
        return np.abs(self.surplus()).sum(axis=1).mean(axis=0) / self.total

    def largest_gaps(self) -> NDArray:
        return self.means(np.abs(self.surplus())).max(axis=(0, 1))

    def band(self) -> NDArray:
        """Return the 2.5% and 97.5% quantiles of each bin's redrawn mean outcome."""
        redrawn = self.means(self.hits)[..., 1:]
        return np.quantile(redrawn, [0.025, 0.975], axis=-1, method="inverted_cdf")


class SlopeError:
    """The score statistic of the calibration slope, without weights. `signed` is > 0 below 1."""

    def __init__(self, proba: NDArray, direction: NDArray) -> None:
        self._direction, self.signed = direction, np.array([direction @ proba[:, 1]])

    def add(self, rows: NDArray, labels: NDArray, weights: NDArray | None) -> None:
        self.signed = self.signed - np.einsum("i,ij->j", self._direction[rows], labels)

    def values(self) -> NDArray:
        return np.abs(self.signed) ** SLOPE_EXPONENT
