"""Support vector machines that give probabilities."""

import warnings
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC, LinearSVC
from sklearn.utils import check_random_state

from qbench.estimator.arguments import PerRow, Seed, from_fields
from qbench.estimator.classifier import TableClassifier
from qbench.estimator.weights import split_by_class, weighted_rows
from qbench.grouping.codes import ALWAYS_TRAINS, deal, is_grouped, read_groups

PLATT_FOLDS = 5


@from_fields
class SVM(TableClassifier):
    """scikit-learn's SVM, with its margins turned into probabilities.

    Parameters
    ----------
    kernel : str
        "linear" uses `LinearSVC`, which scales to large tables. Others go to `SVC`.
    C, gamma, degree, coef0
        As in `SVC`. The kernel "poly" is (gamma x·z + coef0)^degree.
    probability : {"platt", "unfitted"}
        "platt" fits a sigmoid per class on cross-validated margins (Platt 1999). "unfitted" takes
        the logistic function of the margin as it is, or the softmax for more than two classes.
    random_state : int, RandomState or None
        Seeds the folds of the Platt fit.
    """

    kernel: str = "rbf"
    C: float = 1.0
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    probability: Literal["platt", "unfitted"] = "platt"
    random_state: Seed = None

    def why_rows_are_kept(self, smallest_class: int) -> str | None:
        """Return the reason why the fitted model holds training rows, or None."""
        return None if self.kernel == "linear" else "its support vectors are training rows"

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None, groups: PerRow = None
    ) -> Self:
        """Train on X, shape (n_samples, n_features), labels y, and any sampling weights.

        Rows with the same value in `groups` are held out together for the Platt fit.
        """
        rows, indices, weights = self._read_training_rows(X, y, sample_weight)
        if len(self.classes_) < 2:
            raise ValueError("An SVM needs at least two classes, got one class.")
        if self.kernel == "linear":
            machine = LinearSVC(C=self.C, dual=False)
        else:
            machine = SVC(
                kernel=self.kernel, C=self.C, gamma=self.gamma, degree=self.degree, coef0=self.coef0
            )

        if self.probability == "platt":
            # A class's only row is duplicated, so that it can be both trained on and held out.
            copies = np.where(np.bincount(indices)[indices] == 1, 2, 1)
            codes = read_groups(weighted_rows(sample_weight, groups)[1], len(rows))
            class_weights = split_by_class(indices, weights)[0]
            if class_weights is not None:
                # The classes keep their shares of the sample for the margin, since that of a rare
                # class is nearly flat. The sigmoid then restores the population's shares.
                machine.set_params(class_weight=dict(enumerate(1 / class_weights)))
                weights = (weights / copies).repeat(copies)
            rows, indices = rows.repeat(copies, axis=0), indices.repeat(copies)
            folds = self._folds(indices, codes.repeat(copies) if is_grouped(codes) else None)
            machine = CalibratedClassifierCV(machine, cv=folds, ensemble=False)
        self.machine_ = machine.fit(rows, indices, sample_weight=weights)
        return self

    def _folds(self, y: NDArray, groups: NDArray | None) -> list[tuple[NDArray, NDArray]]:
        if groups is None:
            n_folds = min(PLATT_FOLDS, np.bincount(y).max())
            splitter = StratifiedKFold(n_folds, shuffle=True, random_state=self.random_state)
            # It warns of a small class. With two rows of one, every training fold has at least one.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                return list(splitter.split(y, y))
        folds = deal(y, groups, PLATT_FOLDS, check_random_state(self.random_state))
        # Every row must be held out once, so the only group of a class is parted.
        parted = np.flatnonzero(folds == ALWAYS_TRAINS)
        folds[parted[np.argsort(y[parted], kind="stable")]] = np.arange(len(parted)) % PLATT_FOLDS
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]

    def _probabilities(self, X: NDArray) -> NDArray:
        if self.probability == "platt":
            return self.machine_.predict_proba(X)
        margins = self.machine_.decision_function(X)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        return softmax(margins, axis=1)
