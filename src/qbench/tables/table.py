"""Read any supported table file as columns of numbers or categories."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qbench.support.errors import QbenchError
from qbench.tables.formats.detection import read_cells
from qbench.tables.formats.layout import CATEGORIES, Cells
from qbench.tables.formats.typed import read_frame
from qbench.tables.limits import check_shape
from qbench.tables.reading import Reading, option
from qbench.tables.values import notation, spelling
from qbench.tables.values.notation import CURRENCY, MARKS, PATTERNS, all_match, any_match, matches
from qbench.tables.values.spelling import MISSING_AMONG_NUMBERS, PLAIN_NUMBER, fold

NAMES_SHOWN = 30
UNKNOWN_TO_PANDAS = ("?", "n.a.", r"\n")
MARK_NAMES = {".": "a point", ",": "a comma"}


class Table:
    """A file's columns. Methods take a column's name in any letter case; rows count from 0.

    `notes` say how the file was read, and `warnings` what may have been misread. `markers` are the
    user's own for a missing value, folded. `declared` and `value_labels` are as in `Cells`.
    """

    def __init__(self, path: Path, cells: Cells, reading: Reading) -> None:
        self.path, self._cells, self._reading = path, cells, reading
        self.n_rows, self.columns = len(cells.places), list(cells.columns)
        self.declared, self.value_labels = cells.declared, cells.value_labels
        self.notes, self.warnings = list(cells.notes), cells.warnings
        if not self.n_rows:
            raise QbenchError(f"{path} has no rows below its header. Add the data.")
        check_shape(path, self.n_rows, len(self.columns))
        self.markers = set(map(fold, reading.missing))
        own = [marker.strip() for marker in reading.missing]
        self._missing_words = pc.ascii_lower(pa.array([*MISSING_AMONG_NUMBERS, *own]))
        self._missing_numbers = [float(m) for m in own if PLAIN_NUMBER.fullmatch(m.lower())]
        self._find_marks(reading.decimal)

    def _find_marks(self, given: str | None) -> None:
        texts = [n for n, column in self._cells.columns.items() if pa.types.is_string(column.type)]
        # For each column of text, the decimal marks under which all its cells are numbers.
        self._marks = {name: notation.possible_marks(self._values(name)) for name in texts}
        has_point = "." in self._marks.values()
        listlike = (n for n in texts if self._marks[n] in ("", ",") and self._marks[n] != given)
        self._ticked = [n for n in listlike if notation.are_ticked(self._values(n), has_point)]
        shown = {n: m for n, m in self._marks.items() if len(m) == 1 and n not in self._ticked}
        self.decimal_marks = [given] if given else sorted(set(shown.values()))
        if len(self.decimal_marks) > 1:
            names = ", ".join(repr(name) for name, mark in shown.items() if mark == ",")
            self.notes.append(f"The decimal mark is a comma in {names}, and a point elsewhere.")
        elif self.decimal_marks:
            self.notes.append(f"The decimal mark is {MARK_NAMES[self.decimal_marks[0]]}.")
        self.notes += [
            f"{name!r} holds lists of codes, such as a survey's ticked answers. If its commas are "
            f"decimal marks, set {option('decimal')}."
            for name in self._ticked
        ]
        timed = filter(self.holds_times, texts)
        self.notes += [f"{name!r} holds times, which are read as seconds." for name in timed]

    @classmethod
    def from_frame(cls, frame: Any, reading: Reading | None = None, name: str = "") -> Self:
        """Wrap a pandas DataFrame. Its index is ignored. Messages call it by `name`."""
        path, reading = Path(name or "the data frame"), reading or Reading()
        return cls(path, read_frame(path, frame), reading)

    def read_like(self, markers: list[str], decimal_marks: list[str]) -> Self:
        """Return this table, read with another table's missing-value markers and decimal marks.

        An ambiguous number such as 1.234 is then read as in the other table, or is refused.
        """
        usual = decimal_marks[0] if len(decimal_marks) == 1 else None
        cells = replace(self._cells, usual_decimal=usual) if decimal_marks else self._cells
        reading = self._reading.model_copy(update={"missing": self._reading.missing + markers})
        return type(self)(self.path, cells, reading)

    @property
    def n_blank_rows(self) -> int:
        """The number of lines between the first and the last row on which no row starts."""
        return int(self._cells.places[-1] - self._cells.places[0] + 1 - self.n_rows)

    def find(self, name: str) -> str:
        """Return the column that `name` means."""
        if len(found := self._matching(name)) == 1:
            return found[0]
        folded = {fold(column): column for column in self.columns}
        nearest = found or [folded[near] for near in get_close_matches(fold(name), folded, n=1)]
        hint = f"Did you mean {' or '.join(map(repr, nearest))}? " if nearest else ""
        shown = ", ".join(self.columns[:NAMES_SHOWN])
        more = ", ..." if len(self.columns) > NAMES_SHOWN else ""
        advice = "" if nearest else f" If these are not its names, set {option('header')}."
        listed = f"It has: {shown}{more}.{advice}"
        raise QbenchError(f"{self.path} has no column {name!r}. {hint}{listed}")

    def place(self, row: int) -> str:
        return f"{self._cells.unit} {self._cells.places[row]}"

    def first_of(self, rows: NDArray) -> str:
        """Count the marked rows for a message, and say where the first one is."""
        return f"{rows.sum():,} of {len(rows):,}, first on {self.place(int(rows.argmax()))}"

    def cite(self, name: str, rows: NDArray | int) -> str:
        """Start a message about a column's cell in this row, or in the first of the marked rows."""
        cells, index = self.spellings(name)
        row = rows if isinstance(rows, int) else int(rows.argmax())
        return f"{self.path}, {self.place(row)}: {cells[index[row]][:60]!r} in {name!r}"

    def has(self, name: str) -> bool:
        return len(self._matching(name)) == 1

    def _matching(self, name: str) -> list[str]:
        is_exact = name in self._cells.columns
        return [name] if is_exact else [each for each in self.columns if fold(each) == fold(name)]

    def is_numeric(self, name: str) -> bool:
        """Whether the column is numeric. `numbers` can still refuse an invalid cell in it."""
        declared = self.declared.get(name := self.find(name))
        if name in self._ticked or declared == "labelled":
            return False
        if name not in self._marks or declared == "number":
            return True
        column = self._cells.columns[name]
        if self._marks[name] and notation.is_number(column[0].as_py()):
            return True
        if (values := self._values(name)).null_count == len(values):
            return not any_match(column, "(?s).")
        return bool(self._marks[name]) or self.holds_times(name) or notation.mostly_numbers(values)

    def holds_times(self, name: str) -> bool:
        return self._marks.get(name) == "" and notation.as_seconds(self._values(name)) is not None

    def pandas_type(self, name: str) -> str:
        """The column's type in the user's frame, or from `pandas.read_csv`.

        It is a dtype's name, or "category of" or "order of" and that of the values.
        """
        column = self._cells.columns[name]
        if self.declared.get(name) == "labelled":
            return "category of str"
        if name in self._cells.types:
            return self._cells.types[name]
        if self.is_numeric(name):
            return "int64" if all_match(column, r"^[-+]?\d+$") else "float64"
        return "bool" if all_match(column, "(?i)^(true|false|na|)$") else "str"

    def numbers(self, name: str) -> NDArray:
        """Return floats, NaN where missing: float64, unless the file stores a narrower float."""
        column = self._cells.columns[name := self.find(name)]
        if name in self._marks:
            column = self._parse(name, self._values(name))
        elif pa.types.is_integer(column.type):
            column = column.cast(pa.float64(), safe=False)
        numbers = np.array(column.to_numpy())
        if np.isinf(numbers).any():
            raise self._error(name, int(np.isinf(numbers).argmax()), "is not a finite number")
        numbers[np.isin(numbers, self._missing_numbers)] = np.nan
        return numbers

    def labels(self, name: str, listed: Collection[str] = ()) -> tuple[list[str], NDArray]:
        """Return the distinct values in ascending order, and each row's index, -1 where missing.

        A value in `listed` keeps that spelling, and is never read as a missing value.
        """
        name = self.find(name)
        spellings, index = self.spellings(name)
        exact = self.declared.get(name) in (*CATEGORIES, "text")
        texts = None if exact else self._plain_spellings(name, spellings)
        if texts is None:
            markers = set() if exact else spelling.missing_among_words(spellings)
            if self.declared.get(name) == "untyped":
                # pandas reads NA or null as missing by itself, so one that is left is a value.
                markers = {each for each in markers if each.lower() in UNKNOWN_TO_PANDAS}
            texts = [None if cell in markers else cell for cell in spellings]
        if folded_listed := set(map(fold, listed)):
            pairs = zip(spellings, texts, strict=True)
            texts = [cell if fold(cell) in folded_listed else text for cell, text in pairs]

        counts = Counter[str]()
        for text, count in zip(texts, np.bincount(index).tolist(), strict=True):
            if text and not (self.markers and fold(text) in self.markers):
                counts[text] += count
        label_of = spelling.merge_spellings(counts, set(listed), exact)
        labels = spelling.ascending(set(label_of.values()))
        position = {label: i for i, label in enumerate(labels)}
        codes = [position[label_of[text]] if text in label_of else -1 for text in texts]
        return labels, np.array(codes, np.int64)[index]

    def spellings(self, name: str) -> tuple[list[str], NDArray]:
        """Return the distinct cells just as they are written, and each row's index among them."""
        column = self._cells.columns[name := self.find(name)]
        if pa.types.is_float16(column.type):
            column = column.cast(pa.float32())
        text = column.cast(pa.string()).fill_null("")
        distinct = pc.unique(text)
        labels = self.value_labels[name] if self.declared.get(name) == "labelled" else {}
        cells = [labels.get(cell, cell) for cell in distinct.to_pylist()]
        return cells, pc.index_in(text, distinct).to_numpy()

    def _values(self, name: str) -> pa.ChunkedArray:
        return self._null_missing(self._cells.columns[name])

    def _null_missing(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        is_missing = pc.is_in(pc.ascii_lower(column), self._missing_words)
        return pc.if_else(is_missing, None, column) if pc.any(is_missing).as_py() else column

    def _plain_spellings(self, name: str, spellings: list[str]) -> list[str | None] | None:
        """Rewrite distinct cells like -1234.5, None where missing. Give None for a text column."""
        values = self._null_missing(pa.chunked_array([spellings], pa.string()))
        marks = self._marks.get(name, ".")
        if not marks or name in self._ticked or values.null_count == len(values):
            return None
        # Categories such as "5%", "$10" or an ambiguous "1,234" stay as they are written.
        mark = marks if len(marks) == 1 else self._file_mark(values)
        is_plain = mark and not any_match(values, f"[%({CURRENCY}]")
        return (notation.to_plain(values, mark) if is_plain else values).to_pylist()

    def _file_mark(self, values: pa.ChunkedArray) -> str:
        """Choose the mark, if any, for a column that is valid with both, such as 1.234 and 567."""
        has = {mark for mark in MARKS if any_match(values, f"[{mark}]")}
        if self._reading.decimal or not has:
            return self._reading.decimal or "."
        # In a comma-separated file, 1.234 is a fraction unless another column shows otherwise.
        votes = {*self.decimal_marks, *has & {self._cells.usual_decimal}}
        return min(votes) if len(votes) == 1 else ""

    def _parse(self, name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
        if not self._marks[name] and (seconds := notation.as_seconds(values)) is not None:
            return seconds
        if not (mark := self._reading.decimal or self._marks[name]):
            # Some cell is invalid. To find it, take the mark that fits the most cells.
            mark = max(MARKS, key=lambda mark: pc.sum(matches(values, PATTERNS[mark])).as_py())
        elif len(mark) > 1 and not (mark := self._file_mark(values)):
            row = notation.first_unlike(values, "^[^.,]*$")
            raise QbenchError(
                f"{self.cite(name, row)} could have a decimal mark or a thousands separator. "
                f"Give the file's decimal mark with {option('decimal')}."
            )
        if mark == "." and (floats := notation.as_floats(values)) is not None:
            return floats
        if mark not in self._marks[name]:
            row = notation.first_unlike(values, PATTERNS[mark])
            is_number = notation.is_number(values[row].as_py())
            how = f" with {MARK_NAMES[mark]} as its decimal mark" if is_number else ""
            raise self._error(name, row, f"is not a number{how}")
        if any_match(values, f"[%{CURRENCY}]"):
            units = pc.replace_substring_regex(values, f"[^%{CURRENCY}]+", "")
            first = next(unit for unit in pc.unique(units).to_pylist() if unit)
            # A bare amount has the same currency. But 12 next to 12% could be 12 or 0.12.
            bare = pc.equal(units, "") if first != "%" else matches(values, "^[0.,]+$")
            if (row := pc.index(pc.or_(pc.equal(units, first), bare), False).as_py()) >= 0:
                raise self._error(name, row, f"does not have the {first} that other cells have")
        if (floats := notation.as_floats(notation.to_plain(values, mark))) is None:  # 1e3%
            row = pc.index(matches(values, "[eE].*%"), True).as_py()
            raise self._error(name, row, "has both an exponent and a percent sign")
        return floats

    def _error(self, name: str, row: int, problem: str) -> QbenchError:
        return QbenchError(
            f"{self.cite(name, row)} {problem}. Correct it. If it means a missing value, name it "
            f"with {option('missing')}."
        )


def open_table(path: Path, reading: Reading = Reading()) -> Table:  # noqa: B008
    return Table(path, read_cells(path, reading), reading)
