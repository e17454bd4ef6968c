"""How well a model separates the classes. The prediction is the argmax (the first, on a tie).

The per-class measures are one-vs-rest, and are NaN where a denominator is 0.
``average="macro"`` gives the mean over the classes where they are defined, for two classes too;
``average=None`` gives one value per class.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbench.metrics.arguments import check_choice
from qbench.metrics.inputs import check_inputs

Average = Literal["macro"] | None
PerClass = float | NDArray[np.float64]


def confusion_matrix(
    y_true: ArrayLike, y_proba: ArrayLike, *, labels: ArrayLike | None = None
) -> NDArray[np.intp]:
    """Counts, with true classes in rows and predicted classes in columns."""
    y, proba = check_inputs(y_true, y_proba, labels)
    k = proba.shape[1]
    return np.bincount(y * k + proba.argmax(axis=1), minlength=k * k).reshape(k, k)


def accuracy(y_true: ArrayLike, y_proba: ArrayLike, *, labels: ArrayLike | None = None) -> float:
    """Share of rows whose prediction is right."""
    y, proba = check_inputs(y_true, y_proba, labels)
    return float(np.mean(proba.argmax(axis=1) == y))


def precision(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """TP / (TP + FP)."""
    tp, fp, _, _ = _count(y_true, y_proba, labels)
    return _ratio(tp, tp + fp, average)


def recall(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """TP / (TP + FN)."""
    tp, _, fn, _ = _count(y_true, y_proba, labels)
    return _ratio(tp, tp + fn, average)


def specificity(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """TN / (TN + FP)."""
    _, fp, _, tn = _count(y_true, y_proba, labels)
    return _ratio(tn, tn + fp, average)


def f1_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """2 TP / (2 TP + FP + FN)."""
    tp, fp, fn, _ = _count(y_true, y_proba, labels)
    return _ratio(2 * tp, 2 * tp + fp + fn, average)


def auc(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    average: Average = "macro",
) -> PerClass:
    """Share of (member, non-member) pairs in which the member scores higher, ties counting ½.

    With two classes, both values are that of the second class's probability.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.9])
    0.875
    """
    y, proba = check_inputs(y_true, y_proba, labels)
    # Two classes share one ranking: 1 - p would round small values of p into ties.
    columns = [1, 1] if proba.shape[1] == 2 else range(proba.shape[1])
    wins, pairs = [], []
    for k in columns:
        members, others = proba[y == k, k], np.sort(proba[y != k, k])
        below = np.searchsorted(others, members, "left")
        below_or_tied = np.searchsorted(others, members, "right")
        wins.append((below + below_or_tied).sum() / 2)
        pairs.append(len(members) * len(others))
    return _ratio(np.array(wins), np.array(pairs), average)


def _count(y_true: ArrayLike, y_proba: ArrayLike, labels: ArrayLike | None) -> tuple[NDArray, ...]:
    """Return TP, FP, FN and TN, each with one entry per class."""
    matrix = confusion_matrix(y_true, y_proba, labels=labels)
    tp = np.diag(matrix)
    fp, fn = matrix.sum(axis=0) - tp, matrix.sum(axis=1) - tp
    return tp, fp, fn, matrix.sum() - tp - fp - fn


def _ratio(numerator: NDArray, denominator: NDArray, average: Average) -> PerClass:
    check_choice("average", average, ("macro", None))
    defined = denominator > 0
    values = np.divide(numerator, denominator, out=np.full(len(defined), np.nan), where=defined)
    if average is None:
        return values
    return float(values[defined].mean()) if defined.any() else float("nan")
