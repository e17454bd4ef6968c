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

from qbench.support.errors import QbenchError, describe
from qbench.tables.formats.layout import Cells, Declared, Grid, by_name
from qbench.tables.limits import check_shape, check_size
from qbench.tables.reading import Reading, option
from qbench.tables.values.notation import all_match, any_match, is_number
from qbench.tables.values.spelling import fold

# How each package's files start, and the function of pyreadstat that reads them.
PACKAGES = {
    "SPSS": (rb"\$FL[23]@", "read_sav"),
    "Stata": (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00", "read_dta"),
    "SAS": (rb"\x00{12}\xc2\xea\x81\x60", "read_sas7bdat"),
    "SAS XPORT": (rb"HEADER RECORD\*{7}LIB", "read_xport"),
}
# These keep removed and replaced rows in Parquet files. Only their log says which files count.
VERSIONED = {"Delta Lake": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}
# SPSS calls many measurements nominal. From so many values on, its own default is a scale.
SCALE_VALUES = 24


def read_parquet(path: Path, source: bytes | Path) -> Cells:
    """`source` is a file's content, or a folder of parts."""
    for kind, log in VERSIONED.items() if source is path else ():
        if any(path.glob(log)) or any(path.resolve().parent.glob(log)):
            raise QbenchError(
                f"{path} holds a table of {kind}, whose files also keep rows that were removed. "
                "Export its current rows as Parquet or CSV, and name that file."
            )
    try:
        parts = parquet.ParquetDataset(source if source is path else pa.BufferReader(source))
        schemas = [part.physical_schema for part in parts.fragments]
        if any(schema != schemas[0] for schema in schemas):
            # Otherwise the first part's columns and types would stand for all.
            schema = pa.unify_schemas([parts.schema, *schemas], promote_options="permissive")
            parts = parquet.ParquetDataset(path, schema=schema, partitioning=parts.partitioning)
        groups = [group for part in parts.fragments for group in part.row_groups]
        check_shape(path, sum(group.num_rows for group in groups), len(parts.schema))
        check_size(path, sum(group.total_byte_size for group in groups))
        table = parts.read()
    except (pa.ArrowException, OSError) as error:
        in_folder = "A column needs one type in all parts. A folder of images takes no target."
        advice = in_folder if source is path else "Save it again."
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

    read = getattr(pyreadstat, PACKAGES[package][1])
    try:
        _, about = read(io.BytesIO(content), encoding=reading.encoding, metadataonly=True)
        check_shape(path, about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), encoding=reading.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise QbenchError(
            f"{path} is not a valid {package} file ({describe(error)}). Save it again. If its text "
            f"is the cause, set {option('encoding')}."
        ) from error
    nominal = [name for name, measure in about.variable_measure.items() if measure == "nominal"]
    numbers = frame[nominal].select_dtypes("number", exclude="timedelta").items()
    coded = [name for name, own in numbers if own.nunique() < SCALE_VALUES and not (own % 1).any()]
    cells = read_frame(path, frame.astype(dict.fromkeys(coded, "category")))
    cells.notes = [f"Read as a file of {package}."]
    for name, variable in zip(list(cells.columns), frame, strict=True):
        if labels := about.variable_value_labels.get(variable):
            _add_labels(cells, name, frame[variable], labels)
    return cells


def _add_labels(cells: Cells, name: str, values: pd.Series, labels: dict[Any, str]) -> None:
    counts = values[values != ""].value_counts()
    used = {code: label.strip() for code, label in labels.items() if code in counts.index}
    if not used:
        return
    cells.value_labels[name] = {c if isinstance(c, str) else fold(str(c)): used[c] for c in used}
    # A stray code does not make a measurement, and a label for 99 does not make categories.
    names_most = 3 * len(used) >= 2 * len(counts) and counts.loc[[*used]].sum() >= 0.9 * sum(counts)
    if not names_most or len(set(used.values())) < len(used):
        examples = ", ".join([f"{code!r} ({label!r})" for code, label in used.items()][:3])
        cells.warnings.append(
            f"{name!r} is read without its value labels, since they do not name each value. "
            f"If {examples} is a code and no measurement, use --missing or --categorical."
        )
    elif all(map(is_number, used.values())):
        # Such as 1 for 2019. Where numbers are asked for, these are meant and not the codes.
        texts = pa.array(values.replace(used).map(str, na_action="ignore"), pa.string())
        cells.columns[name] = pa.chunked_array([texts.fill_null("")])
        cells.declared[name] = "category"
    else:
        cells.declared[name] = "labelled"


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
            texts = pa.array(map(str, series), pa.string())
            values = pc.if_else(series.isna().to_numpy(), "", texts)
            mixed.append(number)
        grid.append(values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values]))
    return _cells(path, list(map(str, frame.columns)), grid, "Read from a data frame.", mixed)


def _cells(path: Path, names: list[str], grid: Grid, note: str, mixed: Collection = ()) -> Cells:
    columns = by_name(path, names, [_numbers_or_text(column) for column in grid])
    declared: dict[str, Declared] = {}
    has_numbers, types = any(_is_number(column.type) for column in grid), {}
    for number, (name, column) in enumerate(zip(columns, grid, strict=True)):
        types[name] = _pandas_type(column.type, column.null_count)
        if pa.types.is_dictionary(column.type):
            declared[name] = "category"
            columns[name] = columns[name].cast(pa.string()).fill_null("")
        elif str(column.type).endswith(("string", "string_view")) and number not in mixed:
            # Digits may be text on purpose, or because pandas met one blank or "?" among them.
            text = column.cast(pa.string())
            are_codes = any_match(text, r"^0\d+$") or (has_numbers and all_match(text, r"^\d+$"))
            declared[name] = "text" if are_codes else "untyped"
    places = np.arange(len(grid[0]) if grid else 0) + 1
    return Cells(columns, places, "row", [note], ".", declared, types=types)


def _pandas_type(kind: pa.DataType, n_missing: int = 0) -> str:
    if pa.types.is_dictionary(kind):
        return f"{'order' if kind.ordered else 'category'} of {_pandas_type(kind.value_type)}"
    if pa.types.is_decimal(kind) or (pa.types.is_integer(kind) and n_missing):
        return "float64"
    if pa.types.is_date(kind):
        return "datetime64[s]"
    known = _is_number, pa.types.is_boolean, pa.types.is_duration, pa.types.is_timestamp
    if any(is_kind(kind) for is_kind in known):
        return str(pd.api.types.pandas_dtype(kind.to_pandas_dtype()))
    return "str"


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def _numbers_or_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if _is_number(column.type):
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
