"""The level of all tests, t intervals, and the tests of differences across data sets."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats

LEVEL = 0.05
# Differences below this are rounding errors, even if they are the same in all rows.
NEGLIGIBLE = 1e-12
# The half-width of a normal 95% interval, in standard errors.
Z = float(special.ndtri(1 - LEVEL / 2))


def t_quantile(degrees_of_freedom: float) -> float:
    """As Z, for Student's t."""
    return float(special.stdtrit(degrees_of_freedom, 1 - LEVEL / 2))


class Difference(NamedTuple):
    """A mean difference with its 95% interval and two-sided p-value; NaN where undefined."""

    mean: float
    low: float
    high: float
    pvalue: float

    @classmethod
    def from_t(cls, mean: float, variance: float, degrees_of_freedom: float) -> Self:
        error = math.sqrt(variance)
        if degrees_of_freedom < 1 or error < NEGLIGIBLE:
            if abs(mean) < NEGLIGIBLE and degrees_of_freedom >= 1:
                return cls(mean, mean, mean, 1.0)
            return cls(mean, math.nan, math.nan, math.nan)
        margin = error * t_quantile(degrees_of_freedom)
        pvalue = 2 * float(special.stdtr(degrees_of_freedom, -abs(mean) / error))
        return cls(mean, mean - margin, mean + margin, pvalue)


def holm(pvalues: ArrayLike) -> NDArray[np.float64]:
    """Adjust p-values to control the family-wise error rate (Holm 1979).

    An undefined p-value counts as 1.

    Examples
    --------
    >>> holm([0.01, 0.04, 0.03])
    array([0.03, 0.06, 0.06])
    """
    values = np.nan_to_num(np.asarray(pvalues, float), nan=1.0)
    order = np.argsort(values)
    adjusted = np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1)


def can_reject(n_observations: int, n_tests: int = 1) -> bool:
    """Whether a test of signs or ranks is significant if all observations are on one side."""
    return n_tests * 2.0 ** (1 - n_observations) <= LEVEL


def wilcoxon_pvalue(differences: NDArray) -> float:
    nonzero = differences[differences != 0]
    return float(stats.wilcoxon(nonzero).pvalue) if len(nonzero) > 1 else 1.0
