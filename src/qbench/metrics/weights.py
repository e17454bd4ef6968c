"""Sampling weights: how many rows of the population each row stands for, up to a common factor.

Inside the package, `weights` are positive and have a mean of 1. None stands for equal weights.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

# Keeps a trend that rests on few rows from passing for an effect of the class.
TREND_PENALTY = 2.0


def normalised(sample_weight: ArrayLike | None) -> NDArray | None:
    """Scale valid weights to a mean of 1. Equal ones become None."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if not weights.size or weights.min() == weights.max():
        return None
    weights = weights / weights.max()
    return weights / weights.mean()


def check_weights(
    sample_weight: ArrayLike | None, n_rows: int
) -> tuple[NDArray | slice, NDArray | None]:
    """Return an index of the rows whose weight is above 0, and their weights."""
    if sample_weight is None:
        return slice(None), None
    try:
        given = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold numbers.") from None
    if given.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {given.shape}.")
    if (bad := ~(np.isfinite(given) & (given >= 0))).any():
        raise ValueError(
            f"sample_weight must be finite and at least 0, but row {bad.argmax()} (counting from "
            f"0) has {given[bad.argmax()]}."
        )
    if not given.any():
        raise ValueError("sample_weight must be above zero in some row.")
    kept = slice(None) if given.all() else given > 0
    return kept, normalised(given[kept])


def part(values: NDArray | None, rows: NDArray | slice) -> NDArray | None:
    return None if values is None else values[rows]


def weighted(values: NDArray, weights: NDArray | None) -> NDArray:
    """Multiply each row by its weight."""
    return values if weights is None else (values.T * weights).T


def weighted_mean(values: NDArray, weights: NDArray | None) -> float:
    """Several times as quick as `np.average` on few rows."""
    return float(
        weighted(values, weights).sum() / (len(values) if weights is None else weights.sum())
    )


def effective_size(n_rows: int, weights: NDArray | None, groups: NDArray | None = None) -> float:
    """Kish's number of equally weighted rows, or groups, that give as precise a mean."""
    if weights is None:
        return n_rows if groups is None else len(np.unique(groups))
    totals = weights if groups is None else np.bincount(groups, weights)
    return float(totals.sum() ** 2 / (totals @ totals))


def class_factors(y: NDArray, proba: NDArray, weights: NDArray) -> NDArray:
    """Estimate by what factor each class changes a row's weight, at the same probabilities.

    In a case-control sample the weight is this factor alone. If the label played no part in the
    sampling, the factors are about equal.
    """
    n_classes = proba.shape[1]
    # The weights' trend along the probabilities is fitted within the classes.
    columns = np.column_stack([np.log(weights), stats.rankdata(proba, axis=0) / len(y)])
    columns -= columns.mean(axis=0)
    sums = np.column_stack([np.bincount(y, column, n_classes) for column in columns.T])
    means = sums / np.maximum(np.bincount(y, minlength=n_classes), 1)[:, None]
    within = columns - means[y]
    products = within.T @ within
    trend = np.linalg.solve(products[1:, 1:] + TREND_PENALTY * np.eye(n_classes), products[1:, 0])
    return np.exp(means[:, 0] - means[:, 1:] @ trend)


def error_variances(y: NDArray, proba: NDArray, weights: NDArray | None) -> NDArray:
    """Each row's part in the variance of each class's weighted sum of errors, if calibrated.

    That is not w²·p(1 − p): with another label, the row might have had another weight.
    """
    if weights is None:
        return proba * (1 - proba)
    factors = class_factors(y, proba, weights)
    own = proba * factors
    others = own.sum(axis=1, keepdims=True) - own
    return weighted(own * (1 - proba) ** 2 + others * proba**2, weights**2 / factors[y])
