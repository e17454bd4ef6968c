"""Predict rows that have neither level of a column of two levels.

Such a column is encoded as one indicator, which has no value for "neither". A value between 0 and
1 would not do, since a tree takes it for one of the levels. So both levels are predicted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qbench.data.cells import numbers_of
from qbench.data.description import Columns

# Five columns have so many combinations of levels. More would make a row slow to predict.
MAX_COMBINATIONS = 32
MAX_CALLS = 8


@dataclass(frozen=True)
class TwoLevels:
    """The columns with just two levels in the training rows, and those rows' `codes` in them."""

    names: list[str]
    places: list[int]
    codes: NDArray

    @classmethod
    def find(cls, columns: Columns, training: NDArray) -> Self:
        training = numbers_of(training)
        found = {
            name: i
            for i, (name, levels) in enumerate(columns.items())
            if levels and len(seen := np.unique(training[:, i])) == 2 and not np.isnan(seen).any()
        }
        return cls(list(found), list(found.values()), training[:, list(found.values())])

    def gaps(self, X: NDArray) -> NDArray:
        """For each row and each of these columns, whether the value is missing or unseen."""
        values = numbers_of(X[:, self.places])
        return (values != self.codes.min(axis=0)) & (values != self.codes.max(axis=0))

    def average(self, predict: Callable[[NDArray], NDArray], X: NDArray) -> NDArray:
        """Fill the gaps with the training rows' levels, and weight each result by their share."""
        if not self.places:
            return predict(X)
        # All rows, in their order: rounding depends on a row's place, which no gap may change.
        proba, gaps = predict(X), self.gaps(X)
        if not len(gapped := np.flatnonzero(gaps.any(axis=1))):
            return proba
        patterns, pattern_of = np.unique(gaps[gapped], axis=0, return_inverse=True)
        proba[gapped] = 0
        # For the same reason, each pattern of gaps has a call of its own, unless they are many.
        for numbers in np.array_split(range(len(patterns)), min(len(patterns), MAX_CALLS)):
            filled, owners, weights = [], [], []
            for number in numbers:
                rows, pattern = gapped[pattern_of == number], patterns[number]
                for levels, share in zip(*self._combinations(pattern), strict=True):
                    filled.append(X[rows])
                    filled[-1][:, np.compress(pattern, self.places)] = levels
                    owners.append(rows)
                    weights.append(np.full((len(rows), 1), share))
            parts = predict(np.concatenate(filled)) * np.concatenate(weights)
            np.add.at(proba, np.concatenate(owners), parts)
        return proba

    def _combinations(self, pattern: NDArray) -> tuple[NDArray, NDArray]:
        codes = self.codes[:, pattern]
        levels, counts = np.unique(codes, axis=0, return_counts=True)
        if len(levels) > MAX_COMBINATIONS:
            sample = np.linspace(0, len(codes) - 1, MAX_COMBINATIONS).astype(int)
            levels, counts = np.unique(codes[sample], axis=0, return_counts=True)
        return levels, counts / counts.sum()
