"""A cell's held-out probabilities: their two files, and their shape in memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from numpy.typing import NDArray

from qbench.study.plan.tasks import CellTask, JobFiles
from qbench.support.files import atomic

COLUMNS = ["repeat", "fold", "part", "row", "y"]
WEIGHT = "weight"


class Part(NamedTuple):
    rows: NDArray
    y: NDArray
    proba: NDArray
    sample_weight: NDArray | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, name: str) -> Self:
        return cls.whole(table[table["part"] == name])

    @classmethod
    def whole(cls, table: pd.DataFrame) -> Self:
        proba = table.filter(regex=r"^p_\d+$").to_numpy(np.float64)
        weights = table[WEIGHT].to_numpy() if WEIGHT in table else None
        return cls(table["row"].to_numpy(), table["y"].to_numpy(), proba, weights)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        fields = (own for own in zip(*parts, strict=True) if own[0] is not None)
        return cls(*map(np.concatenate, fields))

    def select(self, places: Any) -> Self:
        return type(self)(*(values[places] for values in self if values is not None))

    def first(self, n_rows: int) -> Self:
        return self.select(slice(n_rows))

    def accuracy(self) -> float:
        return float(np.average(self.proba.argmax(axis=1) == self.y, weights=self.sample_weight))


@dataclass(frozen=True)
class FoldPredictions:
    """One outer fold. The inner fits made `held_out`, and the fold's own model made `test`.

    `by_inner_fit` has each inner fit's probabilities for the test rows.
    """

    held_out: Part
    test: Part
    by_inner_fit: list[NDArray]

    def first_held_out(self, n_rows: int) -> Self:
        """With fewer rows, these are the first inner split's, so only that fit is kept."""
        if n_rows == len(self.held_out.y):
            return self
        return type(self)(self.held_out.first(n_rows), self.test, self.by_inner_fit[:1])


def write_predictions(task: CellTask, files: JobFiles, folds: list[FoldPredictions]) -> list[Path]:
    tested, inner = dict[tuple[int, str], Part](), {}
    for index, fold in enumerate(folds):
        tested |= {(index, "calibration"): fold.held_out, (index, "test"): fold.test}
        for j, proba in enumerate(fold.by_inner_fit):
            inner[index, f"inner_{j}"] = fold.test._replace(proba=proba)
    written = [files[task.predictions], files[task.inner_fits]]
    for path, parts in zip(written, (tested, inner), strict=True):
        rows, y, proba, weights = Part.join(list(parts.values()))
        sizes = [len(part.y) for part in parts.values()]
        labels = (np.repeat(each, sizes) for each in zip(*parts, strict=True))
        table = dict(zip(COLUMNS, (task.repeat, *labels, rows, y), strict=True))
        table |= {f"p_{k}": column for k, column in enumerate(proba.T)}
        table |= {} if weights is None else {WEIGHT: weights}
        with atomic(path) as temporary:
            pd.DataFrame(table).to_parquet(temporary, index=False)
    return written


def read_predictions(predictions: Path, inner_fits: Path | None) -> list[FoldPredictions]:
    """Without stored inner fits, the fold's own model stands for them."""
    parts, inner = _read_parts(predictions), _read_parts(inner_fits) if inner_fits else {}
    return [
        FoldPredictions(
            parts[index, "calibration"],
            test,
            [part.proba for (fold, _), part in inner.items() if fold == index] or [test.proba],
        )
        for (index, name), test in parts.items()
        if name == "test"
    ]


def _read_parts(path: Path) -> dict[Any, Part]:
    """By fold and name. The rows of a part follow each other. pandas would take 4 times as long."""
    with pq.ParquetFile(path) as file:
        table = file.read(use_threads=False)
    columns = {name: table[name].to_numpy() for name in table.column_names}
    proba = np.array([own for name, own in columns.items() if name.startswith("p_")], float).T
    whole = Part(columns["row"], columns["y"], proba, columns.get(WEIGHT))
    fold, name = columns["fold"], columns["part"]
    starts = np.flatnonzero((fold[1:] != fold[:-1]) | (name[1:] != name[:-1])) + 1
    parts = {}
    for rows in np.split(np.arange(len(fold)), starts):
        # Column by column in memory, as from a table: the order of a sum decides its last digit.
        own = whole.select(rows)._replace(proba=np.asfortranarray(proba[rows]))
        parts[fold[rows[0]], name[rows[0]]] = own
    return parts
