"""Read tables whose columns have types: Parquet files and pandas frames."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from qbench.errors import QbenchError, describe
from qbench.tables.cells import Cells, Grid
from qbench.tables.formats.layout import by_name
from qbench.tables.limits import check_shape, check_size


def read_parquet(path: Path, content: bytes) -> Cells:
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
        row_groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(path, sum(group.total_byte_size for group in row_groups))
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise QbenchError(
            f"{path} is not a valid Parquet file ({describe(error)}). Save it again."
        ) from error
    names = [re.sub(r"^__index_level_\d+__$", "", name) for name in table.column_names]
    return _cells(path, names, table.columns, "Read as Parquet.")


def read_frame(path: Path, frame: Any) -> Cells:
    check_shape(path, *frame.shape)
    grid = []
    for _, series in frame.items():
        try:
            values = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed types
            values = pa.array(map(str, series), pa.string())
            values = pc.if_else(series.isna().to_numpy(), "", values)
        grid.append(values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values]))
    return _cells(path, [str(name) for name in frame.columns], grid, "Read from a data frame.")


def _cells(path: Path, names: list[str], grid: Grid, note: str) -> Cells:
    columns = by_name(path, names, [_numbers_or_text(column) for column in grid])
    return Cells(columns, np.arange(1, len(grid[0]) + 1 if grid else 1), "row", [note])


def _numbers_or_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_duration(column.type):
        ticks = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), float(ticks))
    if pa.types.is_boolean(column.type):
        column = pc.if_else(column, "True", "False")
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:  # lists, records or bytes
        cells = [None if value is None else str(value) for value in column.to_pylist()]
        text = pa.chunked_array([cells], pa.string())
    return pc.utf8_trim_whitespace(text).fill_null("")
