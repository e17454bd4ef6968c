"""Group a table's rows by the column that says whose they are."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from qbench.data.groups import LARGEST_SHARE, NO_GROUP
from qbench.data.tabular.identifiers import has_id_name, is_identifier, read_identifier
from qbench.grouping.codes import joined
from qbench.support.errors import QbenchError
from qbench.tables.dates import AmbiguousDatesError
from qbench.tables.table import Table


def column_groups(table: Table, name: str) -> NDArray:
    """A row with no value is a group of its own."""
    labels, codes = table.labels(name)
    return np.where(codes < 0, len(labels) + np.cumsum(codes < 0) - 1, codes)


def identifiers(table: Table, names: list[str], used: NDArray) -> list[str]:
    found = []
    for name in filter(has_id_name, names):
        with suppress(AmbiguousDatesError):
            column = read_identifier(table, name)
            # Two files that each count their rows from 1 share no subject.
            is_counter = column.levels is None and (np.diff(column.values) == 1).all()
            if is_identifier(column, used) and not is_counter:
                found.append(name)
    return found


def repeating(table: Table, names: list[str], used: NDArray) -> dict[str, NDArray]:
    """Each identifier that repeats, with its groups. The one with the fewest comes first."""
    found = {name: column_groups(table, name) for name in names}
    sizes = {name: len(np.unique(groups[used])) for name, groups in found.items()}
    return {n: found[n] for n in sorted(found, key=sizes.__getitem__) if sizes[n] < used.sum()}


def refuse_if_ambiguous(table: Table, found: dict[str, NDArray], y: NDArray, used: NDArray) -> None:
    """Several identifiers are no problem if one holds the others, as a patient does her visits."""
    name, groups = next(iter(found)), joined(*(each[used] for each in found.values()))
    sizes, own = np.bincount(groups), joined(found[name][used])
    choices = ", ".join(f"--group {name!r}" for name in found)
    if len(sizes) < own.max() + 1 and sizes.max() > LARGEST_SHARE * len(own):
        problem = (
            f"{' and '.join(map(repr, found))} all repeat, and no split can keep the rows of each "
            "together"
        )
    elif sizes.max() > LARGEST_SHARE * len(groups):
        problem = (
            f"{name!r} looks like an identifier, but one value has {sizes.max():,} of the "
            f"{len(groups):,} rows. If that value means “unknown”, name it with --missing"
        )
    elif np.median([len(np.unique(groups[y[used] == k])) for k in np.unique(y[used])]) == 1:
        problem = f"{name!r} looks like an identifier, but most classes have only one of its values"
    else:
        return
    raise QbenchError(
        f"{table.path}: {problem}. Choose what is new in the rows that the model will predict: "
        f"{choices} (in a study, `group`), or {NO_GROUP} to split by row. If {name!r} is a "
        "feature, name it with --keep."
    )
