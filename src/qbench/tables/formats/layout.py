"""The cells that each format's reader returns, and finding them in a grid of text."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qbench.support.errors import QbenchError
from qbench.tables.limits import check_shape
from qbench.tables.reading import option
from qbench.tables.values.notation import any_match, is_number
from qbench.tables.values.spelling import MISSING_AMONG_NUMBERS

# The prefix that pandas gives a column with no name. Files that pandas saved may already have it.
UNNAMED = "Unnamed: "

Grid = list[pa.ChunkedArray]
Declared = Literal["category", "labelled", "text", "untyped", "number"]
CATEGORIES = ("category", "labelled")
# The layout is detected from this many rows at the top.
SAMPLE_ROWS = 200
DATE = r"\d+[-/.]\d+[-/.]\d+"
BATCH_ROWS = 2_000
QUALTRICS_COLUMNS = {("StartDate", "Start Date"), ("ResponseId", "Response ID")}

# Rows of cells, each with its number in the file.
Rows = dict[int, list[str]]
Lines = Iterator[tuple[int, list[str]]]


@dataclass
class Cells:
    """A table before its values are interpreted."""

    #: text without outer spaces, and "" for an empty cell; or numbers, if the format has types
    columns: dict[str, pa.ChunkedArray]
    places: NDArray  #: each row's position in the file
    unit: str  #: what `places` counts: "line" or "row"
    notes: list[str]
    usual_decimal: str | None = None  #: the mark to assume when no number in the file shows it
    #: The file's own type for a column of text. Its cells are then taken as they are, unless they
    #: are "untyped": text that may only be so because a program could not read it.
    declared: dict[str, Declared] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    #: by column, the label of each code; they replace the codes if it is "labelled"
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)  #: as `Table.pandas_type` gives them


def from_first_row(path: Path, lines: Lines, header: int | None) -> tuple[Rows, Lines]:
    """Skip what stands above the table. Return a sample of its top rows, and all of its rows."""
    sample = top_rows(lines)
    if header and header not in sample:
        raise QbenchError(f"{path} has no header on line {header}. Correct {option('header')}.")
    if not sample:
        raise QbenchError(f"{path} is empty. It needs a header and rows.")
    start = header or _first_row(sample, has_header=header != 0)
    sample = {number: row for number, row in sample.items() if number >= start}
    return sample, chain(sample.items(), lines)


def without_questions(lines: Lines) -> Lines:
    """Leave out what Qualtrics puts below its header: the questions, and in a CSV their ids."""
    top = list(islice(lines, 3))
    names, questions, ids = [row for _, row in top] + [[]] * (3 - len(top))
    if any(cell.startswith('{"ImportId"') for cell in ids):
        del top[1:]
    elif QUALTRICS_COLUMNS & set(zip(names, questions, strict=False)):
        del top[1]
    return chain(top, lines)


def top_rows(lines: Lines) -> Rows:
    stripped = ((number, [cell.strip() for cell in row]) for number, row in lines)
    return dict(islice(((number, row) for number, row in stripped if any(row)), SAMPLE_ROWS))


def as_grid(path: Path, lines: Lines) -> tuple[Grid, NDArray]:
    """Turn rows of one length into columns. Only a batch is ever held as Python strings."""
    batches, places = [], array("q")
    while batch := dict(islice(lines, BATCH_ROWS)):
        places.extend(batch)
        cells = pa.array(batch.values(), pa.list_(pa.string())).values
        width = len(cells) // len(batch)
        check_shape(path, len(places) - 1, width)
        batches.append([pc.utf8_trim_whitespace(cells[i::width]) for i in range(width)])
    return [pa.chunked_array(column) for column in zip(*batches, strict=True)], np.array(places)


def _first_row(rows: Rows, has_header: bool) -> int:
    filled = {number: {i for i, cell in enumerate(row) if cell} for number, row in rows.items()}
    body = list(rows)[len(rows) // 2 :]
    used = set().union(*(filled[number] for number in body))
    typical = median(len(filled[number]) for number in body)
    numeric = [i for i in used if _holds_numbers([rows[n][i] for n in body if i in filled[n]])]
    headers, wide = [], []
    for number, row in rows.items():
        values = [row[i] for i in numeric if i in filled[number]]
        is_data = len(row) > max(used) and any(map(is_number, values))
        if is_data or 2 * len(filled[number]) > typical:
            wide.append(number)
        if is_data and len(filled[number]) >= typical:
            break
        # A title can have several cells, but a header names all columns, except perhaps an index.
        if used - {0} <= filled[number] and values and all(map(_is_word, values)):
            headers.append(number)
    if not (has_header and headers):
        return wide[0]
    comments = {n for n in headers if n + 1 not in rows or re.match(r"#|.*:$", rows[n][0])}
    return next((number for number in headers if number not in comments), headers[-1])


def arrange(path: Path, lines: Lines, unit: str, header: int | None) -> Cells:
    """Name the columns of the rows that start at the table's first one, and drop blank rows."""
    grid, places = as_grid(path, lines)
    if not (filled := reduce(pc.or_, (pc.not_equal(each, "") for each in grid)).to_numpy()).all():
        grid, places = [column.filter(filled) for column in grid], places[filled]
    top = [column[0].as_py() for column in grid]
    repeats_top = reduce(pc.and_, map(pc.equal, grid, top)).to_numpy()
    where = f"{path}, {unit} {places[0]}"
    notes = []
    if header or (header is None and _is_header(where, grid, top, repeats_top)):
        if repeats_top[1:].any():
            raise QbenchError(
                f"{path}, {unit} {places[repeats_top][1]} repeats the header. Remove that {unit}."
            )
        names = [name or f"{UNNAMED}{i}" for i, name in enumerate(top)]
        if places[0] > 1:
            notes.append(f"The header is on {unit} {places[0]}; what is above it is skipped.")
        grid, places = [column[1:] for column in grid], places[1:]
    else:
        names, top = [str(i + 1) for i in range(len(grid))], [""] * len(grid)
        notes.append("There is no header, so the columns are named 1, 2, ... by their position.")
        if places[0] > 1:
            notes.append(f"The rows start on {unit} {places[0]}; what is above it is skipped.")
    kept = [i for i, column in enumerate(grid) if top[i] or any_match(column, "(?s).")]
    columns = by_name(path, [names[i] for i in kept], [grid[i] for i in kept])
    return Cells(columns, places, unit, notes)


def by_name(path: Path, names: list[str], grid: Grid) -> dict[str, pa.ChunkedArray]:
    names = [" ".join(name.split()) or f"{UNNAMED}{i}" for i, name in enumerate(names)]
    for name, count in Counter(names).items():
        if count > 1:
            raise QbenchError(
                f"{path}: the header has {name!r} {count} times. Give each column its own name, "
                f"or give the header's line with {option('header')}, 0 for none."
            )
    return dict(zip(names, grid, strict=True))


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_AMONG_NUMBERS and not is_number(cell)


def _holds_numbers(cells: list[str]) -> bool:
    values = [cell for cell in cells if cell.lower() not in MISSING_AMONG_NUMBERS]
    return 2 * sum(map(is_number, values)) > len(values)


def _is_header(where: str, grid: Grid, top: list[str], repeats: NDArray) -> bool:
    """Decide whether `top` is a header. A column name is a word that is not repeated below it."""
    numbers = [cell for cell in top if is_number(cell)]
    words = [i for i, cell in enumerate(top) if _is_word(cell) and not re.match(DATE, cell)]
    below = [column[1:SAMPLE_ROWS].to_pylist() for column in grid]
    names = [i for i in words if not pc.equal(grid[i], top[i]).to_numpy()[~repeats].any()]
    if any(_holds_numbers(below[i]) for i in names):
        return True
    if not numbers:
        return 2 * len(names) > len(words)

    # Numbers can be names too: codes, years, or pandas' 0, 1, 2.
    counts_up = len(numbers) > 1 and all(
        a.isdecimal() and b.isdecimal() and int(b) == int(a) + 1 for a, b in pairwise(numbers)
    )
    if counts_up and (names or not top[0]):
        return True
    integers_above_fractions = all(
        cell.isdecimal() and 2 * sum(map(str.isdecimal, cells)) < len(cells)
        for cell, cells in zip(top, below, strict=True)
        if cell in numbers
    )
    if names and len(set(numbers)) == len(numbers) > 1 and integers_above_fractions:
        return True
    may_be_header = any(2 * len(set(below[i])) <= len(below[i]) for i in names)
    if may_be_header or (counts_up and not words):
        raise QbenchError(
            f"{where} could be a header or a row of data. Give its number with "
            f"{option('header')} if it is the header, and 0 if there is none."
        )
    return False
