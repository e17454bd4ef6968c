"""Tensor-product feature maps: each column is rescaled to a domain, then mapped to a state."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, softmax, xlogy
from sklearn.utils import gen_batches

from qbench.estimator.classifier import Labelled
from qbench.metrics.weights import weighted

# Wide enough that a category still matches after conversion to float32.
SAME_CATEGORY_RTOL = 1e-6
UNSEEN = -1
TRAINING_BLOCK_ROWS = 256


@dataclass
class ProductMap(ABC):
    """ψ(x) = φ(x_1) ⊗ … ⊗ φ(x_p). With `rescale`, the domain is learned from the rows."""

    n_levels: int
    rescale: bool

    def fit(self, X: NDArray) -> Self:
        if self.rescale:
            self._learn_domain(X)
        self.check_domain(X)
        return self

    def column_states(self, X: NDArray, column: int) -> NDArray:
        """Return φ of one column, shape (n_rows, n_levels)."""
        x = X[:, column].astype(np.float64)
        return self._amplitudes(self._to_domain(x, column) if self.rescale else x)

    def check_domain(self, X: NDArray) -> None:
        if self.rescale:
            return
        inside, domain = self._in_domain(X)
        if not inside.all():
            row, column = np.argwhere(~inside)[0]
            raise ValueError(
                f"With rescale=False, this feature map takes {domain}, "
                f"got {X[row, column]} in column {column}."
            )

    def _in_domain(self, X: NDArray) -> tuple[NDArray, str]:
        """Return which values lie in the domain, and the domain in words."""
        return np.isfinite(X), "real numbers"

    @abstractmethod
    def _learn_domain(self, X: NDArray) -> None: ...

    @abstractmethod
    def _to_domain(self, x: NDArray, column: int) -> NDArray: ...

    @abstractmethod
    def _amplitudes(self, x: NDArray) -> NDArray:
        """Map n values of one column to n unit vectors φ of length m = `n_levels`."""


class OneHotMap(ProductMap):
    """A column's distinct values are its categories. With too many, its quantile bins are."""

    def _in_domain(self, X: NDArray) -> tuple[NDArray, str]:
        return np.isin(X, np.arange(self.n_levels)), f"whole numbers in 0..{self.n_levels - 1}"

    def _learn_domain(self, X: NDArray) -> None:
        self.edges: list[NDArray] = []
        self.categories: list[NDArray | None] = []
        for x in X.T:
            values = np.unique(x).astype(np.float64)
            # Edges lie between values, so that round-off moves no value to another level.
            edges = (values[:-1] + values[1:]) / 2
            binned = len(values) > self.n_levels
            if binned:
                shares = np.arange(1, self.n_levels) / self.n_levels
                cuts = np.searchsorted(values, np.quantile(x, shares, method="inverted_cdf"))
                edges = np.unique(edges[np.minimum(cuts, len(edges) - 1)])
            self.edges.append(edges)
            self.categories.append(None if binned else values)

    def _to_domain(self, x: NDArray, column: int) -> NDArray:
        levels, categories = np.searchsorted(self.edges[column], x), self.categories[column]
        if categories is not None:
            seen = np.isclose(x, categories[levels], rtol=SAME_CATEGORY_RTOL, atol=0)
            levels[~seen] = UNSEEN
        return levels

    def _amplitudes(self, x: NDArray) -> NDArray:
        """φ_a = 1 if a = x. `UNSEEN` becomes the uniform superposition of all categories."""
        amplitudes = (x[:, None] == np.arange(self.n_levels)).astype(float)
        amplitudes[x == UNSEEN] = self.n_levels**-0.5
        return amplitudes


class IntervalMap(ProductMap):
    """A column's training range is stretched over [0, top], and new values are clipped to it."""

    top: float

    def _in_domain(self, X: NDArray) -> tuple[NDArray, str]:
        return (X >= 0) & (self.top >= X), f"values in [0, {self.top:g}]"

    def _learn_domain(self, X: NDArray) -> None:
        self.lowest = X.min(axis=0).astype(np.float64)
        self.spans = X.max(axis=0) - self.lowest
        # A constant column has no information: all its values go to 0.
        self.spans[self.spans == 0] = np.inf

    def _to_domain(self, x: NDArray, column: int) -> NDArray:
        return self.top * np.clip((x - self.lowest[column]) / self.spans[column], 0, 1)


@dataclass
class SoftmaxMap(IntervalMap):
    beta: float
    top = 1.0

    def _amplitudes(self, x: NDArray) -> NDArray:
        """φ_a² ∝ exp(−β (x − a/(m − 1))²)."""
        return _moduli(-self.beta * (x[:, None] - np.linspace(0, 1, self.n_levels)) ** 2)


@dataclass
class SqueezedMap(IntervalMap):
    squeezing: float
    top = np.pi

    def _amplitudes(self, x: NDArray) -> NDArray:
        """φ_a ∝ √(2a)! / (2^a a!) · (−e^{ix} tanh r)^a."""
        a, r = np.arange(self.n_levels), self.squeezing
        log_squares = gammaln(2 * a + 1) - 2 * gammaln(a + 1) + 2 * a * np.log(np.tanh(r) / 2)
        return (-1) ** a * np.exp(1j * x[:, None] * a) * _moduli(log_squares)


@dataclass
class CoherentMap(ProductMap):
    """Columns are centred, since the truncated series is best near 0. γ is in their units."""

    gamma: float

    def _learn_domain(self, X: NDArray) -> None:
        self.means = X.mean(axis=0, dtype=np.float64)

    def _to_domain(self, x: NDArray, column: int) -> NDArray:
        return x - self.means[column]

    def _amplitudes(self, x: NDArray) -> NDArray:
        """φ_a ∝ (√γ x)^a / √a!."""
        a = np.arange(self.n_levels)
        log_squares = xlogy(2 * a, np.sqrt(self.gamma) * np.abs(x)[:, None]) - gammaln(a + 1)
        return np.where(x < 0, -1, 1)[:, None] ** a * _moduli(log_squares)


def _moduli(log_squares: NDArray) -> NDArray:
    # Uses logarithms, because powers and factorials overflow long before their ratios do.
    return np.sqrt(softmax(log_squares, axis=-1))


def product_scores(
    feature_map: ProductMap, state: str, X: NDArray, training: Labelled, n_classes: int
) -> NDArray:
    """Return the class scores of X, up to a factor per row, without a vector of length m^p.

    A training row's term is the product of its columns' overlaps. Over hundreds of columns that
    underflows, so it is held as the logarithm of its modulus, and a phase.
    """
    # `sums` is kept in units of exp(peak), the largest term so far.
    peak = np.full((len(X), 1), np.finfo(float).min)
    sums = np.zeros((len(X), n_classes))
    for rows, y, weights in map(training.take, gen_batches(len(training.y), TRAINING_BLOCK_ROWS)):
        logs, phases = np.zeros((len(X), len(rows))), np.ones(1)
        for column in range(X.shape[1]):
            new, known = (feature_map.column_states(table, column) for table in (X, rows))
            if state == "classical":
                new, known = np.abs(new) ** 2, np.abs(known) ** 2
            overlaps = new.conj() @ known.T
            logs += np.log(np.abs(overlaps)) * (2 if state == "mixed" else 1)
            if state == "pure":
                phases = phases * np.sign(overlaps)
        previous, peak = peak, np.maximum(peak, logs.max(axis=1, keepdims=True))
        memberships = weighted(y[:, None] == np.arange(n_classes), weights)
        sums = sums * np.exp(previous - peak) + (phases * np.exp(logs - peak)) @ memberships
    return np.abs(sums) ** 2 if state == "pure" else sums
