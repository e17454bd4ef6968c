"""Read the columns that are no features: the target, weights, times, centres and groups."""

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import LEFT_OUT
from qbench.data.groups import LARGEST_SHARE, NO_GROUP, can_join
from qbench.data.limits import MAX_CLASSES
from qbench.data.sources.source import Source
from qbench.data.tabular.columns import Column, read_category, remark_on_spellings
from qbench.data.tabular.times import read_times
from qbench.grouping.codes import joined
from qbench.support.errors import QbenchError
from qbench.tables.table import Table
from qbench.tables.values.spelling import PLAIN_NUMBER

# The default number of outer folds.
FEW_ROWS = 5
# More distinct numbers than this are a continuous target, unless they number classes from 0 or 1.
MANY_NUMBERS = 20
NO_LABEL = "Rows with no label are left out"
WEIGHT_RULE = "A weight is a number that is not negative. A row with the weight 0 is left out."
# If no centre has so many rows, the column names subjects.
CENTRE_ROWS = 10


def read_target(table: Table, name: str, listed: list[str] | None, is_categorical: bool) -> Column:
    """`listed` are the user's own classes. Rows without a label go into the table's warnings."""
    target = read_category(table, name, listed)
    labels = table.value_labels.get(name, {})
    by_code = [labels.get("0", ""), labels.get("1", "")]
    if listed is None and by_code[::-1] == target.levels:
        # As without their labels, the class with the code 1 comes second.
        target = read_category(table, name, by_code)
    levels, may_be_number = target.levels, listed is None and not is_categorical
    if levels and may_be_number and table.is_numeric(name) and _are_many(levels, table.n_rows):
        raise QbenchError(
            f"{table.path}: {name!r} looks continuous, with {len(levels):,} numbers from "
            f"{levels[0]} to {levels[-1]}, and qbench covers classification only. Bin it into "
            "classes or name another target. If these are classes, list it under `categorical`."
        )
    if (unlabelled := np.isnan(target.values)).all():
        raise QbenchError(f"{table.path}: {name!r} is empty. Name another target.")
    if unlabelled.any():
        spellings, index = table.spellings(name)
        markers = sorted(filter(None, (spellings[i] for i in np.unique(index[unlabelled]))))
        how = f" {markers[0]!r} counts as none, unless `classes` lists it." if markers else ""
        table.warnings.append(f"{NO_LABEL}: {table.first_of(unlabelled)}.{how}")
    return target


def _are_many(numbers: list[str], n_rows: int) -> bool:
    integers = all(PLAIN_NUMBER.fullmatch(number) and "." not in number for number in numbers)
    numbered = integers and int(numbers[0]) in (0, 1) and int(numbers[-1]) <= len(numbers)
    many = len(numbers) > (MANY_NUMBERS if integers else MANY_NUMBERS // 2)
    return many and not (numbered and 5 * len(numbers) <= n_rows)


def as_indices(codes: NDArray) -> NDArray:
    return np.nan_to_num(codes, nan=LEFT_OUT).astype(np.int64)


def check_classes(
    where: str, classes: list[str], y: NDArray, listed: list[str] | None
) -> list[str]:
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


def read_weights(table: Table, name: str, used: NDArray | bool = True) -> NDArray:
    """Only the rows where `used` is true need a weight. The others get 0."""
    if not table.is_numeric(name):
        raise QbenchError(f"{table.path}: {name!r} holds no weights, but text. {WEIGHT_RULE}")
    weights = np.where(used, table.numbers(name).astype(np.float64), 0)
    if (missing := np.isnan(weights)).any():
        where = f"in {name!r}: {table.first_of(missing)}"
        raise QbenchError(f"{table.path}: some rows have no weight {where}. {WEIGHT_RULE}")
    if (is_invalid := (weights < 0) | np.isinf(weights)).any():
        raise QbenchError(f"{table.cite(name, is_invalid)} is not a weight. {WEIGHT_RULE}")
    if np.any(used) and not weights.any():
        raise QbenchError(f"{table.path}: all weights in {name!r} are 0, so no row is left.")
    return weights


def describe_weights(name: str, weights: NDArray) -> str:
    """`weights` are those of the rows that have a label."""
    used = weights[weights > 0]
    n_equal = used.sum() ** 2 / (used @ used)
    note = (
        f"{name!r} holds sampling weights. The largest is {used.max() / used.min():,.3g} times the "
        f"smallest, and the {len(used):,} rows are as precise as about {n_equal:,.0f} with equal "
        "weights."
    )
    n_zero = len(weights) - len(used)
    return note + f" Rows with the weight 0 are left out: {n_zero:,}." * bool(n_zero)


def read_order(table: Table, name: str, listed: list[str] | None, used: NDArray) -> NDArray:
    """Each row's place among the distinct times."""
    times = read_times(table, name, listed)
    if len(levels := times.without_unused_levels(_filled(table, times, used)).levels or []) < 2:
        found = f"one time only, {levels[0]!r}" if levels else "no time"
        raise QbenchError(
            f"{table.path}: {name!r} holds {found}, so there are no later rows to test on. Name "
            "another column, or leave out --time (in a study, `time`)."
        )
    table.notes.append(f"{name!r} runs from {levels[0]} to {levels[-1]}.")
    return times.values


def _filled(table: Table, column: Column, used: NDArray) -> NDArray:
    """Mark the used rows that have a value, and warn of the others."""
    if (empty := used & np.isnan(column.values)).any():
        table.warnings.append(
            f"Rows with no {column.name!r} are left out: {empty.sum():,} of {used.sum():,}, "
            f"first on {table.place(int(empty.argmax()))}."
        )
    return used & ~empty


def read_centres(table: Table, name: str, listed: list[str] | None, used: NDArray) -> Column:
    """Rows without a centre are NaN. They could be from any, so no fold may train on them."""
    column = read_category(table, name, listed)
    remark_on_spellings(table, column)
    sizes = np.unique(column.values[_filled(table, column, used)], return_counts=True)[1]
    option = "--centres (in a study, `centres`)"
    if len(sizes) < 2:
        raise QbenchError(
            f"{table.path}: {name!r} holds fewer than two centres, so none can be left out. Name "
            f"another column, or leave out {option}."
        )
    if sizes.max() < CENTRE_ROWS:
        raise QbenchError(
            f"{table.path}: no value of {name!r} has {CENTRE_ROWS} rows, so {option} cannot score "
            "them apart. To keep each subject's rows in one fold, use --group."
        )
    table.notes.append(
        f"{name!r} names {len(sizes):,} centres, of {sizes.min():,} to {sizes.max():,} rows."
    )
    return column


def column_groups(table: Table, name: str) -> NDArray:
    """A row with no value is a group of its own."""
    labels, codes = table.labels(name)
    return np.where(codes < 0, len(labels) + np.cumsum(codes < 0) - 1, codes)


def read_subjects(
    table: Table, source: Source, identifiers: list[str], y: NDArray
) -> tuple[str | None, NDArray | None, NDArray | None]:
    """Return the `group`, `groups` and `kin` of `Dataset`, as far as the columns show them."""
    used, every = y != LEFT_OUT, {name: column_groups(table, name) for name in identifiers}
    sizes = {name: len(np.unique(own[used])) for name, own in every.items()}
    # Those that repeat. The one with the fewest groups comes first.
    found = {n: every[n] for n in sorted(every, key=sizes.__getitem__) if sizes[n] < used.sum()}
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
