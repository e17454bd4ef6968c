"""Copies of scikit-learn's random draws, and the checks of when a fit may use them.

`RandomForest` and `MLP` run their own loops, which are faster than scikit-learn's on small tables.
To give the same results, they must draw the same random numbers in the same order. That order is
not public API, so all code that depends on it is in this module.

If scikit-learn changes its draws, both models still train correctly, with no error. But they no
longer equal scikit-learn's for the same seed, and the forest's `estimators_samples_` may name the
wrong rows. tests/classical/test_sklearn_stream.py then fails: update the functions here to match.
"""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

SEED_LIMIT = np.iinfo(np.int32).max


def later_tree_draws(
    forest_seed: int, n_trees: int, n_rows: int
) -> Iterator[tuple[int, NDArray, np.random.RandomState]]:
    """For each tree after the first, yield its seed, its bootstrap counts and its generator.

    The generator is one object, since seeding it again is much cheaper than making a new one. So
    grow each tree before asking for the next.
    """
    generator = np.random.RandomState(forest_seed)
    for seed in generator.randint(SEED_LIMIT, size=n_trees).tolist()[1:]:
        generator.seed(seed)
        counts = np.bincount(generator.randint(0, n_rows, n_rows), minlength=n_rows)
        generator.seed(seed)
        yield seed, counts, generator


def initial_weights(generator: np.random.RandomState, shapes: Iterable[tuple]) -> list[NDArray]:
    """Draw each layer's coefficients, then its intercepts. Call this before `row_orders`."""
    parts = []
    for n_in, n_out in shapes:
        bound = np.sqrt(6 / (n_in + n_out))
        parts += [generator.uniform(-bound, bound, shape) for shape in ((n_in, n_out), n_out)]
    return parts


def row_orders(generator: np.random.RandomState, n_rows: int) -> Iterator[NDArray]:
    """Yield each epoch's order of the rows: one array, which is shuffled again in place."""
    order = np.arange(n_rows)
    while True:
        generator.shuffle(order)
        yield order


def is_plain_fit(estimator: BaseEstimator, X: object, y: ArrayLike, sample_weight: object) -> bool:
    """Whether the fit has an integer seed, a plain table, one label per row and no weights."""
    is_seeded = isinstance(estimator.random_state, Integral)
    return is_seeded and sample_weight is None and is_plain_table(X) and np.asarray(y).ndim == 1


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
    # An invalid count is not changed, so that scikit-learn raises its usual error.
    if isinstance(count, Integral):
        setattr(estimator, count_name, min(int(count), 1))
    try:
        yield
    finally:
        setattr(estimator, count_name, count)
