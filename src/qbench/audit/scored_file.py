"""Read one file of labels and probabilities."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qbench.audit import matching, probabilities
from qbench.audit.confidence import Confidence, declared_confidence, find_confidence
from qbench.audit.numbered import refuse_positions
from qbench.audit.repeats import find_groups, find_repeats
from qbench.data.limits import MAX_CLASSES
from qbench.data.tabular.identifiers import has_id_name
from qbench.data.tabular.roles import describe_weights, read_weights
from qbench.support.errors import QbenchError, suggest
from qbench.tables.reading import Reading
from qbench.tables.table import Table, open_table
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


def read_scored_file(path: Path, layout: Layout) -> ScoredFile:
    return read_scored_table(open_table(path, layout.reading), layout)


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
    found = _find_columns(table, labels, layout, {target, group, weighted_by}, warnings)
    if isinstance(found, Confidence):
        names = [found.score]
        classes, owners = found.classes(table, labels)
        notes.append(
            f"Read {found.score!r} as the probability of the class in {found.predicted!r}."
        )
        if (empty := (owners < 0) & (y >= 0)).any():
            place = table.place(int(empty.argmax()))
            raise QbenchError(f"{path}, {place}: {found.predicted!r} is empty. Fill it in.")
    else:
        names, classes = list(found.values()), list(dict.fromkeys([*labels, *found]))
        owners = np.array([classes.index(label) for label in found])
        notes.append(_describe(found, layout.logits))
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
    alone = next(iter(found)) if isinstance(found, dict) and len(found) == 1 else None
    return ScoredFile(
        path, classes, y, proba, groups, identifiers, rows, notes, warnings, alone, weights
    )


def _describe(columns: dict[str, str], logits: bool) -> str:
    kind = "logit" if logits else "probability"
    pairs = [f"{name!r} of {label!r}" for label, name in columns.items()]
    more = ", and so on" if len(pairs) > MAX_PAIRS_SHOWN else ""
    return f"Read as the {kind} of a class: {', '.join(pairs[:MAX_PAIRS_SHOWN])}{more}."


def _find_columns(
    table: Table, labels: list[str], layout: Layout, taken: set, warnings: list[str]
) -> dict[str, str] | Confidence:
    if layout.columns:
        columns = matching.match_declared(table, layout.columns, labels)
    else:
        candidates = [n for n in table.columns if n not in taken and table.is_numeric(n)]
        if layout.predicted:
            return declared_confidence(table, candidates, table.find(layout.predicted))
        positive = _positive(layout.positive, labels)
        refuse_positions(table, candidates, layout.target, layout.logits)
        if found := matching.match_by_name(table, candidates, labels):
            return _with_absent_classes(table, *found, layout.logits)
        if not layout.logits and (confidence := find_confidence(table, candidates, layout.target)):
            return confidence
        columns = matching.match_single(table, candidates, layout.target, positive)
    (label, name), *more = columns.items()
    is_plain = more or layout.logits or matching.class_in_name(name, [label])
    if not is_plain and matching.may_be_confidence(table.numbers(name)):
        warnings.append(
            f"{name!r} is never below 0.5. If it is the confidence in the predicted class, and not "
            f"the probability of {label!r}, the results are wrong: use --predicted COLUMN instead."
        )
    return columns


def _positive(given: str | None, labels: list[str]) -> str | None:
    positive = None if given is None else matching.as_spelled(given, labels)
    if positive is not None and positive not in labels and len(labels) > 1:
        raise QbenchError(f"--positive: no row has {positive!r}. {suggest(positive, labels)}")
    return positive


def _with_absent_classes(
    table: Table, columns: dict[str, str], extra: dict[str, str], logits: bool
) -> dict[str, str]:
    """Extra columns of the pattern are either classes that no row has, or something else."""
    labels = list(columns)
    is_named = matching.is_score_name(columns[labels[0]], labels[0])
    extra = {
        label: name
        for label, name in extra.items()
        if matching.has_fractions(table, name) or (is_named and not table.numbers(name).any())
    }
    if logits:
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
