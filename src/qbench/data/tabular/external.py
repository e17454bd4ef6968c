"""Add the rows of a test file to a data set. They change nothing of how the others are read."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import LEFT_OUT, Dataset
from qbench.data.sources.source import Source
from qbench.data.tabular.leaks import row_hashes
from qbench.data.tabular.new_levels import level_codes
from qbench.data.tabular.new_rows import find_columns, read_new_rows
from qbench.errors import QbenchError
from qbench.tables.reading import Reading
from qbench.tables.table import Table, open_table


def open_test_table(source: Source) -> Table:
    assert source.test_file is not None
    # A separator or a sheet says nothing about a file of another format.
    is_alike = source.file and source.file.suffix.lower() == source.test_file.suffix.lower()
    reading = source.reading if is_alike else Reading(missing=source.reading.missing)
    return open_table(source.test_file, reading)


def add_test_rows(data: Dataset, table: Table, source: Source, developed: Table) -> Dataset:
    """`developed` is the table that `data` was read from."""
    needed = [developed.find(name) for name in (source.target, source.group) if name]
    target, *group = find_columns(table, needed, "The test needs it.").values()
    X, warnings = read_new_rows(table, data.describe())
    y = _labels(table, target, data.classes, warnings)
    if source.drop_incomplete:
        y[np.isnan(X).any(axis=1)] = LEFT_OUT
    if not (used := y != LEFT_OUT).any():
        wanted = "a label and no empty cell" if source.drop_incomplete else "a label"
        raise QbenchError(
            f"{table.path} has no row with {wanted}, so nothing can be tested on it. For rows "
            "without labels, use `qbench predict`."
        )
    X[~used] = np.nan
    if np.array_equal(X, data.X, equal_nan=True):
        raise QbenchError(
            f"{table.path} has the same rows as {developed.path}. A test needs other rows: name "
            "another file, or leave out --test (in a study, `test`)."
        )
    if absent := [label for k, label in enumerate(data.classes) if k not in y]:
        warnings.append(
            f"It has no row of {', '.join(map(repr, absent[:20]))}, so it cannot show how well a "
            "model finds such rows."
        )
    if source.baseline:
        name = developed.find(source.baseline)
        scores, levels = X[used, list(data.columns).index(name)], data.columns[name]
        if not (scores < (np.inf if levels is None else len(levels))).any():
            known = "a value" if levels is None else "a category of the training file"
            raise QbenchError(
                f"{table.path}: no row has {known} in the baseline {name!r}, so there is nothing "
                "to compare with. Fill it in, or leave out --baseline (in a study, `baseline`)."
            )
    seen = set(zip(row_hashes(data.X[data.rows]), data.y[data.rows], strict=True))
    if n_copies := sum(row in seen for row in zip(row_hashes(X[used]), y[used], strict=True)):
        warnings.append(
            f"{n_copies:,} of its {used.sum():,} rows equal a training row. If they are copies, "
            "remove them: they make scores look too good."
        )
    groups = None
    if data.groups is not None:
        labels, codes = table.labels(group[0])
        own = np.where(codes < 0, len(labels) + np.arange(len(codes)), codes)
        groups = np.concatenate([data.groups, data.groups.max() + 1 + own])
        if shared := set(labels) & set(developed.labels(needed[1])[0]):
            warnings.append(
                f"{len(shared):,} of its {len(labels):,} values of {group[0]!r} are in the "
                "training file too. If they are the same groups, scores look too good."
            )
    return replace(
        data,
        X=np.concatenate([data.X, X]),
        y=np.concatenate([data.y, y]),
        groups=groups,
        n_official_test=len(y),
        # Lines without a row matter only to the numbers of `predict`'s output.
        warnings=data.warnings + [f"Test file: {w}" for w in warnings if "`row`" not in w],
        notes=[*data.notes, f"{used.sum():,} of the rows are the test file's."],
    )


def _labels(table: Table, target: str, classes: list[str], warnings: list[str]) -> NDArray:
    codes = level_codes(table, target, classes, own := list[str]())
    if (is_new := codes == len(classes)).any():
        row, (cells, index) = int(is_new.argmax()), table.spellings(target)
        raise QbenchError(
            f"{table.path}, {table.place(row)}: {cells[index[row]]!r} in {target!r} is not a class "
            f"of the training file, which has {', '.join(map(repr, classes[:20]))}. Spell it as "
            "there, or remove its rows."
        )
    warnings += own
    if (unlabelled := np.isnan(codes)).any():
        warnings.append(
            f"Rows with no label are left out: {unlabelled.sum():,} of {len(codes):,}, first on "
            f"{table.place(int(unlabelled.argmax()))}."
        )
    return np.nan_to_num(codes, nan=LEFT_OUT).astype(np.int64)
