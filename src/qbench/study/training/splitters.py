"""The ways to divide a data set into folds. Only the final model's rows depend on which is used."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import model_selection as sk

from qbench.data.dataset import Dataset
from qbench.grouping.codes import deal, joined
from qbench.study.config.settings import UsedProtocol
from qbench.study.training.folds import Fold, Split

# scikit-learn balances the folds one group at a time. With more, that is slow and needless.
MANY_GROUPS = 10_000
# More centres share folds, since each fold costs a search.
MOST_CENTRE_FOLDS = 20
# By the names that records hold, a sentence for the report. It may name a key of the protocol.
METHODS = {
    "official": "The test rows are those of the OpenML task's official split.",
    "external": "External validation: developed on the first file, and tested on the second.",
    "time": "Trained, tuned and calibrated on earlier rows, and tested on the latest.",
    "centres": "Internal-external validation: each centre is tested by models of the other "
    "centres.",
    "holdout": "One split into training, validation and test rows.",
    "nested_cv": "Nested cross-validation with {outer_folds} outer and {inner_folds} inner folds: "
    "every row is a test row once.",
}
# With these, the data say which rows are tested.
GIVEN = ("official", "external", "time")


@dataclass(frozen=True)
class Splitter:
    """Of official folds, `data` has those of this repeat alone."""

    protocol: UsedProtocol
    data: Dataset
    seed: int
    inner_seed: int

    def draw(self) -> tuple[str, list[Fold]]:
        """The first method that applies, and its folds. Raise ValueError if rows are too few."""
        data, rows, protocol = self.data, self.data.rows, self.protocol
        if data.test_folds is not None:
            tested_in = data.test_folds[rows, 0]
            return "official", [self._fold(i, tested_in == i) for i in range(tested_in.max() + 1)]
        if data.n_official_test and data.columns and not data.backbone:
            return "external", [self._fold(0, rows >= len(data.y) - data.n_official_test)]
        if data.times is not None:
            return "time", [self._by_time(data.times)]
        if data.centres is not None:
            return "centres", self._by_centre(data.centres[rows])
        if protocol.outer_folds is None or (
            protocol.holdout_above is not None and self._is_large(rows, protocol.outer_folds)
        ):
            return "holdout", [self._holdout()]
        outer = enumerate(self._k_fold(rows, protocol.outer_folds, self.seed))
        return "nested_cv", [Fold(i, a, b, self._inner_folds(a)) for i, (a, b) in outer]

    def _fold(self, index: int, is_test: NDArray) -> Fold:
        train = self.data.rows[~is_test]
        return Fold(index, train, self.data.rows[is_test], self._inner_at_random(train))

    def _holdout(self) -> Fold:
        data, protocol = self.data, self.protocol

        def divide(rows: NDArray) -> list[NDArray]:
            if data.n_official_test:
                is_test = rows >= len(data.y) - data.n_official_test
                rest, test = rows[~is_test], rows[is_test]
            else:
                rest, test = self._cut(rows, protocol.test_size, self.seed)
            return [*self._cut(rest, protocol.validation_size, self.inner_seed), test]

        labels = data.y[data.rows]
        by_class = [data.rows[labels == label] for label in np.unique(labels)]
        # A group may span classes, so they cannot be split one by one.
        per_class = protocol.stratify == "per_class" and data.groups is None
        pieces = map(divide, by_class if per_class else [data.rows])
        train, validation, test = map(np.concatenate, zip(*pieces, strict=True))
        return Fold(0, np.concatenate([train, validation]), test, [(train, validation)])

    def _by_time(self, times: NDArray) -> Fold:
        train, test = _cut_in_time(self.data.rows, times, self.protocol.test_size, n_kept=2)
        if np.ptp(times[train]) == 0:
            # Of two times, the earlier has no order within it.
            return Fold(0, train, test, self._inner_at_random(train))
        inner = _cut_in_time(train, times, self.protocol.validation_size, n_kept=1)
        return Fold(0, np.concatenate(inner), test, [inner])

    def _by_centre(self, centres: NDArray) -> list[Fold]:
        data, rows, sizes, folds = self.data, self.data.rows, np.bincount(centres), []
        n_folds = min(len(sizes), max(MOST_CENTRE_FOLDS, self.protocol.outer_folds or 0))
        ranks = np.argsort(np.argsort(-sizes, kind="stable"))
        tested_in = centres if n_folds == len(sizes) else ranks[centres] % n_folds
        groups = rows if data.groups is None else data.groups[rows]
        # For the inner splits, a group that spans centres is at that of its first row.
        homes = np.full(len(data.y), -1)
        homes[rows] = pd.Series(centres).groupby(groups).transform("first")
        for index in range(n_folds):
            is_test = tested_in == index
            # A row is tested at its own centre, and the rest of its group is then not trained on.
            train = rows[~np.isin(groups, groups[is_test])]
            inner = self._inner_by_centre(train, homes) or self._inner_at_random(train)
            folds.append(Fold(index, train, rows[is_test], inner))
        return folds

    def _inner_by_centre(self, rows: NDArray, homes: NDArray) -> list[Split]:
        """Empty, unless each split keeps a quarter of each class to train on."""
        if len(np.unique(homes[rows])) < (self.protocol.inner_folds or 0):
            return []
        splits = replace(self, data=replace(self.data, groups=homes))._inner_folds(rows)
        counts = np.bincount((y := self.data.y)[rows])
        is_even = all(
            len(out) and (4 * np.bincount(y[kept], minlength=len(counts)) >= counts).all()
            for kept, out in splits
        )
        return splits if is_even else []

    def _inner_at_random(self, rows: NDArray) -> list[Split]:
        if self._is_large(rows, self.protocol.inner_folds):
            return [self._cut(rows, self.protocol.validation_size, self.inner_seed)]
        return self._inner_folds(rows)

    def _inner_folds(self, rows: NDArray) -> list[Split]:
        return self._k_fold(rows, self.protocol.inner_folds, self.inner_seed)

    def _k_fold(self, rows: NDArray, n_folds: int | None, seed: int) -> list[Split]:
        y, stratify, groups = self.data.y[rows], self.protocol.stratify, None
        kind = sk.StratifiedKFold if stratify else sk.KFold
        if self.data.groups is not None:
            groups = self.data.groups[rows]
            kind = sk.StratifiedGroupKFold if stratify else sk.GroupKFold
            if n_folds and len(np.unique(groups)) > MANY_GROUPS:
                rng = np.random.RandomState(seed)
                folds = deal(y * bool(stratify), joined(groups), n_folds, rng) % n_folds
                return [(rows[folds != k], rows[folds == k]) for k in range(n_folds)]
        with warnings.catch_warnings():
            # A fold may lack a rare class. Its model then gives that class probability 0.
            warnings.filterwarnings("ignore", "The least populated class")
            cuts = kind(n_folds, shuffle=True, random_state=seed).split(rows, y, groups)
            return [(rows[kept], rows[out]) for kept, out in cuts]

    def _cut(self, rows: NDArray, share: float | None, seed: int) -> Split:
        y, stratify = self.data.y[rows], self.protocol.stratify
        if self.data.groups is not None:
            out = hold_out_groups(self.data.groups[rows], y * bool(stratify), share, seed)
            return rows[~out], rows[out]
        labels = y if stratify is True else None
        kept, held = sk.train_test_split(rows, test_size=share, random_state=seed, stratify=labels)
        return kept, held

    def _is_large(self, rows: NDArray, n_folds: int | None) -> bool:
        """Whether one split will do in place of folds."""
        data, limit = self.data, self.protocol.holdout_above or 0
        n_groups = len(rows if data.groups is None else np.unique(data.groups[rows]))
        if self.protocol.by_rarest_class and n_groups >= (n_folds or 0):
            return data.effective_size(rows) > limit
        return len(rows) > limit


def _cut_in_time(rows: NDArray, times: NDArray, share: float | None, n_kept: int) -> Split:
    """Hold out the latest times, as near to `share` of the rows as whole times allow.

    `n_kept` times stay on the earlier side, if there are that many to spare.
    """
    distinct, counts = np.unique(times[rows], return_counts=True)
    later = np.cumsum(counts[::-1])[::-1] / len(rows)
    first = min(n_kept, len(distinct) - 1)
    if first < 1:
        raise ValueError("All rows have the same time.")
    is_late = times[rows] >= distinct[first + np.abs(later[first:] - (share or 0)).argmin()]
    return rows[~is_late], rows[is_late]


def hold_out_groups(groups: NDArray, strata: NDArray, share: float | None, seed: int) -> NDArray:
    """Mark whole groups that make up about `share` of each stratum's rows.

    scikit-learn's splitters take either a share or strata with groups, but not both. With the
    same seed, a smaller share marks a subset.
    """
    rows = pd.DataFrame({"group": groups, "stratum": strata})
    # A group counts towards the rarest stratum in it, which is the hardest to share out.
    rows["frequency"] = rows.groupby("stratum")["group"].transform("size")
    by_group = rows.sort_values("frequency", kind="stable").groupby("group")["stratum"]
    table = by_group.agg(stratum="first", n="size").sample(frac=1, random_state=seed)
    sizes = table.groupby("stratum")["n"]
    middle = (sizes.cumsum() - table["n"] / 2) / sizes.transform("sum")
    return np.isin(groups, table.index[middle < share])
