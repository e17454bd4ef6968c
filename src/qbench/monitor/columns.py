"""Find the columns whose values have moved, from two arrays of rows.

Each test compares the shares of some kinds of row, such as those above a value. The kinds are
chosen from both samples pooled, so the tests stay exact, whatever the ties and the sizes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from qbench.metrics.comparison import LEVEL, holm
from qbench.metrics.weights import part
from qbench.monitor.shares import Counts, Spread, share_pvalues
from qbench.support import progress

# The outer ones find a few wild values, which Kolmogorov and Smirnov's test would miss.
CUTS = np.array([0.002, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 0.998])
# With more levels, a change may be spread so thinly that no single one shows it.
MANY_LEVELS = 10
# Of the kinds of row that changed this clearly, the one that changed most describes the move.
CLEAR = 0.001

Kind = Literal["at_most", "level", "many_levels", "missing"]


@dataclass(frozen=True)
class Sample:
    """Rows × columns, with NaN where a value is missing. `group_size` is as in `Counts`.

    `groups` has each row's group, if that is known.
    """

    values: NDArray
    group_size: float = 1.0
    groups: NDArray | None = None

    @classmethod
    def drawn(
        cls, values: NDArray, group_size: float, groups: NDArray | None, weights: NDArray | None
    ) -> "Sample":
        """Keep each row with a chance in proportion to its weight: a sample of the population."""
        whole, rng = cls(values, group_size, groups), np.random.default_rng(0)
        if weights is None:
            return whole
        return whole.select(rng.random(len(weights)) < weights / weights.max())

    def column(self, index: int) -> "Sample":
        return replace(self, values=np.ascontiguousarray(self.values[:, index]))

    def select(self, rows: NDArray) -> "Sample":
        return replace(self, values=self.values[rows], groups=part(self.groups, rows))

    def filled(self) -> "Sample":
        return self.select(~np.isnan(self.values))

    def counts(self, members: NDArray | csr_array) -> Counts:
        """`members` says which rows are of each kind, in one column for each."""
        spread = None if self.groups is None else Spread.of(members, self.groups)
        return Counts(members.sum(axis=0), len(self.values), self.group_size, spread)


@dataclass(frozen=True)
class Change:
    """The share of one kind of row, before and now. `value` is the limit or the level, if any."""

    kind: Kind
    value: float
    before: float
    now: float
    pvalue: float

    @property
    def size(self) -> float:
        return abs(self.now - self.before)

    @property
    def is_shown(self) -> bool:
        return self.pvalue <= LEVEL


def compare_columns(before: Sample, now: Sample, is_category: Sequence[bool]) -> list[list[Change]]:
    """Return each column's changes, with p-values that Holm's method adjusts over all of them.

    A category's values are whole numbers from 0, with one for each level of either sample.
    """
    shown = progress.bar(enumerate(is_category), len(is_category), "Comparing the columns")
    found = [_compare(before.column(i), now.column(i), category) for i, category in shown]
    adjusted = iter(holm([change.pvalue for changes in found for change in changes]).tolist())
    return [[replace(change, pvalue=next(adjusted)) for change in changes] for changes in found]


def _compare(before: Sample, now: Sample, is_category: bool) -> list[Change]:
    old, new, changes = before.filled(), now.filled(), []
    if len(old.values) and len(new.values):
        changes += _levels(old, new) if is_category else _numbers(old, new)
    missing = [each.counts(np.isnan(each.values)[:, None]) for each in (before, now)]
    return changes + _largest("missing", np.array([np.nan]), *missing)


def _numbers(before: Sample, now: Sample) -> list[Change]:
    old, new = _in_one_precision(before.values, now.values)
    values, counts = np.unique(np.concatenate([old, new]), return_counts=True)
    if len(values) == 1:
        return []
    reached = counts.cumsum()[:-1] / counts.sum()
    nearest = np.searchsorted((reached[:-1] + reached[1:]) / 2, CUTS)
    limits = values[np.unique(nearest)]
    hits = [(each <= limits[:, None]).T for each in (old, new)]
    return _largest("at_most", limits, before.counts(hits[0]), now.counts(hits[1]))


def _in_one_precision(*samples: NDArray) -> Sequence[NDArray]:
    """A file of float32 holds another 0.1 than a CSV does, which would break every tie."""
    with np.errstate(over="ignore"):
        narrow = [values.astype(np.float32) for values in samples]
    is_narrow = any(map(np.array_equal, narrow, samples))
    return narrow if is_narrow and all(np.isfinite(each).all() for each in narrow) else samples


def _levels(before: Sample, now: Sample) -> list[Change]:
    levels, codes = np.unique(np.concatenate([before.values, now.values]), return_inverse=True)
    old, new = np.split(codes, [len(before.values)])
    hits = [
        csr_array((np.ones(len(own), int), own, np.arange(len(own) + 1)), (len(own), len(levels)))
        for own in (old, new)
    ]
    # Of two levels, one's gain is the other's loss.
    tested = slice(1 if len(levels) == 2 else 0, None)
    counts = before.counts(hits[0][:, tested]), now.counts(hits[1][:, tested])
    changes = _largest("level", levels[tested], *counts)
    # A group's rows would fall in both halves there, and so seem to confirm each other.
    if len(levels) > MANY_LEVELS and before.group_size == now.group_size == 1:
        changes += _many_levels(old, new, len(levels))
    return changes


def _many_levels(old: NDArray, new: NDArray, n_levels: int) -> list[Change]:
    """Pick the levels that did not fall in half of the rows, and test them together on the rest.

    Fresh rows often have levels that training did not see, so these alone prove nothing.
    """
    rng = np.random.default_rng(0)
    picking, testing = zip(
        *(np.split(rng.permutation(codes), [len(codes) // 2]) for codes in (old, new)), strict=True
    )
    was, is_now = (np.bincount(half, minlength=n_levels) / max(len(half), 1) for half in picking)
    counts = [Counts((is_now >= was)[half].sum(keepdims=True), len(half)) for half in testing]
    return _largest("many_levels", np.array([np.nan]), *counts)


def _largest(kind: Kind, values: NDArray, before: Counts, now: Counts) -> list[Change]:
    """Test some kinds of row together, by Bonferroni. If all rows are alike, there is no test."""
    pooled = before.hits + now.hits
    if np.all((pooled == 0) | (pooled == before.n_rows + now.n_rows)):
        return []
    pvalues = np.minimum(share_pvalues(before, now) * len(values), 1)
    is_clear = pvalues <= max(pvalues.min(), CLEAR)
    i = np.where(is_clear, np.abs(now.shares - before.shares), -1).argmax()
    numbers = values[i], before.shares[i], now.shares[i], pvalues.min()
    return [Change(kind, *map(float, numbers))]
