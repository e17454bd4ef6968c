"""The split job: which rows each fold tests on, tunes on and trains on. All models share them."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    train_test_split,
)

from qbench.data.dataset import Dataset
from qbench.errors import QbenchError
from qbench.files import atomic
from qbench.study.config.settings import UsedProtocol
from qbench.study.plan.tasks import SplitTask
from qbench.study.results.records import read_input, write_record, write_skipped
from qbench.study.training.seeds import derive_seed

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
    warned = data.warnings + _untrained_classes(data, read_folds(table))
    content = {"method": method, "dataset": prepared["dataset"] | {"warnings": warned}}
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
        raise _too_few(data, task.data.name) from error
    table = pd.concat(
        (
            pd.DataFrame({"repeat": task.repeat, "fold": fold, "part": part, "row": rows})
            for fold, parts in enumerate(folds)
            for part, rows in parts.items()
        ),
        ignore_index=True,
    )
    table["group"] = table["row"] if data.groups is None else data.groups[table["row"]]
    has_empty_part = any(len(rows) == 0 for parts in folds for rows in parts.values())
    trainings = (train for fold in read_folds(table) for train, _ in fold.inner)
    if has_empty_part or any(len(np.unique(data.y[train])) < 2 for train in trainings):
        raise _too_few(data, task.data.name)
    return table


def _too_few(data: Dataset, name: str) -> QbenchError:
    rows = data.rows
    members = pd.Series(rows if data.groups is None else data.groups[rows])
    counts = members.groupby(data.y[rows]).nunique()
    unit = "rows" if data.groups is None else "groups"
    return QbenchError(
        f"{name} has too few {unit} to split: {members.nunique()} in all, and {counts.min()} of "
        f"class {data.classes[counts.idxmin()]!r}. Add {unit}, merge rare classes, or lower the "
        "folds under `protocol`."
    )


def _untrained_classes(data: Dataset, folds: list[Fold]) -> list[str]:
    """Warn of classes that some fold tests on and cannot train on, as when one group holds all."""
    unseen = {k for f in folds for k in np.setdiff1d(data.y[f.test], data.y[f.train]).tolist()}
    return [
        f"A fold has no training row of the class {data.classes[k]!r}, so its models give that "
        "class probability 0, which inflates the log loss. Merge it with another, or add rows."
        for k in sorted(unseen)
    ]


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
        if data.groups is not None:
            kind = StratifiedGroupKFold if protocol.stratify else GroupKFold
        groups = None if data.groups is None else data.groups[rows]
        splitter = kind(n_folds, shuffle=True, random_state=random_state)
        with warnings.catch_warnings():
            # A fold may lack a rare class. Its model then gives that class probability 0.
            warnings.filterwarnings("ignore", "The least populated class")
            cuts = splitter.split(rows, data.y[rows], groups)
            return [(rows[kept], rows[out]) for kept, out in cuts]

    folds = []
    for train, test in cut(data.rows, protocol.outer_folds, seed):
        inner = cut(train, protocol.inner_folds, inner_seed)
        folds.append({f"validation_{j}": out for j, (_, out) in enumerate(inner)} | {"test": test})
    return folds


def _holdout(data: Dataset, protocol: UsedProtocol, seed: int, inner_seed: int) -> list[Parts]:
    def cut(rows: NDArray, share: float | None, random_state: int) -> list[NDArray]:
        if data.groups is not None:
            strata = data.y[rows] if protocol.stratify else np.zeros(len(rows))
            out = _hold_out_groups(data.groups[rows], strata, share, random_state)
            return [rows[~out], rows[out]]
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
    # A group may span classes, so they cannot be split one by one.
    per_class = protocol.stratify == "per_class" and data.groups is None
    pieces = map(divide, by_class if per_class else [data.rows])
    train, validation, test = (np.concatenate(part) for part in zip(*pieces, strict=True))
    return [{"train": train, "validation_0": validation, "test": test}]


def _hold_out_groups(groups: NDArray, strata: NDArray, share: float | None, seed: int) -> NDArray:
    """Mark whole groups that make up about `share` of each stratum's rows.

    scikit-learn's splitters take either a share or strata with groups, but not both.
    """
    rows = pd.DataFrame({"group": groups, "stratum": strata})
    # A group counts towards the rarest stratum in it, which is the hardest to share out.
    rows["frequency"] = rows.groupby("stratum")["group"].transform("size")
    by_group = rows.sort_values("frequency", kind="stable").groupby("group")["stratum"]
    table = by_group.agg(stratum="first", n="size").sample(frac=1, random_state=seed)
    sizes = table.groupby("stratum")["n"]
    middle = (sizes.cumsum() - table["n"] / 2) / sizes.transform("sum")
    return np.isin(groups, table.index[middle < share])
