"""Read the labels, and refuse those that no classifier can be scored on."""

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import LEFT_OUT
from qbench.data.limits import MAX_CLASSES
from qbench.data.tabular.columns import Column
from qbench.support.errors import QbenchError
from qbench.tables.table import Table
from qbench.tables.values.spelling import PLAIN_NUMBER

# The default number of outer folds.
FEW_ROWS = 5
# More distinct numbers than this are a continuous target, unless they number classes from 0 or 1.
MANY_NUMBERS = 20


def refuse_continuous(table: Table, target: Column) -> None:
    labels = target.levels or []
    if not labels or not table.is_numeric(target.name):
        return
    integers = all(PLAIN_NUMBER.fullmatch(label) and "." not in label for label in labels)
    numbered = integers and int(labels[0]) in (0, 1) and int(labels[-1]) <= len(labels)
    many = len(labels) > (MANY_NUMBERS if integers else MANY_NUMBERS // 2)
    if many and not (numbered and 5 * len(labels) <= table.n_rows):
        raise QbenchError(
            f"{table.path}: {target.name!r} looks continuous, with {len(labels):,} numbers "
            f"from {labels[0]} to {labels[-1]}, and qbench covers classification only. Bin it into "
            "classes or name another target. If these are classes, list it under `categorical`."
        )


def as_indices(target: Column) -> NDArray:
    return np.nan_to_num(target.values, nan=LEFT_OUT).astype(np.int64)


def check_classes(where: str, classes: list[str], y: NDArray, listed: bool) -> list[str]:
    """Refuse classes that cannot be split into folds, and return warnings for very small ones.

    A class of one row is most often a typo, and passes only if the user `listed` the classes.
    """
    counts = np.bincount(y[y != LEFT_OUT], minlength=len(classes))
    present = [label for label, count in zip(classes, counts, strict=True) if count]
    if len(present) < 2:
        found = f"a single class, {present[0]!r}" if present else "no row with a label"
        raise QbenchError(f"{where} has {found}. Classification needs at least two classes.")
    if len(classes) > MAX_CLASSES:
        raise QbenchError(
            f"{where} has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. Name another "
            "target, or merge classes."
        )
    single = [label for label, count in zip(classes, counts, strict=True) if count == 1]
    if single and not listed:
        others = f" (and so do {len(single) - 1:,} more)" if len(single) > 1 else ""
        raise QbenchError(
            f"{where}: the class {single[0]!r} has a single row{others}, so it cannot be both "
            "trained and tested on. Correct the label, remove the row, or list all labels under "
            "`classes` to keep it."
        )
    return [
        f"The class {label!r} has too few rows for every fold to have one ({count}), so its "
        "scores are unreliable. Consider merging it with another."
        for label, count in zip(classes, counts, strict=True)
        if count < FEW_ROWS
    ]
