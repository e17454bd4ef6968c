"""Beta calibration."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from qbench.calibrators.base import OneVsRest
from qbench.metrics.proper import LOG_FLOOR
from qbench.metrics.regression.logistic import fit_logistic


class Beta(OneVsRest):
    """The curve with log-odds a ln p − b ln(1 − p) + d (Kull, Silva Filho and Flach 2017).

    It maximises the likelihood under a ≥ 0 and b ≥ 0, so it never decreases. A model that is worse
    than chance gets a flat curve. p is first clipped to [2⁻⁵², 1 − 2⁻⁵²].

    Attributes
    ----------
    curves_ : list of ndarray of shape (3,)
        a, b and d for each class, or for the second of two classes.

    Examples
    --------
    >>> Beta().fit([0.9, 0.6, 0.4, 0.1], [0, 0, 0, 1]).predict_proba([0.9]).round(3)
    array([[0.75, 0.25]])
    """

    def _fit_curve(self, p: NDArray[np.float64], is_class: NDArray, weights: NDArray) -> NDArray:
        features = _features(p)
        free = [0, 1]
        while True:
            curve = np.zeros(3)
            curve[[*free, 2]] = fit_logistic(features[free], is_class.astype(np.float64), weights)
            if (curve[:2] >= 0).all():
                return curve
            # Fix one negative slope at 0 and fit again. The other may then become negative too.
            free.remove(int(np.argmax(curve[:2] < 0)))

    def _apply_curve(self, curve: NDArray, p: NDArray[np.float64]) -> NDArray[np.float64]:
        return expit(curve[:2] @ _features(p) + curve[2])


def _features(p: NDArray[np.float64]) -> NDArray[np.float64]:
    p = p.clip(LOG_FLOOR, 1 - LOG_FLOOR)
    return np.array([np.log(p), -np.log1p(-p)])
