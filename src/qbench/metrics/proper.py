"""Proper scoring rules: lowest, in expectation, for the true probabilities."""

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.predictions import Predictions, public

LOG_FLOOR = 2.0**-52


@public
def brier_score(rows: Predictions) -> float:
    """Mean over rows of Σ_k (p_k − [y = k])², in [0, 2] (Brier 1950).

    For two classes this is twice scikit-learn's default.

    Examples
    --------
    >>> brier_score([0, 1], [[0.75, 0.25], [0.5, 0.5]])
    0.3125
    """
    return rows.mean(row_brier(rows.y, rows.proba))


@public
def log_loss(rows: Predictions, *, clip: float | None = None) -> float:
    """Mean over rows of −ln max(p_true, 2⁻⁵²), whatever the input's type.

    Parameters
    ----------
    clip : float, optional
        In place of the floor, clip all probabilities to [clip, 1 − clip] and rescale each row to
        sum 1. scikit-learn 1.0 did so with 1e-15.

    Examples
    --------
    >>> round(log_loss(["no", "yes"], [0.5, 0.0]), 2)
    18.37
    """
    return rows.mean(row_log_loss(rows.y, rows.proba, clip))


def row_brier(y: NDArray, proba: NDArray) -> NDArray[np.float64]:
    residuals = proba.copy()
    residuals[np.arange(len(y)), y] -= 1
    return np.einsum("ik,ik->i", residuals, residuals)


def row_log_loss(y: NDArray, proba: NDArray, clip: float | None = None) -> NDArray[np.float64]:
    if clip is None:
        true = np.maximum(proba[np.arange(len(y)), y], LOG_FLOOR)
    elif 0 < clip < 0.5:
        proba = proba.clip(clip, 1 - clip)
        true = proba[np.arange(len(y)), y] / proba.sum(axis=1)
    else:
        raise ValueError(f"clip must lie between 0 and 0.5, got {clip}.")
    return 0.0 - np.log(true)
