"""What the forest and the perceptron share to skip scikit-learn's overhead on small tables.

To give the same model, their loops must draw the same random numbers in the same order. That order
is not public API. If scikit-learn changes it, they still train correctly, but no longer equal
scikit-learn's for the same seed, and their tests fail.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np


def is_plain_table(X: Any) -> bool:
    has_floats = type(X) is np.ndarray and X.dtype in (np.float32, np.float64)
    return has_floats and bool(np.isfinite(X).all())


def is_plain_fit(model: Any, default: Any, names: tuple[str, ...], X: Any, y: Any) -> bool:
    """Whether it has a whole seed, one target, and the `default` model's values for `names`."""
    has_defaults = all(getattr(model, name) == getattr(default, name) for name in names)
    is_seeded = isinstance(model.random_state, Integral)
    return has_defaults and is_seeded and is_plain_table(X) and np.asarray(y).ndim == 1


@contextmanager
def one_step_of(model: Any, name: str) -> Iterator[None]:
    """One tree or epoch of scikit-learn's fit checks the input, and sets all its attributes."""
    count = getattr(model, name)
    # An invalid count stays, and gets the usual error.
    setattr(model, name, min(count, 1) if isinstance(count, Integral) else count)
    try:
        yield
    finally:
        setattr(model, name, count)
