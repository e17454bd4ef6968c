"""Keep a data set's copies in one fold, and say what was found."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.errors import QbenchError
from qbench.grouping.codes import has_kin, is_grouped, joined
from qbench.grouping.copies import exact_copies, partial_copies
from qbench.grouping.near import near_copies

NO_GROUP = "--no-group (in a study, `no_group: true`)"
# Copies of a smaller share of each class cannot lower a score by more than that share.
LEAST_SHARE = 0.02
# A larger group is a fold or more by itself.
LARGEST_SHARE = 0.3


def find_copies(data: Dataset) -> tuple[dict[str, NDArray], str]:
    """Return the groups of `data.rows` by what they are, and a doubt about further rows."""
    X, y = data.X[data.rows], data.y[data.rows]
    exact = exact_copies(X, y)
    found = {"exact copies": exact.groups}
    if data.columns:
        names = [name for name, levels in data.columns.items() if levels is None]
        numbers = X[:, [levels is None for levels in data.columns.values()]]
        partial, fixed = partial_copies(numbers, y)
        shown = ", ".join(repr(names[j]) for j in fixed[:3]) + ", ..." * (len(fixed) > 3)
        found[f"equal in their label and in {shown}"] = partial
        # Repeated measurements differ in their dates.
        X = numbers[:, [name not in data.dates for name in names]]
    found["near copies, as repeated measurements are"] = near_copies(X, y)
    return {what: groups for what, groups in found.items() if is_grouped(groups)}, exact.doubt


def with_copies_grouped(data: Dataset, where: str, no_group: bool) -> Dataset:
    """`data.groups` and `data.kin` have what a column says, if one does."""
    rows, y = data.rows, data.y[data.rows]
    found, doubt = find_copies(data)
    groups = joined(rows if data.groups is None else data.groups[rows])
    if doubt and data.groups is None and not no_group:
        raise QbenchError(
            f"{where}: {doubt}. If those are copies, as after oversampling or a repeated export, "
            "they make scores look too good: remove them, or number the original rows in a column "
            f"and name it with --group. If they are different cases, add {NO_GROUP}."
        )
    kin = joined(rows if data.kin is None else data.kin[rows], *found.values())
    data = replace(data, kin=spread(kin, data) if is_grouped(kin) else None)
    reasons = []
    for what, own in {} if no_group else found.items():
        together = joined(groups, own)
        # Copies in different centres would chain them all together.
        limit = max(LARGEST_SHARE * len(rows), np.bincount(groups).max())
        if _adds_enough(groups, own, y) and np.bincount(together).max() <= limit:
            groups = together
            reasons.append(f"{has_kin(own).sum():,} rows are {what}")
    if not reasons:
        return data
    note = (
        f"Grouped, since chance does not explain it: {'; '.join(reasons)}. That makes "
        f"{groups.max() + 1:,} groups, and each stays in one fold. {NO_GROUP} turns this off."
    )
    return replace(data, groups=spread(groups, data), notes=[*data.notes, note])


def spread(groups: NDArray, data: Dataset) -> NDArray:
    """From the groups of `data.rows` to those of all rows. A row that is left out is alone."""
    everyone = groups.max() + 1 + np.arange(len(data.y))
    everyone[data.rows] = groups
    return everyone


def _adds_enough(groups: NDArray, copies: NDArray, y: NDArray) -> bool:
    """Whether many rows of some class repeat an earlier row of another group."""
    first = np.unique(copies, return_index=True)[1][copies]
    repeats = groups != groups[first]
    return bool((np.bincount(y, repeats) >= LEAST_SHARE * np.bincount(y).clip(1)).any())
