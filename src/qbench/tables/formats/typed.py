"""Read tables whose columns have types: Parquet, pandas frames, and statistics packages' files."""

import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from qbench.errors import QbenchError, describe
from qbench.tables.cells import Cells, Declared, Grid
from qbench.tables.formats.layout import by_name
from qbench.tables.limits import check_shape, check_size
from qbench.tables.reading import Reading

# How each package's files start.
PACKAGES = {"SPSS": rb"\$FL[23]@", "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00"}


def read_parquet(path: Path, source: bytes | Path) -> Cells:
    """`source` is a file's content, or a folder of parts."""
    try:
        parts = parquet.ParquetDataset(source if source is path else pa.BufferReader(source))
        groups = [group for part in parts.fragments for group in part.row_groups]
        check_shape(path, sum(group.num_rows for group in groups), len(parts.schema))
        check_size(path, sum(group.total_byte_size for group in groups))
        table = parts.read()
    except (pa.ArrowException, OSError) as error:
        advice = "A folder of images takes no target." if source is path else "Save it again."
        raise QbenchError(f"{path} is not valid Parquet ({describe(error)}). {advice}") from error
    # Parquet stores categories of numbers as plain numbers, and pandas notes what they were.
    noted = (table.schema.pandas_metadata or {}).get("columns", [])
    categories = {c["field_name"] for c in noted if c["pandas_type"] == "categorical"}
    grid = [
        pc.dictionary_encode(column) if name in categories else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    names = [re.sub(r"^__index_level_\d+__$", "", name) for name in table.column_names]
    return _cells(path, names, grid, "Read as Parquet.")


def read_package(path: Path, content: bytes, package: str, reading: Reading) -> Cells:
    import pyreadstat  # slow to import

    read: Any = pyreadstat.read_sav if package == "SPSS" else pyreadstat.read_dta
    try:
        frame, about = read(io.BytesIO(content), encoding=reading.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise QbenchError(
            f"{path} is not a valid {package} file ({describe(error)}). Save it again."
        ) from error
    warnings = []
    for name, labels in about.variable_value_labels.items():
        codes = set(frame[name].dropna()) - {""}
        if codes <= set(labels) and len({labels[code] for code in codes}) == len(codes):
            frame[name] = frame[name].map(labels).astype("category")
        elif labelled := [f"{code!r} ({labels[code]!r})" for code in labels if code in codes]:
            warnings.append(
                f"{name!r} is read without its value labels, since they do not name each value. "
                f"If {', '.join(labelled[:3])} is a code and no measurement, use --missing or "
                "--categorical."
            )
    nominal = [n for n, measure in about.variable_measure.items() if measure == "nominal"]
    cells = read_frame(path, frame.astype(dict.fromkeys(nominal, "category")))
    cells.notes, cells.warnings = [f"Read as a file of {package}."], warnings
    return cells


def in_plain_type(series: pd.Series) -> pd.Series:
    """Convert the types that only pandas knows, such as the intervals that `pandas.cut` makes."""
    kind = series.dtype
    if isinstance(kind, pd.SparseDtype):
        return series.sparse.to_dense()
    if isinstance(kind, pd.PeriodDtype):
        return series.dt.to_timestamp()
    if isinstance(kind, pd.IntervalDtype):
        return in_plain_type(series.astype("category"))
    is_category = isinstance(kind, pd.CategoricalDtype)
    if is_category and kind.categories.inferred_type.startswith(("interval", "period", "mixed")):
        return series.map(str, na_action="ignore").astype("category")
    return series


def read_frame(path: Path, frame: Any) -> Cells:
    check_shape(path, *frame.shape)
    grid, mixed = [], []
    for number, (_, series) in enumerate(frame.items()):
        try:
            values = pa.array(in_plain_type(series), from_pandas=True)
        except (pa.ArrowException, OverflowError):
            values = pc.if_else(
                series.isna().to_numpy(), "", pa.array(map(str, series), pa.string())
            )
            mixed.append(number)
        grid.append(values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values]))
    return _cells(path, list(map(str, frame.columns)), grid, "Read from a data frame.", mixed)


def _cells(path: Path, names: list[str], grid: Grid, note: str, mixed: Collection = ()) -> Cells:
    columns = by_name(path, names, [_numbers_or_text(column) for column in grid])
    declared: dict[str, Declared] = {}
    for number, (name, column) in enumerate(zip(columns, grid, strict=True)):
        if pa.types.is_dictionary(column.type):
            declared[name], columns[name] = (
                "category",
                columns[name].cast(pa.string()).fill_null(""),
            )
        elif str(column.type).endswith(("string", "string_view")) and number not in mixed:
            declared[name] = "text"
    return Cells(columns, np.arange(len(grid[0]) if grid else 0) + 1, "row", [note], None, declared)


def _numbers_or_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_duration(column.type):
        return pa.chunked_array([pa.array(column.to_pandas().dt.total_seconds())])
    if pa.types.is_boolean(column.type):
        column = pc.if_else(column, "True", "False")
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:  # lists, records or bytes
        cells = [None if value is None else str(value) for value in column.to_pylist()]
        text = pa.chunked_array([cells], pa.string())
    return pc.utf8_trim_whitespace(text).fill_null("")
