"""A data set as arrays. Nothing in it has been fitted, so all folds and studies share it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qbench.files import atomic

LEFT_OUT = -1


@dataclass(frozen=True)
class Dataset:
    """Row i is row i of the source.

    Attributes
    ----------
    X : ndarray
        A table as floats, with a category as the index of its level and NaN where a value is
        missing; or images as bytes, shape (n, height, width, channels).
    y : ndarray
        Indices into `classes`, or LEFT_OUT for a row that takes no part.
    columns : dict
        A table's column names, each with its levels, or None if it is numeric.
    n_official_test : int
        The last so many rows are a test set that came with the data.
    """

    X: NDArray
    y: NDArray
    classes: list[str]
    columns: dict[str, list[str] | None] = field(default_factory=dict)
    n_official_test: int = 0

    @property
    def rows(self) -> NDArray:
        return np.flatnonzero(self.y != LEFT_OUT)

    def describe(self) -> dict[str, Any]:
        return {
            "n_rows": len(self.rows),
            "shape": list(self.X.shape[1:]),
            "classes": self.classes,
            "class_counts": np.bincount(self.y[self.rows], minlength=len(self.classes)).tolist(),
            "columns": self.columns,
            "n_official_test": self.n_official_test,
        }

    def save(self, path: Path) -> None:
        with atomic(path) as temporary:
            np.savez(temporary, X=self.X, y=self.y)

    @classmethod
    def load(cls, path: Path, description: dict[str, Any]) -> Self:
        details = {key: description[key] for key in ("classes", "columns", "n_official_test")}
        with np.load(path) as arrays:
            return cls(arrays["X"], arrays["y"], **details)
