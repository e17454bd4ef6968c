"""Fourier features that are trained with the density matrix, as in QMC-D, QMC-SGD and DMKDC."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from qbench.estimator.classifier import Labelled
from qbench.metrics.arguments import check_count
from qbench.quantum.fourier import draw_features
from qbench.quantum.training.adam import Weights
from qbench.quantum.training.loop import Backward, TrainedClassifier
from qbench.quantum.training.sums import column_sums


@dataclass(kw_only=True, eq=False, repr=False)
class FourierClassifier(TrainedClassifier):
    """Its weights are W and b of the features, and those of a matrix of low rank."""

    n_components: int
    gamma: float | str = "scale"
    rank: int | None = None
    feature_seed: int | None = None

    @abstractmethod
    def _initial_matrix(self, rows: Labelled, features: Weights, rng: RandomState) -> Weights: ...

    def _initial_weights(self, rows: Labelled, rng: RandomState) -> Weights:
        if self.rank is not None:
            check_count("rank", self.rank)
        feature_rng = rng if self.feature_seed is None else RandomState(self.feature_seed)
        features = draw_features(rows, self.n_components, self.gamma, feature_rng)
        return features | self._initial_matrix(rows, features, rng)

    def _squared_lengths(self, X: NDArray) -> NDArray:
        cosines = fourier_cosines(self.weights_, X)[0]
        return np.vecdot(cosines, cosines)

    def why_rows_are_kept(self, smallest_class: int) -> str | None:
        """Return the reason why the fitted model holds training rows, or None."""
        # The matrix starts from the leading eigenvectors of the rows' states.
        if self.rank and self.rank < smallest_class:
            return None
        return "its `rank` is high enough to hold each row of the smallest class"


def fourier_cosines(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """Return cos(Wᵀx + b), and the function that carries its gradient back to W and b."""
    angles = X.dot(weights["W"])
    angles += weights["b"]

    def backward(d_cosines: NDArray) -> Weights:
        d_angles = -np.sin(angles) * d_cosines
        return {"W": X.T.dot(d_angles), "b": column_sums(d_angles)}

    return np.cos(angles), backward
