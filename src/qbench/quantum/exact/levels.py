"""Categories and missing values: as columns for the kernels, and as basis states of their own."""

import numpy as np
from numpy.typing import NDArray

from qbench.quantum.exact.rows import (
    Layout,
    class_shares,
    log_share_ratios,
    places_in,
    sum_by,
    without_gaps,
)

# In a column with more levels, only those with this share of the rows get an indicator.
FEW_LEVELS, COMMON_SHARE = 20, 0.01
MAX_PAIRS = 66


class Expansion:
    """Turns a table into finite numbers, and its categories also into codes.

    A category becomes indicators, and with many levels also the logarithm of its level's count.
    A missing category is a level. A missing number becomes the median, and sets a flag.
    """

    def __init__(self, X: NDArray, is_category: NDArray) -> None:
        self.is_category, numbers = is_category, X[:, ~is_category]
        found = [np.unique(column, return_counts=True) for column in X.T[is_category]]
        self.levels, self.counts = [each[0] for each in found], [each[1] for each in found]
        self.n_levels = np.array([len(levels) for levels in self.levels], int)
        gaps = np.isnan(numbers)
        self.medians = np.nanmedian(np.where(gaps.all(axis=0), 0, numbers), axis=0)
        # Columns that are missing in the same rows share a flag.
        patterns = {gaps[:, j].tobytes(): j for j in np.flatnonzero(gaps.any(axis=0))}
        self.flagged = np.array(list(patterns.values()), int)

    def __call__(self, X: NDArray) -> tuple[NDArray, NDArray]:
        """Return the numbers and the codes. An unseen level has the code after the last."""
        codes, blocks = np.empty((len(X), len(self.levels)), X.dtype), []
        for j, column in enumerate(X.T[self.is_category]):
            levels, counts = self.levels[j], self.counts[j]
            places = np.searchsorted(levels, column)
            # NaN sorts last, and equals nothing.
            places[places == np.searchsorted(levels, column, "right")] = len(levels)
            codes[:, j], marked = places, np.arange(len(levels) == 2, len(levels))
            if len(levels) > FEW_LEVELS:
                marked = np.flatnonzero(counts >= COMMON_SHARE * counts.sum())
                # A training row counts itself, so a level of one row must look like an unseen one.
                blocks.append(np.log(np.append(counts, 0).clip(min=2))[places, None])
            blocks.append(places[:, None] == marked)
        numbers = X[:, ~self.is_category]
        gaps = np.isnan(numbers)
        blocks += [np.where(gaps, self.medians, numbers), gaps[:, self.flagged]]
        return np.hstack(blocks, dtype=X.dtype), codes


class LevelFactors:
    """A level is a basis state, and two columns' levels are a product state. See factors.py.

    Each such state is measured twice: among the rows that are in it, and among the rows whose
    state is about as rare. Columns of few levels are left to their indicators.
    """

    NOISE_ROWS = 4
    DEVIATION = 0.5

    def __init__(self, codes: NDArray, Y: NDArray, n_levels: NDArray) -> None:
        self.Y, self.prior, self.n_levels = Y, class_shares(Y), n_levels
        order = np.argsort(-n_levels, kind="stable")
        many = order[n_levels[order] > FEW_LEVELS]
        # The pairs among the columns with the most levels come first.
        pairs = [(first, second) for i, second in enumerate(order) for first in many[:i]]
        self.pairs = np.array([(j, j) for j in many] + pairs[:MAX_PAIRS])
        self.states, self.sums, self.sizes, self.by_rarity = [], [], [], []
        for pair in self.pairs:
            states, places = np.unique(self._states(codes, pair), return_inverse=True)
            # The last entry, which is empty, is for unseen states.
            sizes = np.bincount(places, minlength=len(states) + 1)
            self.states.append(states)
            self.sizes.append(sizes)
            self.sums.append(sum_by(places, Y, len(sizes)))
            self.by_rarity.append(sum_by(_rarity(sizes[places] - 1), Y, int(_rarity(len(Y))) + 1))
        self.power_deviations = np.full(2 * len(self.pairs), self.DEVIATION)

    def without(self, X: NDArray, Y: NDArray, layout: Layout, fold: int) -> "LevelFactors":
        kept = layout.folds != fold
        return LevelFactors(X[kept], without_gaps(Y[kept]), self.n_levels)

    def _states(self, codes: NDArray, pair: NDArray) -> NDArray:
        first, second = codes[:, pair].astype(np.int64).T
        return first * (self.n_levels[pair[1]] + 1) + second

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray:
        left_out, found = self.Y[own] * (own >= 0)[:, None], []
        for i, is_used in enumerate(used.reshape(-1, 2)):
            if is_used.any():
                places = places_in(self.states[i], self._states(X, self.pairs[i]))
                rarity = _rarity(self.sizes[i][places] - (own >= 0))
                both = np.stack([self.sums[i][places], self.by_rarity[i][rarity]], axis=2)
                found.append(both[:, :, is_used])
        sums = np.concatenate(found, axis=2) + (self.NOISE_ROWS * self.prior - left_out)[:, :, None]
        return log_share_ratios(sums, self.prior)


def _rarity(n_others: NDArray | int) -> NDArray:
    """0 for no other row in the state, 1 for one or two, 2 for three to six, and so on."""
    return np.log2(np.maximum(n_others, 0) + 1).astype(int)
