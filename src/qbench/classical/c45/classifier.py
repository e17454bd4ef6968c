"""C4.5 as a scikit-learn classifier."""

from collections.abc import Sequence
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from qbench.classical.c45.arrays import Tree
from qbench.classical.c45.growing import grow, prune
from qbench.classical.c45.splitting import Cases, TrainingSet
from qbench.estimator.arguments import Flag, NonNegative, PerRow, from_fields
from qbench.estimator.classifier import ALLOW_NAN, TableClassifier
from qbench.metrics.arguments import check_at_least


@from_fields
class C45(TableClassifier):
    """Quinlan's C4.5 tree, release 8 (Quinlan 1993, 1996). The defaults are those of Weka's J48.

    A number splits in two, and a category into one branch per level. A row with NaN, or with a
    level that training did not see, goes down all branches in fractions.

    Parameters
    ----------
    categorical_features : array-like of bool or int, or None
        A mask or the indices of the columns that hold category codes.
    confidence : float in (0, 0.5], or None
        The confidence factor of the pruning: smaller values prune more. None does not prune.
    min_cases : float
        At least two branches of a split must get this many training rows.
    subtree_raising : bool
        Whether pruning may replace a node by its largest branch.
    m : float
        A leaf of N training rows, N_k of them in class k, gives (N_k + m π_k) / (N + m), where π_k
        is the share of class k in all training rows. It does not change the tree.

    Attributes
    ----------
    tree_ : Tree
        Each node's column, threshold, children and class counts, as arrays.
    levels_ : list of ndarray
        Each column's codes, in the order of its branches. Empty for a numeric column.
    node_proba_ : ndarray of shape (n_nodes, n_classes)

    Examples
    --------
    >>> X, y = [[0], [0], [1], [1], [2], [2], [2]], list("aabbaaa")
    >>> print(C45(categorical_features=[0]).fit(X, y).to_text(["colour"]))
    colour = 0: a (2/0)
    colour = 1: b (2/0)
    colour = 2: a (3/0)
    """

    keeps_training_rows = False
    _input = {"dtype": np.float64, **ALLOW_NAN}

    categorical_features: ArrayLike | None = None
    confidence: float | None = 0.25
    min_cases: float = 2
    subtree_raising: Flag = True
    m: NonNegative = 0.0

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None) -> Self:
        """Train on X, shape (n_samples, n_features), labels y, and any sampling weights.

        The weights are scaled to mean 1, and a row counts as that many cases.
        """
        check_at_least("min_cases", self.min_cases, 1)
        value = self.confidence
        if not (value is None or (isinstance(value, Real) and 0 < value <= 0.5)):
            raise ValueError(f"confidence must be in (0, 0.5] or None, got {value!r}.")
        rows, indices, weights = self._read_training_rows(X, y, sample_weight)
        self.levels_ = [
            np.unique(column[~np.isnan(column) & is_categorical])
            for column, is_categorical in zip(rows.T, self._categorical_mask(), strict=True)
        ]
        n_levels = np.array([len(levels) for levels in self.levels_])
        cases = Cases(np.arange(len(rows)), np.ones(len(rows)) if weights is None else weights)
        data = TrainingSet(self._number_levels(rows), indices, len(self.classes_), n_levels, cases)
        root = grow(data, self.min_cases)
        if self.confidence is not None:
            prune(root, data, self.confidence, self.subtree_raising)
        self.tree_ = Tree.of(root)
        self.node_proba_ = self.tree_.m_estimates(self.m)
        return self

    def _number_levels(self, rows: NDArray) -> NDArray[np.float64]:
        """Replace each category code by the number of its branch, or NaN if it has none."""
        rows = rows.copy()
        for column, levels in zip(rows.T, self.levels_, strict=True):
            if len(levels):
                column[:] = np.where(np.isin(column, levels), levels.searchsorted(column), np.nan)
        return rows

    def _probabilities(self, X: NDArray) -> NDArray:
        return self.tree_.average_leaves(self._number_levels(X), self.node_proba_)

    def to_text(self, feature_names: Sequence[str] | None = None) -> str:
        """Return one line per branch. A leaf shows its class and (training rows/errors).

        The errors are the rows outside the leaf's most frequent class.
        """
        check_is_fitted(self)
        if feature_names is None:
            numbered = [f"x{column}" for column in range(self.n_features_in_)]
            feature_names = getattr(self, "feature_names_in_", numbered)
        if len(feature_names) != self.n_features_in_:
            raise ValueError(
                f"feature_names must have {self.n_features_in_} names, got {len(feature_names)}."
            )
        predictions = self.classes_[self.node_proba_.argmax(axis=1)]
        return self.tree_.to_text(feature_names, self.levels_, predictions)
