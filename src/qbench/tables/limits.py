"""The largest file that qbench accepts. docs/data.md states these numbers."""

from qbench.support.errors import QbenchError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_BYTES = 2_000_000_000
AT_THE_LIMIT = "which is the limit. Use a part of it."


def check_shape(path: object, n_rows: int, n_columns: int) -> None:
    for count, limit, unit in (
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_COLUMNS, "columns"),
        (n_rows * n_columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise QbenchError(f"{path} has more than {limit:,} {unit}, {AT_THE_LIMIT}")


def check_size(path: object, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise QbenchError(f"{path} holds more than {MAX_BYTES / 1e9:g} GB unpacked, {AT_THE_LIMIT}")
