"""The calibration error of the whole probability vector."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from qbench.metrics.predictions import Predictions, Seed, public
from qbench.metrics.weights import part

# Fixed, since the usual median distance collapses to 0 for a confident model.
BANDWIDTH = 0.2
# The statistic costs rows × block size × classes for each draw. These bound the rows.
FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 500, 10_000, 200_000


@public
def skce(
    rows: Predictions,
    *,
    bandwidth: float = BANDWIDTH,
    block_size: int = 2000,
    random_state: Seed = 0,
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
    if (n_rows := len(rows.y)) < 2 or block_size < 2 or not bandwidth > 0:
        raise ValueError(
            "skce needs at least 2 rows, a block_size of at least 2 and a positive bandwidth: "
            f"got {n_rows}, {block_size} and {bandwidth}."
        )
    error, rng = KernelError(rows, bandwidth, n_rows), np.random.default_rng(random_state)
    return error.of_real_labels(math.ceil(n_rows / block_size), rng)


class KernelError:
    """A statistic for `redraw`, on the first blocks. With weights, it takes one draw only.

    Pairs of rows from one group would bias it, and are left out.
    """

    def __init__(self, rows: Predictions, bandwidth: float = BANDWIDTH, n_used: int = 0) -> None:
        self._rows, self._bandwidth, self._sums, self._n_pairs = rows, bandwidth, np.zeros(1), 0.0
        self._n_left = n_used or min(max(MOST_CELLS // rows.proba.shape[1], FEWEST_ROWS), MOST_ROWS)

    def of_real_labels(self, n_blocks: int, rng: np.random.Generator) -> float:
        y, weights = self._rows.y, self._rows.sample_weight
        for rows in np.array_split(rng.permutation(len(y)), n_blocks):
            self.add(rows, y[rows, None], None if weights is None else weights[rows, None])
        return float(self.values()[0])

    def add(self, rows: NDArray, labels: NDArray, weights: NDArray | None) -> None:
        if not (used := min(len(rows), self._n_left)):
            return
        proba, groups = self._rows.proba[rows[:used]], part(self._rows.groups, rows[:used])
        own = None if weights is None else weights[:used, 0]
        self._sums = self._sums + _pair_sums(labels[:used], proba, self._bandwidth, groups, own)
        sizes = np.bincount(np.arange(used) if groups is None else groups, own)
        self._n_pairs += float(sizes @ (sizes.sum() - sizes))
        self._n_left -= used

    def values(self) -> NDArray:
        return self._sums / (self._n_pairs or 1)


def _pair_sums(
    labels: NDArray, proba: NDArray, width: float, groups: NDArray | None, weights: NDArray | None
) -> NDArray[np.float64]:
    """Sum the terms of all ordered pairs from different groups, once for each column of labels."""
    if proba.shape[1] == 2 and groups is None and weights is None:
        return _two_class_sums(labels, proba, width)
    # Each row against the earlier ones.
    similarity = np.tril(np.exp(cdist(proba, proba, "cityblock") / (-2 * width)), -1)
    if groups is not None:
        similarity[groups[:, None] == groups] = 0
    if weights is not None:
        similarity *= np.outer(weights, weights)
    # Most labels are the likeliest class. So start from the sum for those, and change the labels
    # that differ, one row after another.
    likeliest, by_draw = proba.argmax(axis=1).astype(labels.dtype), labels.T.copy()
    usual = (likeliest[:, None] == np.arange(proba.shape[1])) - proba
    of_later = similarity.T @ usual
    slopes = of_later - similarity @ proba
    total = np.full(len(by_draw), np.vdot(usual, of_later))
    for i, (own, old) in enumerate(zip(labels, likeliest, strict=True)):
        draws = np.flatnonzero(own != old)
        new, earlier = own[draws], by_draw[draws, :i]
        matches = (earlier == new[:, None]).view(np.int8) - (earlier == old).view(np.int8)
        total[draws] += matches.astype(float) @ similarity[i, :i] + slopes[i, new] - slopes[i, old]
    return 2 * total


def _two_class_sums(labels: NDArray, proba: NDArray, bandwidth: float) -> NDArray[np.float64]:
    """The rows lie on a line, along which similarities multiply. So one pass finds all pairs."""
    places = (proba[:, 1] - proba[:, 0]) / (2 * bandwidth)
    order = np.argsort(places)
    decays = np.exp(-np.diff(places[order], append=np.inf))
    total, earlier = np.zeros((2, labels.shape[1]))
    for residuals, decay in zip(labels[order] - proba[order, 1:], decays, strict=True):
        total += residuals * earlier
        earlier += residuals
        earlier *= decay
    # Each pair counts in both orders, and one class's residuals are minus the other's.
    return 4 * total
