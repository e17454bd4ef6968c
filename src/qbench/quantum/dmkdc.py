"""DMKDC: one density matrix per class, combined by Bayes's rule."""

from typing import Literal

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from qbench.estimator.adam import Weights
from qbench.estimator.arguments import Whole, from_fields
from qbench.estimator.classifier import Labelled
from qbench.quantum.fourier import class_spectrum
from qbench.quantum.training import (
    Backward,
    FourierClassifier,
    column_sums,
    fourier_cosines,
    row_sums,
)

# Stands for 0. If training takes all of a class's weights below it, they count equally.
WEIGHT_FLOOR = 1e-15


@from_fields
class DMKDC(FourierClassifier):
    """Density matrix kernel density classifier (González, Gallego et al. 2021).

    P(k | x) ∝ π_k ψ(x)ᵀρ_k ψ(x), where ρ_k = Σ_j λ_kj v̂_kj v̂_kjᵀ and λ_kj ∝ max(l_kj, 0) sums to
    1 within the class. ρ_k starts as the mean ψψᵀ of the class's rows. With `epochs` above 0, it is
    then trained with the Fourier features. The other arguments, and `history_`, are as in `QMCD`.

    Parameters
    ----------
    priors : {"equal", "empirical"}
        π. "empirical" is the training class shares, with which the plain model equals `QMC`.
    rank : int or None
        r, the maximum number of eigenvectors per class. None keeps all.
    epochs : int
        0 gives the plain model.

    Attributes
    ----------
    priors_ : ndarray of shape (n_classes,)
        π, which is not trained.
    weights_ : dict of ndarray
        "W" (n_features, D), "b" (D,), "V" (D, n_classes, r) and "l" (n_classes, r), unnormalised.
    """

    n_components: int = 256
    priors: Literal["equal", "empirical"] = "equal"
    epochs: Whole = 0

    def _initial_matrix(self, rows: Labelled, features: Weights, rng: RandomState) -> Weights:
        n_classes, D = len(self.classes_), self.n_components
        equal = np.full(n_classes, 1 / n_classes)
        self.priors_ = equal if self.priors == "equal" else self.class_prior_

        rank = min(self.rank or D, D, np.bincount(rows.y).max())
        V, l = np.empty((D, n_classes, rank), rows.X.dtype), np.zeros((n_classes, rank))
        for k in range(n_classes):
            values, vectors = class_spectrum(rows.take(rows.y == k), **features)
            # A class with fewer rows than the rank repeats its vectors, at weight 0.
            V[:, k] = vectors[:, np.arange(rank) % len(values)]
            l[k, : len(values)] = values[:rank]
        return {"V": V, "l": l}

    def _forward(self, weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
        l = weights["l"]
        cosines, cosines_backward = fourier_cosines(weights, X)
        vectors = weights["V"].reshape(cosines.shape[1], -1)
        lengths = np.sqrt(column_sums(vectors * vectors))
        units = vectors / lengths
        overlaps = cosines.dot(units).reshape(len(X), *l.shape)
        squares = overlaps * overlaps
        magnitudes = np.maximum(l, WEIGHT_FLOOR)
        traces = row_sums(magnitudes)[:, None]
        mixtures = magnitudes / traces
        priors = self.priors_.astype(l.dtype)[:, None]
        strengths = priors * mixtures

        def backward(d_scores: NDArray) -> Weights:
            d_overlaps = (overlaps * d_scores[:, :, None] * (2 * strengths)).reshape(len(X), -1)
            d_mixtures = priors * np.einsum("ik,ikj->kj", d_scores, squares)
            d_logs = d_mixtures * mixtures
            d_vectors = (cosines.T.dot(d_overlaps) - units * (2 * d_logs.ravel())) / lengths
            return {
                **cosines_backward(d_overlaps.dot(units.T)),
                "V": d_vectors.reshape(weights["V"].shape),
                "l": (l > WEIGHT_FLOOR) * (d_mixtures - row_sums(d_logs)[:, None]) / traces,
            }

        return np.einsum("ikj,kj->ik", squares, strengths), backward
