"""Put new rows in the layout of the data set that a model was trained on."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray

from qbench.data.cells import Strings, with_strings
from qbench.data.description import Description, input_columns
from qbench.data.tabular.columns import read_strings, read_text
from qbench.support.errors import QbenchError
from qbench.tables.dates import AmbiguousDatesError, read_dates
from qbench.tables.table import Table
from qbench.tables.values import spelling
from qbench.tables.values.spelling import MISSING, MISSING_AMONG_NUMBERS, PLAIN_NUMBER, TRUTH, fold

# In widths of the training range. Farther out, a scaled value's square may overflow a float32.
FARTHEST = 1e15
SHOWN = 5


def read_new_rows(table: Table, description: Description) -> tuple[NDArray, list[str]]:
    """Return an array like the `X` that the described model was trained on, and warnings."""
    wanted = description.get("frame_types") or description.get("texts", [])
    X, strings, warnings = read_numbers_and_strings(table, description, wanted)
    return with_strings(X, description["columns"], description["dropped"], strings), warnings


def read_numbers_and_strings(
    table: Table, description: Description, wanted: Collection[str]
) -> tuple[NDArray, Strings, list[str]]:
    """Return a data set's `X`, its `strings` for the `wanted` columns, and warnings."""
    # A -999 that meant "missing" in training must not count as a measurement now.
    table = table.read_like(description["missing"], description["decimal_marks"])
    found = find_columns(table, input_columns(description))
    columns, texts = description["columns"], description.get("texts", [])
    X, unseen, strings = np.empty((table.n_rows, len(columns))), {}, {}
    warnings = table.warnings + _position_warnings(table, description)
    for i, (name, levels) in enumerate(columns.items()):
        if levels is not None:
            labels = description.get("value_labels", {}).get(name)
            X[:, i] = level_codes(table, found[name], levels, warnings, labels)
            unseen[name] = X[:, i] == len(levels)
        elif name in texts:
            X[:, i] = read_text(table, found[name]).values
        elif name in description["dates"]:
            X[:, i] = _days(table, name, description, warnings)
        else:
            X[:, i] = _numbers(table, found[name], description["ranges"].get(name), warnings)
        if np.isnan(X[:, i]).all():
            warnings.append(f"{found[name]!r} is missing in every row.")
    if table.n_blank_rows:
        warnings.append("Empty lines get no prediction, so `row` does not follow the line numbers.")
    for name in wanted:
        if name not in columns or name in texts or name in description["dates"]:
            strings[name] = read_strings(table, name)
        elif name in unseen and unseen[name].any():
            strings[name] = read_strings(table, name, unseen[name])
    return X, strings, warnings


def _numbers(table: Table, name: str, seen: list[float] | None, warnings: list[str]) -> NDArray:
    """`seen` is the training range. Values far outside it may be in another unit."""
    low, high = seen or (0, 1)
    truths = _booleans_as_numbers(table, name) if {low, high} <= {0, 1} else None
    values = table.numbers(name).astype(np.float64) if truths is None else truths
    margin = FARTHEST * (high - low or 1)
    if (too_far := (values < low - margin) | (values > high + margin)).any():
        row = int(too_far.argmax())
        raise QbenchError(
            f"{table.path}, {table.place(row)}: {values[row]:g} in {name!r} is too large for a "
            f"model that was trained on {low:g} to {high:g}. Correct it. If it means a missing "
            "value, leave it empty, or name it with --missing."
        )
    far = (values < low - (high - low)) | (values > high + (high - low))
    # The lower limit above is often negative, so it misses values that are 100 times too small.
    far |= (low > 0) & (values > 0) & (values < low / 10) & (high < 100 * low)
    if seen and far.any():
        warnings.append(
            f"{name!r} is far outside its training range, {low:g} to {high:g}, in {far.sum():,} of "
            f"{len(far):,} rows, first on {table.place(int(far.argmax()))} ({values[far][0]:g}). "
            "Check its unit."
        )
    return values


def find_columns(
    table: Table, names: list[str], why: str = "The model needs it."
) -> dict[str, str]:
    found, problems = {}, {}
    for name in names:
        try:
            column = table.find(name)
        except QbenchError as error:
            problems[name] = str(error)
            continue
        # Of two columns that differ only in case, one must not be used for the other.
        if column != name and column in names:
            problems[name] = f"{table.path} has no column {name!r}."
        found[name] = column
    if problems:
        raise QbenchError(
            f"{next(iter(problems.values()))} {why} Add what is missing: "
            f"{', '.join(map(repr, problems))}."
        )
    return found


def _position_warnings(table: Table, description: Description) -> list[str]:
    """Without a header, leaving one column out renames all that follow it."""
    names = [*description["columns"], *description["dropped"]]
    positions = [str(i + 1) for i in range(len(names) + 1)]
    was_headerless = set(names) <= set(positions)
    if not was_headerless or table.columns == positions:
        return []
    return [
        f"The training table's {len(positions)} columns were named by their position, from 1, and "
        f"this table's differ. Check that {', '.join(description['columns'])} are the same columns."
    ]


def _days(table: Table, name: str, description: Description, warnings: list[str]) -> NDArray:
    trained_order, last_year = description["dates"][name], description["last_years"][name]
    name, doubts = table.find(name), warnings if description.get("accepts_swapped_dates") else None
    read = partial(read_dates, table, name, last_year=last_year, doubts=doubts)
    with suppress(AmbiguousDatesError):
        days, order, _ = read()
        if order is None or trained_order in (None, order):
            return days
    days, order, _ = read(trained_order)
    compared = "as" if order == trained_order else "unlike those"
    warnings.append(f"The dates in {name!r} are read with the {order}, {compared} in training.")
    return days


def level_codes(
    table: Table,
    name: str,
    levels: list[str],
    warnings: list[str],
    value_labels: dict[str, str] | None = None,
) -> NDArray:
    """An unseen category gets an index past the levels. `value_labels` are those of training."""
    labels, index = table.labels(name, levels)
    markers = MISSING_AMONG_NUMBERS if all(map(PLAIN_NUMBER.fullmatch, levels)) else MISSING
    code_of = {label: np.nan for label in labels if label.lower() in markers}
    by_truth = {TRUTH.get(fold(level)): float(i) for i, level in enumerate(levels)}
    if is_boolean := None not in by_truth and len(by_truth) == len(levels):
        truths = {label: TRUTH.get(fold(label)) for label in labels}
        code_of |= {label: by_truth[truth] for label, truth in truths.items() if truth in by_truth}
    position = {level: float(i) for i, level in enumerate(levels)}
    # One table may hold a code where the other holds its label.
    own = table.value_labels.get(table.find(name), {})
    trained = (value_labels or {}).items()
    for code, label in [*(pair for pair in trained if pair[0] not in own), *own.items()]:
        if label in position:
            code_of[code] = position[label]
        elif code in position:
            code_of[label] = position[code]
    code_of |= position
    codes = np.array([*(code_of.get(label, len(levels)) for label in labels), np.nan])[index]
    if unseen := [repr(label) for label in labels if label not in code_of]:
        effect = " They count as none of the known ones." * (len(levels) != 2)
        warnings.append(
            f"{name!r} has categories that training did not see, in "
            f"{(codes == len(levels)).sum():,} of {len(codes):,} rows: {_some(unseen)}.{effect}"
        )
    if not is_boolean and (loose := _loose_matches(table, name, levels, codes)):
        warnings.append(
            f"{name!r} has values that only look like training's: {_some(loose)}. If they are "
            "other categories, give them other names."
        )
    return codes


def _booleans_as_numbers(table: Table, name: str) -> NDArray | None:
    """Read True and False, or yes and no, as 1 and 0. Give None for any other column."""
    if not any(fold(cell) in TRUTH and cell.isalpha() for cell in table.spellings(name)[0]):
        return None
    labels, index = table.labels(name)
    if not {*map(fold, labels)} <= {*TRUTH, *MISSING_AMONG_NUMBERS}:
        return None
    return np.array([*(TRUTH.get(fold(label), np.nan) for label in labels), np.nan])[index]


def _loose_matches(table: Table, name: str, levels: list[str], codes: NDArray) -> list[str]:
    """List the matches that may join different things, such as aa with AA, or 3.1 with 3.10."""
    cells, index = table.spellings(name)
    matched = np.empty(len(cells))
    matched[index] = codes
    pairs = ((c, levels[int(i)]) for c, i in zip(cells, matched, strict=True) if i < len(levels))
    return [
        f"{cell!r} is read as {level!r}"
        for cell, level in pairs
        if fold(cell) == fold(level) and spelling.identity(cell) != spelling.identity(level)
    ]


def _some(texts: list[str]) -> str:
    return ", ".join(texts[:SHOWN]) + (", ..." if len(texts) > SHOWN else "")
