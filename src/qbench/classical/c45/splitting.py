"""Choose a node's split by gain ratio (Quinlan 1993, chapters 2 and 3; Quinlan 1996)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

# Fractional cases add up with rounding errors, which must not decide a comparison.
TOLERANCE = 1e-6
# The constants of release 8.
GAIN_SLACK = 1e-3
MANY_LEVELS_PER_ROW = 0.3
SIDE_SHARE_OF_CLASS = 0.1
MAX_REQUIRED_SIDE = 25

# Numeric columns are scored in blocks of this many rows × columns × classes.
BLOCK_CELLS = 500_000


class Cases(NamedTuple):
    """The rows that reach a node, and the fraction of each that does."""

    rows: NDArray[np.intp]
    weights: NDArray[np.float64]


class Split(NamedTuple):
    """A number is compared with `threshold`. A category has NaN there, and a branch per level."""

    column: int
    threshold: float
    n_branches: int

    def divide(self, X: NDArray, cases: Cases, sizes: NDArray | None = None) -> list[Cases]:
        """Return each branch's cases.

        A row without a value goes down all branches, in proportion to their `sizes`. By default
        these are the weights of the rows with a value.
        """
        values = X[cases.rows, self.column]
        missing = np.isnan(values)
        branches = values if np.isnan(self.threshold) else values > self.threshold
        members = [(branches == branch) & ~missing for branch in range(self.n_branches)]
        if not missing.any():
            return [Cases(cases.rows[member], cases.weights[member]) for member in members]

        if sizes is None:
            sizes = np.array([cases.weights[member].sum() for member in members])
        parts = []
        for member, share in zip(members, sizes / sizes.sum(), strict=True):
            weights = cases.weights * np.where(missing, share, member)
            parts.append(Cases(cases.rows[weights > 0], weights[weights > 0]))
        return parts


class TrainingSet(NamedTuple):
    """`X` numbers a category's levels from 0, and `n_levels` is 0 for a numeric column."""

    X: NDArray[np.float64]
    y: NDArray[np.intp]
    n_classes: int
    n_levels: NDArray[np.intp]
    all_cases: Cases

    def class_counts(self, cases: Cases) -> NDArray:
        return np.bincount(self.y[cases.rows], cases.weights, self.n_classes)


class Splitter:
    """Scores all columns at once. Gains are in bits, and -inf where a column offers no split."""

    def __init__(self, data: TrainingSet, min_cases: float) -> None:
        self._data, self._min_cases = data, min_cases
        self._numeric = np.flatnonzero(data.n_levels == 0)
        self._categorical = np.flatnonzero(data.n_levels > 1)
        self._sorted_values = [np.unique(column) for column in data.X.T]
        # A column that is almost a row identifier has a huge gain, which would raise the average.
        many_levels = data.n_levels >= MANY_LEVELS_PER_ROW * len(data.y) - TOLERANCE
        self._sets_average = ~many_levels | many_levels.all()

    def best_split(self, cases: Cases) -> Split | None:
        """Take the best gain ratio among the splits of at least average gain, if there is one."""
        data = self._data
        gains = np.full(len(data.n_levels), -np.inf)
        split_bits, cuts = np.zeros(len(gains)), np.full(len(gains), np.nan)
        if len(columns := self._categorical):
            gains[columns], split_bits[columns] = self._score_categories(cases)
        width = max(1, BLOCK_CELLS // (len(cases.rows) * data.n_classes))
        for start in range(0, len(self._numeric), width):
            columns = self._numeric[start : start + width]
            gains[columns], split_bits[columns], cuts[columns] = self._score_numbers(cases, columns)

        averaged = gains[np.isfinite(gains) & self._sets_average]
        if len(averaged) == 0:
            return None
        eligible = gains >= averaged.mean() - GAIN_SLACK
        ratios = np.divide(gains, split_bits, out=np.zeros(len(gains)), where=eligible)
        if ratios.max() <= TOLERANCE:
            return None
        column = int(_first_best(ratios))
        if data.n_levels[column]:
            return Split(column, np.nan, int(data.n_levels[column]))
        # C4.5's thresholds are values that occur somewhere in the training set.
        values = self._sorted_values[column]
        return Split(column, values[np.searchsorted(values, cuts[column], "right") - 1], 2)

    def _score_categories(self, cases: Cases) -> tuple[NDArray, NDArray]:
        """Return the gain and the split information of each categorical column."""
        data, total = self._data, cases.weights.sum()
        codes = data.X[np.ix_(cases.rows, self._categorical)]
        n_levels = data.n_levels[self._categorical]
        # The levels of all columns lie side by side in one table of classes × levels.
        starts, width = n_levels.cumsum() - n_levels, n_levels.sum()
        known = ~np.isnan(codes)
        cells = (codes + starts + width * data.y[cases.rows, None])[known].astype(np.intp)
        weights = cases.weights.repeat(known.sum(axis=1))
        counts = np.bincount(cells, weights, data.n_classes * width).reshape(-1, width)
        sizes = counts.sum(axis=0)

        def per_column(per_level: NDArray) -> NDArray:
            return np.add.reduceat(per_level, starts, axis=-1)

        gains = (_information(per_column(counts)) - per_column(_information(counts))) / total
        allowed = per_column(sizes >= self._min_cases - TOLERANCE) >= 2
        unknown = total - per_column(sizes)
        split_bits = (_xlog2x(total) - per_column(_xlog2x(sizes)) - _xlog2x(unknown)) / total
        return np.where(allowed, gains, -np.inf), split_bits

    def _score_numbers(self, cases: Cases, columns: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Return the gain, the split information and the place of each column's best cut."""
        data, total = self._data, cases.weights.sum()
        values = data.X[np.ix_(cases.rows, columns)].T
        order = values.argsort(axis=1, kind="stable")
        values = np.take_along_axis(values, order, axis=1)
        is_class = data.y[cases.rows][order] == np.arange(data.n_classes)[:, None, None]
        # Classes × columns × rows. NaN sorts last, and has weight 0.
        running = (is_class * (cases.weights[order] * ~np.isnan(values))).cumsum(axis=2)
        known, below = running[:, :, -1], running[:, :, :-1]
        n_known, n_below = known.sum(axis=0), below.sum(axis=0)

        least = np.minimum(SIDE_SHARE_OF_CLASS * n_known / data.n_classes, MAX_REQUIRED_SIDE)
        least = np.maximum(least, self._min_cases)[:, None] - TOLERANCE
        allowed = (values[:, :-1] < values[:, 1:]) & (n_below >= least)
        allowed &= n_known[:, None] - n_below >= least
        cut_columns = allowed.nonzero()[0]
        left = below[:, allowed]
        remaining = _information(left) + _information(known[:, cut_columns] - left)
        gains = np.full(allowed.shape, -np.inf)
        gains[allowed] = (_information(known)[cut_columns] - remaining) / total

        each, best = np.arange(len(columns)), _first_best(gains)
        # The MDL correction: it costs bits to say which of the possible cuts is meant.
        gains = gains[each, best] - np.log2(np.maximum(allowed.sum(axis=1), 1)) / total
        n_left = n_below[each, best]
        split_bits = _information(np.array([n_left, n_known - n_left, total - n_known])) / total
        cuts = _midpoints(values[each, best], values[each, best + 1])
        return np.where(gains > TOLERANCE, gains, -np.inf), split_bits, cuts


def _midpoints(low: NDArray, high: NDArray) -> NDArray:
    """Slightly above halfway, so that rounding cannot move an exact midpoint across the cut."""
    middle = (0.5 - TOLERANCE) * low + (0.5 + TOLERANCE) * high
    return np.clip(middle, low, np.nextafter(high, low))


def _first_best(scores: NDArray) -> NDArray:
    return (scores >= scores.max(axis=-1, keepdims=True) - TOLERANCE).argmax(axis=-1)


def _information(counts: NDArray) -> NDArray:
    """The entropy of the counts along the first axis, times their sum."""
    return _xlog2x(counts.sum(axis=0)) - _xlog2x(counts).sum(axis=0)


def _xlog2x(counts: NDArray) -> NDArray:
    # A difference of fractional counts can fall just below 0.
    counts = np.maximum(counts, 0)
    return xlogy(counts, counts) / np.log(2)
