"""The split job: which rows each fold tests on, tunes on and trains on. All models share them."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from qbench.data.dataset import Dataset
from qbench.data.groups import LEAST_SHARE, NO_GROUP
from qbench.data.tabular.external import UNCHECKED
from qbench.study.plan.keys import derive_seed, make_key
from qbench.study.plan.tasks import DatasetPlan, JobFiles, SplitTask
from qbench.study.results.cells import write_skipped
from qbench.study.results.records import DataRecord, Record, SplitRecord
from qbench.study.training.folds import Fold, fold_table, subsample
from qbench.study.training.splitters import GIVEN, Splitter
from qbench.support.errors import QbenchError
from qbench.support.files import atomic

COLUMNS = ["repeat", "fold", "part", "row", "group"]


def split(task: SplitTask, files: JobFiles) -> None:
    if reason := Record.read(files[task.data.record]).reason:
        return write_skipped(files[task.record], task.key, reason, {files[task.table]: COLUMNS})
    description = DataRecord.read(files[task.data.record]).dataset
    data = Dataset.load(files[task.data.arrays], description)
    method, folds = draw_folds(data, task)
    table = fold_table(folds).assign(repeat=task.repeat)
    table["group"] = table["row"] if data.groups is None else data.groups[table["row"]]
    table = table[COLUMNS]
    if data.centres is not None:
        centres = pd.Categorical.from_codes(data.centres, pd.Index(data.centre_names))
        table = table.assign(centre=centres[table["row"].to_numpy()])
    with atomic(files[task.table]) as temporary:
        table.to_parquet(temporary, index=False)
    describe_split(data, task, method, folds).write(files[task.record], [files[task.table]])


def describe_split(data: Dataset, task: SplitTask, method: str, folds: list[Fold]) -> SplitRecord:
    is_given = method in GIVEN or task.protocol.split_seed is not None
    is_checked = bool(data.columns) and not any(UNCHECKED in each for each in data.warnings)
    warnings, notes = _kin_in_training(data, folds, is_given and is_checked)
    warnings = data.warnings + _fold_warnings(data, folds) + warnings
    return SplitRecord(
        key=task.key,
        dataset={**data.describe(), "warnings": warnings, "notes": data.notes + notes},
        method=method,
        n_inner_splits=sum(len(fold.inner) for fold in folds),
        n_test=sum(len(fold.test) for fold in folds),
        n_folds=len(folds),
        hashes={} if task.data.source.path or not data.columns else _hashes(data, task, folds),
    )


def _hashes(data: Dataset, task: SplitTask, folds: list[Fold]) -> dict[str, str]:
    """The same on any machine, and with any version of the file formats."""

    def digest(*arrays: ArrayLike) -> str:
        # NaN has many bit patterns.
        plain = (np.nan_to_num(np.asarray(each, "<f8"), nan=np.inf) for each in arrays)
        return make_key([(a.shape, hashlib.sha256(a.tobytes()).hexdigest()) for a in plain])

    rows = []
    for fold in folds:
        seed = task.sample_seed(fold.index)
        rows += [fold.test, subsample(fold.train, data.y, task.protocol.max_train_rows, seed)]
        rows += [validation for _, validation in fold.inner]
    is_category = [levels is not None for levels in data.columns.values()]
    return {"data": digest(data.X, data.y, is_category), "splits": digest(*rows)}


def draw_folds(data: Dataset, task: SplitTask) -> tuple[str, list[Fold]]:
    """Return the name of the splitter that applies, and its folds."""
    protocol, (study_seed, repeat) = task.protocol, task.drawn_with
    # An official test set fixes the split, so that repeats differ in their model seeds alone.
    drawn = derive_seed(study_seed, task.data.name, 0 if data.n_official_test else repeat)
    seed = drawn if protocol.split_seed is None else protocol.split_seed
    inner_seed = seed if protocol.validation_seed is None else protocol.validation_seed
    if data.test_folds is not None:
        if repeat >= (n_repeats := data.test_folds.shape[1]):
            raise QbenchError(
                f"{task.data.name}: its task has {n_repeats} repeats. Lower `protocol.repeats`."
            )
        data = replace(data, test_folds=data.test_folds[:, [repeat]])
    try:
        method, folds = Splitter(protocol, data, seed, inner_seed).draw()
    except ValueError as error:
        raise _too_few(data, task.data.name) from error
    for fold in folds:
        for train, validation in fold.inner:
            if not len(fold.test) or not len(validation) or len(np.unique(data.y[train])) < 2:
                raise _too_few(data, task.data.name)
    return method, folds


def _too_few(data: Dataset, name: str) -> QbenchError:
    if data.times is not None:
        return QbenchError(
            f"{name} cannot be split by time: its earliest rows are too few, or all of one class. "
            "Add earlier rows, or leave out --time (in a study, `time`)."
        )
    if data.centres is not None:
        return QbenchError(
            f"{name} cannot be split by centre: without one of them, the rows are too few, or all "
            "of one class. Add centres, or leave out --centres (in a study, `centres`)."
            + " A fold also leaves out all rows in the groups of its test rows, so check --group."
            * (data.groups is not None)
        )
    rows = data.rows[data.rows < len(data.y) - data.n_official_test]
    members = pd.Series(rows if data.groups is None else data.groups[rows])
    counts = members.groupby(data.y[rows]).nunique()
    unit, remedy = "rows", ""
    if data.groups is not None:
        unit, remedy = "groups", f" If the rows of a group are separate cases, use {NO_GROUP}."
        remedy += f" The groups are those of {data.group!r}." * bool(data.group)
    return QbenchError(
        f"{name} has too few {unit} to split: {members.nunique()} in all, and {counts.min()} of "
        f"class {data.classes[counts.idxmin()]!r}. Add {unit}, merge rare classes, or lower the "
        f"folds under `protocol`.{remedy}"
    )


def _fold_warnings(data: Dataset, folds: list[Fold]) -> list[str]:
    unseen = {k for f in folds for k in np.setdiff1d(data.y[f.test], data.y[f.train]).tolist()}
    warnings = [
        f"A fold has no training row of the class {data.classes[k]!r}, so its models give that "
        "class probability 0, which inflates the log loss. Merge it with another, or add rows."
        for k in sorted(unseen)
    ]
    absent = np.setdiff1d(data.y[folds[0].train], data.y[folds[0].test])
    if data.times is not None and len(absent):
        warnings.append(
            f"The latest rows, which are the test rows, have none of the class "
            f"{data.classes[absent[0]]!r}, so no score says how well it is found."
        )
    if data.centre_names is not None:
        if (n_centres := len(data.centre_names)) > len(folds):
            warnings.append(
                f"The {n_centres:,} centres are left out in {len(folds)} folds, several at a time. "
                f"For one at a time, set `protocol.outer_folds` to {n_centres}."
            )
        if n_unused := max(len(data.rows) - len(f.train) - len(f.test) for f in folds):
            warnings.append(
                "Some groups or copies span centres. No fold trains on a group that it tests, "
                f"which costs a fold up to {n_unused:,} rows."
            )
    if data.groups is not None and len(folds) == 1 and np.ptp(data.groups[folds[0].test]) == 0:
        warnings.append(
            "All test rows are of one group, so the intervals and tests hold for that group alone."
        )
    return warnings


def _kin_in_training(data: Dataset, folds: list[Fold], is_given: bool) -> tuple[list, list]:
    """Return a warning or a note on the test rows that are no new cases."""
    kin, n_test = data.kin, sum(len(fold.test) for fold in folds)
    count = 0 if kin is None else sum(np.isin(kin[f.test], kin[f.train]).sum() for f in folds)
    relation = "a copy, a near copy or a row with the same identifier in training"
    if not count:
        return [], [f"No test row was found to have {relation}."] * is_given
    text = f"{count:,} of the {n_test:,} test rows have {relation}."
    if count < 2 * LEAST_SHARE * n_test:
        return [], [text]
    return [f"{text} The scores hold for such rows, and new cases may score worse."], []


def join_splits(plan: DatasetPlan, files: JobFiles) -> None:
    """Put all repeats in one table, for users. No job reads it."""
    joined = files[plan.all_splits]
    with atomic(joined) as temporary:
        tables = [pd.read_parquet(files[task.table]) for task in plan.splits]
        pd.concat(tables).to_parquet(temporary, index=False)
    Record(key=plan.splits[-1].key).write(files[plan.all_splits.with_suffix(".json")], [joined])
