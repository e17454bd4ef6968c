"""QMC-D, QMC-SGD and KQM in Keras: the baselines of the `quantum` group.

They use the same optimisations as qbench's models, and start from those models' weights.
"""

import keras
from keras import ops

from qbench.estimator.adam import Weights
from qbench.quantum import KQM, QMCD, QMCSGD
from qbench.quantum.kqm import TERM_FLOOR
from qbench.quantum.training import TrainedClassifier


def qmc_d(X, W, b, A, B, l):
    terms = ops.square(ops.cos(X @ W + b) @ A) * (ops.abs(l) / ops.sum(ops.square(A), axis=0))
    return terms @ ops.transpose(ops.square(B) / ops.sum(ops.square(B), axis=0))


def qmc_sgd(X, W, b, V, l):
    n_components, rank = W.shape[1], V.shape[1]
    amplitudes = ops.cos(X @ W + b) @ ops.reshape(V, (n_components, -1))
    squares = ops.reshape(ops.square(amplitudes), (-1, V.shape[0] // n_components, rank))
    return ops.sum(squares * (ops.relu(l) / ops.sum(ops.square(V), axis=0)), axis=2)


def kqm_rbf(X, C, B, l, sigma):
    lengths = ops.sum(ops.square(X), axis=1, keepdims=True) + ops.sum(ops.square(C), axis=1)
    distances = ops.relu(lengths - 2 * (X @ ops.transpose(C)))
    return _kqm(ops.exp(-distances / ops.square(sigma)), B, l)


def kqm_polynomial(X, C, B, l, sigma, alpha):
    return _kqm(ops.square(ops.square(sigma * (X @ ops.transpose(C)) + alpha)), B, l)


def _kqm(squares, B, l):
    terms = ops.maximum(squares * ops.softmax(l), TERM_FLOOR)
    return terms @ (ops.square(B) / ops.sum(ops.square(B), axis=1, keepdims=True))


class KerasTwin(keras.Model):
    """The Keras model that computes what `model` does at the weights `start`."""

    def __init__(self, model: TrainedClassifier, start: Weights) -> None:
        super().__init__()
        if isinstance(model, KQM):
            self.scores = {"rbf": kqm_rbf, "polynomial": kqm_polynomial}[model.kernel]
        else:
            self.scores = {QMCD: qmc_d, QMCSGD: qmc_sgd}[type(model)]
        self.named = {
            name: self.add_weight(shape=value.shape, initializer="zeros")
            for name, value in start.items()
        }
        for name, value in start.items():
            self.named[name].assign(value)
        self.built = True

    def call(self, X):
        scores = self.scores(X, **{k: ops.convert_to_tensor(v) for k, v in self.named.items()})
        return scores / ops.sum(scores, axis=1, keepdims=True)


def fit_twin(
    model: TrainedClassifier, start: Weights, data: dict, epochs: int, options: dict, callbacks=()
) -> KerasTwin:
    """Build, compile with `options` and fit. `data` holds the arguments of the model's own fit."""
    twin, callbacks = KerasTwin(model, start), list(callbacks)
    validation = (data["X_val"], data["y_val"]) if "X_val" in data else None
    twin.compile(
        keras.optimizers.Adam(model.learning_rate),
        "sparse_categorical_crossentropy",
        metrics=["accuracy"] if validation else None,
        **options,
    )
    if model.schedule == "plateau":
        callbacks.append(keras.callbacks.ReduceLROnPlateau(min_lr=5e-7))
    twin.fit(
        data["X"],
        data["y"],
        batch_size=model.batch_size,
        epochs=epochs,
        validation_data=validation,
        validation_batch_size=len(validation[1]) if validation else None,
        callbacks=callbacks,
        verbose=0,
    )
    return twin
