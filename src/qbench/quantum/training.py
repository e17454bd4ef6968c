"""What QMC-D, QMC-SGD, DMKDC and KQM share: training by gradient descent."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length, check_random_state

from qbench.estimator import epochs
from qbench.estimator.adam import Adam, Weights
from qbench.estimator.arguments import Count, NonNegative, Positive, Seed, Whole, from_fields
from qbench.estimator.classifier import Labelled
from qbench.estimator.weights import split_by_class, weighted_rows
from qbench.quantum.base import MeasurementClassifier
from qbench.quantum.fourier import draw_features

# Takes the gradient with respect to the class scores, and returns that of each weight.
Backward = Callable[[NDArray], Weights]

PROBABILITY_CLIP = 1e-7
TINY = 1e-30


@from_fields
class TrainedClassifier(MeasurementClassifier):
    """A measurement classifier fitted by Adam on the cross-entropy, with analytic gradients."""

    epochs: Whole = 20
    batch_size: Count = 32
    learning_rate: Positive = 0.005
    schedule: Literal["constant", "plateau", "cosine"] = "cosine"
    warmup: NonNegative = 0.4
    max_gradient_norm: Positive | None = 1.0
    patience: Count | None = None
    monitor: Literal["loss", "accuracy"] = "loss"
    random_state: Seed = None

    @abstractmethod
    def _initial_weights(self, rows: Labelled, rng: RandomState) -> Weights: ...

    @abstractmethod
    def _forward(self, weights: Weights, X: NDArray) -> tuple[NDArray, Backward]:
        """Return class scores, up to a factor per row, and the function that differentiates them.

        The loss ignores such factors, so states and mixture weights need no normalising.
        """

    def _step_sizes(self, start: Weights) -> Weights:
        """Return factors on the learning rate, for the weights that need any."""
        return {}

    def _scores(self, X: NDArray) -> NDArray:
        return self._forward(self.weights_, X)[0]

    def _log_density(self, X: NDArray) -> NDArray:
        return super()._log_density(X) - np.log(self._squared_lengths(X))

    @abstractmethod
    def _squared_lengths(self, X: NDArray) -> NDArray:
        """Of the rows' states, which `_forward` does not normalise."""

    def _loss_and_gradients(
        self, weights: Weights, X: NDArray, y: NDArray, row_weights: NDArray | None = None
    ) -> tuple[float, Weights]:
        scores, backward = self._forward(weights, X)
        if self._class_weights is not None:
            # The scores are the population's, and this moves them to the sample's class shares.
            # That likelihood is far less noisy than the weighted one.
            scores = scores / self._class_weights.astype(scores.dtype)
        n_rows, n_classes = scores.shape
        true_cells = np.arange(0, scores.size, n_classes) + y
        totals = row_sums(scores) + TINY
        true = scores.take(true_cells) / totals
        clipped = true.clip(PROBABILITY_CLIP, 1 - PROBABILITY_CLIP)
        # A clipped row has no gradient.
        slopes, logs = (true == clipped) / (totals * n_rows), np.log(clipped)
        if row_weights is not None:
            slopes *= row_weights
            logs *= row_weights
        d_scores = slopes.repeat(n_classes)
        d_scores[true_cells] -= slopes / clipped
        d_scores = d_scores.reshape(scores.shape)
        if self._class_weights is not None:
            d_scores /= self._class_weights
        return -float(logs.sum()) / n_rows, backward(d_scores)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train on X, shape (n_samples, n_features), labels y, and any sampling weights.

        Validation rows, if given, are scored after each epoch into `history_`. They are needed
        for `patience` and for the plateau schedule. `sample_weight_val` has their weights.
        """
        rows = self._read_training_rows(X, y, sample_weight)
        if self.warmup > 1:
            raise ValueError(f"warmup is a share of the steps, at most 1; got {self.warmup!r}.")
        epochs.check_validation(X_val, y_val, self.schedule, self.patience)
        validation = self._read_validation_rows(*weighted_rows(sample_weight_val, X_val, y_val))
        rng = check_random_state(self.random_state)
        start = self._initial_weights(rows, rng)
        optimiser = Adam(start, rows.X.dtype, self._step_sizes(start), self.max_gradient_norm)
        self.weights_ = optimiser.weights
        self._class_weights, within = split_by_class(rows.y, rows.weights)
        rows = rows._replace(weights=within)
        self.history_: epochs.History = []

        for _ in range(self.epochs):
            rate = epochs.next_learning_rate(
                self.schedule, self.learning_rate, self.history_, self.epochs
            )
            loss = self._run_epoch(optimiser, rows.take(rng.permutation(len(rows.y))), rate)
            scores = self._validate(*validation) if validation else {}
            self.history_.append({"learning_rate": rate, "loss": loss, **scores})
            if self.patience is not None:
                waited = epochs.epochs_since_best(self.history_, self.monitor)
                if waited == 0:
                    best_weights = copy.deepcopy(self.weights_)
                elif waited >= self.patience:
                    self.weights_ = best_weights
                    break
        return self

    def _run_epoch(self, optimiser: Adam, rows: Labelled, rate: float) -> float:
        total, batches = 0.0, range(0, len(rows.y), self.batch_size)
        # Adam's first steps move every weight by the whole rate, whatever its gradient.
        rising_steps = max(self.warmup * self.epochs * len(batches), 1)
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            for start in batches:
                batch = rows.take(slice(start, start + self.batch_size))
                loss, gradients = self._loss_and_gradients(optimiser.weights, *batch)
                optimiser.step(gradients, rate * min((optimiser.n_steps + 1) / rising_steps, 1))
                total += loss * len(batch.y)
        if not all(np.isfinite(weight).all() for weight in optimiser.weights.values()):
            raise ValueError("Training diverged: scale the inputs, or lower learning_rate.")
        return total / len(rows.y)

    def _validate(self, X: NDArray, y: NDArray, row_weights: NDArray | None) -> dict[str, float]:
        # One more column, of zeros, stands for the classes that training never saw.
        unseen = int(y.max() == len(self.classes_))
        proba = np.pad(self._probabilities(X), [(0, 0), (0, unseen)])
        true = proba[np.arange(len(y)), y].clip(PROBABILITY_CLIP, 1 - PROBABILITY_CLIP)
        loss = -float(np.average(np.log(true), weights=row_weights))
        return epochs.validation_scores(y, proba, loss, row_weights)

    def _read_validation_rows(self, weights: NDArray | None, X: Any, y: Any) -> Labelled | None:
        if X is None:
            return None
        check_consistent_length(X, y)
        column_of = {label: column for column, label in enumerate(self.classes_)}
        indices = [column_of.get(label, len(column_of)) for label in np.ravel(y)]
        return Labelled(self._read_new_rows(X), np.array(indices), weights)


@from_fields
class FourierClassifier(TrainedClassifier):
    """Its weights are W and b of the features, and those of a matrix of low rank."""

    n_components: int
    gamma: float | str = "scale"
    rank: Count | None = None
    feature_seed: int | None = None

    @abstractmethod
    def _initial_matrix(self, rows: Labelled, features: Weights, rng: RandomState) -> Weights: ...

    def _initial_weights(self, rows: Labelled, rng: RandomState) -> Weights:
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


# In a training step, a NumPy call costs more than its arithmetic. A product with ones takes a third
# of the time of `sum`, and the models prefer `dot` to `@` for the same reason.
def column_sums(matrix: NDArray) -> NDArray:
    return _ones(len(matrix), matrix.dtype).dot(matrix)


def row_sums(matrix: NDArray) -> NDArray:
    return matrix.dot(_ones(matrix.shape[1], matrix.dtype))


@lru_cache(maxsize=64)
def _ones(length: int, dtype: np.dtype) -> NDArray:
    return np.ones(length, dtype)
