"""Decide what a column holds, and put it in one array of floats."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qbench.support.errors import QbenchError, suggest
from qbench.tables.dates import holds_dates, read_dates
from qbench.tables.formats.layout import CATEGORIES
from qbench.tables.table import Table
from qbench.tables.values.notation import FEW
from qbench.tables.values.spelling import MISSING, PLAIN_NUMBER, fold, identity

# 12 kg, <0.5 or EUR 3.50.
AMOUNT = re.compile(r"[<>≤≥~]?=? ?[-+]?\d[\d.,]* ?[^\d\s]{0,8}|\D{1,4}\d[\d,]*[.,]\d+")
# Fewer values such as "2 years" are ordinal, and work well as categories.
MANY_AMOUNTS = 20
LIST = "list the values under `levels`, or the target's under `classes`."


@dataclass(frozen=True)
class Column:
    """`values` are numbers, days, lengths of texts, or indices into `levels`; NaN where missing."""

    name: str
    values: NDArray
    levels: list[str] | None = None
    is_date: bool = False
    date_order: str | None = None
    last_year: int | None = None
    is_text: bool = False

    def filled(self, used: NDArray) -> NDArray:
        return self.values[used & ~np.isnan(self.values)]

    def without_unused_levels(self, used: NDArray) -> Self:
        """Keep the levels of the rows where `used` is true. The other rows become missing."""
        if self.levels is None:
            return self
        present = np.unique(self.filled(used))
        values = np.where(used & ~np.isnan(self.values), present.searchsorted(self.values), np.nan)
        return replace(self, values=values, levels=[self.levels[int(i)] for i in present])

    @property
    def holds_amounts(self) -> bool:
        """Whether these are measurements that were read as categories because of a unit or sign."""
        levels = self.levels or []
        n_amounts = sum(AMOUNT.fullmatch(level) is not None for level in levels[:1000])
        return len(levels) > MANY_AMOUNTS and n_amounts > 0.9 * len(levels[:1000])


def read_feature(table: Table, name: str) -> Column:
    declared = table.declared.get(name)
    if declared in (None, "untyped", "number") and table.is_numeric(name):
        values = table.numbers(name).astype(np.float64)
        missing = np.isnan(values)
        # One value among blanks is a yes/no flag. As a number, it would be constant after imputing.
        is_flag = missing.any() and not missing.all() and np.ptp(values[~missing]) == 0
        if not is_flag:
            return Column(name, values)
    elif declared not in CATEGORIES and holds_dates(table, name):
        days, order, last_year = read_dates(table, name)
        return Column(name, days, is_date=True, date_order=order, last_year=last_year)
    return read_category(table, name)


def read_category(table: Table, name: str, listed: list[str] | None = None) -> Column:
    """Read a column as levels: the listed ones in their order, or else those that it holds."""
    labels, codes = table.labels(name, listed or ())
    if listed is None:
        return Column(name, np.where(codes < 0, np.nan, codes), labels)
    position = {level: i for i, level in enumerate(listed)}
    if len(position) < len(listed):
        raise QbenchError(f"{table.path}: the list {listed} for {name!r} names a value twice.")
    for i, label in enumerate(labels):
        if label not in position:
            raise QbenchError(
                f"{table.path}, {table.place(int(np.argmax(codes == i)))}: {label!r} is not "
                f"listed for {name!r}. {suggest(label, listed)}"
            )
    return Column(name, np.array([*map(position.get, labels), np.nan])[codes], listed)


def read_strings(table: Table, name: str, wanted: NDArray | bool = True) -> NDArray:
    """Each row's cell as it is written, or None if it is missing or not wanted."""
    cells, index = table.spellings(name)
    markers = {"", *MISSING, *table.markers}
    strings = [None if fold(cell) in markers else cell for cell in cells]
    return np.array([*strings, None], object)[np.where(wanted, index, -1)]


def read_text(table: Table, name: str) -> Column:
    """Its number is its length, in characters."""
    lengths = [np.nan if text is None else len(text) for text in read_strings(table, name)]
    return Column(name, np.array(lengths, np.float64), is_text=True)


def remark_on_spellings(table: Table, column: Column) -> None:
    """Give the table a note on what was read as missing, and warnings of similar spellings."""
    # Among a few numbers, "None" may be a grade, and 3.10 a version. Among measurements, neither.
    is_measured = column.levels is None and len(np.unique(column.values)) > 2 * FEW
    if is_measured or table.declared.get(column.name) in CATEGORIES:
        return
    name, (spellings, index) = column.name, table.spellings(column.name)
    codes = np.empty(len(spellings))
    codes[index] = column.values
    alike: dict[str, dict[str, float]] = {}
    markers = []
    for spelling, code in sorted(zip(spellings, codes.tolist(), strict=True)):
        if np.isnan(code):
            markers += [spelling] * (fold(spelling) not in table.markers | {"", "?"})
        else:
            # 1 and 1.0 are one spelling here.
            key = fold(spelling)
            is_plain = PLAIN_NUMBER.fullmatch(spelling) and identity(spelling) == key
            alike.setdefault(key, {})[key if is_plain else spelling] = code
    if shown := ", ".join(map(repr, markers)):
        table.notes.append(f"In {name!r}, {shown} is read as missing. If it is a value, {LIST}")
    warnings = {}
    for group in (group for group in alike.values() if len(group) > 1):
        is_merged = len(set(group.values())) == 1
        how = "one value. If they differ" if is_merged else "different values. If they are the same"
        examples = " and ".join(map(repr, list(group)[:3]))
        warnings[how] = f"In {name!r}, spellings such as {examples} count as {how}, {LIST}"
    table.warnings += warnings.values()
