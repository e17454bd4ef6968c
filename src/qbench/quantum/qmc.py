"""QMC: a density matrix estimated in one pass, with no optimisation."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_random_state, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from qbench.estimator.arguments import Flag, PerRow, Seed, check_arguments, from_fields
from qbench.estimator.classifier import Labelled
from qbench.estimator.weights import weighted_rows
from qbench.metrics.arguments import check_count, check_positive
from qbench.metrics.weights import part
from qbench.quantum.base import MeasurementClassifier
from qbench.quantum.fourier import add_rows, draw_features, fourier_states, measure, resolve_gamma
from qbench.quantum.product_maps import (
    CoherentMap,
    OneHotMap,
    ProductMap,
    SoftmaxMap,
    SqueezedMap,
    product_scores,
)

# Rows sorted into classes at once. Even the labels of a whole table would make memory grow.
CHUNK_ROWS = 65_536


@from_fields
class QMC(MeasurementClassifier):
    """Quantum measurement classifier (González, Vargas-Calderón et al. 2021).

    By default P(k | x) ∝ Σ (ψ(x)·ψ(x_i))² over the training rows i of class k, where ψ is the unit
    vector of random Fourier features.

    Parameters
    ----------
    feature_map : {"fourier", "one_hot", "softmax", "coherent", "squeezed"}
        The map ψ. The last four are tensor products of one state per column. They keep the
        training rows, and compare each new row with all of them.
    state : {"mixed", "pure", "classical"}
        A class scores Σ_i |⟨ψ, ψ_i⟩|², |Σ_i ⟨ψ, ψ_i⟩|², or Σ_i Σ_a |ψ_a|² |ψ_ia|².
    n_components : int
        D, the number of Fourier features. Distant rows overlap by about 1/D, so a small D pulls
        the probabilities towards the class shares.
    gamma : float or "scale"
        exp(−γ‖x − x'‖²) is about the overlap of two rows under "fourier", and its square under
        "coherent". "scale" is 1 over the summed variances of the columns.
    n_levels : int
        m, the length of a column's state in the tensor-product maps.
    beta : float
        The sharpness of "softmax".
    squeezing : float
        r, the sharpness of "squeezed".
    rescale : bool
        Whether a tensor-product map learns from the training rows how to map each column to
        its domain. If False, values are taken as they are, and must lie in that domain.
    random_state : int, RandomState or None
        Seeds the Fourier features.

    Attributes
    ----------
    class_count_ : ndarray of shape (n_classes,)
        The training rows seen in each class, or the sum of their weights.
    weights_ : dict of ndarray
        With "fourier": "W" of shape (n_features, D) and "b" of shape (D,).
    blocks_ : list of ndarray
        With "fourier", per class. Mixed: Σ ψψᵀ of shape (D, D); or the states themselves, shape
        (n_k, D), where the class has fewer than D rows. Pure: Σ ψ. Classical: Σ ψ².
        With sampling weights w, each term is multiplied by w, and each state that is held by √w.
    rows_, row_classes_ : ndarray
        With the other maps: the training rows, and their positions in `classes_`.

    Examples
    --------
    >>> QMC(random_state=0).fit([[0.0], [0.2], [3.0]], ["a", "a", "b"]).predict([[2.9]])
    array(['b'], dtype='<U1')
    """

    keeps_training_rows = "it can hold each row's features, from which the row can be worked out"
    # The mean weight in the first batch, and the weights of `rows_` in that unit, unless all are 1.
    _weight_unit = 1.0
    _row_weights = None

    feature_map: Literal["fourier", "one_hot", "softmax", "coherent", "squeezed"] = "fourier"
    state: Literal["mixed", "pure", "classical"] = "mixed"
    n_components: int = 1024
    gamma: float | str = "scale"
    n_levels: int = 8
    beta: float = 4.0
    squeezing: float = 1.0
    rescale: Flag = True
    random_state: Seed = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The diagonal loses the signs and phases in which these maps hold the value.
        phased = self.feature_map in ("fourier", "coherent", "squeezed")
        tags.classifier_tags.poor_score = phased and self.state == "classical"
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None) -> Self:
        """Estimate the density matrix from X, labels y, and any sampling weights."""
        self.__dict__.pop("class_count_", None)
        return self.partial_fit(X, y, sample_weight=sample_weight)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: PerRow = None,
    ) -> Self:
        """Add a batch of rows. The result equals one `fit` on all rows so far.

        The exception is `gamma="scale"` under "fourier", which is computed from the first batch.
        `classes` lists the labels of all batches, and is needed if the first batch lacks some.
        The weights of all batches must be in one unit.
        """
        first = not hasattr(self, "class_count_")
        row_weights, X, y = weighted_rows(sample_weight, X, y)
        rows, labels = validate_data(self, X, y, reset=first, **self._input)
        present = _distinct_labels(labels)
        known = np.unique(present if classes is None else classes) if first else self.classes_
        if classes is not None and not np.array_equal(np.unique(classes), known):
            raise ValueError(f"classes must stay {known.tolist()}, got {classes!r}.")
        if unknown := set(present.tolist()) - set(known.tolist()):
            raise ValueError(
                f"y holds {sorted(unknown)}, which the classes {known.tolist()} lack. "
                "Pass every label as `classes` in the first call of partial_fit."
            )
        unit = 1.0 if sample_weight is None else float(np.asarray(sample_weight).max())
        unit /= 1 if row_weights is None else row_weights.max()
        if first:
            self.classes_, self._weight_unit = known, unit
            self._start(Labelled(rows, labels, row_weights))
        elif unit != self._weight_unit:
            row_weights = _or_ones(row_weights, len(rows)) * unit / self._weight_unit
        if self.feature_map == "fourier":
            for chunk in gen_batches(len(rows), CHUNK_ROWS):
                indices = known.searchsorted(labels[chunk])
                self._add_to_blocks(Labelled(rows[chunk], indices, part(row_weights, chunk)))
        else:
            self._add_to_rows(Labelled(rows, known.searchsorted(labels), row_weights))
        self.class_prior_ = self.class_count_ / self.class_count_.sum()
        return self

    def _start(self, rows: Labelled) -> None:
        check_arguments(self)
        if self.feature_map == "fourier":
            rng = check_random_state(self.random_state)
            self.weights_ = draw_features(rows, self.n_components, self.gamma, rng)
            D, is_mixed = self.n_components, self.state == "mixed"
            empty = np.zeros((0, D), rows.X.dtype) if is_mixed else np.zeros(D)
            self.blocks_ = [empty.copy() for _ in self.classes_]
        else:
            self.rows_, self.row_classes_, self._row_weights = rows.X[:0], np.zeros(0, int), None
        self.class_count_ = np.zeros(len(self.classes_), int)

    def _add_to_blocks(self, rows: Labelled) -> None:
        for k in np.unique(rows.y):
            own = rows.take(rows.y == k)
            self.blocks_[k] = add_rows(self.blocks_[k], self.state, own, **self.weights_)
        counts = np.bincount(rows.y, rows.weights, len(self.classes_))
        self.class_count_ = self.class_count_ + counts

    def _add_to_rows(self, rows: Labelled) -> None:
        X, weights = np.vstack([self.rows_, rows.X]), rows.weights
        if weights is not None or self._row_weights is not None:
            earlier = _or_ones(self._row_weights, len(self.rows_))
            weights = np.append(earlier, _or_ones(weights, len(rows.X)))
        self.product_map_, self._row_weights = self._product_map(X, weights).fit(X), weights
        self.rows_, self.row_classes_ = X, np.concatenate([self.row_classes_, rows.y])
        self.class_count_ = np.bincount(self.row_classes_, weights, len(self.classes_))

    def _product_map(self, X: NDArray, row_weights: NDArray | None) -> ProductMap:
        check_count("n_levels", self.n_levels, minimum=2)
        shared = self.n_levels, self.rescale
        if self.feature_map == "one_hot":
            return OneHotMap(*shared)
        if self.feature_map == "coherent":
            return CoherentMap(*shared, resolve_gamma(self.gamma, X, row_weights))
        if self.feature_map == "softmax":
            check_positive("beta", self.beta)
            return SoftmaxMap(*shared, self.beta)
        check_positive("squeezing", self.squeezing)
        return SqueezedMap(*shared, self.squeezing)

    def _has_density(self) -> bool:
        # The other maps' scores are known only up to a factor per row.
        return self.feature_map == "fourier"

    def _scores(self, X: NDArray) -> NDArray:
        if self.feature_map == "fourier":
            states = fourier_states(X, **self.weights_)
            return np.column_stack([measure(block, self.state, states) for block in self.blocks_])
        self.product_map_.check_domain(X)
        training = Labelled(self.rows_, self.row_classes_, self._row_weights)
        return product_scores(self.product_map_, self.state, X, training, len(self.classes_))


def _or_ones(row_weights: NDArray | None, n_rows: int) -> NDArray:
    return np.ones(n_rows) if row_weights is None else row_weights


def _distinct_labels(labels: NDArray) -> NDArray:
    chunks = np.array_split(labels, len(labels) // CHUNK_ROWS + 1)
    for chunk in chunks:
        check_classification_targets(chunk)
    return np.unique(np.concatenate([np.unique(chunk) for chunk in chunks]))
