"""A thermal state whose Hamiltonian is linear in the columns. See factors.py for the methods."""

import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from qbench.quantum.exact.rows import N_FOLDS, Layout, class_shares


class LinearFactors:
    """The state exp(−H(x)) of the label, under a weak and a strong penalty on H.

    Its fit is a logistic regression, where leaving a row out has no closed form. So each fold of
    the rows is scored by a fit on the others, and a new row by the mean of those fits.
    """

    PENALTIES = (1, 20)
    power_deviations = (0.5, 0.5)
    MAX_ROWS, MAX_STEPS = 20_000, 60
    # The value of the constant column. A large one makes the offsets nearly free of the penalty.
    CONSTANT = 3

    def __init__(self, X: NDArray, Y: NDArray, layout: Layout) -> None:
        self.folds = layout.folds.astype(np.int8)
        rows, log_prior = layout.order[: self.MAX_ROWS], np.log(class_shares(Y))
        fits = []
        for fold in range(N_FOLDS):
            kept = rows[self.folds[rows] != fold]
            data = self._with_constant(X[kept]), Y[kept]
            fits.append([self._fit(*data, log_prior, penalty) for penalty in self.PENALTIES])
        # Shape (fit, penalty, column, class). The last fit is the mean, which `own` = -1 selects.
        self.couplings = np.concatenate([fits, np.mean(fits, axis=0, keepdims=True)])

    def without(self, X: NDArray, Y: NDArray, layout: Layout, fold: int) -> Self:
        other = copy.copy(self)
        other.couplings = self.couplings[[fold]]
        return other

    def _with_constant(self, X: NDArray) -> NDArray:
        return np.pad(X, [(0, 0), (0, 1)], constant_values=self.CONSTANT)

    def _fit(self, X: NDArray, Y: NDArray, log_prior: NDArray, penalty: float) -> NDArray:
        shape, weights = (X.shape[1], Y.shape[1]), Y.sum(axis=1)
        # With the classes on the first axis, sums over them are many times faster.
        columns, labels = np.ascontiguousarray(X.T), np.ascontiguousarray(Y.T)

        def penalised_loss(t: NDArray) -> tuple[float, NDArray]:
            logits = t.reshape(shape).T.astype(X.dtype) @ columns + log_prior[:, None]
            log_proba = log_softmax(logits, axis=0)
            gradient = columns @ (np.exp(log_proba) * weights - labels).astype(X.dtype).T
            return penalty * t @ t / 2 - np.vdot(labels, log_proba), gradient.ravel() + penalty * t

        start, options = np.zeros(shape).ravel(), {"maxiter": self.MAX_STEPS, "ftol": 1e-6}
        found = minimize(penalised_loss, start, (), "L-BFGS-B", jac=True, options=options)
        return found.x.reshape(shape)

    def log_ratios(self, X: NDArray, own: NDArray, used: NDArray) -> NDArray:
        rows, fits = self._with_constant(X), np.where(own >= 0, self.folds[own], -1)
        logits = np.empty((used.sum(), len(X), self.couplings.shape[-1]))
        for fit in np.unique(fits):
            logits[:, fits == fit] = rows[fits == fit] @ self.couplings[fit, used]
        return logits.transpose(1, 2, 0)
