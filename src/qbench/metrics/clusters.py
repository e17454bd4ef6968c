"""How alike the rows of a group are, and tests of calibration that allow for it."""

from collections.abc import Callable
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import logit, stdtr

from qbench.metrics.comparison import NEGLIGIBLE, Z, t_quantile
from qbench.metrics.proper import LOG_FLOOR
from qbench.metrics.weights import error_variances, weighted

# With fewer groups, a t test on their sums finds almost nothing.
FEWEST_GROUPS = 3
FEW_GROUPS = 20
LEAST_VARIANCE, LEAST_CORRELATION = 1e-4, 0.01
# The mean error, its slope, and its curvature.
N_SHAPES = 3
# Of the whole vector, the errors of so many classes are set against each other's probabilities.
N_CROSSED = 4
# The calibration slope is tested only where it can be measured to this standard error. Nearly
# constant predictions would show the differences between their folds, and not a fault.
WIDEST_SLOPE_ERROR = 0.5

# The p-values, by their columns in metrics.csv, and z-scores that say which way the model errs: of
# too extreme a slope, then of mean probability minus frequency for the confidence and each class.
CalibrationTests = tuple[dict[str, float], NDArray]


def typical_size(groups: NDArray) -> float:
    """The mean size of a row's group."""
    sizes = np.bincount(groups)
    return float(sizes @ sizes / sizes.sum())


def group_sums(values: NDArray, groups: NDArray) -> NDArray:
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ values


def correlation_within(values: NDArray, groups: NDArray) -> float:
    """The correlation of two rows of one group, from 0 to 1, pooled over the columns."""
    centred = values - values.mean(axis=0)
    total, n_others = np.square(centred).sum(), typical_size(groups) - 1
    if total <= NEGLIGIBLE or not n_others:
        return 1.0
    between = np.square(group_sums(centred, groups)).sum()
    return float(np.clip((between / total - 1) / n_others, 0, 1))


def critical_value(groups: NDArray | None, weights: NDArray | None = None) -> float:
    """The half-width of a 95% interval in standard errors.

    It is wider for few groups, and if few rows have most of the weight.
    """
    if (units := independent_units(groups, weights)) is None:
        return Z
    return t_quantile(degrees_of_freedom(variance_parts(units, weights)))


def degrees_of_freedom(parts: NDArray) -> Any:
    """Satterthwaite's, of a variance that is the sum of `parts` along the first axis."""
    return np.maximum(parts.sum(axis=0) ** 2 / np.square(parts).sum(axis=0) - 1, 1)


def variance_parts(groups: NDArray, weights: NDArray | None) -> NDArray:
    """What each group adds to the variance of a sum."""
    return np.bincount(groups, None if weights is None else weights**2)


def independent_units(groups: NDArray | None, weights: NDArray | None) -> NDArray | None:
    """The groups for `cluster_test`, or None where redrawn labels give an exact test."""
    return np.arange(len(weights)) if groups is None and weights is not None else groups


def log_odds(risks: NDArray) -> NDArray:
    return logit(risks.clip(LOG_FLOOR, 1 - LOG_FLOOR))


def slope_direction(proba: NDArray, weights: NDArray | None = None) -> NDArray | None:
    """The factors of the second class's errors in the score test of the calibration slope.

    They are the log-odds, centred so that a wrong intercept has no effect. None for no test.
    """
    if proba.shape[1] != 2 or not (variances := proba.prod(axis=1)).any():
        return None
    z = log_odds(proba[:, 1])
    z -= np.average(z, weights=weighted(variances, weights))
    return z if variances @ z**2 >= WIDEST_SLOPE_ERROR**-2 else None


def cluster_test(
    y: NDArray, proba: NDArray, groups: NDArray, sample_weight: NDArray | None = None
) -> CalibrationTests:
    """Test, on all rows, whether the errors have a mean, a slope or a curvature.

    This is Neyman's smooth test, with a t test on the groups' sums for each shape. It also
    serves for weighted rows, each of which may be its own group. For two classes, the calibration
    slope is one more shape.
    """
    n_classes, rows = proba.shape[1], np.arange(len(y))
    by_row_and_class = error_variances(y, proba, sample_weight)

    def test(event: NDArray | int, along: NDArray, make_shapes: Callable = _shapes) -> NDArray:
        errors = weighted((y == event) - proba[rows, event], sample_weight)
        variances, weights = by_row_and_class[rows, event], group_weights(groups, errors)
        shapes = make_shapes(along, (variances + LEAST_VARIANCE) * weights[groups])
        return _t_tests(errors, variances, shapes, groups, weights)

    top = test(proba.argmax(axis=1), proba.max(axis=1))
    by_class = [test(k, p) for k, p in enumerate(proba.T)]
    # Of two classes, one's error is minus the other's.
    distinct = by_class[n_classes == 2 :]
    common = np.argsort(-proba.mean(axis=0))[:N_CROSSED].tolist() if n_classes > 2 else []
    crossed = [test(k, proba[:, j])[:, 1:2] for k, j in permutations(common, 2)]
    direction = slope_direction(proba, sample_weight)
    slopes = [] if direction is None else [test(1, direction, _one_shape)]
    pvalues = {
        "ece_pvalue": _simes([top]),
        "classwise_ece_pvalue": _simes(distinct),
        "skce_pvalue": _simes(distinct + crossed),
        "calibration_pvalue": _simes([top, *distinct, *crossed, *slopes]),
        "confidence_gap_pvalue": _simes([top[:, :1]]),
        "class_gap_pvalue": _simes([each[:, :1] for each in distinct]),
        "calibration_slope_pvalue": _simes(slopes) if slopes else np.nan,
    }
    means = [each[0, 0] for each in (top, *by_class)]
    return pvalues, -np.array([slopes[0][0, 0] if slopes else 0.0, *means])


def group_weights(groups: NDArray, errors: NDArray | None = None) -> NDArray:
    """Of each group's rows. A few groups must all count, however uneven they are.

    Among many, each row counts the same: there a group's size often depends on its class.
    """
    sizes = np.bincount(groups)
    if len(groups) / typical_size(groups) > FEW_GROUPS:
        return np.ones(len(sizes))
    # A group that holds most rows hides the correlation, since it sets the mean.
    correlation = max(
        0 if errors is None else correlation_within(errors, groups), LEAST_CORRELATION
    )
    weights = 1 / (1 + (sizes - 1) * correlation)
    return weights / weights.max()


def _shapes(along: NDArray, weights: NDArray) -> NDArray:
    """Polynomials in the rows' rank, shape (n, up to N_SHAPES), whose sums are uncorrelated.

    The weights hold the variances, so that many certain rows do not crowd the others together.
    """
    places = np.unique(along.round(9), return_inverse=True)[1]
    mass = np.bincount(places, weights)
    ranks = ((mass.cumsum() - mass / 2) / mass.sum())[places]
    roots = np.sqrt(weights)[:, None]
    powers = np.vander(ranks - 0.5, min(N_SHAPES, len(mass)), increasing=True)
    q, r = np.linalg.qr(powers * roots)
    return q * np.where(np.diag(r) < 0, -1, 1) / roots


def _one_shape(values: NDArray, weights: NDArray) -> NDArray:
    return values[:, None] / np.sqrt(weights @ values**2)


def _t_tests(
    errors: NDArray, variances: NDArray, shapes: NDArray, groups: NDArray, weights: NDArray
) -> NDArray:
    """Return the t statistic of each shape, and below it the p-value.

    The groups' sums give only the design effect (Rao and Scott 1981). Their own variance would be
    far too small in a sample that happens to have few events.
    """
    if groups.max() + 1 < FEWEST_GROUPS:
        return np.array([np.zeros(shapes.shape[1]), np.full(shapes.shape[1], np.nan)])
    factors = shapes * weights[groups, None]
    terms, expected = errors[:, None] * factors, variances[:, None] * factors**2
    totals, row_shares = terms.sum(axis=0), shapes * factors * (variances[:, None] + LEAST_VARIANCE)
    centred, shares = terms - row_shares * totals, group_sums(row_shares, groups)
    # Dividing by 1 − share removes the bias of centring.
    between = np.sum(group_sums(centred, groups) ** 2 / np.maximum(1 - shares, NEGLIGIBLE), axis=0)
    alone, sizes = np.square(centred).sum(axis=0), np.bincount(groups)[:, None]
    parts = shares * weights[:, None]
    size = (parts * sizes).sum(axis=0) / parts.sum(axis=0)
    # If no error varies, the rows of a group may be all alike.
    effect = np.where(alone > NEGLIGIBLE, between / np.maximum(alone, NEGLIGIBLE), size)
    variance = effect * np.maximum(alone, expected.sum(axis=0))
    statistics = totals / np.sqrt(np.maximum(variance, NEGLIGIBLE))
    # The more alike the rows, the more the large groups count.
    parts *= 1 + np.maximum(effect - 1, 0) * sizes / size
    return np.array([statistics, 2 * stdtr(degrees_of_freedom(parts), -np.abs(statistics))])


def _simes(tests: list[NDArray]) -> float:
    """One p-value for the claim that any of the tests has found something (Simes 1986)."""
    pvalues = np.sort(np.concatenate([each[1] for each in tests]))
    return float(np.min(pvalues * len(pvalues) / np.arange(1, len(pvalues) + 1)))
