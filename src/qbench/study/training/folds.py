"""Which rows a fold tests on, tunes on and trains on, and how that is stored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# The numbers of the rows to train on, and of those to hold out.
Split = tuple[NDArray, NDArray]


@dataclass(frozen=True)
class Fold:
    """One outer fold. `inner` divides its training rows into (training, validation) pairs."""

    index: int
    train: NDArray
    test: NDArray
    inner: list[Split]

    @cached_property
    def validation_only(self) -> NDArray:
        """The rows of `train` that no inner split trains on."""
        return np.setdiff1d(self.train, np.concatenate([train for train, _ in self.inner]))


def fold_table(folds: list[Fold]) -> pd.DataFrame:
    """Each row's part: "test", "validation_<j>", or "train" if it is never a validation row."""
    tables = []
    for fold in folds:
        parts = {f"validation_{j}": rows for j, (_, rows) in enumerate(fold.inner)}
        train = fold.train[~np.isin(fold.train, np.concatenate(list(parts.values())))]
        for part, rows in ({"train": train} | parts | {"test": fold.test}).items():
            if len(rows):
                tables.append(pd.DataFrame({"fold": fold.index, "part": part, "row": rows}))
    return pd.concat(tables, ignore_index=True)


def read_folds(table: pd.DataFrame) -> list[Fold]:
    folds = []
    for index, members in table.groupby("fold"):
        rows, parts = members["row"].to_numpy(), members["part"].to_numpy()
        training = parts != "test"
        held_out = [part for part in members["part"].unique() if part.startswith("validation")]
        inner = [(rows[training & (parts != part)], rows[parts == part]) for part in held_out]
        folds.append(Fold(int(index), rows[training], rows[~training], inner))
    return folds


def subsample(rows: NDArray, y: NDArray, limit: int | None, seed: int) -> NDArray:
    """Keep `limit` of the rows, in their class shares. A smaller limit keeps a subset of these."""
    if limit is None or len(rows) <= limit:
        return rows
    rng = np.random.default_rng(seed)
    position = np.empty(len(rows))
    for label in np.unique(y[rows]):
        members = y[rows] == label
        position[members] = rng.permutation(members.sum()) / members.sum()
    return rows[np.sort(np.argsort(position, kind="stable")[:limit])]
