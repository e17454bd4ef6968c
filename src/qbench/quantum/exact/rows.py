"""ExactQMC's rows: their scale, which are identical, and which are left out together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.grouping.codes import is_grouped
from qbench.metrics.clusters import correlation_within, typical_size

MAX_KNOTS = 1024
# The distance between the two values of a binary column, in the others' standard deviations.
BINARY_STEP = 1.5
# Beyond this every kernel is 0, and squares must not overflow.
FARTHEST = 1e6
N_FOLDS = 6
# From this correlation on, a second row of a group would teach the kernels to recognise the group.
ALIKE = 0.2


class ColumnScale:
    """Maps a column to the mean of its standardised values and ranks, at unit variance.

    Ranks alone would lose the gaps between values; values alone are dominated by a long tail.
    From about `bend` standard deviations on, values grow like a logarithm, so that one outlier
    does not decide a row's class.
    """

    def __init__(self, column: NDArray, bend: float | None) -> None:
        column, self.bend = column.astype(float), bend
        values, counts = np.unique(column, return_counts=True)
        self.mean, self.slope = float(column.mean()), 0.0
        self.knots, self.ranks = values[:1], np.zeros(1)
        if len(values) == 2:
            self.slope = BINARY_STEP / float(values[1] - values[0])
        elif len(values) > 2:
            ranks = (np.cumsum(counts) - counts / 2) / len(column) - 0.5
            kept = np.unique(np.linspace(0, len(values) - 1, MAX_KNOTS).round().astype(int))
            self.knots, self.slope = values[kept], 1 / float(column.std())
            self.ranks = ranks[kept] / np.sqrt(np.average(ranks**2, weights=counts))
            spread = float(self(column).std())
            self.slope, self.ranks = self.slope / spread, self.ranks / spread

    def __call__(self, column: NDArray) -> NDArray[np.float64]:
        linear = (column.astype(float) - self.mean) * self.slope
        linear = linear.clip(-FARTHEST, FARTHEST)
        bent = self.bend * np.arcsinh(linear / self.bend) if self.bend else linear
        return np.interp(column, self.knots, self.ranks) + bent


def scale_columns(X: NDArray, scales: list[ColumnScale], dtype: np.dtype) -> NDArray:
    scaled = np.empty(X.shape, dtype)
    for j, scale in enumerate(scales):
        scaled[:, j] = scale(X[:, j].astype(dtype))
    return scaled


def distinct_rows(X: NDArray) -> tuple[NDArray, NDArray]:
    """Return the distinct rows in the order that `find_rows` needs, and each row's index there."""
    # Adding 0 turns -0.0 into 0.0.
    _, first, places = np.unique(_bytes_of(X + 0), return_index=True, return_inverse=True)
    return X[first] + 0, places


def class_shares(Y: NDArray) -> NDArray:
    return Y.sum(axis=0) / Y.sum()


def log_share_ratios(sums: NDArray, prior: NDArray, noise: float = 0) -> NDArray:
    """Of sums with the shape (row, class, factor): each class's share, against its prior."""
    return np.log(sums / sums.sum(axis=1, keepdims=True) / prior[:, None] + noise)


def sum_by(places: NDArray, Y: NDArray, size: int) -> NDArray:
    return np.column_stack([np.bincount(places, shares, size) for shares in Y.T])


def places_in(known: NDArray, values: NDArray) -> NDArray:
    """Return each value's index among the sorted `known`, or -1."""
    places = np.searchsorted(known, values).clip(max=len(known) - 1)
    return np.where(known[places] == values, places, -1)


def without_gaps(Y: NDArray) -> NDArray:
    """Give a class that these rows lack a trace in each, so that its ratios are 1 and not 0/0."""
    return Y + 1e-6 * ~Y.any(axis=0)


def row_weights(counts: NDArray) -> NDArray:
    """How many independent rows the n copies of each distinct row are worth: n / (1 + (n − 1) c).

    c is the correlation of the copies' labels. It is 1 if they never differ, as after oversampling.
    """
    n = counts.sum(axis=1)
    shares, is_repeated = counts / n[:, None], n > 1
    # The chance that two labels differ: of two copies of a row, and of any two rows.
    within = (1 - np.square(shares).sum(axis=1))[is_repeated] / (1 - 1 / n[is_repeated])
    overall = 1 - np.square(shares.mean(axis=0)).sum()
    if not within.any():
        return np.ones(len(n))
    return n / (1 + (n - 1) * max(0, 1 - within.mean() / overall))


def count_cases(
    places: NDArray, y: NDArray, groups: NDArray, weights: NDArray | None
) -> tuple[NDArray, NDArray]:
    """Return how often each distinct row occurs in each class, and with what mean weight.

    Copies within a group are one case.
    """
    cases, case_of_row = np.unique([places, y, groups], axis=1, return_inverse=True)
    counts, totals = np.zeros((2, places.max() + 1, y.max() + 1))
    counts_at = tuple(cases[:2])
    np.add.at(counts, counts_at, 1)
    np.add.at(totals, counts_at, np.bincount(case_of_row, weights) / np.bincount(case_of_row))
    return counts, totals / np.maximum(counts, 1)


def find_rows(X: NDArray, distinct: NDArray) -> NDArray:
    """Return each row's index among the distinct rows, or -1."""
    return places_in(_bytes_of(distinct), _bytes_of(X + 0))


def _bytes_of(X: NDArray) -> NDArray:
    return np.ascontiguousarray(X).view(f"V{X.shape[1] * X.itemsize}").ravel()


@dataclass(frozen=True)
class Layout:
    """`order` has the rows in random order, and `unrelated` those that stand in for their groups.

    The even `folds` are one half of the rows, and the odd ones the other. No group spans two.
    """

    order: NDArray
    unrelated: NDArray
    folds: NDArray
    weight: float = 1.0
    has_groups: bool = False

    @classmethod
    def of(cls, X: NDArray, Y: NDArray, groups: NDArray, order: NDArray) -> Self:
        # Numbered in the random order, so that no label of a group matters.
        groups = pd.factorize(groups[order])[0][np.argsort(order)]
        if not is_grouped(groups) or groups.max() == 0:
            return cls(order, order, np.argsort(order) % N_FOLDS)
        # Moulton's factor. Rows of one centre are worth nearly as much as any, near copies are not.
        shares = Y / Y.sum(axis=1, keepdims=True)
        correlation = correlation_within(X, groups) * correlation_within(shares, groups)
        weight = 1 / (1 + (typical_size(groups) - 1) * correlation)
        rank = pd.Series(order).groupby(groups[order]).cumcount().to_numpy()
        n_kept = np.bincount(groups)[groups[order]] * weight * (correlation < ALIKE)
        return cls(order, order[rank < np.maximum(n_kept, 1)], groups % N_FOLDS, weight, True)

    def half(self, number: int) -> NDArray:
        return self.unrelated[self.folds[self.unrelated] % 2 == number]
