"""KQM's kernels. Each returns κ(x, c)² for all rows and prototypes, and its backward pass."""

import numpy as np
from numpy.typing import NDArray

from qbench.quantum.adam import Weights
from qbench.quantum.trained import TINY, Backward

# Far below KQM's floor, and high enough to keep clear of slow subnormal floats.
LOWEST_EXPONENT = -40


def squared_distances(X: NDArray, C: NDArray) -> NDArray:
    # No square root: a prototype starts on a training row, where the root has no derivative.
    distances = X @ (-2 * C.T)
    distances += np.einsum("ip,ip->i", X, X)[:, None]
    distances += np.einsum("jp,jp->j", C, C)
    return np.maximum(distances, 0, out=distances)


def rbf(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """κ = exp(−‖x − c‖² / 2σ²)."""
    C, sigma = weights["C"], weights["sigma"]
    distances = squared_distances(X, C)
    squares = np.exp(np.maximum(distances * (-1 / sigma**2), LOWEST_EXPONENT))

    def backward(d_squares: NDArray) -> Weights:
        d_exponents = d_squares * squares
        return {
            "C": (d_exponents.T @ X - d_exponents.sum(axis=0)[:, None] * C) * (2 / sigma**2),
            "sigma": np.vdot(d_exponents, distances) * 2 / sigma**3,
        }

    return squares, backward


def cosine(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """κ = x̂·ĉ, and 0 where either is the zero vector."""
    lengths = _lengths(weights["C"])
    unit_rows, unit_prototypes = X / _lengths(X), weights["C"] / lengths
    values = unit_rows @ unit_prototypes.T

    def backward(d_squares: NDArray) -> Weights:
        d_values = 2 * values * d_squares
        along = np.einsum("ij,ij->j", d_values, values)[:, None]
        return {"C": (d_values.T @ unit_rows - along * unit_prototypes) / lengths}

    return values * values, backward


def polynomial(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """κ = (σ x·c + α)²."""
    sigma = weights["sigma"]
    products = X @ weights["C"].T
    bases = sigma * products + weights["alpha"]
    cubes = bases * bases * bases

    def backward(d_squares: NDArray) -> Weights:
        d_bases = 4 * cubes * d_squares
        return {
            "C": sigma * (d_bases.T @ X),
            "sigma": np.asarray(np.vdot(d_bases, products)),
            "alpha": d_bases.sum(),
        }

    return cubes * bases, backward


def _lengths(vectors: NDArray) -> NDArray:
    return np.sqrt(np.einsum("ip,ip->i", vectors, vectors) + TINY)[:, None]


KERNELS = {"rbf": rbf, "cosine": cosine, "polynomial": polynomial}
