"""Group a table's rows by the column that says whose they are."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import LEFT_OUT
from qbench.data.groups import LARGEST_SHARE, NO_GROUP, can_join
from qbench.data.sources.source import Source
from qbench.data.tabular.identifiers import has_id_name, is_identifier, read_identifier
from qbench.grouping.codes import joined
from qbench.support.errors import QbenchError
from qbench.tables.dates import AmbiguousDatesError
from qbench.tables.table import Table


def column_groups(table: Table, name: str) -> NDArray:
    """A row with no value is a group of its own."""
    labels, codes = table.labels(name)
    return np.where(codes < 0, len(labels) + np.cumsum(codes < 0) - 1, codes)


def find_identifiers(table: Table, names: list[str], used: NDArray) -> list[str]:
    found = []
    for name in filter(has_id_name, names):
        with suppress(AmbiguousDatesError):
            column = read_identifier(table, name)
            # Two files that each count their rows from 1 share no subject.
            is_counter = column.levels is None and (np.diff(column.values) == 1).all()
            if is_identifier(column, used) and not is_counter:
                found.append(name)
    return found


def read_subjects(
    table: Table, source: Source, identifiers: list[str], y: NDArray
) -> tuple[str | None, NDArray | None, NDArray | None]:
    """Return the `group`, `groups` and `kin` of `Dataset`, as far as the columns show them."""
    found = _repeating(table, identifiers, used := y != LEFT_OUT)
    free = {n: own for n, own in found.items() if n not in source.keep + source.categorical}
    others: list[str] = []
    if group := source.group:
        groups, why = column_groups(table, group), ""
        for name, own in free.items():
            together = joined(groups, own)
            is_new = len(np.unique(together[used])) < len(np.unique(groups[used]))
            if is_new and can_join(groups[used], together[used]):
                groups, others = together, [*others, name]
    elif free and not source.no_group:
        _refuse_if_ambiguous(table, {name: own[used] for name, own in free.items()}, y[used])
        (group, *others), groups = free, joined(*free.values())
        why = " It is an identifier that repeats, so its rows stay in one fold. "
        why += f"{NO_GROUP} turns this off."
    else:
        return None, None, joined(*found.values()) if found else None
    if n_alone := int((used & (table.labels(group)[1] < 0)).sum()):
        table.warnings.append(
            f"Rows with no {group!r} are each a group of their own: {n_alone:,} in all."
        )
    partners = "".join(f", together with {name!r}" for name in others)
    table.notes.append(f"{group!r} forms {len(np.unique(groups[used])):,} groups{partners}.{why}")
    # An identifier that crosses the groups is what a split can part.
    crossing = [own for own in found.values() if joined(own, groups).max() < joined(groups).max()]
    return group, groups, joined(*crossing) if crossing else groups


def _repeating(table: Table, names: list[str], used: NDArray) -> dict[str, NDArray]:
    """Each identifier that repeats, with its groups. The one with the fewest comes first."""
    found = {name: column_groups(table, name) for name in names}
    sizes = {name: len(np.unique(groups[used])) for name, groups in found.items()}
    return {n: found[n] for n in sorted(found, key=sizes.__getitem__) if sizes[n] < used.sum()}


def _refuse_if_ambiguous(table: Table, found: dict[str, NDArray], y: NDArray) -> None:
    """Several identifiers are no problem if one holds the others, as a patient does her visits."""
    name, groups = next(iter(found)), joined(*found.values())
    sizes, own = np.bincount(groups), joined(found[name])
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
    elif np.median([len(np.unique(groups[y == k])) for k in np.unique(y)]) == 1:
        problem = f"{name!r} looks like an identifier, but most classes have only one of its values"
    else:
        return
    raise QbenchError(
        f"{table.path}: {problem}. Choose what is new in the rows that the model will predict: "
        f"{choices} (in a study, `group`), or {NO_GROUP} to split by row. If {name!r} is a "
        "feature, name it with --keep."
    )
