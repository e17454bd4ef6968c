"""scikit-learn's random forest, with less overhead per tree."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from qbench.classical.shortcuts import is_plain_fit, is_plain_table, one_step_of
from qbench.estimator.arguments import PerRow
from qbench.estimator.classifier import draw_seed
from qbench.estimator.weights import in_population, split_by_class, weighted_rows

MUST_BE_DEFAULT = ("bootstrap", "class_weight", "max_samples", "n_jobs", "oob_score", "warm_start")


class RandomForest(RandomForestClassifier):
    """scikit-learn's `RandomForestClassifier`, with the same arguments, trees and probabilities.

    Only sampling weights are used in another way. The trees keep the sample's class shares, and
    `predict_proba` moves their mean to the population's. A draw by the whole weights would repeat
    the rows of one class only, and deep trees would then overstate the risk of the other.
    """

    keeps_training_rows = False
    # Each class's mean sampling weight, if there were any.
    _class_weights = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None) -> Self:
        """Train on X, shape (n_samples, n_features), labels y, and any sampling weights."""
        weights, X, y = weighted_rows(sample_weight, X, y)
        self._class_weights, weights = split_by_class(y, weights)
        is_plain = is_plain_fit(self, RandomForestClassifier(), MUST_BE_DEFAULT, X, y)
        if weights is not None or self.monotonic_cst is not None or self.verbose or not is_plain:
            return super().fit(X, y, weights)
        with one_step_of(self, "n_estimators"):
            super().fit(X, y)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self._add_trees(np.asarray(X, np.float32), self.classes_.searchsorted(y))
        return self

    def _add_trees(self, X: NDArray, y: NDArray) -> None:
        """Cloning, seeding and dispatching a tree can take longer than growing it."""
        options, generator = self.estimators_[0].get_params(), np.random.RandomState()
        seeds = np.random.RandomState(self.random_state)
        for seed in [draw_seed(seeds) for _ in range(self.n_estimators)][1:]:
            generator.seed(seed)
            counts = np.bincount(generator.randint(len(X), size=len(X)), minlength=len(X))
            generator.seed(seed)
            tree = DecisionTreeClassifier(**options | {"random_state": generator})
            tree.fit(X, y, sample_weight=counts, check_input=False).random_state = seed
            self.estimators_.append(tree)

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Return probabilities, shape (n_samples, n_classes)."""
        check_is_fitted(self)
        if self.n_jobs is None and self.n_outputs_ == 1 and is_plain_table(X):
            rows = validate_data(self, X, dtype=np.float32, reset=False)
            proba: Any = sum(tree.tree_.predict(rows) for tree in self.estimators_) / len(self)
        else:
            proba = super().predict_proba(X)
        return in_population(proba, self._class_weights)
