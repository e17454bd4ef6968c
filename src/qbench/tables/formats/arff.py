"""Read Weka's ARFF. SciPy's reader has no strings or sparse rows, and liac-arff has no dates."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qbench.support.errors import QbenchError
from qbench.tables.formats.layout import Cells, Declared, Lines, as_grid, by_name

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = rf"(?im)^[ \t]*@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{(?:{QUOTED}|[^}}])*|.*)"
# Weka ends a value at a space. Other programs write values with spaces, and do not quote them.
VALUE = re.compile(rf"{QUOTED}|%.*|[^\s,{{}}%]+")
SPACED_VALUE = re.compile(rf"{QUOTED}|%.*|[^\s,{{}}%](?:[^\t,{{}}%]*[^\s,{{}}%])?")
# From the letters of Java's date formats to Python's.
DATE_FIELDS = dict(zip(["yy", "MMM", "MMMM", *"yMdHhmsSaZXE"], "ybBYmdHIMSfpzza", strict=True))


def is_arff(text: bytes) -> bool:
    return re.match(rb"(?i)(?:\s|%[^\n]*+)*+@relation\b", text) is not None


def read_arff(path: Path, text: bytes) -> Cells:
    head, *body = re.split(r"(?im)^[ \t]*@data\b.*", text.decode(), maxsplit=1)
    if not body or not (attributes := re.findall(ATTRIBUTE, head)):
        raise QbenchError(f"{path} needs ARFF's @attribute and @data lines. Save it again.")
    levels = [_values(SPACED_VALUE, kind) if kind[:1] == "{" else [] for _, kind in attributes]
    # A sparse row leaves out zeros and first levels.
    omitted = [listed[0] if listed else "0" for listed in levels]
    grid, lines = as_grid(path, _rows(path, body[0], head.count("\n") + 1, omitted))
    columns = by_name(path, [_unquote(name) for name, _ in attributes], grid) if grid else {}
    declared: dict[str, Declared] = {}
    for name, (_, kind), listed in zip(columns, attributes, levels, strict=False):
        declared[name] = "text" if re.match("(?i)string|date", kind) else "number"
        written = read = columns[name]
        if listed:
            declared[name] = "category"
            read = pc.if_else(pc.is_in(written, pa.array(listed)), written, "")
        elif date := re.match(rf"(?i)date\s+({QUOTED}|[^\s%].*)", kind):
            form = re.sub(r"'(.*?)'|([A-Za-z])\2*", _date_field, _unquote(date[1].strip()))
            dates = pd.to_datetime(written.to_pandas(), format=form, errors="coerce", utc=True)
            read = columns[name] = pa.chunked_array([dates]).cast(pa.string()).fill_null("")
        is_lost = pc.and_(pc.equal(read, ""), pc.not_equal(written, ""))
        if (row := pc.index(is_lost, True).as_py()) >= 0:
            raise QbenchError(
                f"{path}, line {lines[row]}: {written[row].as_py()!r} does not fit what the "
                f"@attribute line declares for {name!r}. Correct one of the two."
            )
    return Cells(columns, lines, "line", ["Read as ARFF."], ".", declared)


def _rows(path: Path, body: str, start: int, omitted: list[str]) -> Lines:
    for number, line in enumerate(body.split("\n"), start):
        if line.lstrip().startswith("{"):
            pairs = re.findall(rf"[{{,]\s*(\d+)\s+({QUOTED}|[^,}}]*)", line)
            given = {int(index): _unquote(value.strip()) for index, value in pairs}
            row = [given.pop(i, usual) for i, usual in enumerate(omitted)] + [*given.values()]
        elif len(row := _values(VALUE, line)) != len(omitted):
            row = _values(SPACED_VALUE, line)
        if row and (len(row) != len(omitted) or re.search(r",\s*\{[\d.]+\}\s*$", line)):
            raise QbenchError(
                f"{path}, line {number} does not have one value for each of the {len(omitted)} "
                "attributes. Write ? for a missing value, and remove any weights of rows."
            )
        if row:
            yield number, row


def _values(pattern: re.Pattern[str], line: str) -> list[str]:
    return [_unquote(value) for value in pattern.findall(line) if value[0] != "%"]


def _unquote(token: str) -> str:
    if token[:1] in "'\"":
        return re.sub(r"\\(.)", lambda sign: " " if sign[1] in "nrt" else sign[1], token[1:-1])
    return "" if token == "?" else token


def _date_field(field: re.Match[str]) -> str:
    return field[1] or "%" + DATE_FIELDS.get(field[0], DATE_FIELDS.get(field[2], "%"))
