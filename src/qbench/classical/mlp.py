"""scikit-learn's multi-layer perceptron, two to three times as fast on small tables."""

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax, xlogy
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils import gen_batches

from qbench.classical.shortcuts import is_plain_fit, one_step_of
from qbench.estimator.adam import flatten
from qbench.estimator.arguments import PerRow
from qbench.estimator.weights import split_by_class, weighted_rows

MUST_BE_DEFAULT = ("early_stopping", "shuffle", "solver", "verbose", "warm_start")
ACTIVATIONS = ("relu", "identity")
AUTO_BATCH_SIZE = 200


class MLP(MLPClassifier):
    """`MLPClassifier`, with the same arguments, and the same weights after an unweighted `fit`.

    It runs its own loop for Adam with ReLU or identity layers and an integer `random_state`, and
    uses scikit-learn's code for any other fit. Training amplifies rounding errors, so the loop
    keeps scikit-learn's order of operations and its dtypes. A `partial_fit` after `fit` continues
    from the last weights, but with Adam's moments from the first epoch.
    """

    keeps_training_rows = False

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None) -> Self:
        """Train on X, shape (n_samples, n_features), labels y, and any sampling weights.

        The network is trained at the sample's class shares, and its output biases are then moved
        to the population's.
        """
        weights, X, y = weighted_rows(sample_weight, X, y)
        # A warm start would move the biases once more with each call.
        class_weights, weights = (None, weights) if self.warm_start else split_by_class(y, weights)
        is_plain = is_plain_fit(self, MLPClassifier(), MUST_BE_DEFAULT, X, y)
        if weights is None and is_plain and self.activation in ACTIVATIONS:
            quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
            with quiet, one_step_of(self, "max_iter"):
                super().fit(X, y)
            # Two classes share one output, which stands for the second.
            targets = np.asarray(y)[:, None] == self.classes_[-self.n_outputs_ :]
            self._train(np.asarray(X), targets & (len(self.classes_) > 1))
        else:
            super().fit(X, y, weights)
        if class_weights is not None:
            self.intercepts_[-1] += np.log(class_weights / class_weights[0])[-self.n_outputs_ :]
        return self

    def _train(self, X: NDArray, targets: NDArray) -> None:
        self.loss_curve_: list[float] = []
        self.best_loss_, n_stalled = np.inf, 0
        for loss in islice(self._epochs(X, targets), self.max_iter):
            self.loss_curve_.append(loss)
            n_stalled = n_stalled + 1 if loss > self.best_loss_ - self.tol else 0
            self.best_loss_ = min(self.best_loss_, loss)
            if n_stalled > self.n_iter_no_change:
                break
        else:
            message = f"The loss was still falling after max_iter={self.max_iter} epochs."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.loss_, self.n_iter_ = self.loss_curve_[-1], len(self.loss_curve_)
        self.t_ = self.n_iter_ * len(X)
        if not all(np.isfinite(part).all() for part in self.coefs_ + self.intercepts_):
            raise ValueError("Training gave weights that are not finite. Scale the columns of X.")

    def _epochs(self, X: NDArray, targets: NDArray) -> Iterator[float]:
        """Start from random weights, and yield the mean loss of each pass of Adam over the rows."""
        generator = np.random.RandomState(self.random_state)
        weights = self._draw_weights(generator, X.dtype)
        mean, square, n_steps = np.zeros_like(weights), np.zeros_like(weights), 0
        size = AUTO_BATCH_SIZE if self.batch_size == "auto" else np.clip(self.batch_size, 1, len(X))
        batches = list(gen_batches(len(X), size))
        order = np.arange(len(X))
        while True:
            generator.shuffle(order)
            total = 0.0
            for batch in batches:
                rows = order[batch]
                loss, gradient = self._loss_and_gradient(X.take(rows, 0), targets.take(rows, 0))
                total += loss * len(rows)
                n_steps += 1
                # Not the quantum models' Adam, which rounds differently from scikit-learn's.
                mean = self.beta_1 * mean + (1 - self.beta_1) * gradient
                square = self.beta_2 * square + (1 - self.beta_2) * gradient**2
                rate = self.learning_rate_init * np.sqrt(1 - self.beta_2**n_steps)
                rate /= 1 - self.beta_1**n_steps
                weights -= rate * mean / (np.sqrt(square) + self.epsilon)
            yield total / len(X)

    def _draw_weights(self, generator: np.random.RandomState, dtype: np.dtype) -> NDArray:
        """Return all weights as one vector, for Adam. The layers' arrays become views of it."""
        parts = []
        for n_in, n_out in (coef.shape for coef in self.coefs_):
            bound = np.sqrt(6 / (n_in + n_out))
            parts += [generator.uniform(-bound, bound, shape) for shape in ((n_in, n_out), n_out)]
        weights, views = flatten(parts, dtype)
        self.coefs_: list[NDArray] = views[::2]
        self.intercepts_: list[NDArray] = views[1::2]
        return weights

    def _loss_and_gradient(self, X: NDArray, targets: NDArray) -> tuple[float, NDArray]:
        is_relu, inputs, output = self.activation == "relu", list[NDArray](), X
        for coef, intercept in zip(self.coefs_, self.intercepts_, strict=True):
            if is_relu and inputs:
                output.clip(0, np.inf, out=output)
            inputs.append(output)
            output = output @ coef
            output += intercept
        proba = expit(output) if self.n_outputs_ == 1 else softmax(output, axis=1)
        squares = sum(np.dot(coef.ravel(), coef.ravel()) for coef in self.coefs_)
        loss = _cross_entropy(targets, proba) + 0.5 * self.alpha * squares / len(X)

        delta, gradients = proba - targets, list[NDArray]()
        for layer, coef in reversed(list(enumerate(self.coefs_))):
            of_coef = inputs[layer].T @ delta
            of_coef += self.alpha * coef
            gradients = [of_coef, delta.sum(axis=0), *gradients]
            if layer > 0:
                # With one output, `@` is several times slower than `dot`.
                delta = delta.dot(coef.T)
                if is_relu:
                    delta *= inputs[layer] > 0
        return loss, np.concatenate(gradients, axis=None) / len(X)


def _cross_entropy(targets: NDArray, proba: NDArray) -> float:
    eps = np.finfo(proba.dtype).eps
    proba = np.clip(proba, eps, 1 - eps)
    terms = xlogy(targets, proba)
    if proba.shape[1] == 1:
        terms = terms + xlogy(1 - targets, 1 - proba)
    return -terms.mean(axis=0).sum()
