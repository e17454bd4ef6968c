"""Turn a table into numbers for a model: categories, numbers, their flags, and then texts."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.cells import numbers_of, strings_of
from qbench.data.description import Columns
from qbench.data.limits import MAX_ENCODED_CELLS, MAX_INDICATORS

if TYPE_CHECKING:
    from qbench.data.text import TextEncoder

MISSING_LEVEL = -1
# LightGBM or XGBoost refuses a name with one of these.
REFUSED_IN_NAMES = r'[\[\]{}<",:]'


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

    `columns` and `texts` are as in `Dataset`, whose `X` has the layout that the methods take. Of
    a column's levels, the `max_indicators` most frequent get an indicator; of two only the second,
    unless `split_binary`. `as_codes` gives one column of 0, 1, ... in their place, with NaN for any
    other level. `keep_missing` leaves a missing number NaN, and `flag_missing` adds an indicator
    for each numeric column with a gap in `fit`. With `named`, `as_input` gives a data frame.
    """

    # Most encoders have neither, and do not store them.
    _texts: Sequence[tuple[int, "TextEncoder"]] = ()
    _columns: Mapping[str, list[str] | None] = {}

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
        texts: Collection[str] = (),
        named: bool = False,
    ) -> None:
        if texts:
            from qbench.data.text import TextEncoder  # slow to import

            self._texts = [(i, TextEncoder()) for i, name in enumerate(columns) if name in texts]
        if named:
            self._columns = columns
        self._is_numeric = np.array([levels is None for levels in columns.values()])
        self._split_binary = split_binary or as_codes
        self._as_codes, self._keep_missing = as_codes, keep_missing
        self._flag_missing, self._dtype = flag_missing, dtype
        self._max_indicators = max_indicators

    def fit(self, X: NDArray, levels_from: NDArray | None = None) -> Self:
        """Learn from `X`. The levels in `levels_from` get indicators even if not in `X`."""
        for place, text in self._texts:
            text.fit(strings_of(X[:, place]))
        X = numbers_of(X, len(self._is_numeric))
        codes = self._codes(X)
        candidates = codes if levels_from is None else self._codes(levels_from)
        self._levels = list(map(self._choose_levels, codes.T, candidates.T))
        numbers = X[:, self._is_numeric]
        self._flagged = np.flatnonzero(np.isnan(numbers).any(axis=0) & self._flag_missing)
        self._medians = np.array([_median(column) for column in numbers.T])
        self._means, self._scales = np.zeros(0), np.ones(0)
        if self._is_numeric.any():
            from sklearn.preprocessing import StandardScaler  # slow to import

            scaler = StandardScaler().fit(self._imputed(numbers))
            self._means, self._scales = scaler.mean_, scaler.scale_
        return self

    def transform(self, X: NDArray) -> NDArray:
        texts = [text.transform(strings_of(X[:, place])) for place, text in self._texts]
        X = numbers_of(X, len(self._is_numeric))
        pairs = zip(self._codes(X).T, self._levels, strict=True)
        blocks = [_positions(c, own) if self._as_codes else c[:, None] == own for c, own in pairs]
        numbers = X[:, self._is_numeric]
        flags = np.isnan(numbers[:, self._flagged])
        numbers = numbers if self._keep_missing else self._imputed(numbers)
        numbers -= self._means
        numbers /= self._scales
        return np.hstack([*blocks, numbers, flags, *texts], dtype=self._dtype)

    def as_input(self, encoded: NDArray) -> NDArray | pd.DataFrame:
        """What the estimator gets for the result of `transform`."""
        return pd.DataFrame(encoded, columns=self._names()) if self._columns else encoded

    def _names(self) -> list[str]:
        names, derived = list(self._columns), list[str]()
        categories = [(name, own) for name, own in self._columns.items() if own is not None]
        for (name, levels), codes in zip(categories, self._levels, strict=True):
            # MISSING_LEVEL picks the last.
            labels = np.array([*levels, "unseen", "missing"], object)[codes.astype(int)]
            derived += [name] if self._as_codes else [f"{name}_{label}" for label in labels]
        texts = {names[place]: text.width for place, text in self._texts}
        numbers = [name for name, levels in self._columns.items() if levels is None]
        derived += [f"{name}_length" if name in texts else name for name in numbers]
        own = range(len(derived) - len(numbers), len(derived))
        derived += [f"{numbers[i]}_missing" for i in self._flagged]
        derived += [f"{name}_{k}" for name, width in texts.items() for k in range(width)]
        return _unique(derived, first=[i for i in own if derived[i] in numbers])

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


def _unique(names: list[str], first: list[int]) -> list[str]:
    """Those at the places `first` have the first right to their name."""
    names, taken = [re.sub(REFUSED_IN_NAMES, "_", name) for name in names], set[str]()
    for i in dict.fromkeys([*first, *range(len(names))]):
        # LightGBM makes an underscore of a space.
        while (key := re.sub(r"\s", "_", names[i])) in taken:
            names[i] += "_"
        taken.add(key)
    return names


def _positions(column: NDArray, levels: NDArray) -> NDArray:
    return np.where(np.isin(column, levels), np.searchsorted(levels, column), np.nan)[:, None]


def _median(column: NDArray) -> float:
    filled = column[~np.isnan(column)]
    return float(np.median(filled)) if len(filled) else 0.0
