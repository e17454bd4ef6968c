"""Platt scaling."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from qbench.calibrators.base import OneVsRest, floored_log
from qbench.metrics.regression.logistic import fit_logistic


class Platt(OneVsRest):
    """A sigmoid of the log-odds: 1 / (1 + exp(−a s − b)), s = ln(p / (1 − p)) (Platt 1999).

    The N₊ rows of the class are fitted to (N₊ + 1) / (N₊ + 2), and the N₋ others to 1 / (N₋ + 2),
    which keeps a and b finite on separable rows. p and 1 − p are floored at 2⁻⁵². The slope may be
    negative.

    Attributes
    ----------
    curves_ : list of ndarray of shape (2,)
        a and b for each class, or for the second of two classes.

    Examples
    --------
    >>> Platt().fit([0.1, 0.1, 0.9, 0.9], [0, 0, 1, 1]).predict_proba([0.9]).round(3)
    array([[0.25, 0.75]])
    """

    def _fit_curve(self, p: NDArray[np.float64], is_class: NDArray, weights: NDArray) -> NDArray:
        # Counted in rows of the lighter side, or the smoothing would add cases to a rare class.
        unit = min(weights[side].mean() for side in (is_class, ~is_class) if side.any())
        n_class, n_rest = weights[is_class].sum() / unit, weights[~is_class].sum() / unit
        targets = np.where(is_class, (n_class + 1) / (n_class + 2), 1 / (n_rest + 2))
        return fit_logistic(_log_odds(p)[None], targets, weights)

    def _apply_curve(self, curve: NDArray, p: NDArray[np.float64]) -> NDArray[np.float64]:
        slope, intercept = curve
        return expit(slope * _log_odds(p) + intercept)


def _log_odds(p: NDArray[np.float64]) -> NDArray[np.float64]:
    return floored_log(p) - floored_log(1 - p)
