"""Find which column holds which class. Only column names decide this, never their positions."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from qbench.support.errors import QbenchError
from qbench.tables.table import Table
from qbench.tables.values.spelling import fold
from qbench.verdicts.event import CONVENTIONAL, find_event

SCORE_WORDS = re.compile(
    r"p|pr|probs?|probas?|probability|pred|predicted|score|logits?|risk|conf|confidence"
)
FILLER_WORDS = {"y", "hat", "of", "is", "class", "label", "prediction"}
NEGATIONS = {"not", "non", *(pair[0] for pair in CONVENTIONAL)} - {"n", "f", "off"}
SHOWN = 12
ADVICE = "Name them with --column LABEL=COLUMN, once for each class (in Python, with `labels`)."

Key = Callable[[str], str]


def label_key(*label_sets: list[str]) -> Key:
    """How to compare labels: loosely, unless that would merge two of one set, such as AA and Aa."""
    return fold if all(len({*map(fold, labels)}) == len(labels) for labels in label_sets) else str


def as_spelled(given: str, labels: list[str]) -> str:
    """Return the label that a user's text means, or else that text."""
    alike = [label for label in labels if fold(label) == fold(given)]
    return alike[0] if len(alike) == 1 else given


def match_by_name(
    table: Table, candidates: list[str], labels: list[str]
) -> tuple[dict[str, str], dict[str, str]] | None:
    """Find columns such as p_cat and p_dog, which put the same text around every label.

    Return them by label. Also return the columns of the same pattern whose label is in no row.
    """
    key = label_key(labels)
    by_name = {key(name): name for name in candidates}
    if len(by_name) < len(candidates):
        raise QbenchError(f"{table.path} has columns that differ only in letter case. Rename them.")
    families = [_family(by_name, key, *pattern) for pattern in _patterns(by_name, key(labels[0]))]
    complete = [f for f in families if len(f) > 1 and all(key(label) in f for label in labels)]
    # The empty pattern fits every column, so compare patterns only on the labels in the file.
    choices = {tuple(family[key(label)] for label in labels): family for family in complete}
    if len(choices) > 1:
        examples = " or ".join(repr(columns[0]) for columns in choices)
        raise QbenchError(
            f"{table.path} has several sets of columns that match the labels: {labels[0]!r} could "
            f"be {examples}. {ADVICE}"
        )
    if not choices:
        _refuse_unmatched_labels(table, by_name, labels)
        return None
    (family,) = choices.values()
    columns = {label: family.pop(key(label)) for label in labels}
    # One-hot labels and features are named in the same way, as in y_0 or smoker_yes.
    if not is_score_name(columns[labels[0]], labels[0]):
        others = [name for name in candidates if is_score_name(name) and has_fractions(table, name)]
        if others or not any(has_fractions(table, name) for name in columns.values()):
            raise QbenchError(
                f"{table.path}: it is not clear that {quote(list(columns.values()))} are the "
                f"predictions. {ADVICE} With two classes, one is enough."
            )
    return columns, family


def labels_in_names(names: list[str], labels: list[str]) -> list[str | None]:
    """Return the label that each name holds. Numbers count only if all labels have a name."""
    key = label_key(labels)
    by_name = {key(name): name for name in names}
    for pattern in _patterns(by_name, key(labels[0])):
        family = _family(by_name, key, *pattern)
        if all(key(label) in family for label in labels):
            label_of = {family[key(label)]: label for label in labels}
            return [label_of.get(name) for name in names]
    words = [label for label in labels if not fold(label).isdecimal()]
    return [class_in_name(name, words) for name in names]


def is_score_name(name: str, label: str = "") -> bool:
    """Whether the name has a word such as "prob" or "score" that is not part of the label."""
    return any(SCORE_WORDS.fullmatch(word) for word in _words(name) if word not in _words(label))


def is_negated(name: str, label: str = "") -> bool:
    """Whether the name has a word such as "not" or "negative" that is not part of the label."""
    return any(word.isalpha() for word in NEGATIONS & ({*_words(name)} - {*_words(label)}))


def has_fractions(table: Table, name: str) -> bool:
    """Whole numbers are more often identifiers or predicted classes than scores."""
    values = table.numbers(name)
    return bool((values[np.isfinite(values)] % 1).any())


def score_columns(table: Table, candidates: list[str]) -> list[str]:
    named = [name for name in candidates if is_score_name(name)] or candidates
    return [name for name in named if has_fractions(table, name)] or named


def may_be_confidence(values: NDArray) -> bool:
    return bool(np.nanmin(values, initial=1) >= 0.5 and np.nanmax(values, initial=0) <= 1)


def _refuse_unmatched_labels(table: Table, by_name: dict[str, str], labels: list[str]) -> None:
    """If most labels have a column, the other labels are probably wrong."""
    key = label_key(labels)
    for example in labels[:2]:
        for pattern in _patterns(by_name, key(example)):
            family = _family(by_name, key, *pattern)
            unmatched = [label for label in labels if key(label) not in family]
            if len(labels) - len(unmatched) > max(1, len(unmatched)):
                raise QbenchError(
                    f"{table.path} has rows labelled {quote(unmatched)}, with no column like "
                    f"{family[key(example)]!r}. If those labels are mistyped, correct them. "
                    f"Otherwise every class needs a column. {ADVICE}"
                )


def _patterns(by_name: dict[str, str], text: str) -> list[tuple[str, str]]:
    """List the texts before and after the label, wherever a name holds it."""
    places = ((name, i) for name in by_name for i in range(len(name)) if name.startswith(text, i))
    return sorted({(name[:start], name[start + len(text) :]) for name, start in places})


def _family(by_name: dict[str, str], key: Key, prefix: str, suffix: str) -> dict[str, str]:
    pattern = re.compile(f"{re.escape(prefix)}(.+){re.escape(suffix)}")
    return {key(m[1]): name for text, name in by_name.items() if (m := pattern.fullmatch(text))}


def match_single(
    table: Table, candidates: list[str], target: str, positive: str | None
) -> dict[str, str]:
    """Find the one column of a file with two classes, and the class that it belongs to."""
    labels, y = table.labels(target)
    columns = score_columns(table, candidates)
    if len(labels) > 2 or len(columns) != 1:
        found = f"the numeric columns {quote(candidates)}" if candidates else "no numbers"
        raise QbenchError(
            f"{table.path} has no set of columns whose names match the labels {quote(labels)}. "
            f"It has {found}. {ADVICE}{' One is enough here.' if len(labels) <= 2 else ''}"
        )
    (column,) = columns
    pair = conventional_pair(labels)
    choices = labels if len(labels) == 2 else pair or labels
    values = table.numbers(column)

    def is_lower_for(label: str) -> bool:
        if len(labels) < 2:
            return False
        has_it = y == labels.index(label)
        return values[has_it].mean() < values[~has_it & (y >= 0)].mean() - 1e-9

    problem = ""
    if label := class_in_name(column, choices):
        # Among the labels 1 and 2, p_1 may be the second column of predict_proba.
        if pair or label not in ("0", "1", "2") or not is_lower_for(label):
            return {label: column}
        problem = f"it is lower for {label!r}, so its number may be a position"
    if positive:
        if is_negated(column, positive) and {*_words(positive)} <= {*_words(column)}:
            raise QbenchError(
                f"{table.path}: by its name, {column!r} is not the score of {positive!r}. Rename "
                "it to p_<label>, with the label of its own class."
            )
        return {positive: column}
    if not problem and may_be_confidence(values):
        raise QbenchError(
            f"{table.path}: {column!r} is never below 0.5, so it may be the confidence in the "
            "predicted class. If so, name the column of predicted classes with --predicted COLUMN. "
            "Only if it is the same class's probability in every row, rename it to p_<label>."
        )
    if pair is None or NEGATIONS & set(_words(column)) or pair[1] in _words(column):
        problem = problem or "it is not clear which class it belongs to"
    elif is_lower_for(pair[1]):
        problem = f"it is lower for {pair[1]!r} than for {pair[0]!r}"
    if problem or pair is None:
        raise QbenchError(
            f"{table.path}: {column!r} must be the score of one of {quote(choices)}, but "
            f"{problem}. Name its class with --positive LABEL."
        )
    return {pair[1]: column}


def class_in_name(column: str, labels: list[str]) -> str | None:
    """Find the label in a name such as p_spam. Unknown words, as in not_spam, give None."""
    if label_key(labels) is not fold:
        return None
    for label in sorted(labels, key=len, reverse=True):
        rest, found = re.subn(rf"(?<![^\W_]){re.escape(fold(label))}(?![^\W_])", " ", fold(column))
        if not found and label.isdecimal():
            rest, found = re.subn(rf"(?<=[a-z]){re.escape(fold(label))}$", " ", fold(column))
        if found and all(w in FILLER_WORDS or SCORE_WORDS.fullmatch(w) for w in _words(rest)):
            return label
    return None


def conventional_pair(labels: list[str]) -> list[str] | None:
    """Return the negative and the positive label, in the file's spelling where it has them."""
    if len(labels) == 1:
        pair = next((pair for pair in CONVENTIONAL if fold(labels[0]) in pair), None)
        return [as_spelled(label, labels) for label in pair] if pair else None
    event = find_event(labels)
    is_known = len(labels) == 2 and not event.is_guess
    return [labels[1 - event.place], labels[event.place]] if is_known else None


def match_declared(table: Table, declared: list[str], labels: list[str]) -> dict[str, str]:
    """Read options of the form LABEL=COLUMN. Both parts may contain an equals sign."""
    names, columns = {fold(name) for name in table.columns}, {}
    for option in declared:
        cuts = [(option[:i], option[i + 1 :]) for i, sign in enumerate(option) if sign == "="]
        if not cuts:
            raise QbenchError(f"--column takes LABEL=COLUMN, got {option!r}.")
        label, name = next((cut for cut in cuts if fold(cut[1]) in names), cuts[-1])
        columns[as_spelled(label, labels)] = table.find(name)
    if len(set(columns.values())) < len(declared):
        raise QbenchError("--column names a label or a column twice. Give each once.")
    unmatched = [label for label in labels if label not in columns]
    if len(unmatched) > (len(columns) == 1):
        raise QbenchError(f"{table.path} has rows of {quote(unmatched)}, with no column. {ADVICE}")
    return columns


def _words(name: str) -> list[str]:
    """Split at punctuation, and between letters and digits. A minus sign stays with its number."""
    return re.findall(r"(?<![^\W_])-\d+|\d+|[^\W\d_]+", fold(name))


def quote(names: list[str]) -> str:
    return ", ".join(map(repr, names[:SHOWN])) + (", ..." if len(names) > SHOWN else "")
