"""Unpack a file and detect its format from the content. A suffix such as .data does not show it."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import Path

import webencodings

from qbench.support.errors import QbenchError
from qbench.tables.formats import typed
from qbench.tables.formats.arff import is_arff, read_arff
from qbench.tables.formats.delimited import read_delimited
from qbench.tables.formats.layout import Cells
from qbench.tables.formats.workbook import read_workbook
from qbench.tables.limits import check_size
from qbench.tables.reading import Reading, option

NOT_A_TABLE = "is not a table in a format that qbench reads. Save it as CSV, xlsx or Parquet."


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
    for package, (start, _) in typed.PACKAGES.items():
        if re.match(start, content, re.DOTALL):
            return typed.read_package(path, content, package, reading)
    name = reading.encoding or "utf-8"
    try:
        unless_marked = webencodings.Encoding(name, codecs.lookup(name))
        text, encoding = webencodings.decode(content, unless_marked, errors="strict")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise QbenchError(
            f"{path}, line {line} is not {name.upper()} text. Save it as UTF-8, or name its "
            f"encoding with {option('encoding')}. Windows uses cp1252 for Western European "
            "languages, cp1250 for Central European ones, and cp1251 for Cyrillic. If the file is "
            f"no text, it {NOT_A_TABLE}"
        ) from error
    content = text.encode()
    if b"\0" in content or content.lstrip()[:2] in (b"[{", b'{"', b"[\n", b"{\n", b"<?", b"<!"):
        raise QbenchError(f"{path} {NOT_A_TABLE} If it is text, set {option('encoding')}.")
    content = content.removesuffix(b"\x1a").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    cells = read_arff(path, content) if is_arff(content) else read_delimited(path, content, reading)
    cells.notes.insert(1, f"The encoding is {encoding.name.upper()}.")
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
