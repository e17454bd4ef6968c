"""Check labels and probabilities once, for every metric."""

from numbers import Integral
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

View = Literal["top_label", "positive"] | int

RANGE_TOLERANCE = 1e-9
SUM_TOLERANCE = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-6}
# Temporary arrays of this size stay in the processor's cache, and need no new memory pages.
BLOCK_SIZE = 2**16
FEW_CLASSES = 24


def row_blocks(n_rows: int, numbers_per_row: int) -> list[slice]:
    step = max(1, BLOCK_SIZE // numbers_per_row)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def check_probabilities(y_proba: ArrayLike) -> NDArray[np.float64]:
    given = np.asarray(y_proba)
    if given.ndim not in (1, 2) or given.size == 0:
        raise ValueError(f"y_proba must have shape (n,) or (n, K), n >= 1: got {given.shape}.")
    rows = given.astype(np.float64, copy=False).reshape(len(given), -1)
    tolerance = SUM_TOLERANCE.get(given.dtype.type.__name__, SUM_TOLERANCE["float64"])

    # `sum` is slow along a short last axis, and would warn of infinities.
    bad = (np.abs(np.einsum("ik->i", rows) - 1) > tolerance) & (rows.shape[1] > 1)
    # Written so that NaN fails too.
    if needs_clipping := not (rows.min() >= 0 and rows.max() <= 1):
        bad |= ~((rows >= -RANGE_TOLERANCE) & (rows <= 1 + RANGE_TOLERANCE)).all(axis=1)
    if bad.any():
        raise ValueError(
            f"Expected probabilities, but row {bad.argmax()} (counting from 0) is "
            f"{rows[bad.argmax()]}: entries must lie in [0, 1] and each row must sum to 1. If "
            "these are logits, apply a softmax."
        )
    if needs_clipping:
        rows = rows.clip(0, 1)
    return np.hstack([1 - rows, rows]) if rows.shape[1] == 1 else rows


def view_pairs(y: NDArray, proba: NDArray, view: View) -> tuple[NDArray, NDArray]:
    """Return each row's probability of the viewed event, and whether it happened."""
    n_classes = proba.shape[1]
    if view == "top_label" and n_classes <= FEW_CLASSES:
        # argmax makes a call per row, which takes longer than reading a short one.
        columns = np.ascontiguousarray(proba.T)
        largest, countdown = columns.max(axis=0), np.arange(n_classes, 0, -1, dtype=np.uint8)
        return largest, n_classes - ((columns == largest) * countdown[:, None]).max(axis=0) == y
    if view == "top_label":
        return proba.max(axis=1), proba.argmax(axis=1) == y
    if view == "positive" and n_classes == 2:
        return proba[:, 1], y == 1
    if isinstance(view, Integral) and 0 <= int(view) < n_classes:
        return proba[:, int(view)], y == view
    raise ValueError(
        f"view must be 'top_label', 'positive' (two classes only) or a column in "
        f"0..{n_classes - 1}: got {view!r} with {n_classes} classes."
    )


def number_labels(
    name: str, labels: ArrayLike, n_rows: int, sort: bool = False
) -> NDArray[np.intp]:
    """Number one label for each row from 0, in the order of appearance unless they are sorted."""
    if np.shape(labels) != (n_rows,):
        raise ValueError(f"{name} must have shape ({n_rows},), got {np.shape(labels)}.")
    codes = pd.factorize(np.asarray(labels), sort=sort)[0]
    if codes.min(initial=0) < 0:
        raise ValueError(f"{name} has no value in row {codes.argmin()}.")
    return codes


def check_groups(
    groups: ArrayLike | None, n_rows: int, kept: NDArray | slice = slice(None)
) -> NDArray[np.intp] | None:
    """Number the groups of the `kept` rows from 0. None means that every row is its own group."""
    if groups is None:
        return None
    codes = pd.factorize(number_labels("groups", groups, n_rows, sort=True)[kept], sort=True)[0]
    return codes if codes.max(initial=-1) + 1 < len(codes) else None


def resampled_groups(groups: ArrayLike | None, n_rows: int) -> NDArray[np.intp] | None:
    """As `check_groups`. Within a single group, such as one site, the rows are all that varies."""
    codes = check_groups(groups, n_rows)
    return codes if codes is not None and codes.max() > 0 else None


def column_indices(y: NDArray, n_classes: int, labels: ArrayLike | None) -> NDArray[np.intp]:
    if labels is None and y.dtype.kind in "biuf":
        in_range = y.min() >= 0 and y.max() < n_classes
        if in_range and (y.dtype.kind != "f" or (y == y.round()).all()):
            return y.astype(np.intp, copy=False)

    try:
        distinct, inverse = np.unique(y, return_inverse=True)
    except TypeError:
        raise ValueError("y_true has missing labels, or mixes labels of several types.") from None
    found = distinct.tolist()
    if any(label is None or label != label for label in found):
        raise ValueError("y_true has missing labels: leave those rows out.")
    if labels is None:
        if len(found) != n_classes:
            raise ValueError(
                f"y_true has {len(found)} distinct labels but y_proba has {n_classes} classes: "
                "pass `labels` to name the columns in order."
            )
        return inverse

    declared = np.asarray(labels).tolist()
    column_of = {label: column for column, label in enumerate(declared)}
    if not len(declared) == len(column_of) == n_classes:
        raise ValueError(
            f"labels must name each of y_proba's {n_classes} classes once: got {declared}."
        )
    for index, label in enumerate(found):
        if label not in column_of:
            row = int(np.argmax(inverse == index))
            raise ValueError(f"Row {row} has label {label!r}, which is not in labels={declared}.")
    return np.array([column_of[label] for label in found], np.intp)[inverse]
