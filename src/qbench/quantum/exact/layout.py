"""Which of ExactQMC's distinct rows are left out together, and how much each is worth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.grouping.codes import is_grouped
from qbench.metrics.clusters import correlation_within, typical_size

N_FOLDS = 6
# From this correlation on, a second row of a group would teach the kernels to recognise the group.
ALIKE = 0.2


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
