"""Add the rows of a test file to a data set. They change nothing of how the others are read."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.dataset import LEFT_OUT, Dataset
from qbench.data.groups import find_copies, spread
from qbench.data.sources.source import Source
from qbench.data.sources.tables import open_test_table
from qbench.data.tabular.new_rows import find_columns, level_codes, read_numbers_and_strings
from qbench.data.tabular.roles import NO_LABEL, as_indices, read_weights
from qbench.grouping.codes import is_grouped, joined, only
from qbench.support.errors import QbenchError
from qbench.tables.table import Table

UNCHECKED = "nothing shows whether its subjects are in the training file too"


def add_test_rows(
    data: Dataset, developed: Table, source: Source, identifiers: list[str]
) -> Dataset:
    """`data` was read from `developed`, whose columns `source` and `identifiers` name exactly."""
    table, needed = open_test_table(source), [n for n in (source.target, source.group) if n]
    target, *_ = find_columns(table, needed, "The test needs it.").values()
    types = {name: kind for name, kind in data.types.items() if table.has(name)}
    X, strings, warnings = read_numbers_and_strings(table, data.describe(), types)
    codes = level_codes(table, target, data.classes, warnings, data.value_labels.get(needed[0]))
    if (is_new := codes == len(data.classes)).any():
        raise QbenchError(
            f"{table.cite(target, is_new)} is not a class of the training file, which has "
            f"{', '.join(map(repr, data.classes[:20]))}. Spell it as there, or remove its rows."
        )
    if (unlabelled := np.isnan(codes)).any():
        warnings.append(f"{NO_LABEL}: {table.first_of(unlabelled)}.")
    y = as_indices(codes)
    if source.drop_incomplete:
        y[np.isnan(X).any(axis=1)] = LEFT_OUT
    weights = np.ones(len(y))
    if (name := source.weights) and table.has(name):
        weights = read_weights(table, name, y != LEFT_OUT)
        y[weights == 0] = LEFT_OUT
    elif name:
        warnings.append(f"It has no column {name!r}, so its rows count as a simple random sample.")
    if not (used := y != LEFT_OUT).any():
        wanted = "a label and no empty cell" if source.drop_incomplete else "a label"
        raise QbenchError(
            f"{table.path} has no row with {wanted}, so nothing can be tested on it. For rows "
            "without labels, use `qbench predict`."
        )
    X[~used] = np.nan
    has_same_texts = all(np.array_equal(strings[n], data.strings[n]) for n in data.texts)
    if has_same_texts and np.array_equal(X, data.X, equal_nan=True):
        raise QbenchError(
            f"{table.path} has the same rows as {developed.path}. A test needs other rows: name "
            "another file, or leave out --test (in a study, `test`)."
        )
    if absent := [label for k, label in enumerate(data.classes) if k not in y]:
        warnings.append(
            f"It has no row of {', '.join(map(repr, absent[:20]))}, so it cannot show how well a "
            "model finds such rows."
        )
    if name := source.baseline:
        scores, levels = X[used, list(data.columns).index(name)], data.columns[name]
        if not (scores < (np.inf if levels is None else len(levels))).any():
            known = "a value" if levels is None else "a category of the training file"
            raise QbenchError(
                f"{table.path}: no row has {known} in the baseline {name!r}, so there is nothing "
                "to compare with. Fill it in, or leave out --baseline (in a study, `baseline`)."
            )
    if absent := [name for name in identifiers if not table.has(name)]:
        warnings.append(f"It has no column {absent[0]!r}, so {UNCHECKED}.")
    earlier = data.sample_weight
    both = replace(
        data,
        X=np.concatenate([data.X, X]),
        y=np.concatenate([data.y, y]),
        sample_weight=None if earlier is None else np.append(earlier, weights),
        n_official_test=len(y),
        types=types,
        strings={
            name: np.append(data.strings.get(name, np.full(len(data.y), None)), own)
            for name, own in strings.items()
        },
        # Lines without a row matter only to the numbers of `predict`'s output.
        warnings=data.warnings + [f"Test file: {w}" for w in warnings if "`row`" not in w],
        notes=[*data.notes, f"{used.sum():,} of the rows are the test file's."],
    )
    names = [*needed[1:], *identifiers]
    shared = [_values(developed, table, name) for name in names if table.has(name)]
    copies = [spread(groups, both) for groups in find_copies(both)[0].values()]
    kin = joined(np.arange(len(both.y)), *shared, *copies)
    # The test rows' own groups serve the intervals. The training rows keep theirs.
    own = joined((shared[0] if source.group else kin)[len(data.y) :])
    if source.no_group or (data.groups is None and not is_grouped(own)):
        return replace(both, kin=kin)
    earlier = np.arange(len(data.y)) if data.groups is None else data.groups
    return replace(both, kin=kin, groups=np.concatenate([earlier, earlier.max() + 1 + own]))


def _values(developed: Table, table: Table, name: str) -> NDArray:
    """The groups that a column forms in both files together."""
    read = developed.labels(name), table.labels(name)
    texts = [np.array([*labels, None], object)[codes] for labels, codes in read]
    codes = pd.factorize(np.concatenate(texts))[0]
    return only(codes, codes >= 0)
