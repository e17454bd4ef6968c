"""Read Weka's ARFF. SciPy's reader supports no strings, and its errors give no line number."""

import re
from pathlib import Path

from qbench.errors import QbenchError
from qbench.tables.cells import Cells
from qbench.tables.formats.delimited import split_cells
from qbench.tables.formats.layout import by_name, without_blank_rows

QUOTED = rb"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
ATTRIBUTE = re.compile(rb"(?im)^[ \t]*@attribute\s+(%b|[^\s{]+)\s*(\S+)" % QUOTED)


def is_arff(text: bytes) -> bool:
    return re.match(rb"(?i)(?:\s|%[^\n]*+)*+@relation\b", text) is not None


def read_arff(path: Path, text: bytes) -> Cells:
    data = re.search(rb"(?im)^[ \t]*@data\b.*\n?", text)
    attributes = ATTRIBUTE.findall(text, 0, data.start()) if data else []
    if not data or not attributes:
        raise QbenchError(f"{path} needs ARFF's @attribute and @data lines. Save it again.")
    head, body = text[: data.end()], text[data.end() :]
    if re.search(rb"(?m)^ *\{|, *\{[\d.]+\} *$", body):
        raise QbenchError(f"{path} has sparse or weighted rows. Save it as plain ARFF or CSV.")
    if any(sign in body for sign in (b"'", b'"', b"%")):
        body = re.sub(QUOTED + rb"|%.*", _as_csv, body)

    start = head.count(b"\n") + 1
    grid, lines = without_blank_rows(*split_cells(path, head + body, ",", len(attributes), start))
    columns = by_name(path, [_unquote(name).decode() for name, _ in attributes], grid)
    kinds = [kind for _, kind in attributes]
    nominal = {name for name, kind in zip(columns, kinds, strict=True) if kind.startswith(b"{")}
    return Cells(columns, lines, "line", ["Read as ARFF."], usual_decimal=".", nominal=nominal)


def _unquote(token: bytes) -> bytes:
    return re.sub(rb"""\\(['"\\%])""", rb"\1", token[1:-1]) if token[:1] in b"'\"" else token


def _as_csv(token: re.Match[bytes]) -> bytes:
    is_comment = token[0].startswith(b"%")
    return b"" if is_comment else b'"%b"' % _unquote(token[0]).replace(b'"', b'""')
