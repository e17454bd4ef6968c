"""KQM: trained prototypes under an explicit kernel."""

from typing import Literal

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from sklearn.utils import Tags

from qbench.estimator.adam import Weights
from qbench.estimator.arguments import Count, Positive, Whole, from_fields
from qbench.estimator.classifier import Labelled
from qbench.metrics.arguments import check_positive
from qbench.metrics.weights import part
from qbench.quantum.training import TINY, Backward, TrainedClassifier, column_sums, row_sums

TERM_FLOOR = 1e-10
STARTING_ALPHA = 0.5
# Far below KQM's floor, and high enough to avoid slow subnormal floats.
LOWEST_EXPONENT = -40


@from_fields
class KQM(TrainedClassifier):
    """Kernel quantum measurement classifier, as run by Amaya Cruz (2023).

    P(k | x) ∝ Σ_j max(λ_j κ(x, c_j)², 1e-10) β̂_j[k]², with λ = softmax(l). The prototypes c_j start
    as training rows, and β_j as their one-hot labels. Because of the floor, a row far from every
    prototype gets the class shares among the prototypes. The arguments of the training, and
    `history_`, are as in `QMCD`.

    Parameters
    ----------
    n_prototypes : int
        m, the number of prototypes.
    kernel : {"rbf", "cosine", "polynomial"}
        exp(−‖x − c‖² / 2σ²), x̂·ĉ, or (σ x·c + α)² with α starting at 0.5.
    sigma : float or "auto"
        The starting σ, which is then trained. "auto" is the mean distance from a prototype to its
        second nearest for "rbf", and 1 over the rows' mean squared length for "polynomial".
    init : {"stratified", "balanced", "random"}
        "stratified" draws distinct rows in the class shares and at least one per class, so it may
        give fewer or more than m. The others draw m rows with replacement: equally many per class,
        or regardless of class. A class without a prototype gets probability 0.
    prototype_seed : int or None
        Fixes the draw of the prototypes, whatever `random_state` is.

    Attributes
    ----------
    weights_ : dict of ndarray
        "C" (m, n_features), "B" (m, n_classes), "l" (m,), and the kernel's "sigma" and "alpha".
    """

    keeps_training_rows = "its prototypes start as training rows, and can stay close to them"

    n_prototypes: Count = 64
    kernel: Literal["rbf", "cosine", "polynomial"] = "rbf"
    sigma: float | str = "auto"
    init: Literal["stratified", "balanced", "random"] = "stratified"
    epochs: Whole = 50
    batch_size: Count = 256
    learning_rate: Positive = 0.01
    prototype_seed: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A squared cosine is the same for x and −x, and centred classes often lie opposite.
        tags.classifier_tags.poor_score = self.kernel == "cosine"
        return tags

    def _initial_weights(self, rows: Labelled, rng: RandomState) -> Weights:
        rng = rng if self.prototype_seed is None else RandomState(self.prototype_seed)
        C, y, _ = rows.take(self._draw_prototypes(rows.y, rows.weights, rng))
        weights = {"C": C, "B": np.eye(len(self.classes_))[y], "l": np.full(len(y), 1 / len(y))}
        if self.kernel != "cosine":
            weights["sigma"] = np.array(self._starting_sigma(C))
        if self.kernel == "polynomial":
            weights["alpha"] = np.array(STARTING_ALPHA)
        return weights

    def _draw_prototypes(self, y: NDArray, weights: NDArray | None, rng: RandomState) -> NDArray:
        if self.init == "random":
            return rng.choice(len(y), self.n_prototypes, p=_chances(weights))
        n_classes = len(self.classes_)
        shares = np.full(n_classes, 1 / n_classes) if self.init == "balanced" else self.class_prior_
        # Rounding the running total keeps the sum at n_prototypes.
        quotas = np.diff(np.round(np.cumsum(shares) * self.n_prototypes), prepend=0)
        chosen = []
        for k, quota in enumerate(np.maximum(quotas, 1).astype(int)):
            members = np.flatnonzero(y == k)
            chances, repeats = _chances(part(weights, members)), self.init == "balanced"
            size = quota if repeats else min(quota, len(members))
            chosen.append(rng.choice(members, size, replace=repeats, p=chances))
        return np.concatenate(chosen)

    def _starting_sigma(self, prototypes: NDArray) -> float:
        if self.sigma != "auto":
            check_positive("sigma", self.sigma)
            return float(self.sigma)
        if self.kernel == "polynomial":
            return 1 / (float(np.square(prototypes).sum(axis=1).mean()) or 1.0)
        distinct = np.unique(prototypes, axis=0)
        if len(distinct) == 1:
            return 1.0
        nearest = np.sort(squared_distances(distinct, distinct), axis=1)[:, :3]
        return float(np.sqrt(nearest[:, -1]).mean()) or 1.0

    def _squared_lengths(self, X: NDArray) -> NDArray:
        """κ(x, x), which is 1 for the other kernels."""
        if self.kernel != "polynomial":
            return np.ones(len(X))
        return np.square(self.weights_["sigma"] * np.vecdot(X, X) + self.weights_["alpha"]) + TINY

    def _forward(self, weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
        B = weights["B"]
        mixture = np.exp(weights["l"] - weights["l"].max())
        mixture /= mixture.sum()
        terms, kernel_backward = KERNELS[self.kernel](weights, X)
        terms *= mixture
        terms.clip(TERM_FLOOR, np.inf, out=terms)
        lengths = row_sums(B * B)[:, None]
        shares = B * B / lengths

        def backward(d_scores: NDArray) -> Weights:
            # A term's logarithm is ln λ + ln κ², so this gradient serves both.
            d_logs = d_scores.dot(shares.T)
            d_logs *= terms
            d_logs *= terms > TERM_FLOOR
            d_log_mixture = column_sums(d_logs)
            d_shares = terms.T.dot(d_scores)
            return {
                "B": 2 * B / lengths * (d_shares - row_sums(d_shares * shares)[:, None]),
                "l": d_log_mixture - mixture * d_log_mixture.sum(),
                **kernel_backward(d_logs),
            }

        return terms.dot(shares), backward


def _chances(weights: NDArray | None) -> NDArray | None:
    return None if weights is None else weights / weights.sum()


# Each kernel returns κ(x, c)² for all rows and prototypes, and a backward pass that takes the
# gradient with respect to ln κ². To save memory, both sides overwrite the array that they receive.
def squared_distances(X: NDArray, C: NDArray) -> NDArray:
    # No square root: a prototype starts on a training row, where the root has no derivative.
    distances = X.dot(-2 * C.T)
    distances += np.vecdot(X, X)[:, None]
    distances += np.vecdot(C, C)
    return distances.clip(0, np.inf, out=distances)


def rbf(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """κ = exp(−‖x − c‖² / 2σ²)."""
    C, sigma = weights["C"], weights["sigma"][()]
    exponents = squared_distances(X, C)
    exponents *= -1 / sigma**2
    exponents.clip(LOWEST_EXPONENT, 0, out=exponents)

    def backward(d_logs: NDArray) -> Weights:
        d_C = d_logs.T.dot(X)
        d_C -= column_sums(d_logs)[:, None] * C
        d_C *= 2 / sigma**2
        return {"C": d_C, "sigma": np.asarray(np.vdot(d_logs, exponents) * (-2 / sigma))}

    return np.exp(exponents), backward


def cosine(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """κ = x̂·ĉ, and 0 where either is the zero vector."""
    lengths = _lengths(weights["C"])
    unit_rows, unit_prototypes = X / _lengths(X), weights["C"] / lengths
    values = unit_rows.dot(unit_prototypes.T)

    def backward(d_logs: NDArray) -> Weights:
        along = column_sums(d_logs)[:, None] * unit_prototypes
        return {"C": (_divide(d_logs, values).T.dot(unit_rows) - along) * (2 / lengths)}

    return values * values, backward


def polynomial(weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
    """κ = (σ x·c + α)²."""
    C, sigma = weights["C"], weights["sigma"]
    bases = X.dot(sigma * C.T)
    bases += weights["alpha"]
    values = bases * bases

    def backward(d_logs: NDArray) -> Weights:
        ratios = _divide(d_logs, bases)
        d_scaled_prototypes = 4 * ratios.T.dot(X)
        return {
            "C": sigma * d_scaled_prototypes,
            "sigma": np.asarray(np.vdot(d_scaled_prototypes, C)),
            "alpha": 4 * column_sums(ratios).sum(),
        }

    return np.square(values, out=values), backward


def _divide(d_logs: NDArray, values: NDArray) -> NDArray:
    # Where a value is 0 its term lies on KQM's floor, and the gradient must stay 0.
    values += TINY
    return np.divide(d_logs, values, out=d_logs)


def _lengths(vectors: NDArray) -> NDArray:
    return np.sqrt(np.vecdot(vectors, vectors) + TINY)[:, None]


KERNELS = {"rbf": rbf, "cosine": cosine, "polynomial": polynomial}
