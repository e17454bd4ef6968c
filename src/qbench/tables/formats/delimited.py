"""Split delimited text into cells. The text is UTF-8 bytes with \\n between lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from qbench.support.errors import QbenchError
from qbench.tables import limits
from qbench.tables.formats.layout import (
    Cells,
    Lines,
    arrange,
    from_first_row,
    top_rows,
    without_questions,
)
from qbench.tables.reading import SEPARATORS, Reading, option

ROW_NAMES = "(row names)"
csv.field_size_limit(max(csv.field_size_limit(), 2**23))


def read_delimited(path: Path, text: bytes, reading: Reading) -> Cells:
    separator, start = reading.separator, reading.header or 1
    if hint := re.match(rb'"?sep=([ -~\t])"?(?=\n)', text):  # Excel's separator hint
        separator, text = separator or hint[1].decode(), text[hint.end() :]
    separator = separator or _find_separator(path, text, start)
    lines = without_questions(_split(path, text, separator, start))
    sample, lines = from_first_row(path, lines, reading.header)

    top, *below = sample.values()
    width, _ = _usual_width(below or [top])
    # A comma can also be a decimal mark that nobody quoted. R quotes its row names.
    is_like_r = separator != "," or b'\n"' in text[: 2**20]
    header = reading.header
    if header != 0 and is_like_r and _has_row_names(top, below):
        header = min(sample)
        top.insert(0, ROW_NAMES)
    elif any(top[width:]) or any(any(row[len(top) : width]) for row in below):
        # The header and the rows may differ in width only by empty cells at the end.
        width = len(top)
    top += [""] * (width - len(top))
    _check_length(path, text, separator, min(sample), width)
    cells = arrange(path, _of_width(path, lines, width, separator), "line", header)

    name = {mark: f"{name}s" for name, mark in SEPARATORS.items()}.get(separator, repr(separator))
    cells.notes.insert(0, f"Read as text with {name} between the cells.")
    if cells.columns.pop(ROW_NAMES, None) is not None:
        cells.warnings.append(
            "The header has one cell fewer than each row, as in R's write.table. So the first "
            "column is taken for row names, and is left out."
        )
    # Two stray quotes can make one cell of several lines.
    rows = (pc.index(pc.match_substring(c, "\n"), True).as_py() for c in cells.columns.values())
    if b'"' in text and (broken := [cells.places[row] for row in rows if row >= 0]):
        cells.notes.append(f"Quoted cells run over several lines, first from line {min(broken)}.")
    cells.usual_decimal = "." if separator in ", " else None
    return cells


def _check_length(path: Path, text: bytes, separator: str, header: int, width: int) -> None:
    """Refuse too many rows before the slow split. Lines are no measure: a cell can have several."""
    if (n_lines := text.count(b"\n")) <= limits.MAX_ROWS and n_lines * width <= limits.MAX_CELLS:
        return
    with suppress(pa.ArrowException):  # `_split` takes more forms, and names the line at fault
        first_cells = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(skip_rows=header, autogenerate_column_names=True),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types={"f0": pa.binary()}, include_columns=["f0"]),
        )[0]
        limits.check_shape(path, int(np.count_nonzero(pc.binary_length(first_cells))), width)


def _split(path: Path, text: bytes, separator: str, start: int) -> Lines:
    """Yield the rows that are not empty, from line `start` on."""
    source: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(io.BytesIO(text), start - 1, None):
            source.append((b" ".join(line.split()) + b"\n" if separator == " " else line).decode())
            yield source[-1]

    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(source) > 1 or (row and row[-1].endswith("\n")):
                # Only the strict reader notices a quote that swallows the next rows. It is too
                # strict for all rows: it refuses a space after a closing quote.
                list(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True))
            if any(row):
                yield start, row
            start += len(source)
            source.clear()
    except csv.Error as error:
        raise QbenchError(
            f"{path}, line {start}: a quote opens a cell, but no quote ends it. Add the closing "
            'quote. Write a quote inside a quoted cell as "".'
        ) from error


def _of_width(path: Path, lines: Lines, width: int, separator: str) -> Lines:
    for number, row in lines:
        if len(row) == width:
            yield number, row
        elif len(row) > width and not "".join(row[width:]).strip():
            yield number, row[:width]
        elif "".join(row).strip():
            raise QbenchError(
                f"{path}, line {number} has {len(row)} cells, where {width} are expected: "
                f"{separator.join(row)[:60]!r}. Fix or remove it, and quote cells that hold "
                f"{separator!r}. If the file is right, set {option('separator')} or "
                f"{option('header')}."
            )


def _has_row_names(top: list[str], below: list[list[str]]) -> bool:
    one_more = all(top) and all(len(row) == len(top) + 1 for row in below)
    return one_more and len({r[0] for r in below}) == len(below) and any(r[-1] for r in below)


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """Return the most frequent number of cells in a row, and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))


def _find_separator(path: Path, text: bytes, start: int) -> str:
    """Choose the one that gives the most rows the same width. Commas and spaces lose a tie."""

    def until_fault(lines: Lines) -> Lines:
        with suppress(QbenchError):
            yield from lines

    shares = {}
    for separator in SEPARATORS.values():
        rows = top_rows(until_fault(_split(path, text, separator, start)))
        width, n_rows = _usual_width(list(rows.values()))
        if width > 1:
            shares[separator] = n_rows / len(rows)
        if separator == " " and len(shares) > 1:
            # Most files contain spaces. They win only against commas that are decimal marks.
            cells = (cell for row in rows.values() for cell in row)
            if any(re.search(r"[\t;|]|\D,|,\D|,$|,.*,", cell) for cell in cells) or "\t" in shares:
                shares.pop(" ", None)
    return max(shares, key=shares.__getitem__, default=",")
