"""A model's weights in one array, so that an optimiser's step is a few NumPy calls."""

from collections.abc import Collection

import numpy as np
from numpy.typing import DTypeLike, NDArray


def flatten(parts: Collection[NDArray], dtype: DTypeLike) -> tuple[NDArray, list[NDArray]]:
    """Return a flat copy of the parts, and views of it in their shapes."""
    flat = np.concatenate(list(parts), axis=None).astype(dtype)
    pieces = np.split(flat, np.cumsum([part.size for part in parts])[:-1])
    return flat, [piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True)]
