"""DMKDC: one density matrix per class, combined by Bayes's rule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.arguments import check_choice, check_count
from qbench.quantum.adam import Weights
from qbench.quantum.fourier import draw_fourier_weights, fourier_cosines
from qbench.quantum.spectrum import class_spectrum
from qbench.quantum.sums import column_sums, row_sums
from qbench.quantum.trained import Backward, TrainedClassifier, choose_generator

# Stands for 0. If training takes all of a class's weights below it, they count equally.
WEIGHT_FLOOR = 1e-15


@dataclass(kw_only=True, eq=False, repr=False)
class DMKDC(TrainedClassifier):
    """Density matrix kernel density classifier (González, Gallego et al. 2021).

    P(k | x) ∝ π_k ψ(x)ᵀρ_k ψ(x), where ρ_k = Σ_j λ_kj v̂_kj v̂_kjᵀ and λ_kj ∝ max(l_kj, 0) sums to
    1 within the class. ρ_k starts as the mean ψψᵀ of the class's rows. With `epochs` above 0, it is
    then trained with the Fourier features.

    Parameters
    ----------
    n_components : int
        D, the number of Fourier features.
    gamma : float or "scale"
        Sets the starting scale of the features, as in `QMC`.
    priors : {"equal", "empirical"}
        π. "empirical" is the training class shares, with which the plain model equals `QMC`.
    rank : int or None
        r, the maximum number of eigenvectors per class. None keeps all.
    epochs : int
        0 gives the plain model.
    batch_size, learning_rate, schedule, warmup, max_gradient_norm
        As in `QMCD`.
    patience, monitor, feature_seed, random_state
        As in `QMCD`.

    Attributes
    ----------
    priors_ : ndarray of shape (n_classes,)
        π, which is not trained.
    weights_ : dict of ndarray
        "W" (n_features, D), "b" (D,), "V" (D, n_classes, r) and "l" (n_classes, r), unnormalised.
    history_ : list of dict
        The rate, the training loss and any validation scores of each epoch.
    """

    n_components: int = 256
    gamma: float | str = "scale"
    priors: str = "equal"
    rank: int | None = None
    epochs: int = 0
    feature_seed: int | None = None

    def _initial_weights(self, X: NDArray, y: NDArray, rng: np.random.RandomState) -> Weights:
        check_choice("priors", self.priors, ("equal", "empirical"))
        if self.rank is not None:
            check_count("rank", self.rank)
        n_classes = len(self.classes_)
        equal = np.full(n_classes, 1 / n_classes)
        self.priors_ = equal if self.priors == "equal" else self.class_prior_
        feature_rng = choose_generator(self.feature_seed, rng)
        W, b = draw_fourier_weights(X, self.n_components, self.gamma, feature_rng)

        rank = min(self.rank or len(b), len(b), np.bincount(y).max())
        V, l = np.empty((len(b), n_classes, rank), X.dtype), np.zeros((n_classes, rank))
        for k in range(n_classes):
            values, vectors = class_spectrum(X[y == k], W, b)
            # A class with fewer rows than the rank repeats its vectors, at weight 0.
            V[:, k] = vectors[:, np.arange(rank) % len(values)]
            l[k, : len(values)] = values[:rank]
        return {"W": W, "b": b, "V": V, "l": l}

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
