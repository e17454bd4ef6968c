"""The training loop of the image networks. It augments in NumPy, so an epoch can be replayed."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import keras
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length, check_random_state, gen_batches
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from qbench.estimator import epochs
from qbench.estimator.arguments import Seed, check_arguments, from_fields
from qbench.estimator.classifier import Classifier, draw_seed
from qbench.neural.qmdm import QMDM, describe_tf32

# The history so far, and the values of the model's and the optimiser's variables.
Checkpoint = tuple[epochs.History, list[NDArray]]

PREDICTION_BATCH = 500
LOSSES = {"cross_entropy": "categorical_crossentropy", "squared_error": "mean_squared_error"}


@from_fields
class ImageClassifier(Classifier):
    """A Keras network behind scikit-learn's interface, trained by Adam on augmented images."""

    keeps_training_rows = False

    epochs: int = 15
    batch_size: int = 128
    learning_rate: float = 0.003
    schedule: Literal["constant", "plateau", "step", "cosine"] = "cosine"
    steps: Sequence[Sequence[float]] = ()
    max_shift: float = 0.1
    flip: bool = False
    label_smoothing: float = 0.0
    random_state: Seed = None
    loss = "cross_entropy"

    @property
    def needs_validation(self) -> bool:
        """Whether validation images change the fit. Otherwise they are only scored."""
        return self.schedule == "plateau"

    @abstractmethod
    def _build(self, images: NDArray, rng: np.random.RandomState) -> keras.Model:
        """Return an untrained model that maps pixels to one output per class."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        resume: Checkpoint | None = None,
        on_epoch: Callable[[Checkpoint], None] | None = None,
    ) -> Self:
        """Train on images X, shape (n, height, width, channels) with pixels in 0..255.

        Validation images, if given, are scored after each epoch into `history_`. `on_epoch` gets a
        checkpoint after each epoch. If one is passed as `resume`, the same call continues from
        there, and ends with the same weights.
        """
        images = _check_images(X)
        check_consistent_length(images, y)
        check_arguments(self)
        epochs.check_validation(X_val, y_val, self.schedule)
        if not 0 <= self.label_smoothing < 1:
            raise ValueError(f"label_smoothing must lie in [0, 1), got {self.label_smoothing!r}.")
        self.classes_, indices = np.unique(y, return_inverse=True)

        rng = check_random_state(self.random_state)
        epoch_seed = draw_seed(rng)
        self.model_ = self._build(images, rng)
        optimiser = self._compile()
        variables = [*self.model_.weights, *optimiser.variables]
        self.history_: epochs.History = []
        if resume is not None:
            self.history_ = list(resume[0])
            for variable, value in zip(variables, resume[1], strict=True):
                variable.assign(value)

        for epoch in range(len(self.history_), self.epochs):
            rate = epochs.next_learning_rate(
                self.schedule, self.learning_rate, self.history_, self.epochs, self.steps
            )
            optimiser.learning_rate = rate
            scores = self._run_epoch(images, indices, np.random.default_rng([epoch_seed, epoch]))
            if X_val is not None and y_val is not None:
                scores |= self._validate(X_val, y_val)
            self.history_.append({"learning_rate": rate, **scores})
            if on_epoch is not None:
                on_epoch((list(self.history_), [variable.numpy() for variable in variables]))
        return self

    def _compile(self) -> keras.Optimizer:
        optimiser = keras.optimizers.Adam(self.learning_rate)
        self.model_.compile(optimiser, LOSSES[self.loss], metrics=["categorical_accuracy"])
        optimiser.build(self.model_.trainable_variables)
        # This builds the metric. A first step that had to create variables would be traced twice.
        any_targets = np.eye(len(self.classes_), dtype=np.float32)
        self.model_.compute_metrics(None, any_targets, any_targets)
        return optimiser

    def _run_epoch(self, images: NDArray, y: NDArray, rng: np.random.Generator) -> dict[str, float]:
        order = rng.permutation(len(y))
        n_classes, smoothing = len(self.classes_), self.label_smoothing
        targets = ((1 - smoothing) * np.eye(n_classes) + smoothing / n_classes).astype(np.float32)
        totals = np.zeros(2)
        for batch in gen_batches(len(y), self.batch_size):
            rows = order[batch]
            pixels = augment(images[rows], self.max_shift, self.flip, rng)
            batch_means = self.model_.train_on_batch(pixels, targets[y[rows]])
            totals += len(rows) * np.array(batch_means)
        loss, accuracy = totals / len(y)
        if not np.isfinite(loss):
            raise ValueError("Training diverged: lower learning_rate.")
        return {"loss": float(loss), "accuracy": float(accuracy)}

    def _validate(self, X: ArrayLike, y: ArrayLike) -> dict[str, float]:
        outputs = self._outputs(X)
        one_hot = np.ravel(y)[:, None] == self.classes_
        if not one_hot.any(axis=1).all():
            raise ValueError("y_val has a class that y lacks: give every class training images.")
        losses = keras.losses.get(LOSSES[self.loss])(one_hot.astype(np.float32), outputs)
        loss = float(keras.ops.convert_to_numpy(losses).mean())
        return epochs.validation_scores(one_hot.argmax(axis=1), to_probabilities(outputs), loss)

    def _outputs(self, X: ArrayLike, part: keras.Model | None = None) -> NDArray:
        images, model = _check_images(X), part or self.model_
        batches = (images[batch] for batch in gen_batches(len(images), PREDICTION_BATCH))
        return np.concatenate([model.predict_on_batch(b.astype(np.float32)) for b in batches])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return probabilities, shape (n, n_classes)."""
        check_is_fitted(self)
        return to_probabilities(self._outputs(X))

    @available_if(lambda network: isinstance(network.model_.layers[-1], QMDM))
    def score_samples(self, X: ArrayLike) -> NDArray:
        """Return a `QMDM` head's `log_density` of each image, shape (n,)."""
        head = self.model_.layers[-1]
        features = self._outputs(X, keras.Model(self.model_.input, head.input))
        return keras.ops.convert_to_numpy(head.log_density(features))

    def save_model(self, path: str | Path) -> None:
        """Write the network, pixel scaling included, as a `.keras` file without its optimiser."""
        check_is_fitted(self)
        keras.Model(self.model_.input, self.model_.output, name=self.model_.name).save(path)

    @staticmethod
    def load_model(path: str | Path) -> keras.Model:
        """Read a network that `save_model` wrote."""
        return keras.saving.load_model(path, compile=False)

    @staticmethod
    def describe_device() -> dict[str, Any]:
        """Name the Keras backend, and say whether it has a GPU."""
        has_gpu = any("gpu" in name.lower() for name in keras.distribution.list_devices())
        return {"backend": keras.backend.backend(), "device": "gpu" if has_gpu else "cpu"}

    @property
    def tf32_(self) -> str:
        """Whether a GPU may multiply in reduced precision."""
        return describe_tf32(hasattr(self, "score_samples"))


def to_probabilities(outputs: NDArray) -> NDArray[np.float64]:
    """Set negative outputs to 0 and rescale each row to sum 1; all zeros become uniform.

    Squared error against one-hot labels makes linear outputs estimate the probabilities
    themselves, not logits, so a softmax would flatten them. Probabilities pass unchanged.
    """
    proba = np.maximum(outputs.astype(np.float64), 0)
    proba[proba.sum(axis=1) == 0] = 1
    return proba / proba.sum(axis=1, keepdims=True)


def _check_images(X: ArrayLike) -> NDArray:
    images = np.asarray(X)
    if images.ndim != 4 or len(images) == 0:
        raise ValueError(f"Expected images of shape (n, height, width, channels): {images.shape}.")
    return images


def augment(images: NDArray, max_shift: float, flip: bool, rng: np.random.Generator) -> NDArray:
    """Shift each image by up to `max_shift` of its size, and mirror half of them if `flip`."""
    n, height, width, _ = images.shape
    down, right = rng.uniform(-max_shift, max_shift, (2, n)) * [[height], [width]]
    mirrored = rng.random(size=(n,)) < (0.5 if flip else 0)
    return shift_images(images, down, right, mirrored)


def shift_images(images: NDArray, down: NDArray, right: NDArray, mirrored: NDArray) -> NDArray:
    """Move images, shape (n, height, width, channels), by fractional pixels, then mirror some.

    Interpolation is bilinear, and edge pixels are repeated. Each axis takes one matrix product.
    The result is float32.
    """
    n, height, width, channels = images.shape
    vertical, horizontal = _shift_matrices(down, height), _shift_matrices(right, width)
    horizontal[mirrored] = horizontal[mirrored, ::-1]
    # One plane per channel, as NumPy is slow to copy along a short last axis.
    planes = images.transpose(0, 3, 1, 2).astype(np.float32, order="C")
    lines = planes.reshape(n, channels * height, width)
    # Write into the same memory: allocating an array of this size costs more than the product.
    np.matmul((vertical[:, None] @ planes).reshape(lines.shape), horizontal.mT, out=lines)
    return np.stack([planes[:, channel] for channel in range(channels)], axis=-1)


def _shift_matrices(shifts: NDArray, size: int) -> NDArray[np.float32]:
    """Return the weight of each source pixel in each target pixel, shape (n, size, size)."""
    pixels = np.arange(size, dtype=np.float32)
    sources = (pixels - shifts[:, None].astype(np.float32)).clip(0, size - 1)
    return np.maximum(1 - np.abs(sources[:, :, None] - pixels), 0)
