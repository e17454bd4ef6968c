"""Turn a table into numbers for a model: the categories first, then the numeric columns."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from qbench.data.limits import MAX_ENCODED_CELLS, MAX_INDICATORS

MISSING_LEVEL = -1

Columns = dict[str, list[str] | None]


def indicator_limit(n_rows: int, columns: Columns) -> int:
    """Return the most indicators per column with which the encoded table fits in memory."""
    widths = np.array([1 if levels is None else len(levels) + 1 for levels in columns.values()])
    for limit in range(MAX_INDICATORS, 2, -1):
        if n_rows * np.minimum(widths, limit).sum() <= MAX_ENCODED_CELLS:
            return limit
    return 2


class Encoder:
    """Imputes, scales and one-hot encodes, with what it learned from the array given to `fit`.

    A missing number becomes the median. A missing category is a level of its own, and the first.
    A level that `fit` did not see sets no indicator.
    The encoder holds only arrays, so skops can save it.

    Parameters
    ----------
    columns : dict
        As in `Dataset`, whose `X` has the layout of the arrays that `fit` and `transform` take.
    split_binary : bool
        Give a binary column two indicators. Otherwise only its second level gets one.
    max_indicators : int
        In a column with more levels, only the most frequent ones get an indicator.
    as_codes : bool
        Use ordinal encoding: one column with the codes 0, 1, ..., and NaN for any other level.
    keep_missing : bool
        Leave a missing number as NaN.
    flag_missing : bool
        After all other columns, add an indicator for each numeric column that had a gap in `fit`.
    """

    def __init__(
        self,
        columns: Columns,
        *,
        split_binary: bool,
        dtype: str,
        max_indicators: int = MAX_INDICATORS,
        as_codes: bool = False,
        keep_missing: bool = False,
        flag_missing: bool = False,
    ) -> None:
        self._is_numeric = np.array([levels is None for levels in columns.values()])
        self._split_binary = split_binary or as_codes
        self._as_codes, self._keep_missing = as_codes, keep_missing
        self._flag_missing, self._dtype = flag_missing, dtype
        self._max_indicators = max_indicators

    def fit(self, X: NDArray, levels_from: NDArray | None = None) -> Self:
        """Learn from `X`. The levels in `levels_from` get indicators even if not in `X`."""
        codes = self._codes(X)
        candidates = codes if levels_from is None else self._codes(levels_from)
        self._levels = list(map(self._choose_levels, codes.T, candidates.T))
        numbers = X[:, self._is_numeric]
        self._flagged = np.flatnonzero(np.isnan(numbers).any(axis=0) & self._flag_missing)
        self._medians = np.array([_median(column) for column in numbers.T])
        self._means, self._scales = np.zeros(0), np.ones(0)
        if self._is_numeric.any():
            scaler = StandardScaler().fit(self._imputed(numbers))
            self._means, self._scales = scaler.mean_, scaler.scale_
        return self

    def transform(self, X: NDArray) -> NDArray:
        pairs = zip(self._codes(X).T, self._levels, strict=True)
        blocks = [_positions(c, own) if self._as_codes else c[:, None] == own for c, own in pairs]
        numbers = X[:, self._is_numeric]
        flags = np.isnan(numbers[:, self._flagged])
        numbers = numbers if self._keep_missing else self._imputed(numbers)
        numbers -= self._means
        numbers /= self._scales
        return np.hstack([*blocks, numbers, flags], dtype=self._dtype)

    def _choose_levels(self, training: NDArray, candidates: NDArray) -> NDArray:
        levels = np.unique(candidates)
        if len(levels) > self._max_indicators:
            counts = np.bincount(np.searchsorted(levels, training), minlength=len(levels))
            return levels[np.sort(np.argsort(-counts, kind="stable")[: self._max_indicators])]
        return levels[1:] if len(levels) == 2 and not self._split_binary else levels

    def _codes(self, X: NDArray) -> NDArray:
        return np.nan_to_num(X[:, ~self._is_numeric], copy=False, nan=MISSING_LEVEL)

    def _imputed(self, numbers: NDArray) -> NDArray:
        np.copyto(numbers, self._medians, where=np.isnan(numbers))
        return numbers


def _positions(column: NDArray, levels: NDArray) -> NDArray:
    return np.where(np.isin(column, levels), np.searchsorted(levels, column), np.nan)[:, None]


def _median(column: NDArray) -> float:
    filled = column[~np.isnan(column)]
    return float(np.median(filled)) if len(filled) else 0.0
