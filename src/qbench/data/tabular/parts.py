"""Join the files in which a table is published."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from qbench.errors import QbenchError, describe
from qbench.tables.cells import Cells, Grid
from qbench.tables.formats.detection import parse_cells
from qbench.tables.limits import check_size
from qbench.tables.reading import Reading
from qbench.tables.table import Table

UNIX_COMPRESS, GZIP = b"\x1f\x9d", b"\x1f\x8b"


def join_parts(files: dict[str, bytes], labels_in: dict[str, str], reading: Reading) -> Table:
    """Put the parts' rows one below the other. `labels_in` is as in `Download`."""
    read = {name: parse_cells(Path(name), _unpack(name, files[name]), reading) for name in files}
    parts = {name: cells for name, cells in read.items() if name not in labels_in.values()}
    first_name, first = next(iter(parts.items()))
    pieces: dict[str, list[pa.Array]] = {column: [] for column in first.columns}
    for name, cells in parts.items():
        columns = _columns(name, cells, read.get(labels_in.get(name, "")))
        if len(columns) != len(pieces) or list(cells.columns) != list(pieces)[: len(cells.columns)]:
            raise QbenchError(f"{name} has other columns than {first_name}. Fix `download`.")
        for column, values in zip(pieces, columns, strict=True):
            pieces[column] += values.chunks

    path = Path(" + ".join(parts))
    if len(read) == 1:
        return Table(path, first, reading)
    joined = {column: pa.chunked_array(chunks) for column, chunks in pieces.items()}
    rows = np.arange(sum(len(cells.places) for cells in parts.values())) + 1
    return Table(path, replace(first, columns=joined, places=rows, unit="row"), reading)


def _columns(name: str, cells: Cells, labels: Cells | None) -> Grid:
    if labels is None:
        return list(cells.columns.values())
    if len(labels.places) != len(cells.places):
        raise QbenchError(f"{name} and its labels differ in length. Fix `download.labels_in`.")
    return [*cells.columns.values(), *labels.columns.values()]


def _unpack(name: str, content: bytes) -> bytes:
    if not content.startswith((UNIX_COMPRESS, GZIP)):
        return content
    # The gzip program reads both formats; Python's module does not read the older one.
    try:
        gzip = subprocess.run(["gzip", "-d"], input=content, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise QbenchError(
            f"{name} cannot be unpacked ({describe(error)}). Install the gzip program."
        ) from error
    check_size(name, len(gzip.stdout))
    return gzip.stdout
