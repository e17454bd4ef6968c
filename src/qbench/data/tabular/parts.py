"""Join the files in which a table is published."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from qbench.support.errors import QbenchError, describe
from qbench.tables.formats.detection import parse_cells
from qbench.tables.limits import check_size
from qbench.tables.reading import Reading
from qbench.tables.table import Table

UNIX_COMPRESS = b"\x1f\x9d"


def join_parts(files: dict[str, bytes], labels_in: dict[str, str], reading: Reading) -> Table:
    """Put the parts' rows one below the other. `labels_in` is as in `Download`."""
    read = {
        name: parse_cells(Path(name), _uncompress(name, files[name]), reading) for name in files
    }
    parts = {name: cells for name, cells in read.items() if name not in labels_in.values()}
    first_name, first = next(iter(parts.items()))
    tables = []
    for name, cells in parts.items():
        labels = read[labels_in[name]] if name in labels_in else replace(cells, columns={})
        if len(labels.places) != len(cells.places):
            raise QbenchError(f"{name} and its labels differ in length. Fix `download.labels_in`.")
        names, columns = list(first.columns), [*cells.columns.values(), *labels.columns.values()]
        if len(columns) != len(names) or list(cells.columns) != names[: len(cells.columns)]:
            raise QbenchError(f"{name} has other columns than {first_name}. Fix `download`.")
        tables.append(pa.table(columns, names))
    if len(read) > 1:
        joined = pa.concat_tables(tables)
        columns_by_name = dict(zip(names, joined.columns, strict=True))
        first = replace(
            first, columns=columns_by_name, places=np.arange(len(joined)) + 1, unit="row"
        )
    return Table(Path(" + ".join(parts)), first, reading)


def _uncompress(name: str, content: bytes) -> bytes:
    if not content.startswith(UNIX_COMPRESS):
        return content
    # Python has no module for this old format, in which some UCI tables are published.
    try:
        gzip = subprocess.run(["gzip", "-d"], input=content, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise QbenchError(
            f"{name} cannot be unpacked ({describe(error)}). Install the gzip program."
        ) from error
    check_size(name, len(gzip.stdout))
    return gzip.stdout
