"""Unpack a file and detect its format from the content. A suffix such as .data does not show it."""

import gzip
import io
import math
import re
import zlib
from pathlib import Path

import charset_normalizer

from qbench.errors import QbenchError
from qbench.tables.cells import Cells
from qbench.tables.formats import typed
from qbench.tables.formats.arff import is_arff, read_arff
from qbench.tables.formats.delimited import read_delimited
from qbench.tables.formats.workbook import read_workbook
from qbench.tables.limits import check_size
from qbench.tables.reading import Reading, option

GUESS = "Windows-1252"
# With more code pages to choose from, the library takes most Western tables for Central European.
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_32": "UTF-32", "cp1252": GUESS}
HOW_TO_SAVE = "Save the table as CSV, xlsx or Parquet"


def read_cells(path: Path, reading: Reading) -> Cells:
    try:
        if path.is_dir():
            return typed.read_parquet(path, path)
        check_size(path, path.stat().st_size)
        return parse_cells(path, path.read_bytes(), reading)
    except OSError as error:
        raise QbenchError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def parse_cells(path: Path, content: bytes, reading: Reading) -> Cells:
    """`path` is used only in messages."""
    content = _gunzip(path, content) if content.startswith(b"\x1f\x8b") else content
    if content.startswith(b"PAR1") and b"\0" in content:
        return typed.read_parquet(path, content)
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return read_workbook(path, content, reading)
    for package, start in typed.PACKAGES.items():
        if re.match(start, content, re.DOTALL):
            return typed.read_package(path, content, package, reading)
    content, encoding = _decode(path, content, reading.encoding)
    if b"\0" in content or content.lstrip()[:2] in (b"[{", b'{"', b"[\n", b"{\n", b"<?", b"<!"):
        raise QbenchError(f"{path} is not a table. {HOW_TO_SAVE}, or set {option('encoding')}.")
    content = content.removesuffix(b"\x1a").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    cells = read_arff(path, content) if is_arff(content) else read_delimited(path, content, reading)
    cells.notes.insert(1, f"The encoding is {encoding}.")
    if encoding == GUESS and not reading.encoding:
        word = next(re.finditer(rb"(?<!\w)\w*+[\x80-\xff][\w\x80-\xff]{,40}", content))[0]
        cells.warnings.append(
            f"{path.name} is not in UTF-8, and {encoding} is a guess: it gives "
            f"{word.decode(errors='ignore')!r}. If that is wrong, set {option('encoding')}, for "
            "example to cp1250 or cp1251."
        )
    return cells


def _gunzip(path: Path, content: bytes) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as file:
            while unpacked.write(file.read(2**24)):
                check_size(path, unpacked.tell())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise QbenchError(f"{path} is a damaged gzip file ({error}). Get it again.") from error
    return unpacked.getvalue()


def _decode(path: Path, content: bytes, given: str | None) -> tuple[bytes, str]:
    if given is None:
        # The library's ranking is made for prose, and can put a code page before valid UTF-8.
        fits = charset_normalizer.from_bytes(content, cp_isolation=[*ENCODINGS], threshold=math.inf)
        given = min((ENCODINGS[fit.encoding] for fit in fits), key=GUESS.__eq__, default="UTF-8")
    try:
        return content.decode(given).removeprefix("\N{BYTE ORDER MARK}").encode(), given
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise QbenchError(
            f"{path}, line {line} is not {given} text. {HOW_TO_SAVE}, or name its encoding with "
            f"{option('encoding')}."
        ) from error
