"""Cut long arrays into pieces that stay in the processor's cache."""

from numpy.typing import NDArray

# Temporaries of so many numbers are also reused by the allocator, where large ones are paged in.
BLOCK_SIZE = 2**16


def row_blocks(n_rows: int, numbers_per_row: int) -> list[slice]:
    step = max(1, BLOCK_SIZE // numbers_per_row)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def column_blocks(table: NDArray) -> list[NDArray]:
    return [table[:, columns] for columns in row_blocks(*table.T.shape)]
