"""Put a table's rows in the order of a column of times."""

import re

import numpy as np
from numpy.typing import NDArray

from qbench.data.tabular.columns import Column
from qbench.errors import QbenchError
from qbench.tables.dates import AmbiguousDatesError, holds_dates, read_dates
from qbench.tables.table import Table
from qbench.tables.values.spelling import MISSING_AMONG_NUMBERS

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A month, quarter, half-year or week: 2024-03, Mar 2024, 2024Q1, H2 2024, 2024-W07.
PART = rf"(?P<unit>[qhwm]?)(?P<number>\d\d?)|(?P<month>{'|'.join(MONTHS)})[a-z]*"
YEAR = r"(?P<year>\d{4})"
PERIODS = [re.compile(rf"{YEAR}[-/_ ]?(?:{PART})"), re.compile(rf"(?:{PART})[-/_., ]*{YEAR}")]
# These pass for numbers, whose order is not that of the times: 09.2023, 2023.9 and 31122023.
MONTH_DOT_YEAR = re.compile(r"(0?[1-9]|1[0-2])\.(19|20)\d\d")
YEAR_DOT_MONTH = re.compile(r"(19|20)\d\d\.([1-9]|1[0-2])")
YEAR_LAST = re.compile(r"(0?[1-9]|1[0-2]|(0?[1-9]|[12]\d|3[01])(0[1-9]|[12]\d|3[01]))(19|20)\d\d")
REMEDY = "Write times as numbers, or like 2024-01-31, 2024-01 or 2024Q1."


def read_times(table: Table, name: str, listed: list[str] | None = None) -> Column:
    """The levels are the distinct times, earliest first. `listed` gives that order."""
    cells, index = table.spellings(name)
    if listed:
        labels, codes = table.labels(name, listed)
        places = [listed.index(label) if label in listed else None for label in labels]
        if None in places:
            raise QbenchError(
                f"{table.path}: the time {labels[places.index(None)]!r} is not listed for "
                f"{name!r}. Add it under `levels`."
            )
        values = np.array([*places, np.nan])[codes]
    elif table.is_numeric(name):
        values = _numbers(table, name)
    elif holds_dates(table, name):
        try:
            values = read_dates(table, name)[0]
        except AmbiguousDatesError as error:
            raise QbenchError(f"{table.path}, {error}") from error
    else:
        values = _periods(table, name)
    rows = np.flatnonzero(~np.isnan(values))
    _, first, ranks = np.unique(values[rows], return_index=True, return_inverse=True)
    order = np.full(table.n_rows, np.nan)
    order[rows] = ranks
    # pandas writes dates with a time of day, and years as 2024.0 if one is missing.
    texts = (
        re.sub(r"( 00:00:00(\.0+)?Z?|(?<=^\d{4})\.0)$", "", cells[i].strip())
        for i in index[rows[first]]
    )
    return Column(name, order, list(texts))


def _numbers(table: Table, name: str) -> NDArray:
    values, (cells, index) = table.numbers(name).astype(np.float64), table.spellings(name)
    texts = [cells[i].strip() for i in np.unique(index[~np.isnan(values)])]

    def all_match(form: re.Pattern) -> bool:
        return len(texts) > 1 and all(map(form.fullmatch, texts))

    is_unpadded = all_match(YEAR_DOT_MONTH) and len(set(map(len, texts))) > 1
    if is_unpadded or all_match(MONTH_DOT_YEAR) or all_match(YEAR_LAST):
        raise QbenchError(
            f"{table.path}: {name!r} seems to hold months or dates, such as {texts[0]!r}. As "
            "numbers, they would be in the wrong order. Write them like 2024-01 or 2024-01-31."
        )
    return values


def _periods(table: Table, name: str) -> NDArray:
    labels, codes = table.labels(name)
    values, units = np.full(len(labels) + 1, np.nan), set()
    for i, label in enumerate(labels):
        if label.lower() in MISSING_AMONG_NUMBERS:
            continue
        found = next(filter(None, (form.fullmatch(label.lower()) for form in PERIODS)), None)
        units.add((found["unit"] or "m") if found else None)
        if found is None or len(units) > 1:
            fault = "is not a time like the others" if found else "is not a time"
            raise QbenchError(
                f"{table.path}, {table.place(int(np.argmax(codes == i)))}: {label!r} in {name!r} "
                f"{fault}. {REMEDY} Or list them in their order, under `levels` in a study."
            )
        part = MONTHS.index(found["month"]) + 1 if found["month"] else int(found["number"])
        values[i] = 100 * int(found["year"]) + part
    return values[codes]
