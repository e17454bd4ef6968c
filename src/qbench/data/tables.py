"""Read a plain CSV table: UTF-8, commas, a header, decimal points. Anything unclear is refused."""

import csv
import gzip
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.dataset import LEFT_OUT, Dataset
from qbench.data.source import Source
from qbench.errors import QbenchError, suggest

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")
MAX_CLASSES = 1_000
MAX_LEVELS = 1_000
# A number in any notation: 1,5 or 1 000 or $3 or 12%. Such values must not pass as categories.
NUMBER_LIKE = r"[-+−(]?[$€£]?\s?[-+−]?[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?\s?[%$€£)]?"


def read_table(source: Source) -> Dataset:
    path, target = source.file, source.target
    assert path is not None
    assert target is not None
    table = _read_cells(path)
    for name in (target, *source.drop, *source.categorical, *source.levels):
        if name not in table.columns:
            raise QbenchError(f"{path} has no column {name!r}. {suggest(name, table.columns)}")

    labels = table[target]
    features = table.drop(columns=[target, *source.drop])
    if features.columns.empty:
        raise QbenchError(f"{path} has no column left beside the target: drop fewer.")
    used = features.notna().all(axis=1) & labels.notna() if source.drop_incomplete else None
    if used is None and labels.isna().any():
        raise QbenchError(
            f"{path}, line {labels.isna().idxmax()}: {target!r} is empty. "
            "Fill it in, remove the row, or set `drop_incomplete: true`."
        )
    if used is not None:
        # Blanked and not removed, so that every row keeps its position in the source.
        labels, features = labels.where(used), features.where(used, axis=0)

    classes, codes = _code(labels, source.classes, path)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise QbenchError(
            f"{path}: {target!r} has {len(classes)} distinct values, and a target needs from 2 to "
            f"{MAX_CLASSES:,} classes. Name another `target`."
        )
    columns, values = {}, []
    for name, column in features.items():
        columns[name], coded = _read_column(column, source, path)
        values.append(coded)
    y = np.nan_to_num(codes, nan=LEFT_OUT).astype(np.int64)
    return Dataset(np.column_stack(values), y, classes, columns)


def _read_cells(path: Path) -> pd.DataFrame:
    """Return the cells as text, indexed by line number."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            # pandas would pad a short row, and take a long row's first cell as its index.
            reader = csv.reader(file, skipinitialspace=True)
            lines = {}
            for number, cells in enumerate(reader, 1):
                if any("\n" in cell or "\r" in cell for cell in cells):
                    # Most often a stray quote, which would swallow the rows after it.
                    raise QbenchError(
                        f"{path}, line {number}: a quoted cell runs on past the end of the line. "
                        "Close the quote, or remove the line break."
                    )
                if any(stripped := [cell.strip() for cell in cells]):
                    lines[number] = stripped
    except (UnicodeError, csv.Error, gzip.BadGzipFile, EOFError) as error:
        raise QbenchError(f"{path} cannot be read ({error}). Save it as CSV in UTF-8.") from error

    header = lines.pop(min(lines)) if lines else []
    if len(header) < 2 or not lines:
        raise QbenchError(f"{path} must start with a header, then rows, with commas between cells.")
    for name, count in Counter(header).items():
        if count > 1 or not name:
            raise QbenchError(f"{path}: the header has {name!r}. Give each column its own name.")
    for number, cells in lines.items():
        if len(cells) != len(header) or cells == header:
            found = "repeats the header" if cells == header else f"has {len(cells)} cells"
            raise QbenchError(
                f"{path}, line {number} {found}, where a row of {len(header)} cells is expected."
            )
    table = pd.DataFrame(list(lines.values()), index=list(lines), columns=header, dtype="str")
    return table.mask(table.isin(MISSING))


def _read_column(column: pd.Series, source: Source, path: Path) -> tuple[list[str] | None, NDArray]:
    name = str(column.name)
    declared = name in source.categorical or name in source.levels
    if not declared and (column.isna().all() or column.str.fullmatch(NUMBER_LIKE).any()):
        numbers = pd.to_numeric(column, errors="coerce").astype(float)
        unread = column.notna() & ~np.isfinite(numbers)
        if unread.any():
            line = unread.idxmax()
            raise QbenchError(
                f"{path}, line {line}: {column[line]!r} in {name!r} is no plain number. Write "
                "numbers like 1234.5 and leave missing ones empty, or list the column under "
                "`categorical` or `drop`."
            )
        return None, numbers.to_numpy()

    levels, codes = _code(column, source.levels.get(name), path)
    if len(levels) > MAX_LEVELS:
        raise QbenchError(
            f"{path}: {name!r} has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}. "
            "List it under `drop`, or merge its rare values."
        )
    return levels, codes


def _code(column: pd.Series, levels: list[str] | None, path: Path) -> tuple[list[str], NDArray]:
    """Return the levels, ascending unless given, and each value's index or NaN."""
    if levels is None:
        found = sorted(column.dropna().unique())
        _refuse_lookalikes(found, str(column.name), path)
        try:
            levels = sorted(found, key=float)
        except ValueError:
            levels = found
    if len(set(levels)) < len(levels):
        raise QbenchError(f"{path}: the list {levels} for {column.name!r} names a value twice.")
    codes = column.map({level: index for index, level in enumerate(levels)}).astype(float)
    unknown = column.notna() & codes.isna()
    if unknown.any():
        line = unknown.idxmax()
        raise QbenchError(
            f"{path}, line {line}: {column[line]!r} is not listed for {column.name!r}. "
            + suggest(column[line], levels)
        )
    return levels, codes.to_numpy()


def _refuse_lookalikes(values: list[str], column: str, path: Path) -> None:
    first_spelling: dict[str, str] = {}
    for value in values:
        twin = first_spelling.setdefault(unicodedata.normalize("NFKC", value).casefold(), value)
        if twin != value:
            raise QbenchError(
                f"{path}: {column!r} has both {twin!r} and {value!r}. Spell them alike, or list "
                "all its values under `levels` (the target's under `classes`) if they differ."
            )
