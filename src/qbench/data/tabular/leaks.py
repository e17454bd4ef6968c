"""Warn of data leakage, which makes test scores too good. No model uses what is fitted here."""

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.grouping.codes import shuffled_with_ranks

# A column leaks the label if it avoids this share of the errors of always guessing the
# largest class. Unlike accuracy, this means the same for balanced and for rare classes.
ERRORS_AVOIDED = 0.9
# Avoiding fewer errors than this may be luck.
MIN_ERRORS = 8
MAX_ROWS = 20_000
ADVICE = "If it is not known before the label is, leave it out with --drop (in a study, `drop`)."


def leak_warnings(data: Dataset) -> list[str]:
    # Subsample a large table, but keep enough rows of each rare class.
    rows, ranks = shuffled_with_ranks(data.rows, data.y)
    rows = rows[(np.arange(len(rows)) < MAX_ROWS) | (ranks < 5 * MIN_ERRORS)]
    y, warnings = data.y[rows], []
    for (name, levels), column in zip(data.columns.items(), data.X.T, strict=True):
        values = column[rows]
        if (label := _class_of_missing(np.isnan(values), y)) is not None:
            warnings.append(
                f"Whether {name!r} is missing predicts the class {data.classes[label]!r} almost "
                f"alone, so it may leak the label. {ADVICE}"
            )
        elif _predicts_label(values, y, levels is None):
            warnings.append(
                f"{name!r} predicts the label almost alone, so it may leak it. {ADVICE}"
            )
    return warnings


def _is_leak(errors: NDArray | int, baseline_errors: NDArray | int) -> NDArray:
    avoided = np.subtract(baseline_errors, errors)
    return (avoided >= MIN_ERRORS) & (avoided >= ERRORS_AVOIDED * baseline_errors)


def _class_of_missing(missing: NDArray, y: NDArray) -> int | None:
    """Find a class that can be predicted from whether the value is missing."""
    sizes = np.bincount(y)
    for marked in (missing, ~missing):
        errors = marked.sum() + sizes - 2 * np.bincount(y[marked], minlength=len(sizes))
        found = _is_leak(errors, np.minimum(sizes, len(y) - sizes))
        if found.any():
            return int(found.argmax())
    return None


def _predicts_label(values: NDArray, y: NDArray, is_numeric: bool) -> bool:
    """Predict each row from the other rows with a similar value."""
    # Ranks, since trees work in float32. Missing values come last.
    bins = np.unique(values, return_inverse=True)[1]
    n_classes, baseline_errors = y.max() + 1, len(y) - np.bincount(y).max()
    if is_numeric and bins.max() > n_classes:
        # Along the sorted column, the label changes at most once between two of the tree's leaves,
        # and twice for each error. So most columns need no tree.
        n_changes = np.count_nonzero(np.diff(y[np.argsort(bins)]))
        if not _is_leak((n_changes - n_classes) // 2, baseline_errors):
            return False
        from sklearn.tree import DecisionTreeClassifier  # slow to import

        tree = DecisionTreeClassifier(max_leaf_nodes=n_classes + 1, random_state=0)
        bins = tree.fit(bins[:, None], y).apply(bins[:, None])
    counts = np.zeros((bins.max() + 1, n_classes), np.int32)
    np.add.at(counts, (bins, y), 1)
    second, largest = np.sort(counts, axis=1)[:, -2:].T
    # A row does not vote for itself, or a column of unique values would seem perfect.
    return bool(_is_leak(len(y) - largest[largest - 1 > second].sum(), baseline_errors))
