"""Adam with Keras's constants, on one flat array so that a step is a few NumPy calls."""

import math

import numpy as np
from numpy.typing import DTypeLike, NDArray

Weights = dict[str, NDArray]

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
FLUSH_EVERY, FLUSH_BELOW = 64, 1e-25


class Adam:
    """Owns a copy of the weights. `weights` holds named views that `step` updates in place."""

    def __init__(self, weights: Weights, dtype: DTypeLike) -> None:
        self._values = np.concatenate([np.ravel(w) for w in weights.values()]).astype(dtype)
        self._gradient, self._mean, self._square = np.zeros((3, len(self._values)), dtype)
        self._steps = 0
        pieces = np.split(self._values, np.cumsum([np.size(w) for w in weights.values()])[:-1])
        self.weights = {
            name: piece.reshape(np.shape(weights[name]))
            for name, piece in zip(weights, pieces, strict=True)
        }

    def step(self, gradients: Weights, learning_rate: float) -> None:
        gradient, mean, square = self._gradient, self._mean, self._square
        np.concatenate([gradients[name].ravel() for name in self.weights], out=gradient)
        self._steps += 1

        # Both averages are kept without their factor 1 − β, which saves two passes over them.
        mean *= BETA_1
        mean += gradient
        square *= BETA_2
        square += np.square(gradient, out=gradient)
        if self._steps % FLUSH_EVERY == 0:
            # Without a gradient, a weight's mean decays into subnormal floats, which are slow.
            mean[np.abs(mean) < FLUSH_BELOW] = 0

        mean_factor = (1 - BETA_1) / (1 - BETA_1**self._steps)
        root_factor = math.sqrt((1 - BETA_2) / (1 - BETA_2**self._steps))
        change = np.sqrt(square, out=gradient)
        change += EPSILON / math.sqrt(1 - BETA_2)
        np.divide(mean, change, out=change)
        change *= learning_rate * mean_factor / root_factor
        self._values -= change
