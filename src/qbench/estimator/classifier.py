"""The base of qbench's own classifiers."""

from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

ALLOW_NAN = {"ensure_all_finite": "allow-nan"}


class Classifier(ClassifierMixin, BaseEstimator):
    """Subclasses are dataclasses, whose constructor only stores, as scikit-learn demands."""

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

    def _read_training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
        """Return the rows, and each label's position in `classes_`."""
        rows, labels = validate_data(self, X, y, **self._input)
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        return rows, indices

    def _read_new_rows(self, X: ArrayLike) -> NDArray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._input)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = ALLOW_NAN.items() <= self._input.items()
        tags.input_tags.sparse = "accept_sparse" in self._input
        return tags
