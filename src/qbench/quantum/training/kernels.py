"""KQM's kernels. Each returns κ(x, c)² for all rows and prototypes, and its backward pass.

The backward pass takes the gradient with respect to ln κ². These arrays are the largest of a
training step, so the caller and the backward pass may each overwrite the array that they receive.
"""

import numpy as np
from numpy.typing import NDArray

from qbench.quantum.training.adam import Weights
from qbench.quantum.training.loop import TINY, Backward
from qbench.quantum.training.sums import column_sums

# Far below KQM's floor, and high enough to avoid slow subnormal floats.
LOWEST_EXPONENT = -40


def squared_distances(X: NDArray, C: NDArray) -> NDArray:
    # No square root: a prototype starts on a training row, where the root has no derivative.
    distances = X.dot(-2 * C.T)
    distances += np.vecdot(X, X)[:, None]
    distances += np.vecdot(C, C)
    return distances.clip(0, np.inf, out=distances)


def rbf(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """κ = exp(−‖x − c‖² / 2σ²)."""
    C, sigma = weights["C"], weights["sigma"][()]
    exponents = squared_distances(X, C)
    exponents *= -1 / sigma**2
    exponents.clip(LOWEST_EXPONENT, 0, out=exponents)

    def backward(d_logs: NDArray) -> Weights:
        d_C = d_logs.T.dot(X)
        d_C -= column_sums(d_logs)[:, None] * C
        d_C *= 2 / sigma**2
        return {"C": d_C, "sigma": np.asarray(np.vdot(d_logs, exponents) * (-2 / sigma))}

    return np.exp(exponents), backward


def cosine(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """κ = x̂·ĉ, and 0 where either is the zero vector."""
    lengths = _lengths(weights["C"])
    unit_rows, unit_prototypes = X / _lengths(X), weights["C"] / lengths
    values = unit_rows.dot(unit_prototypes.T)

    def backward(d_logs: NDArray) -> Weights:
        along = column_sums(d_logs)[:, None] * unit_prototypes
        return {"C": (_divide(d_logs, values).T.dot(unit_rows) - along) * (2 / lengths)}

    return values * values, backward


def polynomial(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """κ = (σ x·c + α)²."""
    C, sigma = weights["C"], weights["sigma"]
    bases = X.dot(sigma * C.T)
    bases += weights["alpha"]
    values = bases * bases

    def backward(d_logs: NDArray) -> Weights:
        ratios = _divide(d_logs, bases)
        d_scaled_prototypes = 4 * ratios.T.dot(X)
        return {
            "C": sigma * d_scaled_prototypes,
            "sigma": np.asarray(np.vdot(d_scaled_prototypes, C)),
            "alpha": 4 * column_sums(ratios).sum(),
        }

    return np.square(values, out=values), backward


def _divide(d_logs: NDArray, values: NDArray) -> NDArray:
    # Where a value is 0 its term lies on KQM's floor, and the gradient must stay 0.
    values += TINY
    return np.divide(d_logs, values, out=d_logs)


def _lengths(vectors: NDArray) -> NDArray:
    return np.sqrt(np.vecdot(vectors, vectors) + TINY)[:, None]


KERNELS = {"rbf": rbf, "cosine": cosine, "polynomial": polynomial}
