"""What a subclass needs to take over the plain case of a scikit-learn estimator's fit."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral

import numpy as np
from sklearn.base import BaseEstimator


def has_defaults(estimator: BaseEstimator, names: Iterable[str]) -> bool:
    parameters = inspect.signature(type(estimator)).parameters
    return all(getattr(estimator, name) == parameters[name].default for name in names)


def is_plain_table(X: object) -> bool:
    """Whether X is a dense array of floats, with none missing."""
    return type(X) is np.ndarray and X.dtype in (np.float32, np.float64) and not np.isnan(X).any()


@contextmanager
def one_step_of(estimator: BaseEstimator, count_name: str) -> Iterator[None]:
    """Make a fit stop after its first tree or epoch.

    Such a fit checks the arguments and the data, and sets every attribute that scikit-learn's
    other methods expect, so that the subclass needs to know none of the private ones.
    """
    count = getattr(estimator, count_name)
    # A bad count stays, for scikit-learn to refuse.
    if isinstance(count, Integral):
        setattr(estimator, count_name, min(int(count), 1))
    try:
        yield
    finally:
        setattr(estimator, count_name, count)
