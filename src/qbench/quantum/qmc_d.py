"""QMC-D: a trained mixture of product states."""

from typing import Literal

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from qbench.estimator.adam import Weights
from qbench.estimator.arguments import Count, from_fields
from qbench.estimator.classifier import Labelled
from qbench.quantum.fourier import joint_spectrum
from qbench.quantum.training import Backward, FourierClassifier, column_sums, fourier_cosines


@from_fields
class QMCD(FourierClassifier):
    """Measurement classifier on a mixture of d product states (González, Gallego et al. 2021).

    P(k | x) ∝ Σ_j |l_j| (ψ(x)·â_j)² β̂_j[k]². The vectors and weights are trained together with
    the Fourier features.

    Parameters
    ----------
    n_components : int
        D, the number of Fourier features.
    gamma : float or "scale"
        Sets the starting scale of the features, as in `QMC`.
    rank : int
        d, the number of product states. It may exceed D.
    init : {"random", "spectral"}
        "spectral" starts from the d largest eigenvectors of `QMC`'s matrix, and raises or lowers d
        to lie between K and D·K. At D·K, the untrained model equals `QMC`.
    epochs, batch_size, learning_rate : int, int, float
        The number of epochs, the batch size and Adam's initial learning rate.
    schedule : {"constant", "plateau", "cosine"}
        "plateau" divides the rate by 10 after 10 epochs without a lower validation loss.
    warmup : float
        The share of all steps over which the rate rises from 0 to that of the schedule.
    max_gradient_norm : float or None
        Clip the gradient of all weights together to this length.
    patience : int or None
        Stop after this many epochs without improvement, and restore the best weights.
    monitor : {"loss", "accuracy"}
        The validation score that `patience` watches.
    feature_seed : int or None
        Fixes the starting Fourier features, whatever `random_state` is.
    random_state : int, RandomState or None
        Seeds the starting weights and the order of the rows.

    Attributes
    ----------
    weights_ : dict of ndarray
        "W" (n_features, D), "b" (D,), "A" (D, d), "B" (n_classes, d) and "l" (d,), unnormalised.
    history_ : list of dict
        The rate, the training loss and any validation scores of each epoch.
    """

    n_components: int = 64
    rank: Count = 32
    init: Literal["random", "spectral"] = "random"

    def why_rows_are_kept(self, smallest_class: int) -> str | None:
        return None if self.init == "random" else super().why_rows_are_kept(smallest_class)

    def _initial_matrix(self, rows: Labelled, features: Weights, rng: RandomState) -> Weights:
        if self.init == "spectral":
            values, vectors, classes = joint_spectrum(rows, self.rank, **features)
            return {"A": vectors, "B": np.eye(len(self.classes_))[:, classes], "l": values}
        return {
            "A": _random_orthogonal(self.n_components, self.rank, rng),
            "B": _random_orthogonal(len(self.classes_), self.rank, rng),
            "l": np.full(self.rank, 1 / self.rank),
        }

    def _forward(self, weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
        A, B, l = weights["A"], weights["B"], weights["l"]
        cosines, cosines_backward = fourier_cosines(weights, X)
        overlaps = cosines.dot(A)
        squares = overlaps * overlaps
        label_squares = B * B
        a_lengths, b_lengths = column_sums(A * A), column_sums(label_squares)
        lengths = a_lengths * b_lengths
        strengths = np.abs(l) / lengths
        readout = label_squares * strengths

        def backward(d_scores: NDArray) -> Weights:
            d_readout = d_scores.T.dot(squares)
            d_overlaps = d_scores.dot(2 * readout)
            d_overlaps *= overlaps
            d_strengths = column_sums(d_readout * label_squares)
            # The normalisation adds a gradient along each vector's own direction.
            pull = 2 * d_strengths * strengths
            d_A = cosines.T.dot(d_overlaps)
            d_A -= A * (pull / a_lengths)
            return {
                **cosines_backward(d_overlaps.dot(A.T)),
                "A": d_A,
                "B": B * (2 * strengths * d_readout - pull / b_lengths),
                "l": np.sign(l) * d_strengths / lengths,
            }

        return squares.dot(readout.T), backward


def _random_orthogonal(n_rows: int, n_columns: int, rng: RandomState) -> NDArray:
    """Return a matrix with orthonormal columns if it is tall, and orthonormal rows if wide."""
    q, r = np.linalg.qr(rng.normal(size=(max(n_rows, n_columns), min(n_rows, n_columns))))
    q *= np.sign(np.diag(r))
    return q if n_rows >= n_columns else q.T
