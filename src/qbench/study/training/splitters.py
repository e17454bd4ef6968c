"""The ways to divide a data set into folds. No later step asks which of them was used."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import model_selection as sk

from qbench.data.dataset import Dataset
from qbench.study.config.settings import UsedProtocol
from qbench.study.training.folds import Fold


@dataclass(frozen=True)
class Splitter(ABC):
    protocol: UsedProtocol

    def applies(self, data: Dataset) -> bool:
        return True

    @abstractmethod
    def draw(self, data: Dataset, seed: int, inner_seed: int) -> list[Fold]:
        """Raise ValueError if the rows are too few."""

    @abstractmethod
    def describe(self) -> str:
        """A sentence for the report."""


class NestedCrossValidation(Splitter):
    def draw(self, data: Dataset, seed: int, inner_seed: int) -> list[Fold]:
        def cut(rows: NDArray, n_folds: int | None, seed: int) -> list[tuple[NDArray, NDArray]]:
            kind = sk.StratifiedKFold if self.protocol.stratify else sk.KFold
            if data.groups is not None:
                kind = sk.StratifiedGroupKFold if self.protocol.stratify else sk.GroupKFold
            groups = None if data.groups is None else data.groups[rows]
            with warnings.catch_warnings():
                # A fold may lack a rare class. Its model then gives that class probability 0.
                warnings.filterwarnings("ignore", "The least populated class")
                splitter = kind(n_folds, shuffle=True, random_state=seed)
                cuts = splitter.split(rows, data.y[rows], groups)
                return [(rows[kept], rows[out]) for kept, out in cuts]

        return [
            Fold(index, train, test, cut(train, self.protocol.inner_folds, inner_seed))
            for index, (train, test) in enumerate(cut(data.rows, self.protocol.outer_folds, seed))
        ]

    def describe(self) -> str:
        return (
            f"Nested cross-validation with {self.protocol.outer_folds} outer and "
            f"{self.protocol.inner_folds} inner folds: every row is a test row once."
        )


class Holdout(Splitter):
    def applies(self, data: Dataset) -> bool:
        if self.protocol.holdout_above is None:
            return self.protocol.outer_folds is None
        return len(data.rows) > self.protocol.holdout_above

    def draw(self, data: Dataset, seed: int, inner_seed: int) -> list[Fold]:
        protocol = self.protocol

        def cut(rows: NDArray, share: float | None, seed: int) -> list[NDArray]:
            if data.groups is not None:
                strata = data.y[rows] if protocol.stratify else np.zeros(len(rows))
                out = _hold_out_groups(data.groups[rows], strata, share, seed)
                return [rows[~out], rows[out]]
            labels = data.y[rows] if protocol.stratify is True else None
            return sk.train_test_split(rows, test_size=share, random_state=seed, stratify=labels)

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
        return [Fold(0, np.concatenate([train, validation]), test, [(train, validation)])]

    def describe(self) -> str:
        return "One split into training, validation and test rows."


# By the names that records hold. The first that applies to a data set is used.
SPLITTERS: dict[str, type[Splitter]] = {"holdout": Holdout, "nested_cv": NestedCrossValidation}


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
