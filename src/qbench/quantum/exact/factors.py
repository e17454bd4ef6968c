"""The density matrices that ExactQMC measures.

Each class here gives log ratios, shape (n_rows, n_classes, n_factors): a class's score divided by
its score in an uninformative state. `own` holds each row's index among the
distinct training rows, or -1, and that training row is left out of its measurement. `used` marks
the factors to measure. `power_deviations` are the scales of their powers' half-normal priors.
A row of `Y` has a distinct row's class shares, times that row's weight.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular
from sklearn.utils import gen_batches

from qbench.quantum.base import BLOCK_ROWS
from qbench.quantum.exact.rows import Layout, class_shares, log_share_ratios, sum_by, without_gaps
from qbench.quantum.exact.widths import ROUNDING, Distances, decay, kernel_blocks, laplace_overlaps


class Factors(Protocol):
    @property
    def power_deviations(self) -> Sequence[float] | NDArray: ...

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray: ...


class Refittable(Factors, Protocol):
    def without(self, X: NDArray, Y: NDArray, layout: Layout, fold: int) -> Factors:
        """The same measurements, of states that have not seen the labels of one fold."""


class MixedFactors:
    """QMC's mixed state with an exact Laplace kernel, at the fitted width and at half of it."""

    power_deviations = (0.5, 0.5)

    def __init__(
        self, X: NDArray, Y: NDArray, weights: NDArray, noise: float, prior: NDArray | None = None
    ) -> None:
        self.weights, self.noise = weights, noise
        self.squared_distances = Distances(X * weights, ROUNDING)
        self.Y, self.prior = Y.astype(X.dtype), class_shares(Y) if prior is None else prior

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray:
        sums = np.empty((len(X), len(self.prior), 2))
        for block in kernel_blocks(len(X), len(self.Y)):
            squares = self.squared_distances(X[block] * self.weights)
            overlaps = laplace_overlaps(np.sqrt(squares, out=squares), own[block])
            if used[0]:
                sums[block, :, 0] = overlaps @ self.Y
            if used[1]:
                sums[block, :, 1] = np.square(overlaps, out=overlaps) @ self.Y
        return log_share_ratios(sums[:, :, used], self.prior, self.noise)


class PureFactor:
    """QMC's pure state after the whitening filter (ρ + λ)^(−1/2), in the span of landmarks.

    Its amplitudes are those of a kernel ridge fit, so leaving a row out has a closed form.
    """

    power_deviations = (2.0,)
    RIDGES = (0.0005, 0.02, 0.5)
    ROWS_PER_RIDGE = 1000

    def __init__(
        self,
        X: NDArray,
        Y: NDArray,
        weights: NDArray,
        kernel: str,
        landmarks: NDArray,
        left_out: NDArray,
        ridges: Sequence[float] = RIDGES,
    ) -> None:
        self.kernel, self.prior, self.weights = kernel, class_shares(Y), weights
        self.squared_distances = Distances(X[landmarks] * self.weights, ROUNDING**2)
        self.row_weights = Y.sum(axis=1, keepdims=True)
        self.centred, roots = Y / self.row_weights - self.prior, np.sqrt(self.row_weights)
        density, state = np.zeros((len(landmarks),) * 2), np.zeros((len(landmarks), Y.shape[1]))
        for block in gen_batches(len(X), BLOCK_ROWS):
            overlaps = self._overlaps(X[block]) * roots[block]
            density += overlaps.T @ overlaps
            state += overlaps.T @ (self.centred[block] * roots[block])
        # Jitter against round-off: a Gaussian kernel's matrix is nearly singular.
        density[np.diag_indices_from(density)] += 1e-6 + 1e-14 * density.trace()

        left_out = left_out[: self.ROWS_PER_RIDGE]
        gram, overlaps = self._overlaps(X[landmarks]), self._overlaps(X[left_out])
        candidates = []
        for ridge in ridges:
            self.root = cholesky(density + ridge * gram, lower=True, check_finite=False)
            self.filtered = cho_solve((self.root, True), state, check_finite=False)
            errors = self._amplitudes(overlaps, left_out) - self.prior - self.centred[left_out]
            error = np.square(errors * roots[left_out]).sum()
            candidates.append((error, ridge, self.root, self.filtered))
        _, self.ridge, self.root, self.filtered = min(candidates, key=lambda each: each[0])

    def without(self, X: NDArray, Y: NDArray, layout: Layout, fold: int) -> "PureFactor":
        kept = layout.order[layout.folds[layout.order] != fold]
        places, n_landmarks = np.arange(len(kept)), len(self.filtered)
        states = X[kept], without_gaps(Y[kept]), self.weights, self.kernel
        return PureFactor(*states, places[-n_landmarks:], places[:1], [self.ridge])

    def _overlaps(self, X: NDArray) -> NDArray:
        values = self.squared_distances(X * self.weights)
        if self.kernel != "gauss":
            np.sqrt(values, out=values)
        return (1 + values) * decay(values) if self.kernel == "matern" else decay(values)

    def _amplitudes(self, overlaps: NDArray, own: NDArray) -> NDArray:
        amplitudes, known = overlaps @ self.filtered, own >= 0
        if not known.any():
            return amplitudes + self.prior
        whitened = solve_triangular(self.root, overlaps[known].T, lower=True, check_finite=False)
        leverage = np.einsum("ai,ai->i", whitened, whitened)[:, None] * self.row_weights[own[known]]
        amplitudes[known] -= leverage * self.centred[own[known]]
        amplitudes[known] /= 1 - leverage
        return amplitudes + self.prior

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray:
        blocks = kernel_blocks(len(X), len(self.filtered))
        amplitudes = np.vstack([self._amplitudes(self._overlaps(X[b]), own[b]) for b in blocks])
        return born_log_ratios(amplitudes, self.prior)


def born_log_ratios(amplitudes: NDArray, prior: NDArray) -> NDArray:
    # A constant is added to each amplitude, so that a negative one does not get a large square.
    scores, flat = (np.square(a + 0.5) + 0.01 for a in (amplitudes, prior))
    return np.log(scores / flat)[:, :, None]


class ColumnFactors:
    """A mixed state of each column alone, at three widths, with the column rounded to a grid."""

    WIDTHS = (0.01, 0.1, 0.6)
    GRID_POINTS = 128
    # Depolarising noise, as a pseudo-count that is divided in the class shares.
    NOISE_ROWS = 4

    def __init__(self, X: NDArray, Y: NDArray, power_deviation: float) -> None:
        self.Y, self.prior = Y, class_shares(Y)
        self.edges, self.sums = [], []
        for column in X.T:
            grid = self._grid(column.astype(float))
            self.edges.append((grid[1:] + grid[:-1]) / 2)
            counts = sum_by(self.edges[-1].searchsorted(column), Y, len(grid))
            gaps = np.abs(grid[:, None] - grid)
            # A column with one or two values needs no smoothing, so one width is enough.
            widths = self.WIDTHS if len(grid) > 2 else self.WIDTHS[:1]
            sums = [decay(gaps / w) @ counts for w in widths]
            self.sums.append(np.stack(sums, axis=2) + self.NOISE_ROWS * self.prior[:, None])
        self.power_deviations = np.full(sum(s.shape[2] for s in self.sums), power_deviation)

    def without(self, X: NDArray, Y: NDArray, layout: Layout, fold: int) -> "ColumnFactors":
        # All rows stay, with no weight, so that each column keeps its grid and its widths.
        kept = without_gaps(Y * (layout.folds != fold)[:, None])
        return ColumnFactors(X, kept, self.power_deviations[0])

    def _grid(self, column: NDArray) -> NDArray:
        values = np.unique(column)
        if len(values) <= 2 * self.GRID_POINTS:
            return values
        # Quantiles of the rows and of the distinct values, since one value may hold most rows.
        levels = np.linspace(0, 1, self.GRID_POINTS)
        return np.union1d(*(np.quantile(v, levels, method="nearest") for v in (column, values)))

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray:
        left_out = (self.Y[own] * (own >= 0)[:, None])[:, :, None]
        widths = np.split(used, np.cumsum([s.shape[2] for s in self.sums])[:-1])
        found = zip(X.T, self.edges, self.sums, widths, strict=True)
        cells = [s[:, :, w].take(np.searchsorted(e, x), axis=0) for x, e, s, w in found if w.any()]
        return log_share_ratios(np.concatenate(cells, axis=2) - left_out, self.prior)
