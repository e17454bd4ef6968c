"""Temperature scaling."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from qbench.calibrators.base import CalibrationWarning, Calibrator, floored_log
from qbench.metrics.inputs import row_blocks

LIMIT = float(np.exp(10))
TOLERANCE = 1e-9
MAX_STEPS = 100
# The keys are the two limits of 1/T.
LIMIT_WARNINGS = {
    LIMIT: "Temperature scaling stopped at its lowest temperature, as it does when the model gets "
    "every calibration row right. The calibrated probabilities may be far too confident.",
    1 / LIMIT: "Temperature scaling stopped at its highest temperature, as it does when the model "
    "is no better than a uniform guess on the calibration rows. All classes get nearly the same "
    "probability.",
}


class Temperature(Calibrator):
    """softmax(ln p / T), with the single T that minimises the log-loss (Guo et al. 2017).

    p is floored at 2⁻⁵². T lies in [e⁻¹⁰, e¹⁰], and either end gives a `CalibrationWarning`. The
    predicted class stays the same.

    Attributes
    ----------
    temperature_ : float
        The temperature T. Above 1, the model was overconfident. It is 1 if all rows were uniform.

    Examples
    --------
    >>> round(Temperature().fit([0.9, 0.9, 0.9, 0.9], [1, 1, 1, 0]).temperature_, 6)
    2.0
    """

    def _fit(self, proba: NDArray[np.float64], y: NDArray[np.intp], weights: NDArray) -> None:
        inverse = _best_inverse_temperature(proba, y, weights)
        self.temperature_ = 1 / inverse
        if inverse in LIMIT_WARNINGS:
            warnings.warn(LIMIT_WARNINGS[inverse], CalibrationWarning, stacklevel=3)

    def _predict(self, proba: NDArray[np.float64]) -> NDArray[np.float64]:
        return softmax(floored_log(proba) / self.temperature_, axis=1)


def _best_inverse_temperature(proba: NDArray[np.float64], y: NDArray, weights: NDArray) -> float:
    """Minimise the log-loss, which is convex in β = 1/T."""
    blocks, true_total = [], 0.0
    for rows in row_blocks(*proba.shape):
        # One column per row, as NumPy is slow to reduce along a short last axis.
        logits = floored_log(np.ascontiguousarray(proba[rows].T))
        logits -= logits.max(axis=0)
        true_total += (weights[rows] * logits[y[rows], np.arange(logits.shape[1])]).sum()
        blocks.append((logits, weights[rows]))
    if true_total == 0:
        # No row is wrong, so the loss has no minimum, though its slope would underflow to 0.
        return LIMIT if any(logits.any() for logits, _ in blocks) else 1.0

    # Newton's method, kept inside a bracket. The sign of each slope narrows the bracket.
    inverse, low, high = 1.0, 0.0, np.inf
    for _ in range(MAX_STEPS):
        expected_total, curvature = np.sum([_moments(*block, inverse) for block in blocks], axis=0)
        slope = float(expected_total - true_total)
        low, high = (inverse, high) if slope < 0 else (low, inverse)
        proposal = inverse - slope / max(float(curvature), np.finfo(float).eps)
        if abs(proposal - inverse) <= TOLERANCE * inverse:
            break
        if not low < proposal < high:
            proposal = float(np.sqrt(low * high)) if low > 0 else high / 4
        proposal = min(max(proposal, 1 / LIMIT), LIMIT)
        if proposal == inverse:
            break
        inverse = proposal
    return inverse


def _moments(logits: NDArray, sample_weight: NDArray, inverse: float) -> NDArray[np.float64]:
    """Sum over rows the mean and the variance of the logits under softmax(β · logits)."""
    weights = np.exp(inverse * logits)
    total = weights.sum(axis=0)
    weights *= logits
    mean = weights.sum(axis=0) / total
    mean_square = np.einsum("ki,ki->i", weights, logits) / total
    return np.array([(sample_weight * each).sum() for each in (mean, mean_square - mean**2)])
