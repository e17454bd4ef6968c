"""Convert a column of dates to the number of days since 1970."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.errors import QbenchError
from qbench.tables.table import Table
from qbench.tables.values.spelling import MISSING_AMONG_NUMBERS, fold

TIME = r"(?:[T ,]+(\d{1,2}:\d\d.*))?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){TIME}")
YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){TIME}")
IN_WORDS = re.compile(rf"(?i)(?:\d\d?[-. ]+{MONTH}|{MONTH} \d\d?)[-, ]+(?:\d{{4}}|\d\d){TIME}")
DAY_FIRST, MONTH_FIRST = "day first", "month first"
# Two-digit years from this one to 99 are in the 1900s, as in POSIX.
PIVOT = 69


class AmbiguousDatesError(QbenchError):
    """The column does not show whether 01/02/2024 is in January or in February."""


def holds_dates(table: Table, name: str) -> bool:
    cells = [cell for cell in table.spellings(name)[0][:200] if not _is_missing(table, cell)]
    forms = (YEAR_FIRST, YEAR_LAST, IN_WORDS)
    return 2 * sum(any(form.fullmatch(cell) for form in forms) for cell in cells) > len(cells)


def read_dates(table: Table, name: str, usual: str | None = None) -> tuple[NDArray, str | None]:
    """Return the days, and the order of day and month if the year comes last.

    `usual` is the order to assume if the column does not show it.
    """
    cells, index = table.spellings(name)

    def where(i: int) -> str:
        return f"{table.place(int(np.argmax(index == i)))}: {cells[i]!r} in {name!r}"

    year_last = {i: found for i, cell in enumerate(cells) if (found := YEAR_LAST.fullmatch(cell))}
    order = None
    if year_last and not (order := _order(list(year_last.values()), usual)):
        raise AmbiguousDatesError(
            f"{where(min(year_last))} could have the day or the month first. Write the dates "
            "like 2024-01-31."
        )
    texts = pd.Series([_year_first(cell, order) for cell in cells], dtype=object)
    timestamps = pd.to_datetime(texts, format="mixed", utc=True, errors="coerce")
    since_1970 = timestamps - pd.Timestamp(0, tz="UTC").as_unit("s")
    days = since_1970.dt.total_seconds().to_numpy() / 86_400
    for i in np.flatnonzero(np.isnan(days)):
        if not _is_missing(table, cells[i]):
            raise QbenchError(
                f"{table.path}, {where(int(i))} is not a date like the others. Write it like "
                "2024-01-31, or leave it empty."
            )
    return days[index], order


def _is_missing(table: Table, cell: str) -> bool:
    return cell.lower() in MISSING_AMONG_NUMBERS or fold(cell) in table.markers


def _order(dates: list[re.Match[str]], usual: str | None) -> str | None:
    if any(int(date[1]) > 12 for date in dates):
        return DAY_FIRST
    if any(int(date[2]) > 12 for date in dates):
        return MONTH_FIRST
    # Dates with points, such as 01.02.2024, usually have the day first.
    return usual or (DAY_FIRST if all("." in date[0][:3] for date in dates) else None)


def _year_first(cell: str, order: str | None) -> str | None:
    """Rewrite a date as year-month-day, so that pandas does not have to guess the order."""
    if date := YEAR_FIRST.fullmatch(cell):
        year, month, day, time = date.groups()
    elif date := YEAR_LAST.fullmatch(cell):
        first, second, year, time = date.groups()
        day, month = (first, second) if order == DAY_FIRST else (second, first)
    elif IN_WORDS.fullmatch(cell):
        day, year = re.findall(r"\d+", cell)[:2]
        name = re.findall("[a-z]{3}", cell.lower())[0]
        month = str(re.findall("[a-z]{3}", MONTH).index(name) + 1)
        time = IN_WORDS.findall(cell)[0]
    else:
        return None
    if len(year) == 2:
        year = ("19" if int(year) >= PIVOT else "20") + year
    return f"{year}-{month:0>2}-{day:0>2} {time or '00:00'}" if int(month) <= 12 else None
