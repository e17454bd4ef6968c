"""Convert a column of dates to the number of days since 1970."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.errors import QbenchError
from qbench.tables.table import Table
from qbench.tables.values.spelling import MISSING_AMONG_NUMBERS, fold

# A time of day, with any zone. Oracle writes it with points, and SAS puts a colon before it.
CLOCK = r"\d\d?[:.]\d\d(?:[:.]\d\d(?:[.,:]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt))?(?: ?[-+][\d:]+)?"
PARTS = rf"^(.*?)(?:[t ,:]+({CLOCK})( \d{{4}})?)?$"
# These bring every date to one form, with hyphens between its parts, and every time to another.
TIDY_DATE = {r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*": "", r"([a-z]{3})[a-z]*": r"-\1-"}
TIDY_DATE |= {r"[-/., ]+": "-", "^-": ""}
TIDY_TIME = {r"^(\d+)[:.](\d\d)[:.](\d\d)[.,:]?(\d*)": r"\1:\2:\3.\g<4>0", r"^(\d+)\.": r"\1:"}
TIDY_TIME |= {"utc|gmt|z": "", "^": "1970-01-01 "}
DAY_FIRST, MONTH_FIRST = "day first", "month first"
EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")
# Two-digit years are 1969 to 2068, as in POSIX.
FORMATS = {
    "plain": ["%Y-%m-%d", "%Y-%b-%d", "%d-%b-%y", "%d-%b-%Y", "%b-%d-%y", "%b-%d-%Y"],
    DAY_FIRST: ["%d-%m-%y", "%d-%m-%Y"],
    MONTH_FIRST: ["%m-%d-%y", "%m-%d-%Y"],
}


class AmbiguousDatesError(QbenchError):
    """The column does not show whether 01/02/2024 is in January or in February."""


def holds_dates(table: Table, name: str) -> bool:
    cells = [cell for cell in table.spellings(name)[0][:200] if not _is_missing(table, cell)]
    return 2 * _read_each_way(cells).notna().any(axis=1).sum() > len(cells)


def read_dates(table: Table, name: str, usual: str | None = None) -> tuple[NDArray, str | None]:
    """Return the days, and the order of day and month if the year comes last.

    `usual` is the order to assume if the column does not show it.
    """
    cells, index = table.spellings(name)

    def where(i: int) -> str:
        return f"{table.place(int(np.argmax(index == i)))}: {cells[i]!r} in {name!r}"

    read = _read_each_way(cells)
    days, order, counts = read["plain"], None, read[[DAY_FIRST, MONTH_FIRST]].count()
    if counts.any():
        year_last = np.flatnonzero(read[counts.index].notna().any(axis=1))
        # Dates with points, such as 01.02.2024, usually have the day first.
        usual = usual or (DAY_FIRST if all("." in cells[i][:3] for i in year_last) else None)
        if not (order := str(counts.idxmax()) if counts.nunique() > 1 else usual):
            raise AmbiguousDatesError(
                f"{where(year_last[0])} could have the day or the month first. Write the dates "
                "like 2024-01-31."
            )
        days = days.fillna(read[order])
    for i in np.flatnonzero(days.isna()):
        if not _is_missing(table, cells[i]):
            raise QbenchError(
                f"{table.path}, {where(int(i))} is not a date like the others. Write it like "
                "2024-01-31, or leave it empty."
            )
    return days.to_numpy()[index], order


def _is_missing(table: Table, cell: str) -> bool:
    return cell.lower() in MISSING_AMONG_NUMBERS or fold(cell) in table.markers


def _read_each_way(cells: list[str]) -> pd.DataFrame:
    """The days under each order's formats. pandas is given the format, so that it never guesses."""

    def seconds(texts: pd.Series, changes: dict[str, str], forms: list[str]) -> NDArray:
        index, distinct = texts.factorize()
        for pattern, replacement in changes.items():
            distinct = distinct.astype(object).str.replace(pattern, replacement, regex=True)
        tries = (pd.to_datetime(distinct, format=form, utc=True, errors="coerce") for form in forms)
        return np.fmax.reduce([(each - EPOCH).total_seconds() for each in tries])[index]

    parts = pd.Series(cells, dtype=object).str.lower().str.extract(PARTS, flags=re.DOTALL)
    date, time = (
        parts[0] + parts[2].fillna(""),
        seconds(parts[1].fillna("0:00"), TIDY_TIME, ["mixed"]),
    )
    return (
        pd.DataFrame({k: seconds(date, TIDY_DATE, v) + time for k, v in FORMATS.items()}) / 86_400
    )
