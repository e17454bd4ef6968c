"""Weighted rows, and how a split sends them down its branches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Fractional cases add up with rounding errors, which must not decide a comparison.
TOLERANCE = 1e-6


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
