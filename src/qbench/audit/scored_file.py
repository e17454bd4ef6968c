"""Read one file of labels and probabilities."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from qbench.audit import matching
from qbench.data.limits import MAX_CLASSES
from qbench.data.tabular.identifiers import has_id_name
from qbench.errors import QbenchError, suggest
from qbench.metrics.inputs import RANGE_TOLERANCE, SUM_TOLERANCE
from qbench.tables.reading import Reading
from qbench.tables.table import Table, open_table
from qbench.tables.values.spelling import fold

ROUNDED_DECIMALS = (2, 3, 4)
# A text file may have been written from float16, whose row sums have errors up to this size.
USUAL_ROUNDING = SUM_TOLERANCE["float16"]
MAX_ROUNDING = 0.05
MAX_PAIRS_SHOWN = 4


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user says about the files' columns."""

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
        classes += [c for c in matching.conventional_pair(labels) or ["other"] if c != labels[0]]

    values = np.column_stack([table.numbers(name) for name in columns.values()])
    kind = "logit" if layout.logits else "probability"
    pairs = [f"{name!r} of {label!r}" for label, name in columns.items()]
    more = ", and so on" if len(pairs) > MAX_PAIRS_SHOWN else ""
    notes = [f"Read as the {kind} of a class: {', '.join(pairs[:MAX_PAIRS_SHOWN])}{more}."]
    names, labelled = list(columns.values()), y >= 0
    # Rows without a label are not scored. Give them valid values, so that they pass the checks.
    values[~labelled] = np.eye(len(names))[0]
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
        return matching.match_declared(table, layout.columns, labels)
    positive = layout.positive
    if positive is not None:
        positive = next((label for label in labels if fold(label) == fold(str(positive))), positive)
        if positive not in labels and len(labels) > 1:
            raise QbenchError(f"--positive: no row has {positive!r}. {suggest(positive, labels)}")
    candidates = [name for name in table.columns if name not in taken and table.is_numeric(name)]
    found = matching.match_by_name(table, candidates, labels)
    if found is None:
        return matching.match_single(table, candidates, layout.target, positive)

    # Extra columns of the pattern are either classes that no row has, or something else.
    columns, extra = found
    is_named = matching.is_score_name(columns[labels[0]], labels[0])
    extra = {
        label: name
        for label, name in extra.items()
        if matching.has_fractions(table, name) or (is_named and not table.numbers(name).any())
    }
    if layout.logits:
        # Logits have no fixed sum to check, so accept extra columns only if classes are numbered.
        is_numbered = is_named and all(label.isdecimal() for label in [*labels, *extra])
        if extra and not is_numbered:
            raise QbenchError(
                f"{table.path}: {next(iter(extra.values()))!r} may be the logit of a class that "
                f"no row has, or not a logit at all. {matching.ADVICE}"
            )
        return columns | extra
    extra = {c: name for c, name in extra.items() if not (table.numbers(name) > 1).any()}

    def sum_error(chosen: dict[str, str]) -> float:
        return float(np.nanmax(np.abs(sum(map(table.numbers, chosen.values())) - 1), initial=0))

    return min(columns | extra, columns, key=sum_error) if extra else columns


def _from_logits(table: Table, logits: NDArray, names: list[str]) -> NDArray:
    _refuse_cells(table, logits, names, ~np.isfinite(logits), "is not a logit. Fill it in.")
    logits = logits.astype(np.float64)
    sums_to_one = len(names) == 1 or np.allclose(logits.sum(axis=1), 1, atol=MAX_ROUNDING)
    if logits.min() >= 0 and logits.max() <= 1 and sums_to_one:
        raise QbenchError(f"{table.path}: {names[0]!r} holds probabilities already. Omit --logits.")
    if len(names) == 1:
        return softmax(np.hstack([logits, np.zeros_like(logits)]), axis=1)[:, :1]
    return softmax(logits, axis=1)


def _checked(table: Table, values: NDArray, names: list[str], notes: list[str]) -> NDArray:
    """Return probabilities in float64. Rescale a row only if rounding explains its sum."""
    _refuse_cells(table, values, names, np.isnan(values), "is empty. Fill it in, or drop the row.")
    outside = (values < -RANGE_TOLERANCE) | (values > 1 + RANGE_TOLERANCE)
    problem = "is no probability. Declare logits with --logits, and divide percentages by 100."
    _refuse_cells(table, values, names, outside, problem)
    values = values.astype(np.float64, copy=False).clip(0, 1)
    if len(names) == 1:
        return values

    sums = values.sum(axis=1)
    errors = np.abs(sums - 1)
    allowed = USUAL_ROUNDING
    if errors.max() > allowed:
        rounded = (d for d in ROUNDED_DECIMALS if np.allclose(values.round(d), values, 0, 1e-7))
        if (decimals := next(rounded, None)) is not None:
            worst_rounding = len(names) * 0.5 * 10**-decimals
            allowed = np.clip(worst_rounding, allowed, MAX_ROUNDING) + RANGE_TOLERANCE
    if SUM_TOLERANCE["float32"] < errors.max() <= allowed:
        notes.append(f"Rows miss a sum of 1 by up to {errors.max():.2g}, and were rescaled.")
    if (bad := errors > allowed).any():
        raise QbenchError(
            f"{table.path}, {table.place(int(bad.argmax()))}: the probabilities sum to "
            f"{sums[bad.argmax()]:.6g}, and not to 1. Give every class its column and enough "
            "decimals, or declare logits with --logits."
        )
    # The other rows keep their last digits, which decide the bin of a value on an edge.
    rescaled = errors > SUM_TOLERANCE["float64"]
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
    if codes.max() == 0:
        raise QbenchError(f"{table.path}: all rows have the same {name!r}. Name another --group.")
    return codes


def _identifiers(table: Table, names: set[str]) -> dict[str, str]:
    digests = {}
    for name in names:
        # Distinct numbers may be a model's ranks or times, unless their name says otherwise.
        if table.is_numeric(name) and not has_id_name(name):
            continue
        cells = table.spellings(name)[0]
        if len(cells) == table.n_rows:
            text = "\n".join(cell.strip().removesuffix(".0") for cell in cells)
            digests[fold(name)] = hashlib.sha256(text.encode()).hexdigest()
    return digests
