"""Turn a table into numbers for a model: one-hot categories first, then the numeric columns."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qbench.data.dataset import Dataset

MISSING_LEVEL = -1


class Encoder:
    """Imputes, scales and one-hot encodes, with what it learned from the rows given to `fit`.

    A missing number becomes the median. A missing category is a level of its own, and the first.
    A level that `fit` did not see sets no indicator.

    Parameters
    ----------
    all_levels : bool
        Give every level of the data set an indicator, whether `fit` sees it or not.
    split_binary : bool
        Give a column of two levels two indicators, and not just that of the second.
    """

    def __init__(self, data: Dataset, *, all_levels: bool, split_binary: bool, dtype: str) -> None:
        self._data = data
        self._all_levels = all_levels
        self._split_binary = split_binary
        self._dtype = dtype
        self._is_numeric = np.array([levels is None for levels in data.columns.values()])

    def fit(self, rows: NDArray) -> Self:
        codes = self._codes(self._data.rows if self._all_levels else rows)
        seen = [np.unique(column) for column in codes.T]
        self._levels = [s[1:] if len(s) == 2 and not self._split_binary else s for s in seen]
        if self._is_numeric.any():
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            self._scaler = make_pipeline(imputer, StandardScaler()).fit(self._numbers(rows))
        return self

    def transform(self, rows: NDArray) -> NDArray:
        pairs = zip(self._codes(rows).T, self._levels, strict=True)
        blocks = [column[:, None] == levels for column, levels in pairs]
        if self._is_numeric.any():
            blocks.append(self._scaler.transform(self._numbers(rows)))
        return np.hstack(blocks, dtype=self._dtype)

    def _codes(self, rows: NDArray) -> NDArray:
        return np.nan_to_num(self._data.X[rows][:, ~self._is_numeric], nan=MISSING_LEVEL)

    def _numbers(self, rows: NDArray) -> NDArray:
        return self._data.X[rows][:, self._is_numeric]
