"""Recognise columns that are named by a class's position, as 0, 1, 2 for the labels 1, 2, 3."""

import re
import shlex
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from qbench.audit import matching
from qbench.audit.probabilities import MAX_ROUNDING
from qbench.support.errors import QbenchError
from qbench.tables.table import Table

NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
# In standard errors. Only a clear difference puts a column's own name in doubt.
CLEARLY = 3


def refuse_positions(table: Table, candidates: list[str], target: str, logits: bool) -> None:
    """Stop at a full set of columns whose numbers are positions, and not the labels."""
    labels, y = table.labels(target)
    for columns in _numbered_sets(candidates):
        values = np.column_stack([table.numbers(name) for name in columns.values()])
        usable = (y >= 0) & np.isfinite(values).all(axis=1)
        names, values = list(columns.values()), values[usable]
        if logits:
            are_scores = matching.is_score_name(names[0]) or names[0].isdecimal()
        else:
            are_scores = np.allclose(values.sum(axis=1), 1, atol=MAX_ROUNDING)
        if not (usable.any() and are_scores and (values % 1).any()) or len(names) < len(labels):
            continue
        numbers = [str(number) for number in columns]
        if not set(labels) <= set(numbers):
            # Shares of a whole also sum to 1, and may be features beside the real scores.
            if any(_may_be_score(table, name, labels) for name in candidates if name not in names):
                continue
            advice = _advice(names, labels, y[usable], values)
        elif _fits_better_shifted(values, np.array([*map(numbers.index, labels)])[y[usable]]):
            advice = f"They fit the labels far better when shifted by one. {matching.ADVICE}"
        else:
            continue
        raise QbenchError(
            f"{table.path}: the columns {matching.quote(names)} seem to be named by position, and "
            f"not by the labels {matching.quote(labels)}. {advice}"
        )


def _numbered_sets(candidates: list[str]) -> list[dict[int, str]]:
    """Find names that differ only in a number, which counts from 0 or from 1."""
    sets: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for name in candidates:
        if parts := NUMBERED.fullmatch(name):
            sets[parts[1], parts[3]][int(parts[2])] = name
    return [
        dict(sorted(columns.items()))
        for columns in sets.values()
        if len(columns) > 1 and min(columns) <= 1 and max(columns) - min(columns) < len(columns)
    ]


def _may_be_score(table: Table, name: str, labels: list[str]) -> bool:
    is_named = matching.is_score_name(name) or matching.as_spelled(name, labels) in labels
    return is_named and matching.has_fractions(table, name)


def _advice(names: list[str], labels: list[str], y: NDArray, values: NDArray) -> str:
    """Offer the ascending order only if no other order fits the labels better."""
    totals = np.zeros((len(labels), len(names)))
    np.add.at(totals, y, values)
    best = linear_sum_assignment(totals, maximize=True)[1]
    if best.tolist() != list(range(len(names))):
        return f"Look up the model's order of classes, such as its `classes_`. {matching.ADVICE}"
    pairs = (shlex.quote(f"{label}={name}") for label, name in zip(labels, names, strict=True))
    return (
        "If the model has its classes in this order, give them as `labels` in Python, or add: "
        f"--column {' --column '.join(pairs)}"
    )


def _fits_better_shifted(values: NDArray, own: NDArray) -> bool:
    """Where no row has the first or the last class, shifted names also match every label."""
    rows = np.arange(len(own))
    for shifted in (own - 1, own + 1):
        if shifted.min() >= 0 and shifted.max() < values.shape[1]:
            gains = values[rows, shifted] - values[rows, own]
            if gains.mean() > CLEARLY * gains.std() / np.sqrt(len(gains)):
                return True
    return False
