"""How well a model separates the classes. The prediction is the argmax (the first, on a tie).

The per-class measures are one-vs-rest, and are NaN where a denominator is 0.
``average="macro"`` gives the mean over the classes where they are defined, for two classes too;
``average=None`` gives one value per class.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.arguments import check_choice
from qbench.metrics.predictions import Predictions, public
from qbench.metrics.weights import part, weighted

Average = Literal["macro"] | None
PerClass = float | NDArray[np.float64]


@public
def confusion_matrix(rows: Predictions) -> NDArray:
    """Counts, with true classes in rows and predicted classes in columns.

    With `sample_weight`, each row counts as its weight divided by the mean weight.
    """
    return _confusions(rows)


@public
def accuracy(rows: Predictions) -> float:
    """Share of rows whose prediction is right."""
    return rows.mean(rows.correct)


@public
def precision(rows: Predictions, *, average: Average = "macro") -> PerClass:
    """TP / (TP + FP)."""
    tp, fp, _, _ = _count(rows)
    return _ratio(tp, tp + fp, average)


@public
def recall(rows: Predictions, *, average: Average = "macro") -> PerClass:
    """TP / (TP + FN)."""
    tp, _, fn, _ = _count(rows)
    return _ratio(tp, tp + fn, average)


@public
def specificity(rows: Predictions, *, average: Average = "macro") -> PerClass:
    """TN / (TN + FP)."""
    _, fp, _, tn = _count(rows)
    return _ratio(tn, tn + fp, average)


@public
def f1_score(rows: Predictions, *, average: Average = "macro") -> PerClass:
    """2 TP / (2 TP + FP + FN)."""
    tp, fp, fn, _ = _count(rows)
    return _ratio(2 * tp, 2 * tp + fp + fn, average)


@public
def auc(rows: Predictions, *, average: Average = "macro") -> PerClass:
    """Share of (member, non-member) pairs in which the member scores higher, ties counting ½.

    With two classes, both values are that of the second class's probability.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9])
    0.875
    """
    y, proba, weights = rows.y, rows.proba, rows.sample_weight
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


def _confusions(rows: Predictions) -> NDArray:
    k, predicted = rows.proba.shape[1], rows.proba.argmax(axis=1)
    return np.bincount(rows.y * k + predicted, rows.sample_weight, k * k).reshape(k, k)


def _count(rows: Predictions) -> tuple[NDArray, ...]:
    """Return TP, FP, FN and TN, each with one entry per class."""
    matrix = _confusions(rows)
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
