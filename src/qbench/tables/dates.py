"""Convert a column of dates to the number of days since 1970."""

import re
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.support.errors import QbenchError
from qbench.tables.table import Table
from qbench.tables.values.spelling import MISSING_AMONG_NUMBERS, fold

# A time of day, with any zone. Oracle writes it with points, and SAS puts a colon before it.
CLOCK = r"\d\d?[:.]\d\d(?:[:.]\d\d(?:[.,:]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt))?(?: ?[-+][\d:]+)?"
ZONE = r"[a-z]{1,4}t|msk|wib|[a-z]+/[a-z_/-]+"
# JavaScript and Java add the zone's name in brackets, after its offset.
PARTS = rf"^(.*?)(?:[-t ,:_]+({CLOCK})(?: ?({ZONE})|(?<=[-+]\d{{4}}) \(.*\)|\[.*\])?( \d{{4}})?)?$"
# As in the names of files and in photos: 2024-05-26_19-17-56, 20240526T191756, 2024:05:26 19:17:56.
STAMP = r"^(\d{4})([-:]?)(\d\d)\2(\d\d)[-_t ](\d\d)([-_:]?)(\d\d)\6(\d\d)(?!\d)"
# These bring every date to one form, with hyphens between its parts, and every time to another.
TIDY_DATE = {r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*": "", r"([a-z]{3})[a-z]*": r"-\1-"}
TIDY_DATE |= {r"[-/., ]+": "-", "^-": ""}
TIDY_TIME = {r"^(\d+)[:.](\d\d)[:.](\d\d)[.,:]?(\d*)": r"\1:\2:\3.\g<4>0", r"^(\d+)\.": r"\1:"}
TIDY_TIME |= {"utc|gmt|z": "", "^": "1970-01-01 "}
DAY_FIRST, MONTH_FIRST = "day first", "month first"
EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")
# The format %y reads two-digit years as 1969 to 2068.
POSIX_LAST_YEAR, CENTURY = 2068, 36_525
BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])|geb|naiss|nacim|nasc")
# So many dates are not all early, or all late, in their months by chance.
MANY_DATES = 20
FORMATS = {
    "plain": ["%Y-%m-%d", "%Y-%b-%d", "%d-%b-%y", "%d-%b-%Y", "%b-%d-%y", "%b-%d-%Y"],
    DAY_FIRST: ["%d-%m-%y", "%d-%m-%Y"],
    MONTH_FIRST: ["%m-%d-%y", "%m-%d-%Y"],
}
# By their hours ahead of UTC. No library maps these names, since some have several meanings.
ZONES = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt", -4: "edt",
    -3: "brt", 0: "wet", 1: "cet west bst wat", 2: "cest eet sast cat", 3: "eest msk eat", 7: "wib",
    8: "awst hkt sgt", 9: "jst kst", 9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt", 12: "nzst",
    13: "nzdt",
}  # fmt: skip
HOURS = {name: hours for hours, names in ZONES.items() for name in names.split()}
# Beside an Asian zone, these may be the times of China, the Philippines and Bangladesh.
ALSO_ASIAN = ["cst", "pst", "bst"]


class AmbiguousDatesError(QbenchError):
    """The column does not show whether 01/02/2024 is in January or in February."""


def holds_dates(table: Table, name: str) -> bool:
    cells = [cell for cell in table.spellings(name)[0][:200] if not _is_missing(table, cell)]
    if 2 * sum(bool(re.search(r"\d", cell)) for cell in cells) <= len(cells):
        return False  # trying the formats is slow
    return 2 * _read_each_way(_split(cells)).notna().any(axis=1).sum() > len(cells)


def read_dates(
    table: Table,
    name: str,
    usual: str | None = None,
    *,
    last_year: int | None = None,
    is_past: bool = False,
    doubts: list[str] | None = None,
) -> tuple[NDArray, str | None, int]:
    """Return the days, the order of day and month if the year comes last, and `last_year`.

    `usual` is the order to assume if the column does not show it. `last_year` ends the hundred
    years that a two-digit year can mean; by default the column decides. Dates that Excel has half
    converted are refused, unless `doubts` is there to take a warning.
    """
    cells, index = table.spellings(name)
    read = _read_each_way(parts := _split(cells))
    days, order, counts = read["plain"], None, read[[DAY_FIRST, MONTH_FIRST]].count()
    if counts.any():
        year_last = np.flatnonzero(read[counts.index].notna().any(axis=1))
        first = table.cite(name, index == year_last[0])
        # Dates with points, such as 01.02.2024, usually have the day first.
        usual = usual or (DAY_FIRST if all("." in cells[i][:3] for i in year_last) else None)
        if not (order := str(counts.idxmax()) if counts.nunique() > 1 else usual):
            raise AmbiguousDatesError(
                f"{first} could have the day or the month first. Write the dates like 2024-01-31."
            )
        if (swapped := _find_swapped(parts["date"], read[order])) is not None:
            doubt = (
                f"{table.cite(name, index == swapped)} may have its day and month swapped. Excel "
                "seems to have converted only the dates with a day up to 12, and to have left "
                f"others as text, such as {cells[year_last[0]]!r}. Import the original again, "
                f"with the {order}."
            )
            if doubts is None:
                raise AmbiguousDatesError(doubt)
            doubts += [doubt] * (doubt not in doubts)
        if last_year is None and _may_have_year_first(parts["date"].iloc[year_last]):
            raise AmbiguousDatesError(
                f"{first} seems to have a two-digit year first. Write the dates like 2024-01-31."
            )
        days = days.fillna(read[order])
    for i in np.flatnonzero(days.isna()):
        if not _is_missing(table, cells[i]):
            raise QbenchError(
                f"{table.cite(name, index == i)} is not a date like the others. Write it like "
                "2024-01-31, or leave it empty."
            )
    if len(zones := parts["zone"].dropna().str.upper()):
        raise QbenchError(
            f"{table.cite(name, index == zones.index[0])} has the time zone {zones.iloc[0]}, which "
            "may mean several offsets, and other rows have another zone. Write the offset, as in "
            "2024-01-31 10:00+05:30."
        )
    is_short = (days.notna() & ~parts["date"].str.contains(r"\d{4}")).to_numpy()
    years = (days.fillna(0) // 1).to_numpy(int).astype("M8[D]").astype("M8[Y]").astype(int) + 1970.0
    years[days.isna()] = np.nan
    if last_year is None:
        last_year = _last_year(years, is_short, is_past or bool(BIRTH.search(name)))
    centuries = np.where(is_short, (last_year - years) // 100, 0)
    return (days.to_numpy() + CENTURY * centuries)[index], order, last_year


def _last_year(years: NDArray, is_short: NDArray, is_past: bool) -> int:
    """Take the century that keeps the column's years closest together, and not all far ahead."""
    # 1900 and 9999 often stand for "unknown" and "never".
    full = np.unique(years[~is_short & (years > 1900) & (years <= POSIX_LAST_YEAR)])
    short, now = np.unique(years[is_short]), date.today().year
    if not len(full) + len(short):
        return POSIX_LAST_YEAR

    def badness(last: int) -> tuple[bool, float]:
        read = np.r_[full, last - (last - short) % 100]
        return read.min() > now + 10, np.ptp(read)

    last = min(range(now + 1 if is_past else POSIX_LAST_YEAR, 1999, -1), key=badness)
    short = last - (last - short) % 100
    # For new rows, leave as much room before the column's years as after them.
    low, high = min([*full, *short]), max([*full, *short])
    return int(min(max((low + high) // 2 + 50, high, 2000), *(short + 99), 2099))


def _find_swapped(dates: pd.Series, year_last: pd.Series) -> int | None:
    """Excel with the other order converts 05/01/2023 to 1 May, and leaves 20/01/2023 as text."""
    converted = dates.drop_duplicates().str.extract(r"^\d{4}-(\d\d)-(\d\d)$").dropna().astype(int)
    month, day = converted[0], converted[1]
    if not (is_swappable := (day <= 12) & (day != month)).any():
        return None
    texts = dates[year_last.notna()].drop_duplicates()
    is_left = texts.str.extract(r"(\d+)\D+(\d+)").astype(float).max(axis=1) > 12
    all_early, all_left = (day <= 12).all(), is_left.all()
    # Some rows may have been typed in or corrected later.
    many_early = all_early and len(converted) >= MANY_DATES
    many_left = all_left and len(texts) >= MANY_DATES
    is_half = is_left.any() and ((all_early and all_left) or many_early or many_left)
    return int(is_swappable.idxmax()) if is_half else None


def _may_have_year_first(dates: pd.Series) -> bool:
    """In 24-01-31 and its like, the supposed years run from 1 to 31, and the days hardly vary."""
    numbers = dates.drop_duplicates().str.extract(r"^(\d\d)\D(\d\d)\D(\d\d)$").astype(float)
    first, middle, last = (numbers[place] for place in range(3))
    is_valid = middle.between(1, 12).all() and last.between(1, 31).all()
    return bool(is_valid and last.max() >= 28 and last.nunique() > max(first.nunique(), 12))


def _is_missing(table: Table, cell: str) -> bool:
    return cell.lower() in MISSING_AMONG_NUMBERS or fold(cell) in table.markers


def _split(cells: list[str]) -> pd.DataFrame:
    """Each cell's date and time as text, its zone's hours, and any zone that is unclear."""
    texts = pd.Series(cells, dtype=object).str.lower()
    texts = texts.str.replace(STAMP, r"\1-\3-\4 \5:\7:\8", regex=True)
    parts = texts.str.extract(PARTS, flags=re.DOTALL)
    day, time = parts[0] + parts[3].fillna(""), parts[1].fillna("0:00")
    # A time that states its offset needs no zone's name.
    is_stated = time.isin([each for each in time.unique() if set(each) & set("+-zug")])
    hours = (zones := parts[2].mask(is_stated)).map(HOURS).astype(float)
    hours = hours.mask(zones.isin(ALSO_ASIAN) & hours.between(7, 9).any())
    # If all times have one unknown zone, they are in order as they stand.
    unknown = zones.where(hours.isna() & (zones.nunique() + is_stated.any() > 1))
    return pd.DataFrame({"date": day, "time": time, "hours": hours.fillna(0), "zone": unknown})


def _read_each_way(parts: pd.DataFrame) -> pd.DataFrame:
    """The days under each order's formats. pandas is given the format, so that it never guesses."""

    def seconds(texts: pd.Series, changes: dict[str, str], forms: list[str]) -> NDArray:
        index, distinct = texts.factorize()
        for pattern, replacement in changes.items():
            distinct = distinct.astype(object).str.replace(pattern, replacement, regex=True)
        tries = (pd.to_datetime(distinct, format=form, utc=True, errors="coerce") for form in forms)
        return np.fmax.reduce([(each - EPOCH).total_seconds() for each in tries])[index]

    time = seconds(parts["time"], TIDY_TIME, ["mixed"]) - 3600 * parts["hours"].to_numpy()
    read = {order: seconds(parts["date"], TIDY_DATE, forms) for order, forms in FORMATS.items()}
    return pd.DataFrame({order: (day + time) / 86_400 for order, day in read.items()})
