"""What all calibrators share: checks of the input, and the step from two classes to many."""

import warnings
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from qbench.metrics.inputs import check_probabilities
from qbench.metrics.predictions import checked
from qbench.metrics.proper import LOG_FLOOR

MAX_NAMED_CLASSES = 10


class CalibrationWarning(UserWarning):
    """A calibrator was fitted, but its output may be unreliable. The message is for users."""


class Calibrator(BaseEstimator, ABC):
    """A map from K probabilities to K probabilities."""

    @abstractmethod
    def _fit(self, proba: NDArray[np.float64], y: NDArray[np.intp], weights: NDArray) -> None:
        """Learn the map. `y` indexes the columns, and `proba` may be the caller's own array.

        The rows' `weights` are positive, with a mean of 1.
        """

    @abstractmethod
    def _predict(self, proba: NDArray[np.float64]) -> NDArray[np.float64]:
        """Apply the map to checked probabilities."""

    def fit(
        self,
        y_proba: ArrayLike,
        y_true: ArrayLike,
        *,
        labels: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from held-out probabilities, shape (n, K) or (n,), and their true classes.

        `labels` names the columns in order. A class without rows gives a `CalibrationWarning`.
        Only the ratios of the sampling weights count.
        """
        rows = checked(y_true, y_proba, labels=labels, sample_weight=sample_weight)
        y, proba, weights = rows.y, rows.proba, rows.sample_weight
        self._fit(proba, y, np.ones(len(y)) if weights is None else weights)
        self.n_classes_ = proba.shape[1]
        names = np.arange(self.n_classes_) if labels is None else np.asarray(labels)
        if absent := names[np.bincount(y, minlength=self.n_classes_) == 0].tolist():
            warnings.warn(_describe_absent(absent), CalibrationWarning, stacklevel=2)
        return self

    def predict_proba(self, y_proba: ArrayLike) -> NDArray[np.float64]:
        """Return calibrated probabilities, shape (n, K), with the columns in the same order."""
        check_is_fitted(self)
        proba = check_probabilities(y_proba)
        if proba.shape[1] != self.n_classes_:
            raise ValueError(
                f"y_proba has {proba.shape[1]} classes, but this calibrator was fitted on "
                f"{self.n_classes_}."
            )
        return self._predict(proba)


class OneVsRest(Calibrator):
    """A method for two classes. With more, each gets a curve, and rows are rescaled to sum 1."""

    @abstractmethod
    def _fit_curve(self, p: NDArray[np.float64], is_class: NDArray, weights: NDArray) -> NDArray:
        """Return the numbers that define one class's curve."""

    @abstractmethod
    def _apply_curve(self, curve: NDArray, p: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the curve's values at p, all in [0, 1]."""

    def _fit(self, proba: NDArray[np.float64], y: NDArray[np.intp], weights: NDArray) -> None:
        columns = [1] if proba.shape[1] == 2 else range(proba.shape[1])
        self.curves_ = [self._fit_curve(proba[:, k], y == k, weights) for k in columns]

    def _predict(self, proba: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.n_classes_ == 2:
            second = self._apply_curve(self.curves_[0], proba[:, 1])
            return np.column_stack([1 - second, second])
        scores = np.column_stack(
            [self._apply_curve(curve, p) for curve, p in zip(self.curves_, proba.T, strict=True)]
        )
        # A row where every curve gives 0 becomes uniform.
        scores[scores.sum(axis=1) == 0] = 1
        return scores / scores.sum(axis=1, keepdims=True)


def floored_log(proba: NDArray[np.float64]) -> NDArray[np.float64]:
    floored = np.maximum(proba, LOG_FLOOR)
    return np.log(floored, out=floored)


def _describe_absent(classes: list) -> str:
    named = ", ".join(map(repr, classes[:MAX_NAMED_CLASSES]))
    if len(classes) > MAX_NAMED_CLASSES:
        named += f" and {len(classes) - MAX_NAMED_CLASSES} more"
    noun, pronoun = ("class", "its") if len(classes) == 1 else ("classes", "their")
    return (
        f"No calibration row belongs to {noun} {named}, so {pronoun} calibrated probabilities are "
        "unreliable and may be far too low."
    )
