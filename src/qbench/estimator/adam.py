"""Adam with Keras's constants, on one flat array so that a step is a few NumPy calls."""

import math
from collections.abc import Collection

import numpy as np
from numpy.typing import DTypeLike, NDArray

Weights = dict[str, NDArray]

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
FLUSH_EVERY, FLUSH_BELOW = 64, 1e-25


class Adam:
    """Owns a copy of the weights. `weights` holds named views that `step` updates in place.

    `step_sizes` multiply the learning rate of some weights. A longer gradient than `max_norm` is
    shortened to that.
    """

    def __init__(
        self,
        weights: Weights,
        dtype: DTypeLike,
        step_sizes: Weights | None = None,
        max_norm: float | None = None,
    ) -> None:
        self._values, views = flatten(weights.values(), dtype)
        self.weights = dict(zip(weights, views, strict=True))
        self._gradient, self._mean, self._square = np.zeros((3, len(self._values)), dtype)
        self.n_steps, self._max_norm, self._step_sizes = 0, max_norm, None
        if step_sizes:
            sizes = [step_sizes.get(name, np.ones_like(w)) for name, w in weights.items()]
            self._step_sizes = flatten(sizes, dtype)[0]

    def step(self, gradients: Weights, learning_rate: float) -> None:
        gradient, mean, square = self._gradient, self._mean, self._square
        np.concatenate([gradients[name].ravel() for name in self.weights], out=gradient)
        self.n_steps += 1
        if self._max_norm and (norm := math.sqrt(gradient.dot(gradient))) > self._max_norm:
            gradient *= self._max_norm / norm

        # Both averages are kept without their factor 1 − β, which saves two passes over them.
        mean *= BETA_1
        mean += gradient
        square *= BETA_2
        square += np.square(gradient, out=gradient)
        if self.n_steps % FLUSH_EVERY == 0:
            # Without a gradient, a weight's mean decays into subnormal floats, which are slow.
            mean[np.abs(mean) < FLUSH_BELOW] = 0

        mean_factor = (1 - BETA_1) / (1 - BETA_1**self.n_steps)
        root_factor = math.sqrt((1 - BETA_2) / (1 - BETA_2**self.n_steps))
        change = np.sqrt(square, out=gradient)
        change += EPSILON / math.sqrt(1 - BETA_2)
        np.divide(mean, change, out=change)
        change *= learning_rate * mean_factor / root_factor
        if self._step_sizes is not None:
            change *= self._step_sizes
        self._values -= change


def flatten(parts: Collection[NDArray], dtype: DTypeLike) -> tuple[NDArray, list[NDArray]]:
    """Return a flat copy of the parts, and views of it in their shapes."""
    flat = np.concatenate(list(parts), axis=None).astype(dtype)
    pieces = np.split(flat, np.cumsum([part.size for part in parts])[:-1])
    return flat, [piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True)]
