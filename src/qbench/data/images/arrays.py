"""Read the arrays of an .npz: the small ones whole, and the images one at a time."""

import math
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from qbench.support.errors import QbenchError, describe
from qbench.tables.limits import check_size


class StoredArray:
    """Gives one item of the first axis at a time. That is quickest in ascending order."""

    def __init__(self, path: Path, archive: zipfile.ZipFile, member: str) -> None:
        self._path, self._file = path, archive.open(member)
        weakref.finalize(self, self._file.close)
        is_first = npy.read_magic(self._file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        self.shape, self.is_by_column, self.dtype = read_header(self._file)
        self.ndim, self._start = len(self.shape), self._file.tell()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: int) -> NDArray:
        n_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        with _reading(self._path):
            self._file.seek(self._start + int(index) * n_bytes)
            return np.frombuffer(self._file.read(n_bytes), self.dtype).reshape(self.shape[1:])


Array = NDArray | StoredArray


def open_arrays(path: Path) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    # An open member keeps the file open after the archive is closed.
    with _reading(path), zipfile.ZipFile(path) as archive:
        for member in (each for each in archive.infolist() if each.filename.endswith(".npy")):
            name, stored = member.filename[:-4], StoredArray(path, archive, member.filename)
            if stored.ndim >= 3 and not stored.is_by_column and not stored.dtype.hasobject:
                arrays[name] = stored
            else:
                check_size(path, member.file_size)
                with archive.open(member) as file:
                    arrays[name] = npy.read_array(file, allow_pickle=False)
    return arrays


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise QbenchError(
            f"{path} cannot be read ({describe(error)}). Save it with numpy.savez, from arrays of "
            "numbers or strings: Python objects are never loaded."
        ) from error
