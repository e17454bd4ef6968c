"""Feature maps of one column. Each takes n values, and returns n unit vectors of length m."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, softmax, xlogy

UNSEEN = -1


def one_hot_amplitudes(x: NDArray, n_levels: int) -> NDArray:
    """φ_a = 1 if a = x. `UNSEEN` becomes the even superposition, which favours no category."""
    amplitudes = (x[:, None] == np.arange(n_levels)).astype(float)
    amplitudes[x == UNSEEN] = n_levels**-0.5
    return amplitudes


def softmax_amplitudes(x: NDArray, n_levels: int, beta: float) -> NDArray:
    """φ_a² ∝ exp(−β (x − a/(m − 1))²)."""
    return _moduli(-beta * (x[:, None] - np.linspace(0, 1, n_levels)) ** 2)


def coherent_amplitudes(x: NDArray, n_levels: int, gamma: float) -> NDArray:
    """φ_a ∝ (√γ x)^a / √a!."""
    a = np.arange(n_levels)
    signs = np.where(x < 0, -1, 1)[:, None] ** a
    return signs * _moduli(xlogy(2 * a, np.sqrt(gamma) * np.abs(x)[:, None]) - gammaln(a + 1))


def squeezed_amplitudes(x: NDArray, n_levels: int, squeezing: float) -> NDArray:
    """φ_a ∝ √(2a)! / (2^a a!) · (−e^{ix} tanh r)^a."""
    a = np.arange(n_levels)
    log_squares = gammaln(2 * a + 1) - 2 * gammaln(a + 1) + 2 * a * np.log(np.tanh(squeezing) / 2)
    return (-1) ** a * np.exp(1j * x[:, None] * a) * _moduli(log_squares)


def _moduli(log_squares: NDArray) -> NDArray:
    # From logarithms, since powers and factorials overflow long before their ratios do.
    return np.sqrt(softmax(log_squares, axis=-1))
