"""Read the options that the command line and a notebook share. `--help` imports this module."""

import csv
from collections.abc import Iterable, Mapping
from typing import Any

from qbench.support.errors import QbenchError

# A command's arguments, or a function's keywords, by name.
Arguments = dict[str, Any]
# Several names, or one text with commas between them.
Names = str | Iterable[Any]

ONE_NAME = ("target", "group", "positive", "time", "baseline", "backbone")
MANY_NAMES = ("drop", "keep", "categorical", "subgroups")
READING = ("separator", "decimal", "encoding", "header", "sheet", "missing")
OF_VALIDATION = ("positive", "test", "time", "baseline", "map_baseline", "subgroups", "costs")
FLAGS = ("no_group", "map_baseline", "importance", "shift")
# All that go into a data set's entry.
OF_DATASET = (*ONE_NAME, *MANY_NAMES, *READING, *FLAGS, "test", "costs")


def split(listed: str) -> list[str]:
    """Split at commas. A name that holds one is given in double quotes."""
    names = next(csv.reader([listed], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


def as_names(given: Names | int | None) -> list[str]:
    if given is None or isinstance(given, str):
        return split(given or "")
    return list(map(str, given)) if isinstance(given, Iterable) else [str(given)]


def is_set(value: Any) -> bool:
    return value is not None and not (isinstance(value, list | tuple) and not value)


def check_cores(cores: int | str | None) -> str | None:
    text = None if cores is None else str(cores)
    if text is not None and text != "all" and not (text.isdecimal() and int(text) > 0):
        raise QbenchError(f"--cores takes a whole number from 1, or all; got {cores!r}.")
    return text


def reading_block(given: Arguments) -> dict[str, Any]:
    """Pick the reading options from the arguments, as a study's `reading` block."""
    from qbench.tables.reading import Reading

    block = {name: given[name] for name in READING if is_set(given[name])}
    if "missing" in block:
        # A marker may hold a comma.
        markers = block["missing"]
        block["missing"] = [markers] if isinstance(markers, str) else as_names(markers)
    try:
        Reading.parse(block)
    except QbenchError as error:
        raise QbenchError(f"--{error}") from None
    return block


def costs_entry(costs: Any, classes: list[str] | None = None) -> str | dict[str, dict[str, float]]:
    """Return the costs as a study's file has them. `classes` names the rows of a bare matrix.

    >>> costs_entry((1, 2.5)), costs_entry([[0, 1], [4, 0]], ["a", "b"])
    ('1:2.5', {'a': {'a': 0.0, 'b': 1.0}, 'b': {'a': 4.0, 'b': 0.0}})
    """
    if isinstance(costs, str):
        return costs
    try:
        if is_bare_matrix(costs):
            names = classes or []
            rows = (dict(zip(names, row, strict=True)) for row in costs)
            costs = dict(zip(names, rows, strict=True))
        elif hasattr(costs, "columns"):
            costs = costs.to_dict("index")
        if isinstance(costs, Mapping):
            return {str(a): {str(b): float(c) for b, c in row.items()} for a, row in costs.items()}
        false_positive, false_negative = map(float, costs)
    except (TypeError, ValueError, AttributeError):
        raise QbenchError(
            "costs: expected those of a false positive and a false negative, such as (1, 5), or "
            f"a matrix with a row for each true class and a column for each decision; got {costs}."
        ) from None
    return f"{false_positive:.15g}:{false_negative:.15g}"


def is_bare_matrix(costs: Any) -> bool:
    """Whether these are rows of numbers, with no labels."""
    if isinstance(costs, list | tuple):
        return any(hasattr(row, "__len__") and not isinstance(row, str) for row in costs)
    return getattr(costs, "ndim", 0) == 2 and not hasattr(costs, "columns")
