"""Sums over the small matrices of a training step.

At these sizes a NumPy call costs more than its arithmetic. A product with ones takes a third of
the time of `sum`, and the training code prefers `dot` to `@` for the same reason.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


def column_sums(matrix: NDArray) -> NDArray:
    return _ones(len(matrix), matrix.dtype).dot(matrix)


def row_sums(matrix: NDArray) -> NDArray:
    return matrix.dot(_ones(matrix.shape[1], matrix.dtype))


@lru_cache(maxsize=64)
def _ones(length: int, dtype: np.dtype) -> NDArray:
    return np.ones(length, dtype)
