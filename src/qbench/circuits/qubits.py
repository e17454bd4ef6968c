"""What the models with one qubit for each column share."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from qbench.circuits.base import CircuitClassifier
from qbench.estimator.arguments import Count, Flag, Positive, check_arguments, from_fields

# Training holds 2ⁿ amplitudes for each row.
MAX_QUBITS = 16
# In standard deviations. Further out, an angle would only go round and round.
FARTHEST = 10
LEAST_PROBABILITY = 1e-12


@dataclass(eq=False, repr=False)
class Reduction(TransformerMixin, BaseEstimator):
    """Standardise the columns, and reduce more than `n_qubits` to so many principal components.

    Columns of 0 and 1 are only centred. On the training rows, the root mean square becomes 1.
    """

    n_qubits: Count = 8

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from X, shape (n_samples, n_features)."""
        check_arguments(self)
        rows = validate_data(self, X, dtype=np.float64)
        scaler = StandardScaler().fit(rows)
        # Standardised, the indicator of a rare level would outweigh the other columns.
        self.spreads_ = np.where(np.isin(rows, (0, 1)).all(axis=0), 1, scaler.scale_)
        self.means_, self.components_ = scaler.mean_, np.eye(min(rows.shape[1], self.n_qubits))
        standard = (rows - self.means_) / self.spreads_
        if rows.shape[1] > self.n_qubits:
            pca = PCA(min(self.n_qubits, len(rows)), random_state=0)
            with np.errstate(invalid="ignore", divide="ignore"):
                self.components_ = pca.fit(standard).components_
        # One factor for all components keeps the distances between rows.
        self.components_ /= np.sqrt(np.mean((standard @ self.components_.T) ** 2)) or 1
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return at most `n_qubits` columns, with values from −10 to 10."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return ((rows - self.means_) / self.spreads_ @ self.components_.T).clip(-FARTHEST, FARTHEST)


@from_fields
class QubitClassifier(CircuitClassifier):
    """Its angles are the columns of a `Reduction`, times `scale`."""

    n_qubits: Count = 8
    scale: Positive = 0.3
    entangle: Flag = True

    def _start_fit(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray, RandomState]:
        """Return the training rows as angles."""
        rows, indices, rng = super()._start_fit(X, y)
        if self.n_qubits > MAX_QUBITS:
            raise ValueError(f"n_qubits must be at most {MAX_QUBITS}, got {self.n_qubits}.")
        self.reduction_ = Reduction(self.n_qubits).fit(rows)
        self.n_qubits_ = len(self.reduction_.components_)
        self.n_outcomes_ = 2**self.n_qubits_
        return self._angles(rows), indices, rng

    def _angles(self, X: NDArray) -> NDArray:
        return self.scale * self.reduction_.transform(X)


@cache
def z_values(n_qubits: int) -> NDArray:
    """Return each qubit's Z, 1 or −1, in each basis state: shape (2ⁿ, n)."""
    return 1.0 - 2 * (np.arange(2**n_qubits)[:, None] >> np.arange(n_qubits)[::-1] & 1)


def turn_first(states: NDArray, matrix: NDArray) -> NDArray:
    """Apply a 2 × 2 matrix, or one per row, to the first qubit, and make that the last.

    So after n calls each qubit has had its turn, and is back in its place.
    """
    return (states.reshape(len(states), 2, -1).mT @ matrix.mT).reshape(len(states), -1)


def above_zero(proba: NDArray) -> NDArray:
    """A few shots can give a margin so large that a probability rounds to 0."""
    proba = np.maximum(proba, LEAST_PROBABILITY)
    return proba / proba.sum(axis=1, keepdims=True)


def reduced_lr(n_qubits: int = 8, C: float = 1.0) -> Pipeline:
    """A control for the study `circuits`: logistic regression on what the circuits see."""
    return make_pipeline(Reduction(n_qubits), LogisticRegression(C=C, max_iter=1000))
