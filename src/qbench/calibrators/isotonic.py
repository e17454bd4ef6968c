"""Isotonic calibration."""

import numpy as np
from numpy.typing import NDArray

from qbench.calibrators.base import OneVsRest
from qbench.metrics.calibration.corp import corp_curve

TIED = 1e-15


class Isotonic(OneVsRest):
    """The non-decreasing curve f that minimises Σ (f(pᵢ) − yᵢ)² (Zadrozny and Elkan 2002).

    Straight lines join the fitted points, and the curve is flat outside them. As in scikit-learn,
    probabilities less than 10⁻¹⁵ apart count as tied. The output often holds exact zeros and ones.

    Attributes
    ----------
    curves_ : list of ndarray of shape (2, n_points)
        p and f(p) at the corners, for each class, or for the second of two classes.

    Examples
    --------
    >>> Isotonic().fit([0.2, 0.4, 0.6, 0.8], [0, 1, 0, 1]).predict_proba([0.1, 0.5])
    array([[1. , 0. ],
           [0.5, 0.5]])
    """

    def _fit_curve(self, p: NDArray[np.float64], is_class: NDArray, weights: NDArray) -> NDArray:
        # Each run of tied probabilities takes the value of its first.
        firsts = [-np.inf]
        for value in np.sort(p).tolist():
            if value - firsts[-1] >= TIED:
                firsts.append(value)
        pooled = np.array(firsts)[np.searchsorted(firsts, p, "right") - 1]
        return np.array(corp_curve(pooled, is_class, weights))

    def _apply_curve(self, curve: NDArray, p: NDArray[np.float64]) -> NDArray[np.float64]:
        # Interpolation can round to just outside [0, 1].
        return np.interp(p, curve[0], curve[1]).clip(0, 1)
