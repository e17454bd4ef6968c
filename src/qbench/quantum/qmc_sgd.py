"""QMC-SGD: QMC's density matrix, refined by gradient descent."""

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from qbench.estimator.adam import Weights
from qbench.estimator.arguments import Flag, from_fields
from qbench.estimator.classifier import Labelled
from qbench.quantum.fourier import joint_spectrum
from qbench.quantum.training import Backward, FourierClassifier, column_sums, fourier_cosines


@from_fields
class QMCSGD(FourierClassifier):
    """A classifier that starts as `QMC` and is then trained (González, Gallego et al. 2021).

    P(k | x) ∝ Σ_j max(l_j, 0) (Σ_a ψ_a(x) v̂_j[a·K + k])². The v_j and l_j start as the
    eigenvectors and eigenvalues of QMC's matrix, and are trained with the Fourier features.
    The other arguments, and `history_`, are as in `QMCD`.

    Parameters
    ----------
    rank : int or None
        r, the number of eigenvectors to keep: the largest ones, and always each class's first.
        None keeps all D·K, so that the untrained model equals `QMC`.
    relative_steps : bool
        Scale the learning rate of each l_j by its starting value. Most eigenvalues are far smaller
        than a usual rate, so a plain step takes them below 0, where they stay.

    Attributes
    ----------
    weights_ : dict of ndarray
        "W" (n_features, D), "b" (D,), "V" (D·K, r) and "l" (r,), unnormalised.
    """

    n_components: int = 32
    relative_steps: Flag = True

    def _step_sizes(self, start: Weights) -> Weights:
        return {"l": np.abs(start["l"])} if self.relative_steps else {}

    def _initial_matrix(self, rows: Labelled, features: Weights, rng: RandomState) -> Weights:
        values, vectors, classes = joint_spectrum(rows, self.rank, **features)
        V = np.zeros((self.n_components, len(self.classes_), len(values)))
        V[:, classes, np.arange(len(values))] = vectors
        return {"V": V.reshape(-1, len(values)), "l": values}

    def _forward(self, weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
        V, l = weights["V"], weights["l"]
        cosines, cosines_backward = fourier_cosines(weights, X)
        by_feature = V.reshape(cosines.shape[1], -1)
        amplitudes = cosines.dot(by_feature).reshape(-1, len(l))  # one row per (sample, class)
        squares = amplitudes * amplitudes
        lengths = column_sums(V * V)
        strengths = np.maximum(l, 0) / lengths

        def backward(d_scores: NDArray) -> Weights:
            slopes = 2 * strengths
            d_amplitudes = d_scores.reshape(-1, 1).dot(slopes[None])
            d_amplitudes *= amplitudes
            d_amplitudes = d_amplitudes.reshape(len(X), -1)
            d_magnitudes = d_scores.ravel().dot(squares) / lengths
            d_V = cosines.T.dot(d_amplitudes).reshape(V.shape)
            d_V -= V * (d_magnitudes * slopes)
            d_features = cosines_backward(d_amplitudes.dot(by_feature.T))
            return {**d_features, "V": d_V, "l": (l > 0) * d_magnitudes}

        return squares.dot(strengths).reshape(len(X), -1), backward
