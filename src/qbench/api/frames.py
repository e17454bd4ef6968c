"""Take any library's frame, and save it in the output folder as Parquet, with its types."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from qbench.data.sources.source import Source
from qbench.saved.predictions import typed_labels
from qbench.support.errors import QbenchError
from qbench.support.files import atomic, removed_on_failure
from qbench.tables.formats.typed import in_plain_type
from qbench.tables.table import Table

FOLDER = "data"
UNNAMED_TARGET = "target"
# Beside a frame's file. In it, an index would be read as a column.
INDEX_SUFFIX = ".index.parquet"


def as_pandas(data: Any) -> Any:
    """Convert a frame or a column of Polars or Arrow. Anything else stays as it is."""
    if isinstance(data, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray):
        return data.to_pandas()
    # By name, so that Polars need not be installed.
    if not any(kind.__module__.startswith("polars.") for kind in type(data).__mro__):
        return data
    converted = (data.collect() if hasattr(data, "collect") else data).to_pandas()
    return converted.rename(data.name or None) if isinstance(converted, pd.Series) else converted


def as_frame(data: Any, name: str) -> pd.DataFrame:
    data = as_pandas(data)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pd.DataFrame(data).infer_objects()
    if not isinstance(data, pd.DataFrame):
        found = f"shape {data.shape}" if isinstance(data, np.ndarray) else type(data).__name__
        raise QbenchError(
            f"{name}: expected a data frame of pandas or Polars, an Arrow table, or an array "
            f"with two axes, got {found}."
        )
    return data


def with_target(frame: pd.DataFrame, target: Any) -> tuple[pd.DataFrame, str]:
    """Return the frame with the classes as a column, and that column's name."""
    if target is None:
        raise QbenchError('Name the column of classes, as in qbench.run(frame, target="churn").')
    if (column := as_pandas(target)) is not target:
        # It has no index, so its rows are matched by position.
        target = column.set_axis(frame.index) if len(column) == len(frame) else column
    # A tuple names a column under several levels of headers.
    if isinstance(target, tuple) or not np.ndim(target):
        return frame, str(target)
    if np.shape(target) != (len(frame),):
        raise QbenchError(
            f"target: expected a column's name, or one class for each of the {len(frame):,} rows; "
            f"got shape {np.shape(target)}."
        )
    if not isinstance(target, pd.Series):
        target = pd.Series(target, frame.index)
    elif not target.index.equals(frame.index):
        raise QbenchError(
            "target has another index than the data frame. Give it the same one, or pass "
            "target.to_numpy() if its rows are in the same order."
        )
    if target.name is None and UNNAMED_TARGET in frame:
        raise QbenchError(f"The frame has a column {UNNAMED_TARGET!r}. Name it, or rename it.")
    name = UNNAMED_TARGET if target.name is None else str(target.name)
    # It replaces a column of its name, which would give the classes away.
    return frame.set_axis(list(map(str, frame)), axis=1).assign(**{name: target}), name


class StoredFrame:
    """A frame as its file holds it. The file is named by its content, so none is overwritten."""

    def __init__(self, frame: pd.DataFrame, title: str) -> None:
        self.title, self._index = title, frame.index
        self.table = Table.from_frame(frame, name=title)
        named = zip(self.table.columns, frame.reset_index(drop=True).items(), strict=True)
        self._frame = pd.DataFrame({n: self._storable(n, column) for n, (_, column) in named})
        # Not the file's bytes, which change with the version of pyarrow.
        types = pa.Schema.from_pandas(self._frame).remove_metadata()
        rows = pd.util.hash_pandas_object(self._frame, index=False).to_numpy()
        content = repr([(field.name, str(field.type)) for field in types]).encode() + rows.tobytes()
        self.key = hashlib.sha256(content).hexdigest()[:12]

    def _storable(self, name: str, column: pd.Series) -> pd.Series:
        column = in_plain_type(column)
        with suppress(pa.ArrowException, OverflowError):
            kind = pa.array(column, from_pandas=True).type
            if not pa.types.is_nested(kind):
                return column
        # Such as numbers with "?" among them. Stored as text, they would be read as categories.
        if self.table.is_numeric(name):
            return pd.Series(self.table.numbers(name))
        labels, codes = self.table.labels(name)
        return pd.Series(np.array([*labels, None], object)[codes])

    def ordered_levels(self) -> dict[str, list[str]]:
        """The categories in use of each ordered column. Otherwise they would be sorted by name."""
        levels = {}
        for name, column in self._frame.select_dtypes("category").items():
            if column.cat.ordered:
                cells, index = self.table.spellings(name)
                codes, first = np.unique(column.cat.codes, return_index=True)
                in_order = dict.fromkeys(cells[i] for i in index[first[codes >= 0]])
                levels[name] = [level for level in in_order if level]
        return levels

    @contextmanager
    def saved_in(self, folder: Path) -> Iterator[Path]:
        """Yield the file. It is removed again if the block fails, and errors name the frame."""
        file = folder / FOLDER / f"{self.key}.parquet"
        try:
            with removed_on_failure(file):
                if not file.exists():
                    with atomic(file) as temporary:
                        self._frame.to_parquet(temporary, index=False)
                yield file
        except QbenchError as error:
            text = str(error).replace(str(file.resolve()), self.title)
            error.args = (text.replace(str(file), self.title),)
            raise
        with atomic(file.with_suffix(INDEX_SUFFIX)) as temporary:
            try:
                pd.DataFrame({"row": 0}, self._index).to_parquet(temporary, index=True)
            except (pa.ArrowException, TypeError, ValueError):
                pd.DataFrame({"row": 0}, self._index.map(str)).to_parquet(temporary, index=True)


def stored_index(file: Path | None) -> pd.Index | None:
    """The index of the frame that was saved as this file."""
    if file and file.with_suffix(INDEX_SUFFIX).is_file():
        return pd.read_parquet(file.with_suffix(INDEX_SUFFIX)).index
    return None


def own_labels(source: Source, classes: list[str]) -> list[Any]:
    """The classes in the target's own type. Only Parquet says whether 1 is a number or a text."""
    with suppress(OSError, QbenchError, pa.ArrowException, KeyError):
        if source.file and source.file.suffix == ".parquet":
            column = parquet.read_table(source.file, columns=[source.target]).to_pandas()
            values = column.dropna().drop_duplicates()
            labels, codes = Table.from_frame(values).labels(str(source.target), classes)
            typed = zip(codes, values.iloc[:, 0].tolist(), strict=True)
            by_label = {labels[code]: value for code, value in typed if code >= 0}
            return [by_label[label] for label in classes]
    return typed_labels(classes)
