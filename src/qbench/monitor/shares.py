"""The one test behind every alarm: is some kind of row more or less common than it was?"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.sparse import csr_array

from qbench.metrics.clusters import group_sums, group_weights

# Beyond this, a normal tail is 0 in floating point, and a t tail must not be.
LARGEST_Z = 38


class Spread(NamedTuple):
    """How each kind's count varies between the groups of a sample, whose rows are weighted.

    `size` is the mean size of a row's group.
    """

    weighted: "Counts"
    variance: NDArray
    size: float
    degrees_of_freedom: float

    @classmethod
    def of(cls, members: NDArray | csr_array, groups: NDArray) -> Self | None:
        """`members` has a column for each kind. One group alone shows no spread."""
        codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)[1:]
        if len(sizes) == 1:
            return None
        weights = group_weights(codes)
        hits = csr_array(group_sums(csr_array(members, dtype=float), codes) * weights[:, None])
        sizes = sizes * weights
        n_rows, totals = float(sizes.sum()), hits.sum(axis=0)
        # These factors remove the bias of centring.
        shares, factors = totals / n_rows, 1 / (1 - sizes / n_rows)
        variance = factors @ hits.power(2) - 2 * shares * ((factors * sizes) @ hits)
        variance += shares**2 * (factors @ sizes**2)
        size, at_worst = float(sizes @ sizes) / n_rows, float(sizes**2 @ sizes / (sizes @ sizes))
        return cls(Counts(totals, n_rows, at_worst), variance, size, n_rows / size - 1)


@dataclass(frozen=True)
class Counts:
    """How many of `n_rows` rows are of each kind. At worst, `group_size` rows count as one."""

    hits: NDArray
    n_rows: float
    group_size: float = 1.0
    spread: Spread | None = None

    @property
    def weighted(self) -> "Counts":
        return replace(self.spread.weighted, spread=self.spread) if self.spread else self

    @property
    def shares(self) -> NDArray:
        return self.hits / self.n_rows

    def independent(self, upwards: NDArray, correlation: NDArray | None) -> tuple[NDArray, NDArray]:
        """Scale the counts to independent observations, and round them in the given direction."""
        effect = np.full(len(self.hits), float(self.group_size))
        if correlation is not None:
            size = self.spread.size if self.spread else self.group_size
            effect = (1 + (size - 1) * correlation).clip(1, self.group_size)
        n = np.maximum(self.n_rows / effect, 1).astype(int)
        scaled = self.hits * n / self.n_rows
        return np.where(upwards, np.ceil(scaled), np.floor(scaled)).clip(0, n), n


def share_pvalues(before: Counts, now: Counts) -> NDArray:
    """Fisher's exact test for each kind of row: twice its one-sided p-value.

    With groups, the counts are divided by the design effect (Rao and Scott 1992), and Student's t
    pays for its estimate. The test that takes a group's rows to be all alike needs no estimate.

    Examples
    --------
    >>> share_pvalues(Counts(np.array([0, 2]), 4), Counts(np.array([4, 2]), 4)).round(4)
    array([0.0286, 1.    ])
    """
    at_worst = _fisher(before, now, None)
    before, now = before.weighted, now.weighted
    excess, most, freedom = np.zeros(len(at_worst)), np.zeros(len(at_worst)), 0.0
    for counts in (before, now):
        if spread := counts.spread:
            independent = counts.hits * (1 - counts.shares)
            excess += spread.variance - independent
            most += independent * (spread.size - 1)
            freedom += spread.degrees_of_freedom
    if not freedom:
        return at_worst
    correlation = np.divide(excess, most, out=np.full(len(most), np.inf), where=most > 1e-9)
    is_unknown = any(each.spread is None and each.group_size > 1 for each in (before, now))
    if is_unknown and np.isfinite(correlation).any():
        # A kind that single rows had in one sample may be a large group's in the other.
        correlation = correlation.clip(min=correlation[np.isfinite(correlation)].max())
    z = stats.norm.isf(_fisher(before, now, correlation.clip(max=1e9)) / 2).clip(max=LARGEST_Z)
    return np.minimum(at_worst, 2 * stats.t.sf(z, max(freedom, 1)))


def _fisher(before: Counts, now: Counts, correlation: NDArray | None) -> NDArray:
    rose = now.shares > before.shares
    # Both are rounded towards no change.
    old, n_old = before.independent(rose, correlation)
    new, n_new = now.independent(~rose, correlation)
    # The rows of the side that fell.
    old, new = np.where(rose, n_old - old, old), np.where(rose, n_new - new, new)
    tables = np.array([new, n_old + n_new, n_new, old + new], int)
    # Thousands of rare categories have only a few different counts.
    distinct, index = np.unique(tables, axis=1, return_inverse=True)
    return np.minimum(2 * stats.hypergeom.cdf(*distinct), 1)[index.ravel()]
