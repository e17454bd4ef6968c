"""Newton's method for the convex losses of the calibrators and the calibration slope.

scikit-learn's logistic regression supports neither Platt's soft targets nor Dirichlet's per-weight
penalty. It also fails or warns on input that is common here: one class, or few distinct values.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

MAX_STEPS = 100
MAX_HALVINGS = 60
# With separable classes the weights would grow without limit. This tolerance also stops that.
LOSS_TOLERANCE = 1e-10
# Added to a Hessian's diagonal, since features may be constant or collinear. It shortens steps,
# and does not move the minimum.
DAMPING = 1e-10


def minimise(
    loss: Callable[[NDArray], float],
    newton_step: Callable[[NDArray], tuple[NDArray, NDArray]],
    weights: NDArray,
) -> NDArray:
    """Descend from `weights`. `newton_step` returns the gradient g there, and H⁻¹g."""
    value = loss(weights)
    for _ in range(MAX_STEPS):
        gradient, step = newton_step(weights)
        expected_gain = np.vdot(gradient, step) / 2
        for _ in range(MAX_HALVINGS):
            new_value = loss(weights - step)
            # The last term accepts the final step, whose gain is lost in rounding.
            if new_value <= value - np.vdot(gradient, step) / 10 + np.spacing(8 * value):
                break
            step = step / 2
        else:
            break
        weights, value = weights - step, new_value
        if expected_gain < LOSS_TOLERANCE:
            break
    return weights
