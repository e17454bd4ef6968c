"""Read one file of labels and probabilities."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from qbench.audit.matching import (
    REMEDY,
    could_be_scores,
    customary_pair,
    match_by_name,
    match_declared,
    match_single,
)
from qbench.data.limits import MAX_CLASSES
from qbench.data.reading import Reading
from qbench.data.table import Table, fold, open_table
from qbench.errors import QbenchError, suggest
from qbench.metrics.inputs import RANGE_TOLERANCE, SUM_TOLERANCE

ROUNDED_DECIMALS = range(2, 7)
MAX_ROUNDING = 0.05
MAX_PAIRS_SHOWN = 4


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user says of the files' columns."""

    target: str
    logits: bool = False
    positive: str | None = None
    columns: list[str] = field(default_factory=list)
    group: str | None = None
    reading: Reading = field(default_factory=Reading)


@dataclass(frozen=True)
class ScoredFile:
    """`y` is -1 for a row with no label. `identifiers` has a digest of each column of ids."""

    path: Path
    classes: list[str]
    y: NDArray
    proba: NDArray
    groups: NDArray | None
    identifiers: dict[str, str]
    notes: list[str]


def read_scored_file(path: Path, layout: Layout) -> ScoredFile:
    table = open_table(path, layout.reading)
    target = table.find(layout.target)
    labels, y = table.labels(target)
    if not 1 <= len(labels) <= MAX_CLASSES or (y >= 0).sum() < 2:
        raise QbenchError(
            f"{path}: {target!r} has {len(labels):,} distinct values in {(y >= 0).sum():,} rows. "
            f"--target must name the true classes: at most {MAX_CLASSES:,}, in 2 rows or more."
        )
    group = table.find(layout.group) if layout.group else None
    columns = _find_columns(table, labels, layout, {target, group})
    classes = list(dict.fromkeys([*labels, *columns]))
    if len(classes) == 1:
        classes += [c for c in customary_pair(labels) or ["other"] if c != labels[0]]

    values = np.column_stack([table.numbers(name) for name in columns.values()])
    kind = "logit" if layout.logits else "probability"
    pairs = [f"{name!r} of {label!r}" for label, name in columns.items()]
    more = ", and so on" if len(pairs) > MAX_PAIRS_SHOWN else ""
    notes = [f"Read as the {kind} of a class: {', '.join(pairs[:MAX_PAIRS_SHOWN])}{more}."]
    names, labelled = list(columns.values()), y >= 0
    # Whatever a row without a label holds, it is not scored.
    values[~labelled] = 1 / max(len(names), 2)
    if layout.logits:
        values = _from_logits(table, values, names)
    else:
        values = _checked(table, values, names, notes)
    places = [classes.index(label) for label in columns]
    if len(columns) == 1:
        values, places = np.hstack([values, 1 - values]), [places[0], 1 - places[0]]
    proba = values[:, np.argsort(places)]
    identifiers = _identifiers(table, set(table.columns) - {target, *names})
    return ScoredFile(path, classes, y, proba, _groups(table, group), identifiers, notes)


def _find_columns(table: Table, labels: list[str], layout: Layout, taken: set) -> dict[str, str]:
    if layout.columns:
        return match_declared(table, layout.columns, labels)
    positive = layout.positive
    if positive is not None:
        positive = next((label for label in labels if fold(label) == fold(str(positive))), positive)
        if positive not in labels and len(labels) > 1:
            raise QbenchError(f"--positive: no row has {positive!r}. {suggest(positive, labels)}")
    candidates = [name for name in table.columns if name not in taken and table.is_numeric(name)]
    found = match_by_name(table, candidates, labels)
    if found is None:
        return match_single(table, candidates, labels, positive, layout.logits)

    # Further columns of the pattern are either classes that no row has, or something else.
    columns, further = found
    is_bare = fold(columns[labels[0]]) == fold(labels[0])
    further = {
        label: name
        for label, name in further.items()
        if could_be_scores(table, name, layout.logits) or not (is_bare or table.numbers(name).any())
    }
    if layout.logits and further:
        raise QbenchError(
            f"{table.path}: {next(iter(further.values()))!r} may be the logit of a class that no "
            f"row has, or no logit at all. {REMEDY}"
        )

    def misfit(chosen: dict[str, str]) -> float:
        return float(np.nanmax(np.abs(sum(map(table.numbers, chosen.values())) - 1), initial=0))

    return min(columns | further, columns, key=misfit) if further else columns


def _from_logits(table: Table, logits: NDArray, names: list[str]) -> NDArray:
    _refuse_cells(table, logits, names, ~np.isfinite(logits), "is no logit. Fill it in.")
    logits = logits.astype(np.float64)
    if len(names) == 1:
        return softmax(np.hstack([logits, np.zeros_like(logits)]), axis=1)[:, :1]
    if logits.min() >= 0 and np.allclose(logits.sum(axis=1), 1, atol=MAX_ROUNDING):
        raise QbenchError(f"{table.path} holds probabilities already. Leave out --logits.")
    return softmax(logits, axis=1)


def _checked(table: Table, values: NDArray, names: list[str], notes: list[str]) -> NDArray:
    """Return probabilities in float64. Rows are rescaled only as far as rounding explains."""
    _refuse_cells(table, values, names, np.isnan(values), "is empty. Fill it in, or drop the row.")
    outside = (values < -RANGE_TOLERANCE) | (values > 1 + RANGE_TOLERANCE)
    remedy = "is no probability. Declare logits with --logits, and divide percentages by 100."
    _refuse_cells(table, values, names, outside, remedy)
    # Text does not say which type it was written from, and float32 is usual.
    allowed = max(SUM_TOLERANCE[values.dtype.name], SUM_TOLERANCE["float32"])
    values = values.astype(np.float64, copy=False).clip(0, 1)
    if len(names) == 1:
        return values

    sums = values.sum(axis=1)
    off = np.abs(sums - 1)
    if off.max() > allowed:
        decimals = next(
            (d for d in ROUNDED_DECIMALS if np.allclose(values.round(d), values, 0, 1e-7)), None
        )
        if decimals is not None:
            allowed = min(len(names) * 0.5 * 10**-decimals, MAX_ROUNDING) + RANGE_TOLERANCE
            notes.append(f"The values are rounded to {decimals} decimals: rows were rescaled to 1.")
    if (bad := off > allowed).any():
        raise QbenchError(
            f"{table.path}, {table.place(int(bad.argmax()))}: the probabilities sum to "
            f"{sums[bad.argmax()]:.6g}, and not to 1. Give every class its column and enough "
            "decimals, or declare logits with --logits."
        )
    # The other rows keep their last digits, which decide the bin of a value on an edge.
    rescaled = off > SUM_TOLERANCE["float64"]
    values[rescaled] /= sums[rescaled, None]
    return values


def _refuse_cells(table: Table, values: NDArray, names: list[str], bad: NDArray, why: str) -> None:
    if bad.any():
        row, column = divmod(int(bad.argmax()), len(names))
        value = "the cell" if np.isnan(values[row, column]) else f"{values[row, column]:g}"
        raise QbenchError(f"{table.path}, {table.place(row)}: {value} in {names[column]!r} {why}")


def _groups(table: Table, name: str | None) -> NDArray | None:
    if name is None:
        return None
    codes = table.labels(name)[1]
    if (codes < 0).any():
        place = table.place(int(codes.argmin()))
        raise QbenchError(f"{table.path}, {place}: the group {name!r} is empty. Fill it in.")
    return codes


def _identifiers(table: Table, names: set[str]) -> dict[str, str]:
    digests = {}
    for name in names:
        if table.is_numeric(name) and (table.numbers(name) % 1).any():
            continue
        cells = table.spellings(name)[0]
        if len(cells) == table.n_rows:
            text = "\n".join(cell.strip().removesuffix(".0") for cell in cells)
            digests[fold(name)] = hashlib.sha256(text.encode()).hexdigest()
    return digests
