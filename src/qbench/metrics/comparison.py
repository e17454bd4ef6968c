"""Tests of whether models differ: on one data set, and across several."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Self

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


@dataclass(frozen=True)
class Difference:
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


def corrected_t_test(fold_differences: NDArray, test_to_train: float) -> Difference:
    """Nadeau and Bengio's (2003) test, which allows for the folds' overlapping training rows."""
    n_folds = len(fold_differences)
    variance = (1 / n_folds + test_to_train) * fold_differences.var(ddof=1)
    return Difference.from_t(float(fold_differences.mean()), variance, n_folds - 1)


def paired_t_test(row_differences: list[NDArray], groups: list[NDArray | None]) -> Difference:
    """Test the mean difference over held-out rows, given one array per repeat.

    A group's rows count as one observation. Repeats are not extra rows. The variance is one
    repeat's sampling variance, plus the variance of the mean over the repeats.
    """
    means, variances, n_units = [], [], []
    for differences, codes in zip(row_differences, groups, strict=True):
        means.append(differences.mean())
        centred = differences - means[-1]
        totals = centred if codes is None else np.bincount(codes, centred)
        n_units.append(len(totals))
        unbiasing = len(totals) / max(len(totals) - 1, 1)
        variances.append(unbiasing * (totals @ totals) / len(centred) ** 2)
    between = np.var(means, ddof=1) / len(means) if len(means) > 1 else 0
    mean = float(np.mean(means))
    result = Difference.from_t(mean, np.mean(variances) + between, min(n_units) - 1)
    if math.isnan(result.pvalue):
        # Every row shows the same difference, so use the sign test.
        return replace(result, pvalue=2.0 ** (1 - min(n_units)))
    return result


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


@dataclass(frozen=True)
class Ranking:
    """Models compared across data sets (Demšar 2006).

    Attributes
    ----------
    friedman_pvalue : float or None
        None for two models, which need no overall test.
    pvalues : ndarray, shape (models, models)
        Of Wilcoxon's signed-rank tests, adjusted by Holm over all pairs.
    differ : ndarray, shape (models, models)
        The pairs that differ significantly. All False unless Friedman's test rejects.
    can_differ : bool
        Whether there are enough data sets for any pair to differ significantly.
    critical_difference : float
        Nemenyi's, in ranks.
    """

    mean_ranks: NDArray
    friedman_pvalue: float | None
    pvalues: NDArray
    differ: NDArray
    can_differ: bool
    critical_difference: float


def rank_models(losses: NDArray) -> Ranking:
    """Rank by one loss per data set and model, shape (data sets, models). Rank 1 is the lowest."""
    n_datasets, n_models = losses.shape
    pairs = list(itertools.combinations(range(n_models), 2))
    pvalues = np.ones((n_models, n_models))
    adjusted = holm([wilcoxon_pvalue(losses[:, a] - losses[:, b]) for a, b in pairs])
    for (a, b), pvalue in zip(pairs, adjusted, strict=True):
        pvalues[a, b] = pvalues[b, a] = pvalue

    friedman = None
    if n_models > 2:
        all_tied = (losses == losses[:, :1]).all()
        friedman = 1.0 if all_tied else float(stats.friedmanchisquare(*losses.T).pvalue)
    q = stats.studentized_range.isf(LEVEL, n_models, np.inf)
    return Ranking(
        mean_ranks=stats.rankdata(losses, axis=1).mean(axis=0),
        friedman_pvalue=friedman,
        pvalues=pvalues,
        differ=(pvalues <= LEVEL) & (friedman is None or friedman <= LEVEL),
        can_differ=can_reject(n_datasets, len(pairs)),
        critical_difference=float(q * math.sqrt(n_models * (n_models + 1) / (12 * n_datasets))),
    )


def can_reject(n_observations: int, n_tests: int = 1) -> bool:
    """Whether a test of signs or ranks is significant if all observations are on one side."""
    return n_tests * 2.0 ** (1 - n_observations) <= LEVEL


def wilcoxon_pvalue(differences: NDArray) -> float:
    nonzero = differences[differences != 0]
    return float(stats.wilcoxon(nonzero).pvalue) if len(nonzero) > 1 else 1.0
