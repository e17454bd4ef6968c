"""Unpenalised logistic regression on one or two features, for calibrators and the slope."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from qbench.metrics.regression.newton import DAMPING, minimise

# A feature that varies less than this is a constant with rounding errors.
MIN_SPREAD = 1e-9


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
