"""Read the argument that says which columns are categories."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def categorical_mask(categorical_features: ArrayLike | None, n_columns: int) -> NDArray[np.bool_]:
    given = np.asarray([] if categorical_features is None else categorical_features)
    columns = np.arange(n_columns)
    if given.dtype == bool and given.shape == columns.shape:
        return given
    are_indices = given.dtype.kind in "iu" and np.isin(given, columns).all()
    if given.ndim == 1 and (are_indices or len(given) == 0):
        return np.isin(columns, given)
    raise ValueError(
        f"categorical_features must be {n_columns} booleans, or indices from 0 to "
        f"{n_columns - 1}, or None, got {categorical_features!r}."
    )
