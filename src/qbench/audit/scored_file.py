"""Read one file of labels and probabilities."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qbench.audit import matching, probabilities
from qbench.audit.columns import Candidates, declared_columns, may_be_confidence, quote
from qbench.audit.repeats import find_groups, find_repeats
from qbench.data.limits import MAX_CLASSES
from qbench.data.tabular.identifiers import has_id_name
from qbench.data.tabular.roles import describe_weights, read_weights
from qbench.support.errors import QbenchError, suggest
from qbench.tables.reading import Reading
from qbench.tables.table import Table
from qbench.tables.values.spelling import fold

MAX_PAIRS_SHOWN = 4


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user says about the files' columns."""

    target: str
    logits: bool = False
    positive: str | None = None
    predicted: str | None = None
    columns: list[str] = field(default_factory=list)
    group: str | None = None
    no_group: bool = False
    weights: str | None = None
    reading: Reading = field(default_factory=Reading)


@dataclass(frozen=True)
class ScoredFile:
    """`y` is -1 for a row with no label. `identifiers` has a digest of each column of ids.

    `original_rows` has the same number on lines that predict the same row, if there are any.
    `only` is the class of the file's one column of scores, if it has just one.
    """

    path: Path
    classes: list[str]
    y: NDArray
    proba: NDArray
    groups: NDArray | None
    identifiers: dict[str, str]
    original_rows: NDArray | None
    notes: list[str]
    warnings: list[str]
    only: str | None
    sample_weight: NDArray | None = None


def read_scored_table(table: Table, layout: Layout) -> ScoredFile:
    path, target = table.path, table.find(layout.target)
    labels, y = table.labels(target)
    if not 1 <= len(labels) <= MAX_CLASSES or (y >= 0).sum() < 2:
        raise QbenchError(
            f"{path}: {target!r} has {len(labels):,} distinct values in {(y >= 0).sum():,} rows. "
            f"--target must name the true classes: at most {MAX_CLASSES:,}, in 2 rows or more."
        )
    group = table.find(layout.group) if layout.group else None
    notes: list[str] = []
    warnings = list(table.warnings)
    weighted_by = table.find(layout.weights) if layout.weights else None
    found = _find_columns(table, labels, y, layout, {target, group, weighted_by})
    if isinstance(found, tuple):
        names, only = [found[0]], None
        classes, owners = _predicted_classes(table, *found, labels, y)
        notes.append(f"Read {found[0]!r} as the probability of the class in {found[1]!r}.")
    else:
        names, classes = list(found.values()), list(dict.fromkeys([*labels, *found]))
        owners = np.array([classes.index(label) for label in found])
        notes.append(_describe(found, layout.logits))
        only = next(iter(found)) if len(found) == 1 else None
        is_plain = only is None or layout.logits or matching.class_in_name(names[0], [only])
        if not is_plain and may_be_confidence(table.numbers(names[0])):
            warnings.append(
                f"{names[0]!r} is never below 0.5. If it is the confidence in the predicted class, "
                f"and not the probability of {only!r}, the results are wrong: use --predicted "
                "COLUMN instead."
            )
    if len(classes) == 1:
        classes += [c for c in matching.conventional_pair(labels) or ["other"] if c != labels[0]]

    values = np.column_stack([table.numbers(name) for name in names])
    # Rows without a label are not scored. Give them valid values, so that they pass the checks.
    values[y < 0] = (
        np.nan_to_num(values[np.argmax(y >= 0)]) if layout.logits else np.eye(len(names))[0]
    )
    if layout.logits:
        values = probabilities.from_logits(table, values, names, warnings)
    else:
        values = probabilities.checked(table, values, names, notes)
    # `owners` has the class of each column, or of each row's confidence.
    if len(names) == 1:
        proba = np.where(owners[:, None] == [0, 1], values, 1 - values)
    else:
        proba = values[:, np.argsort(owners)]
    weights = _weights(table, weighted_by, {target, group, *names}, y >= 0, notes)
    others = [name for name in table.columns if name not in {target, weighted_by, *names}]
    rows = find_repeats(table, others, y, group is not None, warnings)
    groups, identifiers = _groups(table, group), _identifiers(table, others)
    if groups is None and rows is None and not layout.no_group:
        groups = find_groups(table, others, y, proba, notes)
    return ScoredFile(
        path, classes, y, proba, groups, identifiers, rows, notes, warnings, only, weights
    )


def _describe(columns: dict[str, str], logits: bool) -> str:
    kind = "logit" if logits else "probability"
    pairs = [f"{name!r} of {label!r}" for label, name in columns.items()]
    more = ", and so on" if len(pairs) > MAX_PAIRS_SHOWN else ""
    return f"Read as the {kind} of a class: {', '.join(pairs[:MAX_PAIRS_SHOWN])}{more}."


def _find_columns(
    table: Table, labels: list[str], y: NDArray, layout: Layout, taken: set
) -> dict[str, str] | tuple[str, str]:
    """Return the columns by label. Or a score, and the column with each row's predicted class."""
    if layout.columns:
        return declared_columns(table, layout.columns, labels)
    names = [name for name in table.columns if name not in taken and table.is_numeric(name)]
    candidates = Candidates(table, names, labels, y, layout.logits)
    if layout.predicted:
        scores = candidates.likeliest(but=(predicted := table.find(layout.predicted)))
        if len(scores) != 1:
            raise QbenchError(
                f"{table.path}: --predicted needs one column of scores, and there "
                f"{f'are {quote(scores)}. Remove the others' if scores else 'is none'}."
            )
        return scores[0], predicted
    positive = None if layout.positive is None else matching.as_spelled(layout.positive, labels)
    if positive is not None and positive not in labels and len(labels) > 1:
        raise QbenchError(f"--positive: no row has {positive!r}. {suggest(positive, labels)}")
    candidates.refuse_positions()
    found = candidates.by_name() or (None if layout.logits else candidates.confidence())
    return found or candidates.single(positive)


def _predicted_classes(
    table: Table, score: str, predicted: str, labels: list[str], y: NDArray
) -> tuple[list[str], NDArray]:
    """Return the labels and any other predicted class, and each row's predicted index."""
    named, codes = table.labels(predicted, labels)
    if len(classes := list(dict.fromkeys([*labels, *named]))) > 2:
        raise QbenchError(
            f"{table.path}: {score!r} is the probability of the class in {predicted!r}. With the "
            f"classes {quote(classes)}, that leaves the others' probabilities unknown. Export a "
            "column for each class. In PyCaret, pass raw_score=True."
        )
    if (empty := (codes < 0) & (y >= 0)).any():
        place = table.place(int(empty.argmax()))
        raise QbenchError(f"{table.path}, {place}: {predicted!r} is empty. Fill it in.")
    return classes, np.array([*map(classes.index, named), -1])[codes]


def _groups(table: Table, name: str | None) -> NDArray | None:
    if name is None:
        return None
    codes = table.labels(name)[1]
    if (codes < 0).any():
        place = table.place(int(codes.argmin()))
        raise QbenchError(f"{table.path}, {place}: the group {name!r} is empty. Fill it in.")
    if codes.max() == 0:
        raise QbenchError(f"{table.path}: all rows have the same {name!r}. Groups need two values.")
    return codes


def _weights(
    table: Table, name: str | None, taken: set, is_labelled: NDArray, notes: list[str]
) -> NDArray | None:
    if name is None:
        return None
    if name in taken:
        raise QbenchError(
            f"{table.path}: {name!r} holds the classes, the groups or a probability. --weights "
            "needs a column of its own."
        )
    weights = read_weights(table, name, is_labelled)
    if np.count_nonzero(weights) < 2:
        raise QbenchError(f"{table.path}: {name!r} must be above 0 in 2 labelled rows or more.")
    notes.append(describe_weights(name, weights[is_labelled]))
    return weights


def _identifiers(table: Table, names: list[str]) -> dict[str, str]:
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
