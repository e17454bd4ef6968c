"""Learn a pure state's feature map by maximising a Gaussian process's evidence for the labels.

The map stretches each column by a monotone broken line, and then mixes the columns linearly.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from scipy.linalg import inv

from qbench.quantum.exact.rows import class_shares
from qbench.quantum.exact.widths import Distances, decay, typical_distance

N_PIECES, N_STEPS, STEP_SIZE = 16, 40, 0.22
BATCH_ROWS, MAX_ROWS = 256, 5000
# With more columns, the mixing would have too many parameters.
MAX_MIXED_COLUMNS = 200
# The priors' centres: two typical rows' distance, and the labels' noise, of a variance of 1.
TYPICAL_DISTANCE, TYPICAL_NOISE, LEAST_NOISE = 1.5, 0.3, 0.003


class Parameters(NamedTuple):
    """All but `mixing` are logarithms. `shared` has the common slope, the signal and the noise."""

    shared: NDArray
    columns: NDArray
    pieces: NDArray
    mixing: NDArray


PRIOR_DEVIATIONS = (1.5, 1.3, 0.9, 0.2)


@dataclass(eq=False)
class FeatureMap:
    """Piece p of column j begins at `knots[j, p]`. The first and the last have no outer end."""

    knots: NDArray
    slopes: NDArray
    mixing: NDArray

    @classmethod
    def on_quantiles(cls, X: NDArray) -> Self:
        knots = np.quantile(X, np.linspace(0, 1, N_PIECES + 1), axis=0, method="nearest").T
        n_mixed = X.shape[1] if X.shape[1] <= MAX_MIXED_COLUMNS else 0
        slopes = np.full((X.shape[1], N_PIECES), TYPICAL_DISTANCE / typical_distance(X))
        return cls(knots.astype(float), slopes, np.eye(n_mixed))

    def moved_by(self, t: Parameters) -> "FeatureMap":
        slopes = self.slopes * np.exp(t.shared[0] + t.columns[:, None] + t.pieces)
        return FeatureMap(self.knots, slopes, self.mixing + t.mixing)

    def locate(self, X: NDArray) -> tuple[NDArray, NDArray]:
        """Return each value's piece, as an index into the flat slopes, and its way into it."""
        pieces = [np.searchsorted(k[1:-1], x) for k, x in zip(self.knots, X.T, strict=True)]
        flat = np.column_stack(pieces) + N_PIECES * np.arange(X.shape[1])
        return flat, X - self.knots[:, :-1].ravel()[flat]

    def stretch(self, pieces: NDArray, offsets: NDArray) -> NDArray:
        rises = self.slopes * np.diff(self.knots)
        starts = rises.cumsum(axis=1) - rises
        # Centred on the medians, since distances lose precision far from 0.
        starts -= starts[:, [N_PIECES // 2]]
        return starts.ravel()[pieces] + self.slopes.ravel()[pieces] * offsets

    def mix(self, stretched: NDArray) -> NDArray:
        return stretched @ self.mixing if self.mixing.size else stretched

    def __call__(self, X: NDArray) -> NDArray:
        return self.mix(self.stretch(*self.locate(X)))


def fit_feature_map(
    X: NDArray, Y: NDArray, rows: NDArray, rng: RandomState
) -> tuple[FeatureMap, float]:
    """Return the map and the ridge, from the labels of `rows` alone."""
    start, rows = FeatureMap.on_quantiles(X), rows[:MAX_ROWS]
    pieces, offsets = start.locate(X[rows])
    weights = Y[rows].sum(axis=1)
    targets = Y[rows] / weights[:, None] - class_shares(Y)
    targets /= np.sqrt(np.mean(targets**2 * weights[:, None])) + 1e-9

    t = Parameters(*map(np.zeros, (3, X.shape[1], start.slopes.shape, start.mixing.shape)))
    sizes = (1, 1, 1, 0.5 / np.sqrt(X.shape[1]))
    means, squares = [np.zeros_like(part) for part in t], [np.zeros_like(part) for part in t]
    for step in range(1, N_STEPS + 1):
        batch = rng.permutation(len(rows))
        if step % 2 == 0 and len(rows) > 2 * BATCH_ROWS:
            # One row's neighbours show the fine structure that a random sample is too sparse for.
            now = start.moved_by(t)
            points = now.mix(now.stretch(pieces, offsets))
            batch = np.argsort(np.square(points - points[batch[0]]).sum(axis=1), kind="stable")
        batch = batch[:BATCH_ROWS]
        slope = evidence_gradient(
            t, start, pieces[batch], offsets[batch], targets[batch], weights[batch]
        )
        rate = STEP_SIZE * min(1, 2 * (1 - step / (N_STEPS + 1)))
        # Adam. Half of each scale is shared within a part, so that a weak signal moves little.
        for i, (part, deviation) in enumerate(zip(t, PRIOR_DEVIATIONS, strict=True)):
            if part.size:
                gradient = slope[i] * len(rows) / len(batch) + part / deviation**2
                scale = gradient**2 if i == 0 else (gradient**2 + np.mean(gradient**2)) / 2
                means[i] += 0.3 * (gradient - means[i])
                squares[i] += 0.05 * (scale - squares[i])
                root = np.sqrt(squares[i] / (1 - 0.95**step)) + 1e-8
                part -= rate * sizes[i] * means[i] / (1 - 0.7**step) / root
    signal, noise = _variances(t)
    return start.moved_by(t), noise / signal


def _variances(t: Parameters) -> tuple[float, float]:
    return float(np.exp(t.shared[1])), TYPICAL_NOISE * float(np.exp(t.shared[2])) + LEAST_NOISE


def evidence_gradient(
    t: Parameters,
    start: FeatureMap,
    pieces: NDArray,
    offsets: NDArray,
    targets: NDArray,
    weights: NDArray,
) -> Parameters:
    """Of minus the log evidence, under a Matérn 3/2 kernel. `weights` divide the rows' noise."""
    now, (signal, noise) = start.moved_by(t), _variances(t)
    stretched = now.stretch(pieces, offsets)
    points, n_classes = now.mix(stretched), targets.shape[1]
    distances = np.sqrt(Distances(points)(points))
    falloff = decay(distances.copy())
    kernel = (1 + distances) * falloff
    inverse = inv(signal * kernel + np.diag(noise / weights), assume_a="pos", check_finite=False)
    solved = inverse @ targets
    # The classes' indicators are not independent evidence: two of them say the same.
    worth = (1 - 1 / n_classes) * min(1, 2 / max(n_classes - 1, 1)) ** 0.5
    d_covariance = worth / 2 * (n_classes * inverse - solved @ solved.T)

    pulls = -2 * signal * d_covariance * falloff
    d_points = pulls.sum(axis=1)[:, None] * points - pulls @ points
    d_mixing = stretched.T @ d_points if now.mixing.size else t.mixing
    d_stretched = d_points @ now.mixing.T if now.mixing.size else d_points
    inside, along = (
        np.bincount(pieces.ravel(), each.ravel(), now.slopes.size).reshape(now.slopes.shape)
        for each in (d_stretched, d_stretched * offsets)
    )
    # A piece's slope also lifts the values of all later pieces.
    later = inside.sum(axis=1, keepdims=True) - inside.cumsum(axis=1)
    d_pieces = (later * np.diff(now.knots) + along) * now.slopes
    d_noise = (noise - LEAST_NOISE) * d_covariance.diagonal() @ (1 / weights)
    d_shared = np.array([d_pieces.sum(), signal * np.vdot(d_covariance, kernel), d_noise])
    return Parameters(d_shared, d_pieces.sum(axis=1), d_pieces, d_mixing)
