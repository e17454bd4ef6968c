"""The subgroups job: which subgroups and which period each row is in. No training reads it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.sources.source import Source
from qbench.data.sources.tables import open_source, open_test_table, target_of
from qbench.data.tabular.columns import Column, read_category, read_feature
from qbench.data.tabular.new_rows import find_columns
from qbench.data.tabular.times import read_times
from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.cells import write_skipped
from qbench.study.results.records import Record, SubgroupsRecord
from qbench.support.errors import QbenchError
from qbench.support.files import atomic
from qbench.tables.table import Table
from qbench.verdicts.assessing.subgroups import FEWEST_ROWS
from qbench.verdicts.wording.words import listing

MISSING = "(missing)"
MAX_LEVELS = 50
# A column with more distinct numbers or times is cut into parts of about equal size.
MAX_VALUES, N_PARTS = 12, 4


def subgroups(plan: DatasetPlan, files: JobFiles) -> None:
    split, source = plan.splits[0], plan.data.source
    record, path = files[plan.subgroups_record], files[plan.subgroups_table]
    if reason := Record.read(files[split.record]).reason:
        return write_skipped(record, plan.subgroups_key, reason, {path: []})
    parts = pd.read_parquet(files[split.table])
    table = find_subgroups(plan, parts.loc[parts["part"] == "test", "row"].to_numpy())
    with atomic(path) as temporary:
        table.to_parquet(temporary, index=False)
    names = list(table.columns)
    time = names[-1] if source.time else None
    group = next((name for name in names if name.casefold() == str(source.group).casefold()), None)
    SubgroupsRecord(key=plan.subgroups_key, time=time, group=group).write(record, [path])


def find_subgroups(plan: DatasetPlan, tested: NDArray) -> pd.DataFrame:
    """A categorical column for each named one, and last for the time. Untested rows may be NaN."""
    source = plan.data.source
    table, n_before = open_source(source), 0
    if source.test:
        # The test file's rows are the data set's last.
        table, n_before = open_test_table(source).read_like([], table.decimal_marks), table.n_rows
    time = source.time and table.find(source.time)
    names = find_columns(table, plan.subgroups, "--subgroups (in a study, `subgroups`) names it.")
    if table.find(target := target_of(source)) in names.values():
        raise QbenchError(
            f"--subgroups names the target, {target!r}. Within one class no probability is "
            "calibrated: name other columns."
        )
    found = {}
    for name in dict.fromkeys([*(n for n in names.values() if n != time), *[time] * bool(time)]):
        column, is_ordered = _read(table, str(name), source, name == time)
        # Other repeats may test other rows, but a time split always tests the same.
        rows = tested if time else np.arange(table.n_rows)
        codes, labels = _divide(column, rows, is_ordered)
        if len(labels) > MAX_LEVELS:
            raise QbenchError(
                f"{table.path}: {name!r} has {len(labels):,} values, and --subgroups (in a study, "
                f"`subgroups`) takes at most {MAX_LEVELS}. Merge some, or name another column."
            )
        found[name] = pd.Categorical.from_codes(np.r_[[-1] * n_before, codes].astype(int), labels)
    return pd.DataFrame(found)


def _read(table: Table, name: str, source: Source, is_time: bool) -> tuple[Column, bool]:
    """Return the column as levels, and whether neighbouring ones may be joined."""
    listed = {key.casefold(): own for key, own in source.levels.items()}.get(name.casefold())
    if is_time:
        return read_times(table, name, listed), True
    codes = (*source.categorical, *source.levels, str(source.group))
    if name.casefold() in map(str.casefold, codes):
        return read_category(table, name, None if source.test else listed), False
    column = read_feature(table, name)
    if column.is_date:
        return read_times(table, name), True
    if column.levels is not None:
        return column, False
    distinct, ranks = np.unique(column.values, return_inverse=True)
    labels = [_as_label(value, 7) for value in distinct]
    if len(set(labels)) < len(labels):
        labels = [_as_label(value, None) for value in distinct]
    return Column(name, np.where(np.isnan(column.values), np.nan, ranks), labels), True


def _as_label(value: float, digits: int | None) -> str:
    """A whole number may be a code, so it keeps all its digits."""
    digits = None if float(value).is_integer() else digits
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def _divide(column: Column, tested: NDArray, is_ordered: bool) -> tuple[NDArray, list[str]]:
    """Return each row's subgroup, and their labels. Only the `tested` rows need to have one."""
    levels, values = column.levels or [], column.values
    seen = np.sort(values[tested][~np.isnan(values[tested])]).astype(int)
    if is_ordered and len(np.unique(seen)) > MAX_VALUES:
        ends = np.quantile(seen, np.arange(1, N_PARTS + 1) / N_PARTS, method="lower")
        # Many rows at the highest value are a part of their own, as they are at the lowest.
        ends = np.unique([*np.minimum(ends[:-1], seen[seen < seen[-1]][-1]), seen[-1]])
        starts = [seen[0], *seen[np.searchsorted(seen, ends[:-1], "right")]]
        spans = ((levels[start], levels[end]) for start, end in zip(starts, ends, strict=True))
        labels = [first if first == last else f"{first} to {last}" for first, last in spans]
        codes = np.searchsorted(ends[:-1], values)
    else:
        kept = np.unique(seen)
        labels, codes = [levels[i] for i in kept], pd.Index(kept).get_indexer(pd.Index(values))
    if np.isnan(values[tested]).any():
        labels = list(dict.fromkeys([*labels, MISSING]))
        return np.where(np.isnan(values), labels.index(MISSING), codes), labels
    return np.where(np.isnan(values), -1, codes), labels


def size_warnings(tested: pd.DataFrame) -> Iterator[str]:
    for name, column in tested.items():
        counts = column.value_counts(sort=False)
        if small := [f"{level!r} ({n})" for level, n in counts.items() if 0 < n < FEWEST_ROWS]:
            yield (
                f"In {name!r}, these have fewer than {FEWEST_ROWS} test rows, and get no interval "
                f"or test: {listing(small)}. Consider merging them."
            )
