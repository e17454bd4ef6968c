"""scikit-learn's random forest, with less overhead per tree."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from qbench.classical import sklearn_stream as stream
from qbench.classical.sklearn_stream import has_defaults, is_plain_fit, is_plain_table

MUST_BE_DEFAULT = (
    "bootstrap", "class_weight", "max_samples", "n_jobs", "oob_score", "verbose", "warm_start",
)  # fmt: skip


class RandomForest(RandomForestClassifier):
    """`RandomForestClassifier`, with the same arguments, trees and probabilities.

    On a small table, scikit-learn spends longer on cloning, checking, seeding and dispatching a
    tree than on growing it. This class skips that for a plain bootstrap forest with an integer
    `random_state`, and uses scikit-learn's code for any other.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on X, shape (n_samples, n_features), and labels y."""
        if not (has_defaults(self, MUST_BE_DEFAULT) and is_plain_fit(self, X, y, sample_weight)):
            return super().fit(X, y, sample_weight)
        with stream.one_step_of(self, "n_estimators"):
            super().fit(X, y)
        self.estimators_ += self._other_trees(np.asarray(X, np.float32), np.asarray(y))
        return self

    def _other_trees(self, X: NDArray, y: NDArray) -> list[DecisionTreeClassifier]:
        options, labels = self.estimators_[0].get_params(), self.classes_.searchsorted(y)
        draws = stream.later_tree_draws(self.random_state, int(self.n_estimators), len(X))
        trees = []
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for seed, counts, generator in draws:
                tree = DecisionTreeClassifier(**options | {"random_state": generator})
                tree.fit(X, labels, sample_weight=counts, check_input=False)
                tree.random_state = seed
                trees.append(tree)
        return trees

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the mean of the trees' probabilities, shape (n_samples, n_classes)."""
        check_is_fitted(self)
        if not (has_defaults(self, MUST_BE_DEFAULT) and is_plain_table(X)) or self.n_outputs_ > 1:
            return super().predict_proba(X)
        rows = validate_data(self, X, dtype=np.float32, reset=False)
        total = np.zeros((len(rows), len(self.classes_)))
        for tree in self.estimators_:
            total += tree.predict_proba(rows, check_input=False)
        return total / len(self.estimators_)
