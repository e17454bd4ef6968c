"""A new intercept, and perhaps a new slope, for a model whose population has changed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from qbench.calibrators.base import Calibrator, floored_log
from qbench.metrics.regression.logistic import minimise

# For all rows together, so it matters only where the fit would be infinite, as for an absent class.
PENALTY = 0.01


def adjusted(proba: NDArray, slope: float, intercepts: NDArray | list[float]) -> NDArray:
    return softmax(slope * floored_log(proba) + intercepts, axis=1)


@dataclass(kw_only=True, eq=False, repr=False)
class NewIntercept(Calibrator):
    """softmax(a ln p + b), with a = 1 unless `with_slope`.

    For two classes, the new log-odds are a times the old ones, plus b₂ − b₁.
    """

    with_slope: bool = False

    def _fit(self, proba: NDArray[np.float64], y: NDArray[np.intp], weights: NDArray) -> None:
        logs, is_true = floored_log(proba), y[:, None] == np.arange(proba.shape[1])
        free = slice(None if self.with_slope else 1, None)

        # `change` is a − 1, and then b.
        def loss(change: NDArray) -> float:
            fitted = adjusted(proba, 1 + change[0], change[1:])[is_true]
            total = PENALTY * change @ change / 2 - weights @ np.log(fitted.clip(1e-300))
            return float(total / len(y))

        def newton_step(change: NDArray) -> tuple[NDArray, NDArray]:
            fitted = adjusted(proba, 1 + change[0], change[1:])
            errors, mass = (fitted - is_true) * weights[:, None], fitted * weights[:, None]
            centred = logs - (fitted * logs).sum(axis=1, keepdims=True)
            gradient = np.append(np.vdot(errors, logs), errors.sum(axis=0)) + PENALTY * change
            hessian, step = PENALTY * np.eye(len(change)), np.zeros(len(change))
            hessian[0, 0] += np.vdot(mass, centred**2)
            hessian[0, 1:] = hessian[1:, 0] = (mass * centred).sum(axis=0)
            hessian[1:, 1:] += np.diag(mass.sum(axis=0)) - mass.T @ fitted
            step[free] = np.linalg.solve(hessian[free, free], gradient[free])
            return gradient / len(y), step

        change = minimise(loss, newton_step, np.zeros(1 + proba.shape[1]))
        self.slope_, self.intercepts_ = 1 + float(change[0]), change[1:]

    def _predict(self, proba: NDArray[np.float64]) -> NDArray[np.float64]:
        return adjusted(proba, self.slope_, self.intercepts_)
