"""The base of qbench's own classifiers."""

from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin


class Classifier(ClassifierMixin, BaseEstimator):
    """Subclasses are dataclasses, whose constructor only stores, as scikit-learn demands.

    A model that was saved before a field existed then finds its default on the class.
    """

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the most probable class of each row."""
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]
