"""Recognise rows that a file holds several times. Counted as independent, they fail every test."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.tabular.identifiers import has_id_name
from qbench.grouping.codes import joined
from qbench.support.errors import QbenchError
from qbench.tables.table import Table

# Names are compared in lower case, with only their letters and digits.
# caret, tidymodels and mlr3 number the rows of the data under these names.
ROW_NUMBER = re.compile(r"row(index|idx|ids?|no|num|number)?")
# A frame's index may also start again in each fold.
INDEX = re.compile(r"unnamed0|(sample|test|orig|original)?(index|idx)")
REPEAT = "rep|repeat|repetition|seed|run"
RESAMPLE = re.compile(
    rf"(cv|outer)?({REPEAT}|fold|resample|iteration|split|bootstrap|cv|id)(id|no|index|number|\d)?"
)
# With fewer different values, a column names folds or sites, and a pattern may be chance.
MANY = 20


def find_repeats(
    table: Table, others: list[str], y: NDArray, grouped: bool, warnings: list[str]
) -> NDArray | None:
    """Number the original rows, if the file shows that it repeats them.

    `others` are the columns that hold neither the true class nor a probability.
    """
    resamples = [name for name in others if RESAMPLE.fullmatch(_plain(name))]
    found = next(_original_rows(table, others, resamples, y), None)
    if found is None:
        return None

    sign, rows = found
    # A column with a value for nearly each line is a result, and not a setting.
    settings = [
        name
        for name in others
        if name not in resamples
        and (codes := _codes(table, name)).max() < len(y) / min(rows.max() + 1, MANY)
        and _varies_in_each(rows, codes)
    ]
    if settings:
        mixture = (
            f"{sign}, with several values of {' and '.join(map(repr, settings))} for each row. So "
            "the file mixes several models, as a tuning grid does. Save one file for each model, "
            "and audit them together. If these are repeats of one model, name that column 'repeat'."
        )
        if not grouped:
            raise QbenchError(f"{table.path}: {mixture}")
        warnings.append(mixture)
    if grouped:
        return None
    warnings.append(
        f"{sign}: {len(y):,} predictions are of {rows.max() + 1:,} different rows, as after "
        "repeated cross-validation. One prediction of each row is scored, picked at random."
    )
    return rows


def _original_rows(
    table: Table, others: list[str], resamples: list[str], y: NDArray
) -> Iterator[tuple[str, NDArray]]:
    """Yield each sign that lines are the same row, with the number of each line's row."""
    for name in sorted(others, key=lambda name: not ROW_NUMBER.fullmatch(_plain(name))):
        is_number, is_index = (form.fullmatch(_plain(name)) for form in (ROW_NUMBER, INDEX))
        if not (is_number or is_index or has_id_name(name)):
            continue
        rows = _identities(table, name)
        labels = y[np.unique(rows, return_index=True)[1]]
        if len(labels) == len(y) or _varies(rows, y).any():
            continue
        is_resampled = len(labels) > MANY and any(
            _varies_in_each(rows, _codes(table, resample)) for resample in resamples
        )
        if is_number or (_is_irregular(labels) if is_index else is_resampled):
            yield f"{name!r} repeats", rows
    periods = (n for n in range(1, len(y) // 2 + 1) if len(y) % n == 0)
    period = next((n for n in periods if np.array_equal(y[n:], y[:-n])), None)
    if period and _is_irregular(y[:period]):
        yield f"The labels repeat every {period:,} rows", np.arange(len(y)) % period


def find_groups(
    table: Table, others: list[str], y: NDArray, proba: NDArray, notes: list[str]
) -> NDArray | None:
    """Group the lines that may be of one case. If they are not, that costs only a little power."""
    found = {}
    for name in others:
        if INDEX.fullmatch(_plain(name)) or ROW_NUMBER.fullmatch(_plain(name)):
            is_identifier = not _varies(_identities(table, name), y).any()
        else:
            is_identifier = has_id_name(name)
        if is_identifier and MANY < (rows := _identities(table, name)).max() + 1 < len(y):
            found[f"{name!r} repeats"] = rows
    lines = pd.factorize(2 * y + proba[:, 0])[0]
    if lines.max() >= MANY and (times := np.gcd.reduce(np.bincount(lines))) > 1:
        rounds = pd.Series(lines).groupby(lines).cumcount().to_numpy() // times
        found[f"Every row is there {times} times"] = joined(lines + len(y) * rounds)
    if found:
        sign = min(found, key=lambda sign: found[sign].max())
        notes.append(
            f"{sign}, so the rows count as {found[sign].max() + 1:,} groups. --no-group turns "
            "this off."
        )
        return found[sign]
    for name in others:
        if re.fullmatch(rf"({REPEAT})(id|no|index|number)?", _plain(name)):
            counts = pd.crosstab(_codes(table, name), y)
            if len(counts) > 1 and len(counts.drop_duplicates()) == 1:
                raise QbenchError(
                    f"{table.path}: each {name!r} may hold the same rows, which would make the "
                    "tests too strict. If so, add a column 'rowIndex' that numbers the original "
                    "rows. If they are different rows, add --no-group."
                )
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _codes(table: Table, name: str) -> NDArray:
    return table.spellings(name)[1].astype(np.int64)


def _identities(table: Table, name: str) -> NDArray:
    """Number the values from 0. Each empty cell counts as a value of its own."""
    cells, codes = table.spellings(name)
    is_empty = np.isin(codes, [i for i, cell in enumerate(cells) if cell in ("", "NA")])
    return pd.factorize(np.where(is_empty, -1 - np.arange(len(codes)), codes))[0]


def _varies(rows: NDArray, codes: NDArray) -> pd.Series:
    """For each original row, whether its lines have several values."""
    return pd.Series(codes).groupby(rows).nunique() > 1


def _varies_in_each(rows: NDArray, codes: NDArray) -> bool:
    """Whether nearly every row has several values, which a predicted class does not."""
    return bool(_varies(rows, codes).mean() > 0.9)


def _is_irregular(labels: NDArray) -> bool:
    """Stratified folds of sorted data have the same labels in the same order, on other rows."""
    return len(np.flatnonzero(np.diff(labels))) > len(np.unique(labels)) + MANY // 2
