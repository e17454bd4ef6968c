"""Split delimited text into cells. The text is UTF-8 bytes with \\n between lines."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from qbench.errors import QbenchError
from qbench.tables.cells import Cells, Grid
from qbench.tables.formats.layout import SAMPLE_ROWS, Rows, arrange, first_row
from qbench.tables.limits import check_shape
from qbench.tables.reading import SEPARATORS, Reading, option

# No row may be longer than this.
BLOCK_BYTES = 2**23


def read_delimited(path: Path, text: bytes, reading: Reading) -> Cells:
    separator = reading.separator
    if hint := re.match(rb'"?sep=([ -~\t])"?(?=\n)', text):  # Excel's separator hint
        separator, text = separator or hint[1].decode(), text[hint.end() :]
    separator = separator or _find_separator(text, reading.header or 1)
    if separator == " ":
        text = _single_spaces(text)
    rows = _top_rows(text, separator, reading.header or 1)
    start = first_row(path, rows, reading.header)
    top = rows[start]
    width, _ = _usual_width({line: row for line, row in rows.items() if line > start} or rows)
    beyond = [cell for line, row in rows.items() if line >= start for cell in row[len(top) : width]]
    if any(top[width:]) or any(beyond):
        # The header and the rows may differ in width only by empty cells at the end.
        width = len(top)

    after_top = start + 1 + sum(cell.count("\n") for cell in top)
    grid, lines = split_cells(path, text, separator, width, after_top)
    top = [cell.strip() for cell in top] + [""] * width
    grid = [pa.chunked_array([[top[i]], *grid[i].chunks], pa.string()) for i in range(width)]
    cells = arrange(path, grid, np.append(start, lines), "line", reading.header)

    name = {mark: f"{name}s" for name, mark in SEPARATORS.items()}.get(separator, repr(separator))
    cells.notes.insert(0, f"Read as text with {name} between the cells.")
    if text.find(b'"', _offset(text, after_top)) >= 0:
        cells.notes += _line_break_notes(cells)
    cells.usual_decimal = "." if separator in ", " else None
    return cells


def split_cells(
    path: Path, text: bytes, separator: str, width: int, start: int
) -> tuple[Grid, NDArray]:
    """Return the cells from line `start` on, by column, and the line on which each row starts."""
    has_quotes = text.find(b'"', _offset(text, start)) >= 0
    check_shape(path, 0 if has_quotes else text.count(b"\n") - start, width)
    if has_quotes:
        text = _check_quotes(path, text, separator, start)
    blank: list[int] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def skip(row: arrow_csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").replace('""', "").strip():
            blank.append(row.number - 1)
        elif not ragged:
            ragged.append(row)
        return "skip"

    names = [str(i) for i in range(width)]
    try:
        grid = arrow_csv.read_csv(
            pa.py_buffer(text)[_offset(text, start) :] or pa.py_buffer(b"\n"),
            # With threads, pyarrow does not give the number of an invalid row.
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid as error:
        raise QbenchError(f"{path} cannot be split into rows ({error}). Save it as CSV.") from error

    n_records = len(grid[0]) + len(blank)
    records = np.delete(np.arange(n_records), [record for record in blank if record < n_records])
    breaks = np.zeros(len(records), np.int64)
    for i, column in enumerate(grid):
        if has_quotes:
            breaks += pc.count_substring(column, "\n").to_numpy()
        grid[i] = pc.utf8_trim_whitespace(column)
    if ragged:
        record = ragged[0].number - 1
        raise QbenchError(
            f"{path}, line {start + record + breaks[records < record].sum()} has "
            f"{ragged[0].actual_columns} cells, where {width} are expected: "
            f"{ragged[0].text[:60]!r}. Fix or remove it, and quote cells that hold {separator!r}. "
            f"If the file is right, set {option('separator')} or {option('header')}."
        )
    return grid, start + records + np.cumsum(breaks) - breaks


def _offset(text: bytes, line: int) -> int:
    offset = 0
    for _ in range(line - 1):
        offset = text.find(b"\n", offset) + 1 or len(text)
    return offset


def _check_quotes(path: Path, text: bytes, separator: str, start: int) -> bytes:
    """Remove spaces before quotes. Refuse an unclosed quote: pyarrow would merge the next rows."""
    mark = re.escape(separator).encode()
    if separator != " " and b' "' in text:
        # pyarrow reads a quote after a space as ordinary text.
        text = re.sub(rb'(?<![^%b\n]) +"' % mark, b'"', text)
    quoted_cell = rb'(?<![^%b\n])"[^"]*+(?:""[^"]*+)*+" *(?![^%b\n])' % (mark, mark)
    inch_sign = rb'(?<=[^%b\n])"' % mark
    well_quoted = re.compile(rb'(?:[^"]++|%b|%b)*+' % (quoted_cell, inch_sign))
    match = well_quoted.match(text, _offset(text, start))
    if match and match.end() < len(text):
        line = text.count(b"\n", 0, match.end()) + 1
        raise QbenchError(
            f"{path}, line {line}: a quote opens a cell, but no quote ends it. Add the closing "
            'quote. Write a quote inside a quoted cell as "".'
        )
    return text


def _line_break_notes(cells: Cells) -> list[str]:
    """Report the first cell with several lines, because two stray quotes can cause one."""
    broken = np.zeros(len(cells.places), bool)
    for column in cells.columns.values():
        broken |= pc.match_substring(column, "\n").to_numpy()
    if not broken.any():
        return []
    return [f"Quoted cells run over several lines, first from line {cells.places[broken][0]}."]


def _single_spaces(text: bytes) -> bytes:
    return re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]{2,}|\t", b" ", text))


def _top_rows(text: bytes, separator: str, start: int) -> Rows:
    """Parse the first rows that are not blank, keyed by their lines."""
    stream = io.BytesIO(text)
    stream.seek(_offset(text, start))
    lines = ((_single_spaces(line) if separator == " " else line).decode() for line in stream)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = {}, start
    # `split_cells` reports the error later, when it reads the whole file.
    with suppress(csv.Error):
        for row in reader:
            if any(cell.strip() for cell in row):
                rows[line] = [cell.strip(" \t\u00a0") for cell in row]
            if len(rows) == SAMPLE_ROWS:
                break
            line = start + reader.line_num
    return rows


def _usual_width(rows: Rows) -> tuple[int, int]:
    """Return the most frequent number of cells in a row, and how many rows have it."""
    counts = Counter(map(len, rows.values()))
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def _find_separator(text: bytes, start: int) -> str:
    """Choose the one that gives the most rows the same width. Commas and spaces lose a tie."""
    shares = {}
    for separator in SEPARATORS.values():
        rows = _top_rows(text, separator, start)
        width, n_rows = _usual_width(rows)
        if width > 1:
            shares[separator] = n_rows / len(rows)
        if separator == " " and len(shares) > 1:
            # Most files contain spaces. They win only against commas that are decimal marks.
            cells = (cell for row in rows.values() for cell in row)
            if any(re.search(r"[\t;|]|\D,|,\D|,$|,.*,", cell) for cell in cells) or "\t" in shares:
                shares.pop(" ", None)
    return max(shares, key=shares.__getitem__, default=",")
