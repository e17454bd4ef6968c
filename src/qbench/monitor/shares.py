"""The one test behind every alarm: is some kind of row more or less common than it was?"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import stats


@dataclass(frozen=True)
class Counts:
    """How many of `n_rows` rows are of each kind. `group_size` rows count as one observation."""

    hits: NDArray
    n_rows: int
    group_size: float = 1.0

    @property
    def shares(self) -> NDArray:
        return self.hits / self.n_rows

    def independent(self, upwards: NDArray) -> tuple[NDArray, int]:
        """Scale the counts to independent observations, and round them in the given direction."""
        n = max(int(self.n_rows / self.group_size), 1)
        scaled = self.hits * n / self.n_rows
        return np.where(upwards, np.ceil(scaled), np.floor(scaled)).clip(0, n), n


def share_pvalues(before: Counts, now: Counts) -> NDArray:
    """Fisher's exact test for each kind of row: twice its one-sided p-value.

    Examples
    --------
    >>> share_pvalues(Counts(np.array([0, 2]), 4), Counts(np.array([4, 2]), 4)).round(4)
    array([0.0286, 1.    ])
    """
    rose = now.shares > before.shares
    # Both are rounded towards no change.
    (old, n_old), (new, n_new) = before.independent(rose), now.independent(~rose)
    old, new = np.where(rose, old, n_old - old), np.where(rose, new, n_new - new)
    pairs = zip(old.astype(int).tolist(), new.astype(int).tolist(), strict=True)
    return np.minimum([2 * _rise_pvalue(was, n_old, is_now, n_new) for was, is_now in pairs], 1)


# Thousands of rare categories have only a few different counts.
@lru_cache(maxsize=100_000)
def _rise_pvalue(old: int, n_old: int, new: int, n_new: int) -> float:
    table = [[new, n_new - new], [old, n_old - old]]
    return stats.fisher_exact(table, alternative="greater").pvalue
