"""Put new rows in the layout of the data set that a model was trained on."""

import numpy as np
from numpy.typing import NDArray

from qbench.data.description import Description
from qbench.errors import QbenchError
from qbench.tables.dates import AmbiguousDatesError, read_dates
from qbench.tables.table import Table
from qbench.tables.values.spelling import MISSING, MISSING_AMONG_NUMBERS, PLAIN_NUMBER


def read_new_rows(table: Table, description: Description) -> tuple[NDArray, list[str]]:
    """Return an array like the described data set's `X`, and warnings."""
    # A -999 that meant "missing" in training must not count as a measurement now.
    table = table.read_like(description["missing"], description["decimal_marks"])
    found = _find_columns(table, list(description["columns"]))
    X = np.empty((table.n_rows, len(found)))
    warnings = _position_warnings(table, description)
    for i, (name, levels) in enumerate(description["columns"].items()):
        if levels is not None:
            X[:, i] = _codes(table, found[name], levels, warnings)
        elif name in description["dates"]:
            X[:, i] = _days(table, found[name], description["dates"][name], warnings)
        else:
            X[:, i] = table.numbers(found[name])
            if seen := description["ranges"].get(name):
                warnings += _range_warnings(table, found[name], X[:, i], seen)
        if np.isnan(X[:, i]).all():
            warnings.append(f"{found[name]!r} is missing in every row.")
    if table.n_blank_rows:
        warnings.append("Empty lines get no prediction, so `row` does not follow the line numbers.")
    return X, warnings


def _range_warnings(table: Table, name: str, values: NDArray, seen: list[float]) -> list[str]:
    """Warn of values far outside the training range, which may be in another unit."""
    low, high = seen
    far = (values < low - (high - low)) | (values > high + (high - low))
    # The lower limit above is often negative, so it misses values that are 100 times too small.
    far |= (low > 0) & (values > 0) & (values < low / 10) & (high < 100 * low)
    if not far.any():
        return []
    row = int(far.argmax())
    return [
        f"{name!r} is far outside its training range, {low:g} to {high:g}, in {far.sum():,} of "
        f"{len(far):,} rows, first on {table.place(row)} ({values[row]:g}). Check its unit."
    ]


def _find_columns(table: Table, names: list[str]) -> dict[str, str]:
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
            f"{next(iter(problems.values()))} The model needs it. Add what is missing: "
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


def _codes(table: Table, name: str, levels: list[str], warnings: list[str]) -> NDArray:
    """An unseen category gets an index past the levels, which sets no indicator."""
    labels, index = table.labels(name, levels)
    markers = MISSING_AMONG_NUMBERS if all(map(PLAIN_NUMBER.fullmatch, levels)) else MISSING
    code_of = {label: np.nan for label in labels if label.lower() in markers}
    code_of |= {level: float(i) for i, level in enumerate(levels)}
    codes = np.array([*(code_of.get(label, len(levels)) for label in labels), np.nan])[index]
    if unseen := [label for label in labels if label not in code_of]:
        n_rows = (codes == len(levels)).sum()
        # Two levels share one indicator, and 0 in it means the first level.
        like = f", which a model may take for {levels[0]!r}" if len(levels) == 2 else ""
        warnings.append(
            f"{name!r} has categories that training did not see, in {n_rows:,}"
            f" of {len(codes):,} rows: {', '.join(map(repr, unseen[:5]))}"
            f"{', ...' if len(unseen) > 5 else ''}. "
            f"They count as none of the known ones{like}."
        )
    return codes


def _days(table: Table, name: str, trained_order: str | None, warnings: list[str]) -> NDArray:
    try:
        days, order = read_dates(table, name)
        if order is None or trained_order in (None, order):
            return days
    except AmbiguousDatesError as error:
        if trained_order is None:
            raise QbenchError(f"{table.path}, {error}") from error
    days, order = read_dates(table, name, trained_order)
    compared = "as" if order == trained_order else "unlike those"
    warnings.append(f"The dates in {name!r} are read with the {order}, {compared} in training.")
    return days
