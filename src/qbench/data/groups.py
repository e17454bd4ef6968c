"""Keep a data set's copies in one fold, and say what was found."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.grouping import copies
from qbench.grouping.codes import has_kin, is_grouped, joined
from qbench.grouping.near import near_copies
from qbench.support.errors import QbenchError

NO_GROUP = "--no-group (in a study, `no_group: true`)"
NEAR = "near copies, as repeated measurements are"
# Copies of a smaller share of each class cannot lower a score by more than that share.
LEAST_SHARE = 0.02
# A larger group is a fold or more by itself.
LARGEST_SHARE = 0.3


def find_copies(data: Dataset) -> tuple[dict[str, NDArray], str]:
    """Return the groups of `data.rows` by what they are, and a doubt about further rows."""
    X, y = data.X[data.rows], data.y[data.rows]
    found, columns = {}, dict(data.columns)
    for name in data.texts:
        # Here a text is a category, and not its length.
        texts = data.strings[name][data.rows]
        X[:, list(columns).index(name)], columns[name] = pd.factorize(texts)[0], []
        found[f"equal in their label and in the text {name!r}"] = copies.text_copies(texts, y)
    exact, doubt = copies.exact_copies(X, y)
    found = {"exact copies": exact} | found
    if data.columns:
        undated = [j for j, name in enumerate(data.columns) if name not in data.dates]
        if (j := copies.column_that_hides_copies(X[:, undated])) is not None:
            del undated[j]
        if 0 < len(undated) < X.shape[1]:
            ignored = ", ".join(repr(n) for j, n in enumerate(data.columns) if j not in undated)
            found[f"copies but for {ignored}"] = copies.exact_copies(X[:, undated], y)[0]
        names = [name for name, levels in columns.items() if levels is None]
        numbers = X[:, [levels is None for levels in columns.values()]]
        partial, fixed = copies.partial_copies(numbers, y)
        shown = ", ".join(repr(names[j]) for j in fixed[:3]) + ", ..." * (len(fixed) > 3)
        found[f"equal in their label and in {shown}"] = partial
        # Repeated measurements differ in their dates.
        X = numbers[:, [name not in data.dates for name in names]]
    found[NEAR] = near_copies(X, y)
    return {what: groups for what, groups in found.items() if is_grouped(groups)}, doubt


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
        together, repeats = joined(groups, own), _repeats(groups, own)
        # Some near copies are different subjects by chance. A column that names them knows better.
        is_known = what == NEAR and data.group and repeats.sum() < _repeats(rows, own).sum() / 2
        adds_enough = (np.bincount(y, repeats) >= LEAST_SHARE * np.bincount(y).clip(1)).any()
        if adds_enough and can_join(groups, together) and not is_known:
            groups = together
            reasons.append(f"{has_kin(own).sum():,} rows are {what}")
    if not reasons:
        return data
    note = (
        f"Grouped, since chance does not explain it: {'; '.join(reasons)}. That makes "
        f"{groups.max() + 1:,} groups, and each stays in one fold. {NO_GROUP} turns this off."
    )
    return replace(data, groups=spread(groups, data), notes=[*data.notes, note])


def can_join(groups: NDArray, together: NDArray) -> bool:
    """Rows that link different centres would chain them all together."""
    limit = max(LARGEST_SHARE * len(groups), np.bincount(groups).max())
    return bool(np.bincount(together).max() <= limit)


def spread(groups: NDArray, data: Dataset) -> NDArray:
    """From the groups of `data.rows` to those of all rows. A row that is left out is alone."""
    everyone = groups.max() + 1 + np.arange(len(data.y))
    everyone[data.rows] = groups
    return everyone


def _repeats(groups: NDArray, sets: NDArray) -> NDArray:
    """Mark the rows that repeat an earlier row of another group."""
    return groups != groups[np.unique(sets, return_index=True)[1][sets]]
