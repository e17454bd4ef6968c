"""The split job: which rows each fold tests on, tunes on and trains on. All models share them."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from qbench.data.dataset import Dataset
from qbench.errors import QbenchError
from qbench.files import atomic
from qbench.study.records import read_input, write_record, write_skipped
from qbench.study.seeds import derive_seed
from qbench.study.settings import UsedProtocol
from qbench.study.tasks import SplitTask

Parts = dict[str, NDArray]


@dataclass(frozen=True)
class Fold:
    """One outer fold. `inner` divides its training rows into (training, validation) pairs."""

    index: int
    train: NDArray
    test: NDArray
    inner: list[tuple[NDArray, NDArray]]


def split(task: SplitTask) -> None:
    prepared = read_input(task.data.record)
    if prepared["status"] == "skipped":
        write_skipped(task.record, task.key, prepared["reason"])
        return
    data = Dataset.load(task.data.arrays, prepared["dataset"])
    table = draw_splits(data, task)
    with atomic(task.table) as temporary:
        table.to_parquet(temporary, index=False)
    method = "holdout" if uses_holdout(data, task.protocol) else "nested_cv"
    content = {"method": method, "dataset": prepared["dataset"]}
    write_record(task.record, task.key, content, [task.table])


def uses_holdout(data: Dataset, protocol: UsedProtocol) -> bool:
    if protocol.holdout_above is None:
        return protocol.outer_folds is None
    return data.X.ndim > 2 or len(data.rows) > protocol.holdout_above


def draw_splits(data: Dataset, task: SplitTask) -> pd.DataFrame:
    """Return the rows of each fold's parts: "test", "validation_<j>", and in a holdout "train"."""
    protocol = task.protocol
    # An official test set fixes the split, so that repeats differ in their model seeds alone.
    drawn = derive_seed(task.seed, task.data.name, 0 if data.n_official_test else task.repeat)
    seed = drawn if protocol.split_seed is None else protocol.split_seed
    inner_seed = seed if protocol.validation_seed is None else protocol.validation_seed
    method = _holdout if uses_holdout(data, protocol) else _nested_cv
    try:
        folds = method(data, protocol, seed, inner_seed)
    except ValueError as error:
        counts = dict(zip(data.classes, data.describe()["class_counts"], strict=True))
        rarest = min(counts, key=counts.__getitem__)
        raise QbenchError(
            f"{task.data.name} has too few rows to split: {len(data.rows)} in all, and "
            f"{counts[rarest]} of class {rarest!r}. Add rows, merge rare classes, or lower the "
            "folds under `protocol`."
        ) from error
    return pd.concat(
        (
            # Each row is a group of its own.
            pd.DataFrame({"repeat": task.repeat, "fold": fold, "part": part, "row": r, "group": r})
            for fold, parts in enumerate(folds)
            for part, r in parts.items()
        ),
        ignore_index=True,
    )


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


def _nested_cv(data: Dataset, protocol: UsedProtocol, seed: int, inner_seed: int) -> list[Parts]:
    def cut(rows: NDArray, n_folds: int | None, random_state: int) -> list[tuple[NDArray, NDArray]]:
        kind = StratifiedKFold if protocol.stratify else KFold
        splitter = kind(n_folds, shuffle=True, random_state=random_state)
        with warnings.catch_warnings():
            # A fold may lack a rare class. Its model then gives that class probability 0.
            warnings.filterwarnings("ignore", "The least populated class")
            return [(rows[kept], rows[out]) for kept, out in splitter.split(rows, data.y[rows])]

    folds = []
    for train, test in cut(data.rows, protocol.outer_folds, seed):
        inner = cut(train, protocol.inner_folds, inner_seed)
        folds.append({f"validation_{j}": out for j, (_, out) in enumerate(inner)} | {"test": test})
    return folds


def _holdout(data: Dataset, protocol: UsedProtocol, seed: int, inner_seed: int) -> list[Parts]:
    def cut(rows: NDArray, share: float | None, random_state: int) -> list[NDArray]:
        labels = data.y[rows] if protocol.stratify is True else None
        return train_test_split(rows, test_size=share, random_state=random_state, stratify=labels)

    def divide(rows: NDArray) -> list[NDArray]:
        if data.n_official_test:
            is_test = rows >= len(data.y) - data.n_official_test
            rest, test = rows[~is_test], rows[is_test]
        else:
            rest, test = cut(rows, protocol.test_size, seed)
        return [*cut(rest, protocol.validation_size, inner_seed), test]

    labels = data.y[data.rows]
    by_class = [data.rows[labels == label] for label in np.unique(labels)]
    pieces = map(divide, by_class if protocol.stratify == "per_class" else [data.rows])
    train, validation, test = (np.concatenate(part) for part in zip(*pieces, strict=True))
    return [{"train": train, "validation_0": validation, "test": test}]
