"""Read the labels, and refuse those that no classifier can be scored on."""

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import LEFT_OUT
from qbench.data.limits import MAX_CLASSES
from qbench.data.tabular.columns import Column, read_category
from qbench.support.errors import QbenchError
from qbench.tables.table import Table
from qbench.tables.values.spelling import PLAIN_NUMBER

# The default number of outer folds.
FEW_ROWS = 5
# More distinct numbers than this are a continuous target, unless they number classes from 0 or 1.
MANY_NUMBERS = 20
NO_LABEL = "Rows with no label are left out"


def read_target(table: Table, name: str, listed: list[str] | None, is_categorical: bool) -> Column:
    """`listed` are the user's own classes. Rows without a label go into the table's warnings."""
    target = read_category(table, name, listed)
    labels = table.value_labels.get(name, {})
    by_code = [labels.get("0", ""), labels.get("1", "")]
    if listed is None and by_code[::-1] == target.levels:
        # As without their labels, the class with the code 1 comes second.
        target = read_category(table, name, by_code)
    if listed is None and not is_categorical:
        _refuse_continuous(table, target)
    if (unlabelled := np.isnan(target.values)).all():
        raise QbenchError(f"{table.path}: {name!r} is empty. Name another target.")
    if unlabelled.any():
        spellings, index = table.spellings(name)
        markers = sorted(filter(None, (spellings[i] for i in np.unique(index[unlabelled]))))
        how = f" {markers[0]!r} counts as none, unless `classes` lists it." if markers else ""
        table.warnings.append(f"{NO_LABEL}: {table.first_of(unlabelled)}.{how}")
    return target


def _refuse_continuous(table: Table, target: Column) -> None:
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


def as_indices(codes: NDArray) -> NDArray:
    return np.nan_to_num(codes, nan=LEFT_OUT).astype(np.int64)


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
