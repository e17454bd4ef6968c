"""Dirichlet calibration: multinomial logistic regression with a penalty for each weight.

Rows run along the last axis, as NumPy is slow to reduce along a short one: features X have shape
(F, n), probabilities (K, n), and weights and penalties (K, F).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import log_softmax, softmax
from sklearn.utils import check_random_state, gen_batches

from qbench.calibrators.base import Calibrator, floored_log
from qbench.metrics.arguments import check_at_least, check_count
from qbench.metrics.regression.logistic import DAMPING, minimise

# Candidates, strongest first, as the penalty on one squared weight against the summed log-loss.
# In these units one list suits any number of rows and classes.
OFF_DIAGONAL_STRENGTHS = np.array([1e5, 1e4, 1e3, 1e2, 1e1, 1.0, 0.1])
INTERCEPT_STRENGTHS = np.array([1e3, 1e1, 0.1])
# The search for a penalty stops after this many candidates that do not beat the best.
PATIENCE = 2
# The Hessian has about K⁴ entries. With more classes than this, it is never formed.
MAX_CLASSES_FOR_HESSIAN = 12
HESSIAN_BATCH = 1024
CG_TOLERANCE = 0.05
MAX_CG_STEPS = 200


@dataclass(kw_only=True, eq=False, repr=False)
class Dirichlet(Calibrator):
    """softmax(W ln p + d), with p floored at 2⁻⁵² (Kull et al. 2019).

    The fit minimises mean log-loss + λ mean(W_jk², j ≠ k) + μ mean(d_k²). W's diagonal is free.

    Parameters
    ----------
    off_diagonal_penalty, intercept_penalty : float, optional
        λ and μ. If not given, each is chosen by cross-validated log-loss: λ first, then μ.
    n_folds : int
        The number of stratified folds of that cross-validation.
    random_state : int, RandomState or None
        Seeds the folds. The default is fixed, so that fits are reproducible.

    Attributes
    ----------
    weights_ : ndarray of shape (K, K)
    intercept_ : ndarray of shape (K,)
    off_diagonal_penalty_, intercept_penalty_ : float
        W, d, and the λ and μ that gave them.

    Examples
    --------
    >>> Dirichlet().fit([0.9] * 4, [1, 1, 1, 0]).predict_proba([0.9]).round(3)
    array([[0.25, 0.75]])
    """

    off_diagonal_penalty: float | None = None
    intercept_penalty: float | None = None
    n_folds: int = 3
    random_state: int | np.random.RandomState | None = 0

    def _fit(self, proba: NDArray[np.float64], y: NDArray[np.intp], weights: NDArray) -> None:
        for name in ("off_diagonal_penalty", "intercept_penalty"):
            if (value := getattr(self, name)) is not None:
                check_at_least(name, value, 0)
        check_count("n_folds", self.n_folds, minimum=2)
        X = np.vstack([floored_log(proba).T, np.ones(len(y))]).copy(order="C")
        self.off_diagonal_penalty_, self.intercept_penalty_ = self._choose_penalties(X, y, weights)
        penalties = _per_weight(proba.shape[1], self.off_diagonal_penalty_, self.intercept_penalty_)
        # Start from 0. At W = I, the loss has no curvature if the model is certain and wrong.
        fitted = _fit_weights(X, y, weights, penalties, np.zeros_like(penalties))
        self.weights_, self.intercept_ = fitted[:, :-1].copy(), fitted[:, -1].copy()

    def _predict(self, proba: NDArray[np.float64]) -> NDArray[np.float64]:
        return softmax(floored_log(proba) @ self.weights_.T + self.intercept_, axis=1)

    def _choose_penalties(self, X: NDArray, y: NDArray, weights: NDArray) -> tuple[float, float]:
        n_classes, n_rows = len(X) - 1, len(y)
        lambdas = (OFF_DIAGONAL_STRENGTHS * n_classes * (n_classes - 1) / n_rows).tolist()
        mus = (INTERCEPT_STRENGTHS * n_classes / n_rows).tolist()
        if self.off_diagonal_penalty is not None:
            lambdas = [float(self.off_diagonal_penalty)]
        if self.intercept_penalty is not None:
            mus = [float(self.intercept_penalty)]

        folds = _held_out_masks(y, self.n_folds, check_random_state(self.random_state))
        # Each fold's fit starts from its last one, which saves most of Newton's steps.
        fits = [np.zeros((n_classes, len(X))) for _ in folds]

        @cache
        def held_out_loss(lambda_: float, mu: float) -> float:
            penalties, total = _per_weight(n_classes, lambda_, mu), 0.0
            for j, held in enumerate(folds):
                training = X.compress(~held, axis=1)
                fits[j] = _fit_weights(training, y[~held], weights[~held], penalties, fits[j])
                proba = softmax(fits[j] @ X[:, held], axis=0)
                total -= (weights[held] * floored_log(proba[y[held], np.arange(held.sum())])).sum()
            return total

        best_lambda = _best(lambdas, lambda lambda_: held_out_loss(lambda_, mus[len(mus) // 2]))
        return best_lambda, _best(mus, lambda mu: held_out_loss(best_lambda, mu))


def _per_weight(n_classes: int, lambda_: float, mu: float) -> NDArray[np.float64]:
    """Return the factor of each squared entry of [W, d] in the objective."""
    off_diagonal = (1 - np.eye(n_classes)) * lambda_ / (n_classes * (n_classes - 1))
    return np.column_stack([off_diagonal, np.full(n_classes, mu / n_classes)])


def _held_out_masks(y: NDArray, n_folds: int, rng: np.random.RandomState) -> list[NDArray]:
    """Assign each class's shuffled rows to the folds in turn. Works for any number of rows."""
    fold_of = np.empty(len(y), int)
    fold_of[np.lexsort([rng.permutation(len(y)), y])] = np.arange(len(y)) % n_folds
    # A class's only row is never held out: no penalty could predict it, so it would add only noise.
    fold_of[np.bincount(y)[y] == 1] = -1
    return [fold_of == fold for fold in np.unique(fold_of[fold_of >= 0])]


def _best(candidates: Sequence[float], loss: Callable[[float], float]) -> float:
    """Try the candidates in order while they help. A tie goes to the earlier, stronger one."""
    best = 0
    for index in range(1, len(candidates)):
        if loss(candidates[best]) > loss(candidates[index]):
            best = index
        elif index - best >= PATIENCE:
            break
    return candidates[best]


def _fit_weights(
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
    hessian, inverse = (
        LinearOperator(shape, f, dtype=float) for f in (times_hessian, precondition)
    )
    return cg(hessian, gradient.ravel(), M=inverse, rtol=CG_TOLERANCE, maxiter=MAX_CG_STEPS)[0]
