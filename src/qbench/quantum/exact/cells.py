"""Local states: a row is measured in one cell of nearby training rows. See factors.py."""

import copy
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, get_lapack_funcs

from qbench.quantum.exact.factors import Factors, MixedFactors, PureFactor, born_log_ratios
from qbench.quantum.exact.rows import Layout, class_shares, places_in
from qbench.quantum.exact.widths import ROUNDING, Distances, decay, kernel_blocks, typical_distance

CELL_ROWS = 1500
# So many cells that a row is in two of them on average.
OVERLAP, CENTRING_STEPS = 2, 5


class Cells:
    """Overlapping sets of rows: those nearest to a centre, and those just over its borders.

    `rows` has the indices of X in random order.
    """

    def __init__(self, X: NDArray, weights: NDArray, rows: NDArray) -> None:
        self.weights, points = weights, X[rows] * weights
        n_cells = 1 if len(rows) <= CELL_ROWS else round(OVERLAP * len(rows) / CELL_ROWS)
        centres = points[:n_cells].copy()
        for _ in range(CENTRING_STEPS):
            self.squared_distances = Distances(centres)
            nearest = self.find(X[rows])
            for cell in np.unique(nearest):
                centres[cell] = points[nearest == cell].mean(axis=0)
        self.squared_distances = Distances(centres)
        nearest = self.find(X[rows])
        to_own = np.einsum("ip,ip->i", centres[nearest] - 2 * points, centres[nearest])
        self.members = []
        for cell, centre in enumerate(centres):
            further = (centre @ centre - 2 * (points @ centre) - to_own) * (nearest != cell)
            self.members.append(np.sort(rows[np.argsort(further, kind="stable")[:CELL_ROWS]]))

    def among(self, is_kept: NDArray) -> Self:
        """The same cells with fewer rows. A cell that would be empty gets the first kept rows."""
        other, spare = copy.copy(self), np.flatnonzero(is_kept)[:CELL_ROWS]
        other.members = [m[is_kept[m]] if is_kept[m].any() else spare for m in self.members]
        return other

    def find(self, X: NDArray) -> NDArray:
        blocks = kernel_blocks(len(X), self.squared_distances.terms.shape[1])
        return np.concatenate(
            [self.squared_distances(X[b] * self.weights).argmin(axis=1) for b in blocks]
        )


class LocalFactors:
    """A state for each cell, made of its rows."""

    cells: Cells
    prior: NDArray
    states: Sequence[Factors]

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray:
        found, nearest = np.empty((len(X), len(self.prior), used.sum())), self.cells.find(X)
        for cell in np.unique(nearest):
            rows = np.flatnonzero(nearest == cell)
            places = places_in(self.cells.members[cell], own[rows])
            found[rows] = self.states[cell].log_ratios(X[rows], places, used)
        return found


class LocalMixedFactors(LocalFactors):
    power_deviations = MixedFactors.power_deviations

    def __init__(
        self, X: NDArray, Y: NDArray, cells: Cells, weights: NDArray, noise: float
    ) -> None:
        self.cells, self.prior = cells, class_shares(Y)
        self.states = [MixedFactors(X[m], Y[m], weights, noise, self.prior) for m in cells.members]


class LocalPureFactor(LocalFactors):
    power_deviations = PureFactor.power_deviations

    def __init__(self, X: NDArray, Y: NDArray, cells: Cells) -> None:
        self.cells, self.prior = cells, class_shares(Y)
        weights = cells.weights / typical_distance(X * cells.weights)
        self.states = [CellState(X[m], Y[m], weights, self.prior) for m in cells.members]

    def without(self, X: NDArray, Y: NDArray, layout: Layout, fold: int) -> "LocalPureFactor":
        return LocalPureFactor(X, Y, self.cells.among(layout.folds != fold))


class CellState:
    """`PureFactor` with a Laplace kernel and every row as a landmark, which is cheaper to solve."""

    power_deviations = PureFactor.power_deviations
    # Small, so that the state holds the detail that the other factors smooth away.
    RIDGE = 0.015
    # The least ridge, against round-off in float32.
    JITTER = 0.002

    def __init__(self, X: NDArray, Y: NDArray, weights: NDArray, prior: NDArray) -> None:
        self.rows, self.weights, self.prior = X, weights.astype(float), prior
        row_weights, self.shares = Y.sum(axis=1), class_shares(Y)
        centred = (Y / row_weights[:, None] - self.shares).astype(X.dtype)
        kernel = np.vstack(list(self._overlaps(X)), dtype=X.dtype)
        kernel[np.diag_indices_from(kernel)] += np.maximum(self.RIDGE / row_weights, self.JITTER)
        root = cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        self.filtered = cho_solve((root, True), centred, check_finite=False)
        inverse = get_lapack_funcs("trtri", [root])(root, lower=True, overwrite_c=True)[0]
        self.left_out = centred - self.filtered / np.einsum("ai,ai->i", inverse, inverse)[:, None]

    def _overlaps(self, X: NDArray) -> Iterator[NDArray]:
        """Block by block, in float64: close rows far from 0 would lose their distance."""
        squared_distances = Distances(self.rows * self.weights, ROUNDING**2)
        for block in kernel_blocks(len(X), len(self.rows)):
            values = squared_distances(X[block] * self.weights)
            yield decay(np.sqrt(values, out=values))

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray:
        amplitudes, is_new = self.left_out[own].astype(float), own < 0
        if is_new.any():
            amplitudes[is_new] = np.vstack([o @ self.filtered for o in self._overlaps(X[is_new])])
        return born_log_ratios(amplitudes + self.shares, self.prior)
