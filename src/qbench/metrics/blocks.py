"""Cut long arrays into pieces that stay in the processor's cache."""

from numpy.typing import NDArray

# The allocator also reuses temporary arrays of this size. Larger ones need new memory pages.
BLOCK_SIZE = 2**16


def row_blocks(n_rows: int, numbers_per_row: int) -> list[slice]:
    step = max(1, BLOCK_SIZE // numbers_per_row)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def column_blocks(table: NDArray) -> list[NDArray]:
    return [table[:, columns] for columns in row_blocks(*table.T.shape)]
