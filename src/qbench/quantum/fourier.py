"""Random Fourier features (Rahimi and Recht 2007): rows as states whose overlap is an RBF."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from qbench.estimator.classifier import Labelled
from qbench.metrics.arguments import check_count, check_positive
from qbench.quantum.base import BLOCK_ROWS


def resolve_gamma(gamma: float | str, X: NDArray, row_weights: NDArray | None = None) -> float:
    """Return γ as a number: "scale" is 1 over the summed variances of the columns."""
    if gamma == "scale":
        gamma = 1 / (_total_variance(X, row_weights) or 1.0)
    check_positive("gamma", gamma)
    return float(gamma)


def _total_variance(X: NDArray, row_weights: NDArray | None) -> float:
    if row_weights is not None:
        squares = np.square(X - np.average(X, axis=0, weights=row_weights))
        return float(np.average(squares.sum(axis=1), weights=row_weights))
    # `X.var` would copy the table, and add up a float32 one in float32.
    means = X.mean(axis=0, dtype=np.float64)
    deviations = (X[block] - means for block in gen_batches(len(X), BLOCK_ROWS))
    return float(sum(np.vdot(block, block) for block in deviations)) / len(X)


def draw_features(
    rows: Labelled, n_components: int, gamma: float | str, rng: np.random.RandomState
) -> dict[str, NDArray]:
    """Draw W, shape (n_features, n_components), then b, as scikit-learn's RBFSampler does."""
    check_count("n_components", n_components)
    deviation = np.sqrt(2 * resolve_gamma(gamma, rows.X, rows.weights))
    W = rng.normal(0, deviation, size=(rows.X.shape[1], n_components))
    b = rng.uniform(0, 2 * np.pi, size=n_components)
    return {"W": W.astype(rows.X.dtype), "b": b.astype(rows.X.dtype)}


def fourier_states(
    X: NDArray, W: NDArray, b: NDArray, row_weights: NDArray | None = None
) -> NDArray:
    """Return the unit vectors ψ(x) ∝ cos(Wᵀx + b), each times the root of its row's weight."""
    states = X @ W
    states += b
    np.cos(states, out=states)
    states /= np.sqrt(np.vecdot(states, states))[:, None]
    if row_weights is not None:
        states *= np.sqrt(row_weights)[:, None]
    return states
