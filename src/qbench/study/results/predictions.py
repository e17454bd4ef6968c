"""A cell's held-out probabilities: their two files, and their shape in memory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.files import atomic
from qbench.study.plan.tasks import CellTask, JobFiles

COLUMNS = ["repeat", "fold", "part", "row", "y"]


class Part(NamedTuple):
    rows: NDArray
    y: NDArray
    proba: NDArray

    @classmethod
    def of(cls, table: pd.DataFrame, name: str) -> Self:
        found = table[table["part"] == name]
        proba = found.filter(regex=r"^p_\d+$").to_numpy(np.float64)
        return cls(found["row"].to_numpy(), found["y"].to_numpy(), proba)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def first(self, n_rows: int) -> Self:
        return type(self)(*(values[:n_rows] for values in self))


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
        return replace(
            self, held_out=self.held_out.first(n_rows), by_inner_fit=self.by_inner_fit[:1]
        )


def write_predictions(task: CellTask, files: JobFiles, folds: list[FoldPredictions]) -> list[Path]:
    def table(fold: int, name: str, part: Part) -> pd.DataFrame:
        values = dict(zip(COLUMNS, (task.repeat, fold, name, part.rows, part.y), strict=True))
        return pd.DataFrame(values | {f"p_{k}": column for k, column in enumerate(part.proba.T)})

    tested, inner = [], []
    for index, fold in enumerate(folds):
        tested += [table(index, "calibration", fold.held_out), table(index, "test", fold.test)]
        for j, proba in enumerate(fold.by_inner_fit):
            inner.append(table(index, f"inner_{j}", fold.test._replace(proba=proba)))
    written = [files[task.predictions], files[task.inner_fits]]
    for path, tables in zip(written, (tested, inner), strict=True):
        with atomic(path) as temporary:
            pd.concat(tables).to_parquet(temporary, index=False)
    return written


def read_predictions(predictions: Path, inner_fits: Path | None) -> list[FoldPredictions]:
    """Release 31bdf96 kept no inner fits, so there the fold's own model stands for them."""
    inner = pd.read_parquet(inner_fits) if inner_fits else None
    folds = []
    for index, table in pd.read_parquet(predictions).groupby("fold"):
        test = Part.of(table, "test")
        by_fit = [test.proba]
        if inner is not None:
            own = inner[inner["fold"] == index]
            by_fit = [Part.of(own, name).proba for name in own["part"].unique()]
        folds.append(FoldPredictions(Part.of(table, "calibration"), test, by_fit))
    return folds
