"""The calibration error of the whole probability vector."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.blas import dtrmm
from scipy.spatial.distance import cdist

from qbench.metrics.blocks import column_blocks
from qbench.metrics.weights import check_weighted, part, weighted

# Fixed, since the usual median distance collapses to 0 for a confident model.
BANDWIDTH = 0.2
MANY_CLASSES = 5


def skce(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    bandwidth: float = BANDWIDTH,
    block_size: int = 2000,
    random_state: int | np.random.Generator | None = 0,
) -> float:
    """Squared kernel calibration error (Widmann et al. 2019). It is unbiased, so may be negative.

    It is the mean, over pairs of different rows, of exp(−d/bandwidth) times the inner product of
    their residual vectors, where d is half the L1 distance between their probabilities.

    Parameters
    ----------
    bandwidth : float
        Only values at the same bandwidth can be compared.
    block_size : int
        More rows are split at random into blocks of at most this size, and pairs are taken
        within blocks. The time grows with n × block_size.
    random_state : int, Generator or None
        Seeds the blocks.

    Examples
    --------
    >>> skce([0, 0], [[0.5, 0.5]] * 2)
    0.5
    """
    y, proba, weights = check_weighted(y_true, y_proba, labels, sample_weight)
    if len(y) < 2 or block_size < 2 or not bandwidth > 0:
        raise ValueError(
            "skce needs at least 2 rows, a block_size of at least 2 and a positive bandwidth: "
            f"got {len(y)}, {block_size} and {bandwidth}."
        )
    order = np.random.default_rng(random_state).permutation(len(y))
    blocks = np.array_split(order, math.ceil(len(y) / block_size))
    total = sum(
        pair_sums(y[rows, None], proba[rows], bandwidth, weights=part(weights, rows))[0]
        for rows in blocks
    )
    return float(total / sum(count_pairs(np.arange(len(r)), part(weights, r)) for r in blocks))


def count_pairs(groups: NDArray, weights: NDArray | None) -> float:
    """The number, or the weight, of the ordered pairs of rows from different groups."""
    sizes = np.bincount(groups, weights)
    return float(sizes @ (sizes.sum() - sizes))


def pair_sums(
    labels: NDArray,
    proba: NDArray,
    bandwidth: float,
    groups: NDArray | None = None,
    weights: NDArray | None = None,
) -> NDArray[np.float64]:
    """Sum the terms of all ordered pairs from different groups, once for each column of labels."""
    if proba.shape[1] == 2 and groups is None:
        return _two_class_sums(weighted(labels - proba[:, 1:], weights), proba, bandwidth)
    similarity = np.exp(cdist(proba, proba, "cityblock") / (-2 * bandwidth))
    np.fill_diagonal(similarity, 0)
    if groups is not None:
        similarity[groups[:, None] == groups] = 0
    if weights is not None:
        similarity *= np.outer(weights, weights)
    if proba.shape[1] > MANY_CLASSES:
        # The product of two rows' residuals, multiplied out, needs no pass for each class.
        smoothed = similarity @ proba
        mixed = np.take_along_axis(smoothed, labels, axis=1).sum(axis=0)
        alike = sum(similarity[i, :i] @ (labels[:i] == own) for i, own in enumerate(labels))
        return 2 * (alike - mixed) + np.vdot(smoothed, proba)
    by_class = (
        [_quadratic_forms(similarity, (some == k) - p[:, None]) for some in column_blocks(labels)]
        for k, p in enumerate(proba.T)
    )
    return np.sum([np.concatenate(blocks) for blocks in by_class], axis=0)


def _two_class_sums(residuals: NDArray, proba: NDArray, bandwidth: float) -> NDArray[np.float64]:
    """The rows lie on a line, along which similarities multiply. So one pass finds all pairs."""
    places = (proba[:, 1] - proba[:, 0]) / (2 * bandwidth)
    order = np.argsort(places)
    total, earlier = np.zeros((2, residuals.shape[1]))
    for row, decay in zip(order, np.exp(-np.diff(places[order], append=np.inf)), strict=True):
        total += residuals[row] * earlier
        earlier = decay * (earlier + residuals[row])
    # Each pair counts in both orders, and one class's residuals are minus the other's.
    return 4 * total


def _quadratic_forms(symmetric: NDArray, columns: NDArray) -> NDArray[np.float64]:
    """Return xᵀSx for each column x. With a zero diagonal, one triangle of S gives half of it."""
    # Transposed, the arrays are in the order that BLAS reads without a copy.
    products = dtrmm(2.0, symmetric.T, columns.T, side=1).T
    return np.einsum("ib,ib->b", columns, products)
