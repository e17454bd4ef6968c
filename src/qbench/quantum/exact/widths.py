"""The mixed state's kernel, and each column's weight in it by leave-one-out likelihood."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.utils import gen_batches

# Added to squared distances, so that the root has a derivative everywhere.
ROUNDING = 0.01
# Avoids slow subnormal floats, even after squaring.
LOWEST_EXPONENT = -40
# Kernel values held at once. They should fit the processor's cache.
BLOCK_CELLS = 2**18
MIN_BLOCK_ROWS = 96

# The priors' centres: two typical rows' distance, and ε. Their logarithms have deviation 1.
TYPICAL_DISTANCE, TYPICAL_NOISE = 12, 0.05
# The prior deviation of one column's log weight from the common one.
COLUMN_DEVIATION = 0.4
MAX_ROWS, MAX_LEFT_OUT, MAX_STEPS = 2000, 1000, 25


def typical_distance(X: NDArray) -> float:
    """The root of the mean squared distance between two rows."""
    return float(np.sqrt(2 * X.var(axis=0).sum())) or 1.0


def kernel_blocks(n_rows: int, n_columns: int) -> list[slice]:
    return list(gen_batches(n_rows, max(MIN_BLOCK_ROWS, BLOCK_CELLS // n_columns)))


class Distances:
    """Squared distances to fixed points, from a single matrix product."""

    def __init__(self, points: NDArray, offset: float = 0) -> None:
        lengths = np.einsum("ip,ip->i", points, points) + offset
        self.terms = np.vstack([-2 * points.T, lengths, np.ones_like(lengths)])
        self.offset = offset

    def __call__(self, X: NDArray) -> NDArray:
        lengths = np.einsum("ip,ip->i", X, X)
        squares = np.column_stack([X, np.ones_like(lengths), lengths]) @ self.terms
        return squares.clip(self.offset, np.inf, out=squares)


def decay(distances: NDArray) -> NDArray:
    """Return exp(−distance), in the same memory."""
    exponents = np.negative(distances, out=distances)
    # `clip` takes a third of the time of `maximum` with a number.
    return np.exp(exponents.clip(LOWEST_EXPONENT, np.inf, out=exponents), out=exponents)


def laplace_overlaps(distances: NDArray, own: NDArray) -> NDArray:
    """Return exp(−distance) up to a factor per row, without the column `own` unless it is -1."""
    known = np.flatnonzero(own >= 0)
    distances[known, own[known]] = np.inf
    return decay(distances - distances.min(axis=1, keepdims=True))


def fit_widths(
    X: NDArray, shares: NDArray, row_weights: NDArray, rows: NDArray
) -> tuple[NDArray, float]:
    """Return the columns' weights and ε, from the labels of `rows` alone."""
    rows, t = rows[-MAX_ROWS:], np.zeros(3 + X.shape[1])
    if len(rows) < 2:
        return _unpack(t, X)[:2]
    Y, n_left_out = shares * row_weights, min(len(rows), MAX_LEFT_OUT)
    prior = Y.mean(axis=0) / row_weights.mean()
    arguments = (X[rows], Y[rows].astype(X.dtype), prior, n_left_out, row_weights[rows])
    options = {"maxfun": MAX_STEPS, "maxiter": MAX_STEPS, "ftol": 1e-4}
    t = minimize(penalised_loss, t, arguments, "L-BFGS-B", jac=True, options=options).x
    return _unpack(t, X[rows])[:2]


def _unpack(t: NDArray, X: NDArray) -> tuple[NDArray, float, float]:
    """`t` has a standard normal prior: the common log weight, ln ε, ln β, then each column's."""
    weights = TYPICAL_DISTANCE / typical_distance(X) * np.exp(t[0] + COLUMN_DEVIATION * t[3:])
    return weights.astype(X.dtype), TYPICAL_NOISE * float(np.exp(t[1])), float(np.exp(t[2]))


def penalised_loss(
    t: NDArray, X: NDArray, Y: NDArray, prior: NDArray, n_left_out: int, row_weights: NDArray
) -> tuple[float, NDArray]:
    """The leave-one-out loss of P_k ∝ π_k (q_k / π_k + ε)^β on the first rows, and its gradient."""
    weights, noise, power = _unpack(t, X)
    points = X * weights
    squared_distances = Distances(points, ROUNDING)
    loss, gradient = t @ t / 2, t.copy()
    d_log_weights = np.zeros(X.shape[1])
    as_neighbour = np.zeros(len(X))
    for block in kernel_blocks(n_left_out, len(X)):
        rows = points[block]
        distances = np.sqrt(squared_distances(rows))
        overlaps = laplace_overlaps(distances, np.arange(block.start, block.stop))
        sums = (overlaps @ Y).astype(float)
        totals = sums.sum(axis=1, keepdims=True)
        q = sums / totals
        ratios = np.log(q / prior + noise)
        log_proba = log_softmax(power * ratios + np.log(prior), axis=1)
        loss -= np.vdot(Y[block], log_proba)

        d_logits = np.exp(log_proba) * row_weights[block] - Y[block]
        d_q = power * d_logits / (q + noise * prior)
        gradient[1] += noise * (d_q @ prior).sum()
        gradient[2] += power * np.vdot(d_logits, ratios)
        d_sums = (d_q - (d_q * q).sum(axis=1, keepdims=True)) / totals
        pulls = d_sums.astype(X.dtype) @ Y.T
        pulls *= overlaps
        pulls /= distances
        # −Σ pulls × (row − point)² per column, with the square multiplied out.
        d_log_weights += 2 * (rows * (pulls @ points)).sum(axis=0) - pulls.sum(axis=1) @ rows**2
        as_neighbour += pulls.sum(axis=0)
    d_log_weights -= as_neighbour @ points**2
    gradient[0] += d_log_weights.sum()
    gradient[3:] += COLUMN_DEVIATION * d_log_weights
    return loss / n_left_out, gradient / n_left_out
