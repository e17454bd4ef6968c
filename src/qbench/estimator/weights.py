"""Sampling weights for a fit. Only their ratios count."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import _safe_indexing, check_consistent_length, indexable

from qbench.estimator.arguments import PerRow
from qbench.metrics.weights import check_weights, normalised

# So that no class is lost, and a model can still hold one of its rows out.
FEWEST_DRAWS = 2


def fit_weights(weights: NDArray | None) -> NDArray | None:
    """Scale to a mean of 1, which is what a model's penalties assume. Equal weights give None.

    >>> fit_weights(np.array([1000, 3000])), fit_weights(np.array([7, 7]))
    (array([0.5, 1.5]), None)
    """
    if (scaled := normalised(weights)) is None:
        return None
    # Rounded, or the unit of the weights would decide the last digit, and with it a tree's ties.
    return scaled.astype(np.float32).astype(np.float64)


def weighted_rows(sample_weight: PerRow, *arrays: Any) -> tuple[Any, ...]:
    """Return the normalised weights, and then `arrays`, all without the rows of weight 0."""
    if sample_weight is None:
        return None, *arrays
    given = np.atleast_1d(np.asarray(sample_weight))
    check_consistent_length(given, *arrays)
    kept, weights = check_weights(given, len(given))
    if not isinstance(kept, slice):
        # `_safe_indexing` is public, despite its name.
        arrays = tuple(a if a is None else _safe_indexing(a, kept) for a in indexable(*arrays))
    return fit_weights(weights), *arrays


def split_by_class(y: ArrayLike, weights: NDArray | None) -> tuple[NDArray | None, NDArray | None]:
    """Return each class's mean weight, and the rows' weights divided by that of their class.

    A fit with the latter keeps the sample's class shares, so each row of an oversampled class
    counts fully. `in_population` then applies the former.

    >>> split_by_class(np.array([0, 0, 1]), np.array([2.0, 6, 1]))
    (array([4., 1.]), array([0.5, 1.5, 1. ]))
    """
    # With several targets, a row has no single class.
    if weights is None or np.size(y) != len(weights):
        return None, weights
    y = np.unique(np.ravel(y), return_inverse=True)[1]
    means = np.bincount(y, weights) / np.bincount(y)
    return means, fit_weights((weights / means[y]).astype(np.float32))


def in_population(scores: NDArray, class_weights: NDArray | None) -> NDArray:
    """Move probabilities from the sample's class shares to the population's, by Bayes's rule."""
    if class_weights is None:
        return scores
    scores = scores * class_weights
    return scores / scores.sum(axis=1, keepdims=True)


def resample(y: NDArray, weights: NDArray) -> NDArray:
    """Draw about as many rows as there are, each in proportion to its weight.

    The draws are evenly spaced (systematic resampling), so a row's count is its expected one,
    rounded up or down, and the classes get their weighted shares.

    >>> np.bincount(resample(np.array([0, 0, 0, 0]), np.array([4.0, 0, 2, 2])))
    array([2, 0, 1, 1])
    """
    rng, drawn = np.random.default_rng(0), []
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        ends = np.cumsum(weights[rows])
        n_draws = max(round(len(y) * ends[-1] / weights.sum()), min(FEWEST_DRAWS, len(rows)))
        marks = (np.arange(n_draws) + rng.random()) * ends[-1] / n_draws
        drawn.append(rows[np.searchsorted(ends, marks)])
    return np.sort(np.concatenate(drawn))
