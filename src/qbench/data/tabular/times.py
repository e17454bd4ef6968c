"""Put a table's rows in the order of a column of times."""

import re

import numpy as np
from numpy.typing import NDArray

from qbench.data.tabular.columns import Column, read_category
from qbench.support.errors import QbenchError
from qbench.tables.dates import holds_dates, read_dates
from qbench.tables.table import Table
from qbench.tables.values.spelling import MISSING_AMONG_NUMBERS, fold

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A month, quarter, half-year or week: 2024-03, Mar 2024, 2024Q1, H2 2024, 2024-W07.
PART = rf"(?P<unit>[qhwm]?)(?P<number>\d\d?)|(?P<month>{'|'.join(MONTHS)})[a-z]*"
YEAR = r"(?P<year>\d{4})"
PERIODS = [re.compile(rf"{YEAR}[-/_ ]?(?:{PART})"), re.compile(rf"(?:{PART})[-/_., ]*{YEAR}")]
# These pass for numbers, whose order is not that of the times: 09.2023, 2023.9 and 31122023.
# As a number, 09.2020 loses its last digit.
MONTH_DOT_YEAR = re.compile(r"(0?[1-9]|[1-4]\d|5[0-3])\.(19|20)\d\d?")
YEAR_DOT_MONTH = re.compile(r"(19|20)\d\d\.([1-9]|1[0-2])")
YEAR_DOT_WEEK = re.compile(r"(19|20)\d\d\.([1-9]|[1-4]\d|5[0-3])")
YEAR_LAST = re.compile(r"(0?[1-9]|1[0-2]|(0?[1-9]|[12]\d|3[01])(0[1-9]|[12]\d|3[01]))(19|20)\d\d")
ANY_THEN_YEAR = re.compile(r"\d{1,4}(19|20)\d\d")
# Without leading zeros: 20227 beside 202210, 202311 beside 20231231, and 227 beside 2210.
YEAR_THEN_PERIOD = re.compile(r"(19|20)\d\d(0?[1-9]|[1-4]\d|5[0-3])")
YEAR_THEN_ANY = re.compile(r"(19|20)\d{3,6}")
SHORT_YEAR_THEN_MONTH = re.compile(r"\d\d([1-9]|1[0-2])")
SHORT_YEAR_LAST = re.compile(r"(0?[1-9]|[12]\d|3[01])(0[1-9]|[12]\d|3[01])\d\d")
REMEDY = "Write times as numbers, or like 2024-01-31, 2024-01 or 2024Q1."


def read_times(table: Table, name: str, listed: list[str] | None = None) -> Column:
    """The levels are the distinct times, earliest first. `listed` gives that order."""
    cells, index = table.spellings(name)
    if listed:
        values = read_category(table, name, listed).values
    elif table.is_numeric(name):
        values = _numbers(table, name)
    elif holds_dates(table, name):
        values = read_dates(table, name, is_past=True)[0]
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
    # A workbook's 2023.9 comes as 20239e-1.
    written = (cells[i].strip() for i in np.unique(index[~np.isnan(values)]))
    texts = [(fold(t) if "e" in t else t).replace(",", ".").removesuffix(".0") for t in written]
    is_uneven = len(set(map(len, texts))) > 1
    if is_uneven and all(map(YEAR_THEN_PERIOD.fullmatch, texts)):
        return np.where(values < 100_000, values // 10 * 100 + values % 10, values)
    if len(texts) > 1 and _are_out_of_order(texts, is_uneven):
        raise QbenchError(
            f"{table.path}: {name!r} seems to hold months or dates, such as {texts[0]!r}. As "
            "numbers, they would be in the wrong order. Write them like 2024-01 or 2024-01-31."
        )
    return values


def _are_out_of_order(texts: list[str], is_uneven: bool) -> bool:
    def all_match(form: re.Pattern) -> bool:
        return all(map(form.fullmatch, texts))

    def n_distinct(start: int | None, stop: int | None) -> int:
        return len({text[start:stop] for text in texts})

    if all_match(MONTH_DOT_YEAR) or all_match(YEAR_LAST):
        return True
    if all_match(YEAR_THEN_ANY):
        return is_uneven
    # Other numbers can have these forms by chance, so they count only if there are enough.
    is_unpadded = (
        all_match(YEAR_DOT_MONTH)
        or (all_match(YEAR_DOT_WEEK) and n_distinct(5, None) > 12)
        or (all_match(SHORT_YEAR_THEN_MONTH) and n_distinct(2, None) > 5)
    )
    # In 310124, the days vary more than the years do.
    has_few_years = n_distinct(None, -4) > max(n_distinct(-2, None), 11)
    ends_in_year = all_match(ANY_THEN_YEAR) or (all_match(SHORT_YEAR_LAST) and has_few_years)
    return (is_uneven and is_unpadded) or ends_in_year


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
                f"{table.cite(name, codes == i)} {fault}. {REMEDY} Or list them in their order, "
                "under `levels` in a study."
            )
        part = MONTHS.index(found["month"]) + 1 if found["month"] else int(found["number"])
        values[i] = 100 * int(found["year"]) + part
    return values[codes]
