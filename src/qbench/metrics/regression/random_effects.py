"""A random-effects meta-analysis of some independent estimates."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from qbench.metrics.comparison import LEVEL, t_quantile

# With fewer, the posterior of τ has no finite mass.
FEWEST_ESTIMATES = 3


def random_effects(effects: NDArray, variances: NDArray) -> dict[str, float]:
    """The mean with its 95% interval, the 95% prediction interval of a new effect, τ² and I².

    τ² is Paule and Mandel's. The mean's interval is Hartung and Knapp's, without their narrowing
    where τ² is 0.
    """
    k, weights = len(effects), 1 / variances
    typical_variance = (k - 1) / (weights.sum() - weights @ weights / weights.sum())

    def excess(tau2: float) -> float:
        mean = np.average(effects, weights=1 / (variances + tau2))
        return np.sum((effects - mean) ** 2 / (variances + tau2)) - (k - 1)

    tau2 = 0.0
    if excess(0) > 0:
        tau2 = optimize.brentq(excess, 0, 2 * effects.var(ddof=1), xtol=1e-12 * variances.min())
    mean, precision = np.average(effects, weights=1 / (variances + tau2), returned=True)
    margin = t_quantile(k - 1) / precision**0.5
    new_low, new_high = _prediction_interval(effects, variances)
    found = {"mean": mean, "low": mean - margin, "high": mean + margin}
    found |= {"new_low": new_low, "new_high": new_high}
    found |= {"tau2": tau2, "i2": tau2 / (tau2 + typical_variance)}
    return {name: float(value) for name, value in found.items()}


def _prediction_interval(effects: NDArray, variances: NDArray) -> list[float]:
    """The posterior interval of a new effect, with flat priors on the mean and on τ.

    The usual interval takes τ² as known, and is far too narrow where its estimate happens to be 0.
    """
    largest = 1e8 * (variances.max() + effects.var())
    tau2 = np.geomspace(1e-8 * variances.min(), largest, 2000)
    weights = 1 / (variances + tau2[:, None])
    means = weights @ effects / weights.sum(axis=1)
    q = (weights * (effects - means[:, None]) ** 2).sum(axis=1)
    # The restricted likelihood, times the grid's step in τ.
    mass = special.softmax(
        (np.log(weights).sum(axis=1) - q + np.log(tau2 / weights.sum(axis=1))) / 2
    )
    spreads = np.sqrt(tau2 + 1 / weights.sum(axis=1))

    def excess(end: float, level: float) -> float:
        return mass @ special.ndtr((end - means) / spreads) - level

    span = effects.min() - largest**0.5, effects.max() + largest**0.5
    return [optimize.brentq(excess, *span, (level,)) for level in (LEVEL / 2, 1 - LEVEL / 2)]
