"""Read one sheet of a workbook: xlsx, xls, xlsb or ods."""

import io
import re
import zipfile
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring

from qbench.support.errors import QbenchError, describe, suggest
from qbench.tables.formats import layout
from qbench.tables.limits import check_size
from qbench.tables.reading import Reading, option
from qbench.tables.values.spelling import fold

# In an xlsx sheet, a cell with an error or with a formula that has no stored result.
NO_RESULT = rb'(?![^>]*"str")[^>]*><f[^<]*(?:</f>)?(?:<v\s*/>|<v></v>|</c>)'
NO_VALUE = re.compile(rb'<c r="([A-Z]+\d+)"(?:[^>]* t="e"|%b)' % NO_RESULT)
TABLE = re.compile(r"xl/tables/[^/]+\.xml")


def read_workbook(path: Path, content: bytes, reading: Reading) -> layout.Cells:
    import python_calamine as calamine  # a served model does without it

    try:
        without_value, totals = _unreported(path, content) if content[:2] == b"PK" else (set(), {})
        book = calamine.load_workbook(io.BytesIO(content), load_tables=bool(totals))
        sheet = book.get_sheet_by_name(_choose_sheet(path, book, reading.sheet))
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        own = (name for name in totals if book.get_table_by_name(name).sheet == sheet.name)
        skipped = [_blank_last_row(rows, totals[name]) for name in own]
    except (calamine.CalamineError, zipfile.BadZipFile, ParseError, OSError) as error:
        raise QbenchError(
            f"{path} is not a valid workbook ({describe(error)}). Save it again as xlsx or CSV, "
            "without a password. If it is a zip archive, unpack it."
        ) from error

    def lines() -> layout.Lines:
        numbered = list(enumerate(rows, 1))[(reading.header or 1) - 1 :]
        return layout.without_questions((n, list(map(_as_text, row))) for n, row in numbered)

    # A merged title must not look like a row of data, so the table is found first.
    first = min(layout.from_first_row(path, lines(), reading.header)[0])
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        down, across = range(max(top, first - 1), bottom + 1), range(left, right + 1)
        for i, j in product(down[: len(rows) - down.start], across[: len(rows[0]) - left]):
            rows[i][j] = rows[top][left]
    cells = layout.arrange(path, ((n, r) for n, r in lines() if n >= first), "row", reading.header)
    cells.columns = {
        fold(name) if re.fullmatch(r"-?\d+e-\d+", name) else name: column
        for name, column in cells.columns.items()
    }
    cells.notes.insert(0, f"Read as a workbook, from the sheet {sheet.name!r}.")
    cells.notes += [f"Row {row} holds the table's totals, and is left out." for row in skipped]
    without_value = {(i, j) for i, j in without_value if i not in skipped}
    lost = [(i, j) for i, j in without_value if first < i <= len(rows) and j <= len(rows[0])]
    first_lost = {j: i for i, j in sorted(lost, reverse=True) if rows[i - 1][j - 1] == ""}
    cells.warnings += [
        f"{rows[first - 1][j - 1]!r} has formulas with an error or without a stored result, first "
        f"on row {i}. They are read as missing. In Excel, fix any errors and save the file."
        for j, i in first_lost.items()
    ]
    return cells


def _unreported(path: Path, content: bytes) -> tuple[set[tuple[int, int]], dict[str, str]]:
    """What calamine does not say: the cells without a value, and the tables that end in totals."""
    from openpyxl.utils.cell import coordinate_to_tuple

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        sheets = (archive.read(name) for name in names if "worksheets/" in name)
        cells = {coordinate_to_tuple(c.decode()) for xml in sheets for c in NO_VALUE.findall(xml)}
        tables = (fromstring(archive.read(n)).attrib for n in names if TABLE.fullmatch(n))
        return cells, {t["displayName"]: t["ref"] for t in tables if t.get("totalsRowCount") == "1"}


def _blank_last_row(rows: list[list[Any]], area: str) -> int:
    """Empty the last row of an area such as A1:E302, and return its number."""
    from openpyxl.utils.cell import range_boundaries

    left, _, right, bottom = range_boundaries(area)
    for row in rows[bottom - 1 : bottom]:
        row[left - 1 : right] = [""] * len(row[left - 1 : right])
    return bottom


def _choose_sheet(path: Path, book: Any, wanted: str | None) -> str:
    if wanted is not None:
        if named := [name for name in book.sheet_names if fold(name) == fold(wanted)]:
            return named[0]
        raise QbenchError(f"{path} has no sheet {wanted!r}. {suggest(wanted, book.sheet_names)}")

    def holds_table(name: str) -> bool:
        top = book.get_sheet_by_name(name).to_python(nrows=layout.SAMPLE_ROWS)
        return sum(len(row) - row.count("") > 1 for row in top) > 1

    shown = [s.name for s in book.sheets_metadata if str(s.visible).endswith(".Visible")]
    tables = list(filter(holds_table, shown)) if len(shown) > 1 else shown
    if len(tables) > 1:
        raise QbenchError(
            f"{path} has tables on the sheets {', '.join(map(repr, tables))}. "
            f"Choose one with {option('sheet')}."
        )
    return (tables or book.sheet_names)[0]


def _as_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value).strip()
    if value.is_integer():
        return str(int(value))
    # Write 1.234 as 1234e-3. That is exact, and means the same with either decimal mark.
    exponent = int(Decimal(repr(value)).as_tuple().exponent)
    return f"{Decimal(repr(value)).scaleb(-exponent)}e{exponent}"
