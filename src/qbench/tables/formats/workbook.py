"""Read one sheet of an Excel workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa

from qbench.errors import QbenchError, describe, suggest
from qbench.tables.cells import Cells, Grid
from qbench.tables.formats.layout import SAMPLE_ROWS, arrange, first_row
from qbench.tables.limits import check_shape, check_size
from qbench.tables.reading import Reading, option
from qbench.tables.values.spelling import fold

# Only this many rows are held as Python strings at one time.
BATCH_ROWS = 10_000


def read_workbook(path: Path, content: bytes, reading: Reading) -> Cells:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            # These warnings are about styles and extensions, which hold no values.
            warnings.filterwarnings("ignore", module="openpyxl")
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheet = _choose_sheet(path, book.worksheets, reading.sheet)
            top = dict(islice(_rows(sheet, reading.header or 1), SAMPLE_ROWS))
            grid, numbers = _columns(path, _rows(sheet, first_row(path, top, reading.header)))
    except QbenchError:
        raise
    except Exception as error:  # a damaged file can raise any error in openpyxl
        raise QbenchError(
            f"{path} is not a valid xlsx workbook ({describe(error)}). Save it again as xlsx or "
            "CSV. If it is a zip archive, unpack it."
        ) from error
    cells = arrange(path, grid, np.array(numbers), "row", reading.header)
    cells.columns = {
        fold(name) if re.fullmatch(r"-?\d+e-\d+", name) else name: column
        for name, column in cells.columns.items()
    }
    cells.notes.insert(0, f"Read as a workbook, from the sheet {sheet.title!r}.")
    return cells


def _choose_sheet(path: Path, sheets: list[Any], wanted: str | None) -> Any:
    if wanted is not None:
        for sheet in sheets:
            if fold(sheet.title) == fold(wanted):
                return sheet
        titles = [sheet.title for sheet in sheets]
        raise QbenchError(f"{path} has no sheet {wanted!r}. {suggest(wanted, titles)}")

    def holds_table(sheet: Any) -> bool:
        top = islice(_rows(sheet, 1), SAMPLE_ROWS)
        return sum(sum(map(bool, row)) > 1 for _, row in top) > 1

    tables = [sheet for sheet in sheets if sheet.sheet_state == "visible" and holds_table(sheet)]
    if len(tables) > 1:
        raise QbenchError(
            f"{path} has tables on the sheets {', '.join(repr(sheet.title) for sheet in tables)}. "
            f"Choose one with {option('sheet')}."
        )
    return (tables or sheets)[0]


def _rows(sheet: Any, start: int) -> Iterator[tuple[int, list[str]]]:
    # Some programs state a wrong size, and openpyxl would cut the sheet to it.
    sheet.reset_dimensions()
    for number, values in enumerate(sheet.iter_rows(min_row=start, values_only=True), start):
        if any(row := [_as_text(value) for value in values]):
            yield number, row


def _as_text(value: object) -> str:
    if isinstance(value, float):
        if value.is_integer():
            return str(int(value))
        # Write 1.234 as 1234e-3. That is exact, and means the same with either decimal mark.
        exponent = int(Decimal(repr(value)).as_tuple().exponent)
        return f"{Decimal(repr(value)).scaleb(-exponent)}e{exponent}"
    return "" if value is None else str(value).strip().removesuffix(" 00:00:00")


def _columns(path: Path, rows: Iterator[tuple[int, list[str]]]) -> tuple[Grid, list[int]]:
    chunks: list[list[pa.Array]] = []
    numbers: list[int] = []
    while batch := dict(islice(rows, BATCH_ROWS)):
        columns = list(zip_longest(*batch.values(), fillvalue=""))
        check_shape(path, len(numbers) + len(batch), len(columns))
        chunks += [[pa.repeat("", len(numbers))] for _ in columns[len(chunks) :]]
        for i, column in enumerate(chunks):
            column.append(pa.array(columns[i] if i < len(columns) else [""] * len(batch)))
        numbers += batch
    return [pa.chunked_array(column) for column in chunks], numbers
