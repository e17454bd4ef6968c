"""Convert a table's columns to numbers, with the decimal mark that the file uses."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qbench.support.errors import QbenchError
from qbench.tables.cells import Cells
from qbench.tables.reading import Reading, option
from qbench.tables.values import notation
from qbench.tables.values.notation import MARKS, PATTERNS, matches
from qbench.tables.values.spelling import MISSING_AMONG_NUMBERS, PLAIN_NUMBER
from qbench.tables.values.ticked import holds_ticked_codes
from qbench.tables.values.times import as_seconds

MARK_NAMES = {".": "a point", ",": "a comma"}


class NumberReader:
    def __init__(self, path: Path, cells: Cells, reading: Reading) -> None:
        self._path, self._cells, self._given = path, cells, reading.decimal
        markers = [marker.strip() for marker in reading.missing]
        self._markers = pc.ascii_lower(pa.array([*MISSING_AMONG_NUMBERS, *markers]))
        self._missing_numbers = [float(m) for m in markers if PLAIN_NUMBER.fullmatch(m.lower())]
        # For each column of text, the decimal marks under which all its cells are numbers.
        self._marks = {
            name: notation.possible_marks(self._null_missing(column))
            for name, column in cells.columns.items()
            if pa.types.is_string(column.type)
        }
        has_point = "." in self._marks.values()
        self._ticked = [
            name
            for name, marks in self._marks.items()
            if (not marks or (marks == "," and self._given != ","))
            and holds_ticked_codes(self._null_missing(cells.columns[name]), has_point)
        ]
        self._shown = {
            n: m for n, m in self._marks.items() if len(m) == 1 and n not in self._ticked
        }
        self._detected = set(self._shown.values())
        self.marks: list[str] = [self._given] if self._given else sorted(self._detected)

    def notes(self) -> list[str]:
        notes = [f"The decimal mark is {MARK_NAMES[mark]}." for mark in self.marks]
        if len(notes) > 1:
            names = ", ".join(repr(name) for name, mark in self._shown.items() if mark == ",")
            notes = [f"The decimal mark is a comma in {names}, and a point elsewhere."]
        notes += [
            f"{name!r} holds lists of codes, such as a survey's ticked answers. If its commas are "
            f"decimal marks, set {option('decimal')}."
            for name in self._ticked
        ]
        timed = filter(self.holds_times, self._marks)
        return notes + [f"{name!r} holds times, which are read as seconds." for name in timed]

    def is_numeric(self, name: str) -> bool:
        if name in self._ticked or self._cells.declared.get(name) == "labelled":
            return False
        if name not in self._marks or self._cells.declared.get(name) == "number":
            return True
        column = self._cells.columns[name]
        if self._marks[name] and notation.is_number(column[0].as_py()):
            return True
        values = self._null_missing(column)
        if values.null_count == len(values):
            return not pc.any(pc.not_equal(column, "")).as_py()
        return bool(self._marks[name]) or self.holds_times(name) or notation.mostly_numbers(values)

    def holds_times(self, name: str) -> bool:
        column = self._cells.columns[name]
        return self._marks.get(name) == "" and as_seconds(self._null_missing(column)) is not None

    def read(self, name: str) -> NDArray:
        column = self._cells.columns[name]
        if name in self._marks:
            column = self._parse(name, self._null_missing(column))
        elif pa.types.is_integer(column.type):
            column = column.cast(pa.float64(), safe=False)
        numbers = np.array(column.to_numpy())
        if np.isinf(numbers).any():
            raise self._error(name, int(np.isinf(numbers).argmax()), "is not a finite number")
        numbers[np.isin(numbers, self._missing_numbers)] = np.nan
        return numbers

    def plain_spellings(self, name: str, spellings: list[str]) -> list[str | None] | None:
        """Rewrite distinct cells like -1234.5, None where missing. Give None for a text column."""
        values = self._null_missing(pa.chunked_array([spellings], pa.string()))
        marks = self._marks.get(name, ".")
        if not marks or name in self._ticked or values.null_count == len(values):
            return None
        # Categories such as "5%", "$10" or an ambiguous "1,234" stay as they are written.
        mark = marks if len(marks) == 1 else self._file_mark(values)
        if mark and notation.all_match(values, f"^[^%({notation.CURRENCY}]*$"):
            values = notation.to_plain(values, mark)
        return values.to_pylist()

    def _null_missing(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        is_missing = pc.is_in(pc.ascii_lower(column), self._markers)
        return pc.if_else(is_missing, None, column) if pc.any(is_missing).as_py() else column

    def _parse(self, name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
        if not self._marks[name] and (seconds := as_seconds(values)) is not None:
            return seconds
        mark = self._mark(name, values)
        if mark == "." and (floats := notation.as_floats(values)) is not None:
            return floats
        if mark not in self._marks[name]:
            row = pc.index(matches(values, PATTERNS[mark]), False).as_py()
            is_number = notation.is_number(values[row].as_py())
            how = f" with {MARK_NAMES[mark]} as its decimal mark" if is_number else ""
            raise self._error(name, row, f"is not a number{how}")
        self._check_units(name, values)
        floats = notation.as_floats(notation.to_plain(values, mark))
        if floats is None:  # 1e3%
            row = pc.index(matches(values, "[eE].*%"), True).as_py()
            raise self._error(name, row, "has both an exponent and a percent sign")
        return floats

    def _mark(self, name: str, values: pa.ChunkedArray) -> str:
        marks = self._given or self._marks[name]
        if len(marks) == 1:
            return marks
        if not marks:
            # Some cell is invalid. To find it, take the mark that fits the most cells.
            return max(MARKS, key=lambda mark: pc.sum(matches(values, PATTERNS[mark])).as_py())
        if mark := self._file_mark(values):
            return mark
        row = pc.index(pc.match_substring_regex(values, "[.,]"), True).as_py()
        raise QbenchError(
            f"{self._describe_cell(name, row)} could have a decimal mark or a thousands "
            f"separator. Give the file's decimal mark with {option('decimal')}."
        )

    def _file_mark(self, values: pa.ChunkedArray) -> str | None:
        """Choose the mark for a column that is valid with both, such as 1.234 and 567."""
        has = {mark for mark in MARKS if pc.any(pc.match_substring(values, mark)).as_py()}
        if self._given or not has:
            return self._given or "."
        # In a comma-separated file, 1.234 is a fraction unless another column shows otherwise.
        votes = self._detected | (has & {self._cells.usual_decimal})
        return min(votes) if len(votes) == 1 else None

    def _check_units(self, name: str, values: pa.ChunkedArray) -> None:
        if not pc.any(pc.match_substring_regex(values, f"[%{notation.CURRENCY}]")).as_py():
            return
        units = pc.replace_substring_regex(values, f"[^%{notation.CURRENCY}]+", "")
        first = next(unit for unit in pc.unique(units).to_pylist() if unit)
        # An amount with no sign has the same currency. But 12 next to 12% could be 12 or 0.12.
        bare = pc.equal(units, "") if first != "%" else matches(values, "^[0.,]+$")
        row = pc.index(pc.or_(pc.equal(units, first), bare), False).as_py()
        if row >= 0:
            raise self._error(name, row, f"does not have the {first} that other cells have")

    def _describe_cell(self, name: str, row: int) -> str:
        value = str(self._cells.columns[name][row].as_py())[:60]
        return f"{self._path}, {self._cells.unit} {self._cells.places[row]}: {value!r} in {name!r}"

    def _error(self, name: str, row: int, problem: str) -> QbenchError:
        return QbenchError(
            f"{self._describe_cell(name, row)} {problem}. Correct it. If it means a missing value, "
            f"name it with {option('missing')}."
        )
