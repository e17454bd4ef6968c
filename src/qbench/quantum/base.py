"""What every density-matrix classifier shares: input checks, and normalising the scores."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import gen_batches
from sklearn.utils.metaestimators import available_if

from qbench.estimator.arguments import PerRow
from qbench.estimator.classifier import Labelled, TableClassifier

# Rows handled at once, so that memory does not grow with the table.
BLOCK_ROWS = 1024


class MeasurementClassifier(TableClassifier):
    """A classifier whose probabilities are proportional to non-negative class scores."""

    _input = {"dtype": [np.float64, np.float32], "order": "C"}
    _block_rows = BLOCK_ROWS
    # Each class's mean sampling weight, if the fit has set them apart. See `split_by_class`.
    _class_weights: NDArray | None = None

    @abstractmethod
    def _scores(self, X: NDArray) -> NDArray:
        """Return the scores of a block of rows, shape (n_rows, n_classes)."""

    def _read_training_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None
    ) -> Labelled:
        rows = super()._read_training_rows(X, y, sample_weight)
        counts = np.bincount(rows.y, rows.weights)
        self.class_prior_ = counts / counts.sum()
        return rows

    def _probabilities(self, X: NDArray) -> NDArray[np.float64]:
        proba = np.empty((len(X), len(self.classes_)))
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            for block in gen_batches(len(X), self._block_rows):
                scores = self._scores(X[block]).astype(np.float64)
                scores /= scores.sum(axis=1, keepdims=True)
                # Scores that are all 0, or that overflow, carry no information.
                scores[~(scores.sum(axis=1) > 0)] = self.class_prior_
                proba[block] = scores
        return proba

    def _log_density(self, X: NDArray) -> NDArray:
        """For a block of rows. Before they are normalised, the class scores add up to it."""
        return np.log(self._scores(X).sum(axis=1, dtype=np.float64))

    def _has_density(self) -> bool:
        return True

    @available_if(lambda model: model._has_density())
    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return ln ⟨ψ|ρ|ψ⟩ up to a constant, shape (n_samples,).

        That is the probability of measuring the row's own state ψ. It is low far from the training
        rows, though training on the labels alone does not aim at that.
        """
        rows = self._read_new_rows(X)
        with np.errstate(divide="ignore"):
            blocks = gen_batches(len(rows), BLOCK_ROWS)
            return np.concatenate([self._log_density(rows[block]) for block in blocks])
