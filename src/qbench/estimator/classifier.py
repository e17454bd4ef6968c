"""The base of qbench's own classifiers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qbench.estimator.arguments import PerRow, check_arguments
from qbench.estimator.weights import weighted_rows
from qbench.metrics.weights import part

ALLOW_NAN = {"ensure_all_finite": "allow-nan"}


class Labelled(NamedTuple):
    """Rows of a fit. `y` has each label's position in `classes_`, and `weights` a mean of 1."""

    X: NDArray
    y: NDArray
    weights: NDArray | None = None

    def take(self, rows: NDArray | slice) -> "Labelled":
        return Labelled(self.X[rows], self.y[rows], part(self.weights, rows))


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """Subclasses declare their arguments with `@from_fields`."""

    # False, or the reason why the fitted model holds training rows. Where that depends on the
    # arguments, a class has `why_rows_are_kept(smallest_class)`, which gives the reason or None.
    keeps_training_rows: ClassVar[str | Literal[False]]

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the most probable class of each row."""
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]


class TableClassifier(Classifier):
    """Reads its rows by scikit-learn's `validate_data`, with the options in `_input`."""

    _input: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def _probabilities(self, X: NDArray) -> NDArray: ...

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return probabilities, shape (n_samples, n_classes)."""
        return self._probabilities(self._read_new_rows(X))

    def _read_training_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None
    ) -> Labelled:
        """Check the arguments, set `classes_`, and return the rows whose weight is not 0."""
        check_arguments(self)
        weights, X, y = weighted_rows(sample_weight, X, y)
        rows, labels = validate_data(self, X, y, **self._input)
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        return Labelled(rows, indices, weights)

    def _read_new_rows(self, X: ArrayLike) -> NDArray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._input)

    def _categorical_mask(self) -> NDArray[np.bool_]:
        """Read the argument `categorical_features`."""
        given, n = self.categorical_features, self.n_features_in_
        places, columns = np.asarray([] if given is None else given), np.arange(n)
        if places.dtype == bool and places.shape == columns.shape:
            return places
        are_indices = places.dtype.kind in "iu" and np.isin(places, columns).all()
        if places.ndim == 1 and (are_indices or len(places) == 0):
            return np.isin(columns, places)
        raise ValueError(
            f"categorical_features must be {n} booleans, or indices from 0 to {n - 1}, or None, "
            f"got {given!r}."
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = ALLOW_NAN.items() <= self._input.items()
        tags.input_tags.sparse = "accept_sparse" in self._input
        return tags


def draw_seed(rng: RandomState) -> int:
    return int(rng.randint(2**31 - 1))
