"""How well a model separates the classes. The prediction is the argmax (the first, on a tie).

The per-class measures are one-vs-rest, and are NaN where a denominator is 0.
``average="macro"`` gives the mean over the classes where they are defined, for two classes too;
``average=None`` gives one value per class.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbench.metrics.arguments import check_choice
from qbench.metrics.weights import check_weighted, part, weighted

Average = Literal["macro"] | None
PerClass = float | NDArray[np.float64]


def confusion_matrix(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> NDArray:
    """Counts, with true classes in rows and predicted classes in columns.

    With `sample_weight`, each row counts as its weight divided by the mean weight.
    """
    y, proba, weights = check_weighted(y_true, y_proba, labels, sample_weight)
    k = proba.shape[1]
    return np.bincount(y * k + proba.argmax(axis=1), weights, k * k).reshape(k, k)


def accuracy(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Share of rows whose prediction is right."""
    y, proba, weights = check_weighted(y_true, y_proba, labels, sample_weight)
    return float(np.average(proba.argmax(axis=1) == y, weights=weights))


def precision(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """TP / (TP + FP)."""
    tp, fp, _, _ = _count(y_true, y_proba, labels, sample_weight)
    return _ratio(tp, tp + fp, average)


def recall(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """TP / (TP + FN)."""
    tp, _, fn, _ = _count(y_true, y_proba, labels, sample_weight)
    return _ratio(tp, tp + fn, average)


def specificity(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """TN / (TN + FP)."""
    _, fp, _, tn = _count(y_true, y_proba, labels, sample_weight)
    return _ratio(tn, tn + fp, average)


def f1_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """2 TP / (2 TP + FP + FN)."""
    tp, fp, fn, _ = _count(y_true, y_proba, labels, sample_weight)
    return _ratio(2 * tp, 2 * tp + fp + fn, average)


def auc(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """Share of (member, non-member) pairs in which the member scores higher, ties counting ½.

    With two classes, both values are that of the second class's probability.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9])
    0.875
    """
    y, proba, weights = check_weighted(y_true, y_proba, labels, sample_weight)
    # Two classes share one ranking: 1 - p would round small values of p into ties.
    columns = [1, 1] if proba.shape[1] == 2 else range(proba.shape[1])
    wins, pairs = [], []
    for k in columns:
        inside, outside = y == k, y != k
        beaten = count_below(proba[inside, k], proba[outside, k], part(weights, outside))
        wins.append(weighted(beaten, part(weights, inside)).sum())
        pairs.append(weighted(inside, weights).sum() * weighted(outside, weights).sum())
    return _ratio(np.minimum(wins, pairs), np.array(pairs), average)


def count_below(values: NDArray, others: NDArray, weights: NDArray | None) -> NDArray:
    """For each value, the number or the weight of the others below it, ties counting ½."""
    ordered = np.sort(others)
    below, below_or_tied = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    if weights is None:
        return (below + below_or_tied) / 2
    totals = np.append(0, weights[np.argsort(others)].cumsum())
    return (totals[below] + totals[below_or_tied]) / 2


def _count(
    y_true: ArrayLike, y_proba: ArrayLike, labels: ArrayLike | None, sample_weight: ArrayLike | None
) -> tuple[NDArray, ...]:
    """Return TP, FP, FN and TN, each with one entry per class."""
    matrix = confusion_matrix(y_true, y_proba, labels=labels, sample_weight=sample_weight)
    tp, members = np.diag(matrix), matrix.sum(axis=1)
    fp, fn = matrix.sum(axis=0) - tp, members - tp
    # In this order, sums of weights leave exactly 0 where all rows are of one class.
    return tp, fp, fn, np.maximum(members.sum() - members - fp, 0)


def _ratio(numerator: NDArray, denominator: NDArray, average: Average) -> PerClass:
    check_choice("average", average, ("macro", None))
    defined = denominator > 0
    values = np.divide(numerator, denominator, out=np.full(len(defined), np.nan), where=defined)
    if average is None:
        return values
    return float(values[defined].mean()) if defined.any() else float("nan")
