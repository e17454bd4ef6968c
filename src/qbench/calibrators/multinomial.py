"""Multinomial logistic regression with a separate penalty for each weight, for Dirichlet.

Rows run along the last axis, as NumPy is slow to reduce along a short one: features X have shape
(F, n), probabilities (K, n), and weights and penalties (K, F).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import log_softmax, softmax
from sklearn.utils import gen_batches

from qbench.metrics.regression.logistic import DAMPING, minimise

# The Hessian has about K⁴ entries. With more classes than this, it is never formed.
MAX_CLASSES_FOR_HESSIAN = 12
HESSIAN_BATCH = 1024
CG_TOLERANCE = 0.05
MAX_CG_STEPS = 200


def fit_multinomial(
    X: NDArray, y: NDArray, sample_weight: NDArray, penalties: NDArray, start: NDArray
) -> NDArray:
    """Minimise the mean log-loss of softmax(weights @ X), plus Σ penalties · weights²."""
    true = (y, np.arange(len(y)))
    # The Hessian is a sum of products of two features.
    scaled = X * np.sqrt(sample_weight)
    solve = _solve_directly if len(start) <= MAX_CLASSES_FOR_HESSIAN else _solve_iteratively

    def loss(weights: NDArray) -> float:
        log_proba = log_softmax(weights @ X, axis=0)
        return float(np.vdot(penalties, weights**2) - np.mean(sample_weight * log_proba[true]))

    def newton_step(weights: NDArray) -> tuple[NDArray, NDArray]:
        proba = softmax(weights @ X, axis=0)
        residuals = proba.copy()
        residuals[true] -= 1
        residuals *= sample_weight
        gradient = residuals @ X.T / len(y) + 2 * penalties * weights
        step = solve(scaled, proba, 2 * penalties + DAMPING, gradient)
        return gradient, step.reshape(weights.shape)

    return minimise(loss, newton_step, start)


def _solve_directly(X: NDArray, proba: NDArray, ridge: NDArray, gradient: NDArray) -> NDArray:
    """Solve with the Hessian: the mean over rows of (diag(p) − ppᵀ) ⊗ xxᵀ, plus diag(ridge)."""
    n_features, n_rows = X.shape
    blocks = np.zeros((ridge.size, n_features))
    hessian = np.zeros((ridge.size, ridge.size))
    for rows in gen_batches(n_rows, HESSIAN_BATCH):
        products = (proba[:, None, rows] * X[:, rows]).reshape(ridge.size, -1)
        blocks += products @ X[:, rows].T
        hessian -= products @ products.T
    hessian += block_diag(*blocks.reshape(-1, n_features, n_features))
    return np.linalg.solve(hessian / n_rows + np.diag(ridge.ravel()), gradient.ravel())


def _solve_iteratively(X: NDArray, proba: NDArray, ridge: NDArray, gradient: NDArray) -> NDArray:
    """Solve the same system approximately, by conjugate gradients."""
    n_rows = X.shape[1]

    def times_hessian(flat: NDArray) -> NDArray:
        direction = flat.reshape(ridge.shape)
        change = direction @ X
        change -= np.einsum("ki,ki->i", proba, change)
        change *= proba
        return (change @ X.T / n_rows + ridge * direction).ravel()

    # Log-probabilities lie far from 0, which couples all the weights of a class. So its block of
    # the Hessian is approximated as diag(spread) + uuᵀ, and inverted by Sherman-Morrison.
    variance = proba * (1 - proba) / n_rows
    u = variance @ X.T / np.sqrt(variance.sum(axis=1, keepdims=True) + DAMPING)
    spread = np.maximum(variance @ (X**2).T - u**2, 0) + ridge
    scaled_u = u / spread
    denominator = 1 + (u * scaled_u).sum(axis=1, keepdims=True)

    def precondition(flat: NDArray) -> NDArray:
        residual = flat.reshape(ridge.shape)
        along_u = (scaled_u * residual).sum(axis=1, keepdims=True) / denominator
        return (residual / spread - along_u * scaled_u).ravel()

    shape = (ridge.size, ridge.size)
    step, _ = cg(
        LinearOperator(shape, times_hessian, dtype=float),
        gradient.ravel(),
        M=LinearOperator(shape, precondition, dtype=float),
        rtol=CG_TOLERANCE,
        maxiter=MAX_CG_STEPS,
    )
    return step
