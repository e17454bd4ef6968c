"""A decision tree with smoothed probabilities, so that small leaves do not predict 0 or 1."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.tree import DecisionTreeClassifier

from qbench.estimator.arguments import NonNegative, PerRow, Seed, from_fields
from qbench.estimator.classifier import ALLOW_NAN, TableClassifier


@from_fields
class DecisionTree(TableClassifier):
    """scikit-learn's tree, with m-estimates (Cestnik 1990) and curtailment.

    A node of N training rows, N_k of them in class k, gives (N_k + m π_k) / (N + m), where π_k is
    the share of class k in all training rows. Neither option changes the splits, and the defaults
    give the probabilities of `DecisionTreeClassifier`.

    Parameters
    ----------
    m : float
        The pseudo-count that is added to each node, divided among the classes as π.
    curtail_below : int
        A row never descends into a node with fewer training rows than this. It gets the parent
        node's prediction (Zadrozny and Elkan 2001).
    criterion, splitter, max_features, random_state
        How splits are chosen, as in `DecisionTreeClassifier`.
    max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes, min_impurity_decrease, ccp_alpha
        How large the tree gets, as in `DecisionTreeClassifier`.

    Attributes
    ----------
    estimator_ : DecisionTreeClassifier
        The raw tree.
    node_proba_ : ndarray of shape (n_nodes, n_classes)
        The prediction for a row that the raw tree sends to each node.

    Examples
    --------
    >>> DecisionTree(m=2).fit([[0], [1], [2], [3]], [0, 0, 1, 1]).predict_proba([[0]])
    array([[0.75, 0.25]])
    """

    keeps_training_rows = False
    _input = {"accept_sparse": ("csr", "csc"), **ALLOW_NAN}

    m: NonNegative = 0.0
    curtail_below: NonNegative = 1
    criterion: str = "gini"
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None) -> Self:
        """Train on X, shape (n_samples, n_features), labels y, and any sampling weights.

        The weights are scaled to mean 1, and N is their sum. `min_samples_leaf` and
        `curtail_below` then ask for so many rows, and also for so much weight.
        """
        rows, indices, weights = self._read_training_rows(X, y, sample_weight)
        passed_on = self.get_params().keys() - {"m", "curtail_below"}
        tree = DecisionTreeClassifier(**{name: getattr(self, name) for name in passed_on})
        if weights is not None:
            # A few light rows would otherwise get a leaf that covers many heavy ones in new data.
            least = self.min_samples_leaf
            share = least if least < 1 else least / len(indices)
            tree.set_params(min_weight_fraction_leaf=min(share, 0.5))
        self.estimator_ = tree.fit(rows, self.classes_[indices], weights)
        self.node_proba_ = self._m_estimates()[self._predicting_nodes()]
        return self

    def _m_estimates(self) -> NDArray[np.float64]:
        tree = self.estimator_.tree_
        shares = tree.value[:, 0]
        # Written as a weighted mean, so that m = 0 returns exactly the raw shares.
        prior_weight = self.m / (tree.weighted_n_node_samples[:, None] + self.m)
        return (1 - prior_weight) * shares + prior_weight * shares[0]

    def _predicting_nodes(self) -> NDArray[np.intp]:
        """Map each node to itself if it has enough rows, or else to the nearest such ancestor."""
        tree = self.estimator_.tree_
        left, right = tree.children_left, tree.children_right
        n_rows = np.minimum(tree.n_node_samples, tree.weighted_n_node_samples)
        predicting = np.arange(tree.node_count)
        # scikit-learn numbers a parent before its children, and gives a leaf the child -1.
        for parent in np.flatnonzero(left >= 0):
            for child in (left[parent], right[parent]):
                if n_rows[child] < self.curtail_below:
                    predicting[child] = predicting[parent]
        return predicting

    def _probabilities(self, X: NDArray) -> NDArray:
        return self.node_proba_[self.estimator_.apply(X)]
