"""Logistic regression by Newton's method, for the calibrators and the calibration slope.

scikit-learn's logistic regression supports neither Platt's soft targets nor Dirichlet's per-weight
penalty. It also fails or warns on input that is common here: one class, or few distinct values.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

MAX_STEPS = 100
MAX_HALVINGS = 60
# With separable classes the weights would grow without limit. This tolerance also stops that.
LOSS_TOLERANCE = 1e-10
# Added to a Hessian's diagonal, since features may be constant or collinear. It shortens steps,
# and does not move the minimum.
DAMPING = 1e-10
# A feature that varies less than this is a constant with rounding errors.
MIN_SPREAD = 1e-9


def minimise(
    loss: Callable[[NDArray], float],
    newton_step: Callable[[NDArray], tuple[NDArray, NDArray]],
    weights: NDArray,
) -> NDArray:
    """Descend from `weights`. `newton_step` returns the gradient g there, and H⁻¹g."""
    value = loss(weights)
    for _ in range(MAX_STEPS):
        gradient, step = newton_step(weights)
        expected_gain = np.vdot(gradient, step) / 2
        for _ in range(MAX_HALVINGS):
            new_value = loss(weights - step)
            # The last term accepts the final step, whose gain is lost in rounding.
            if new_value <= value - np.vdot(gradient, step) / 10 + np.spacing(8 * value):
                break
            step = step / 2
        else:
            break
        weights, value = weights - step, new_value
        if expected_gain < LOSS_TOLERANCE:
            break
    return weights


def fit_logistic(features: NDArray, targets: NDArray, sample_weight: NDArray) -> NDArray:
    """Return the slopes, then the intercept, that best predict `targets` in [0, 1].

    `features` has shape (n_features, n). A constant one gets the slope 0.
    """
    mean, spread = features.mean(axis=1), features.std(axis=1)
    spread[spread < MIN_SPREAD] = np.inf
    n_rows = len(targets)
    X = np.vstack([(features - mean[:, None]) / spread[:, None], np.ones(n_rows)])

    def loss(weights: NDArray) -> float:
        log_odds = weights @ X
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        return float(np.mean(sample_weight * (softplus - targets * log_odds)))

    def newton_step(weights: NDArray) -> tuple[NDArray, NDArray]:
        fitted = expit(weights @ X)
        gradient = X @ (sample_weight * (fitted - targets)) / n_rows
        hessian = (X * (sample_weight * fitted * (1 - fitted))) @ X.T / n_rows
        return gradient, np.linalg.solve(hessian + DAMPING * np.eye(len(X)), gradient)

    weights = minimise(loss, newton_step, np.zeros(len(X)))
    slopes = weights[:-1] / spread
    return np.append(slopes, weights[-1] - slopes @ mean)
