"""Unpack a file and detect its format from the content. A suffix such as .data does not show it."""

import codecs
import gzip
import zlib
from pathlib import Path

from qbench.errors import QbenchError
from qbench.tables.cells import Cells
from qbench.tables.formats.arff import is_arff, read_arff
from qbench.tables.formats.delimited import read_delimited
from qbench.tables.formats.typed import read_parquet
from qbench.tables.limits import check_size
from qbench.tables.reading import Reading, option

# UTF-32 comes first, because its byte order mark starts with that of UTF-16.
BOMS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
HOW_TO_SAVE = "Save the table as CSV, TSV, xlsx, Parquet or ARFF"


def read_cells(path: Path, reading: Reading) -> Cells:
    return parse_cells(path, _unpack(path), reading)


def parse_cells(path: Path, content: bytes, reading: Reading) -> Cells:
    """`path` is used only in messages."""
    if content.startswith(b"PAR1") and b"\0" in content:
        return read_parquet(path, content)
    if content.startswith(b"PK\3\4"):
        # openpyxl is slow to import.
        from qbench.tables.formats.workbook import read_workbook

        return read_workbook(path, content, reading)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise QbenchError(f"{path} is an old or password-protected Excel file. {HOW_TO_SAVE}.")
    content, encoding = _as_utf8(path, content, reading.encoding)
    if b"\0" in content or content.lstrip()[:2] in (b"[{", b'{"', b"[\n", b"{\n", b"<?", b"<!"):
        raise QbenchError(f"{path} is not a table. {HOW_TO_SAVE}, or set {option('encoding')}.")
    content = content.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    cells = read_arff(path, content) if is_arff(content) else read_delimited(path, content, reading)
    cells.notes.insert(1, f"The encoding is {encoding}.")
    return cells


def _unpack(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        content = path.read_bytes()
        if not content.startswith(b"\x1f\x8b"):
            return content
        # Measure the size before loading it. The size stored in a gzip file overflows at 4 GB.
        with gzip.open(path) as file:
            while file.read(2**24):
                check_size(path, file.tell())
        return gzip.decompress(content)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise QbenchError(f"{path} is a damaged gzip file ({error}). Get it again.") from error
    except OSError as error:
        raise QbenchError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _as_utf8(path: Path, content: bytes, given: str | None) -> tuple[bytes, str]:
    encoding = given or next((BOMS[bom] for bom in BOMS if content.startswith(bom)), "UTF-8")
    if encoding == "UTF-8" and content.isascii():
        return content, encoding
    # Windows-1252 accepts nearly any bytes, so it is not tried on UTF-8 with a few bad ones.
    if encoding == "UTF-8" and not given and content.decode(errors="ignore").isascii():
        encoding = "Windows-1252"
    try:
        return content.decode(encoding).encode(), encoding
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise QbenchError(
            f"{path}, line {line} is not {encoding} text. {HOW_TO_SAVE}, or name its encoding "
            f"with {option('encoding')}."
        ) from error
