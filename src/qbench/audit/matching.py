"""Find which column holds which class. Names decide that, and never positions."""

import re

import numpy as np

from qbench.errors import QbenchError
from qbench.tables.table import Table
from qbench.tables.values.spelling import fold

# The pairs whose second label is the positive one by custom.
CUSTOMARY = (
    ("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y"),
    ("negative", "positive"), ("neg", "pos"),
)  # fmt: skip
SCORE_WORDS = re.compile(
    r"p|pr|probs?|probas?|probability|pred|predicted|score|logits?|risk|conf|confidence"
)
FILLER_WORDS = {"y", "hat", "of", "is", "class", "label", "prediction"}
NEGATIONS = {"not", "non", *(pair[0] for pair in CUSTOMARY)} - {"n"}
SHOWN = 12
REMEDY = "Name them with --column LABEL=COLUMN, once for each class."


def match_by_name(
    table: Table, candidates: list[str], labels: list[str]
) -> tuple[dict[str, str], dict[str, str]] | None:
    """Find columns such as p_cat and p_dog, which wrap every label in the same text.

    Return them by label, and then the columns of the same pattern whose label no row has.
    """
    by_name = {fold(name): name for name in candidates}
    if len(by_name) < len(candidates):
        raise QbenchError(f"{table.path} has columns that differ only in letter case. Rename them.")
    families = [_family(by_name, *pattern) for pattern in _patterns(by_name, labels[0])]
    complete = [f for f in families if len(f) > 1 and all(fold(label) in f for label in labels)]
    # Bare labels are a pattern that fits every column, so compare what they give the real labels.
    choices = {tuple(family[fold(label)] for label in labels): family for family in complete}
    if len(choices) > 1:
        examples = " or ".join(repr(columns[0]) for columns in choices)
        raise QbenchError(
            f"{table.path} has several sets of columns that match the labels: {labels[0]!r} could "
            f"be {examples}. {REMEDY}"
        )
    if not choices:
        _refuse_stray_label(table, by_name, labels)
        return None
    (family,) = choices.values()
    columns = {label: family.pop(fold(label)) for label in labels}
    # One-hot labels and features are named in the same way, as in y_0 or smoker_yes.
    if not says_score(columns[labels[0]], labels[0]):
        rivals = [name for name in candidates if says_score(name) and has_fractions(table, name)]
        if rivals or not any(has_fractions(table, name) for name in columns.values()):
            raise QbenchError(
                f"{table.path}: it is not clear that {_some(list(columns.values()))} are the "
                f"predictions. {REMEDY} With two classes, one is enough."
            )
    return columns, family


def says_score(name: str, label: str = "") -> bool:
    """Whether a word of the name, the label's aside, calls the column a prediction."""
    return any(SCORE_WORDS.fullmatch(word) for word in _words(name) if word not in _words(label))


def has_fractions(table: Table, name: str) -> bool:
    """Whole numbers are more often identifiers or predicted classes than scores."""
    values = table.numbers(name)
    return bool((values[np.isfinite(values)] % 1).any())


def _refuse_stray_label(table: Table, by_name: dict[str, str], labels: list[str]) -> None:
    """If nearly all labels have their column, the fault lies with the others."""
    for seed in labels[:2]:
        for pattern in _patterns(by_name, seed):
            family = _family(by_name, *pattern)
            stray = [label for label in labels if fold(label) not in family]
            if len(labels) - len(stray) > max(1, len(stray)):
                raise QbenchError(
                    f"{table.path} has rows labelled {_some(stray)}, with no column like "
                    f"{family[fold(seed)]!r}. Mend those labels, or leave their rows out."
                )


def _patterns(by_name: dict[str, str], label: str) -> list[tuple[str, str]]:
    """List the texts before and after the label, wherever a name holds it."""
    text = fold(label)
    places = ((name, i) for name in by_name for i in range(len(name)) if name.startswith(text, i))
    return sorted({(name[:start], name[start + len(text) :]) for name, start in places})


def _family(by_name: dict[str, str], prefix: str, suffix: str) -> dict[str, str]:
    pattern = re.compile(f"{re.escape(prefix)}(.+){re.escape(suffix)}")
    return {fold(m[1]): name for key, name in by_name.items() if (m := pattern.fullmatch(key))}


def match_single(
    table: Table, candidates: list[str], target: str, positive: str | None
) -> dict[str, str]:
    """Find the one column of a file with two classes, and the class that it belongs to."""
    labels, y = table.labels(target)
    named = [name for name in candidates if says_score(name)] or candidates
    columns = [name for name in named if has_fractions(table, name)] or named
    if len(labels) > 2 or len(columns) != 1:
        found = f"the numeric columns {_some(candidates)}" if candidates else "no numbers"
        raise QbenchError(
            f"{table.path} has no set of columns whose names match the labels {_some(labels)}. "
            f"It has {found}. {REMEDY} With two classes, one is enough."
        )
    (column,) = columns
    pair = customary_pair(labels)
    choices = labels if len(labels) == 2 else pair or labels
    if label := positive or _class_in_name(column, choices):
        return {label: column}

    values, doubt = table.numbers(column), ""
    if pair is None or NEGATIONS & set(_words(column)) or pair[1] in _words(column):
        doubt = "it is not clear which class it belongs to"
    elif np.nanmin(values, initial=1) >= 0.5 and np.nanmax(values, initial=0) <= 1:
        doubt = "it is never below 0.5, like the confidence in a predicted class, which will not do"
    elif len(labels) == 2:
        is_positive = y == labels.index(pair[1])
        if values[is_positive].mean() < values[~is_positive & (y >= 0)].mean() - 1e-9:
            doubt = f"it is lower for {pair[1]!r} than for {pair[0]!r}"
    if doubt or pair is None:
        raise QbenchError(
            f"{table.path}: {column!r} must be the score of one of {_some(choices)}, but {doubt}. "
            "Name its class with --positive LABEL."
        )
    return {pair[1]: column}


def _class_in_name(column: str, labels: list[str]) -> str | None:
    """Any word but those for scores, as in model_0 or not_spam, may mean the opposite."""
    for label in sorted(labels, key=len, reverse=True):
        rest, found = re.subn(rf"(?<![^\W_]){re.escape(fold(label))}(?![^\W_])", " ", fold(column))
        if not found and label.isdecimal():
            rest, found = re.subn(rf"(?<=[a-z]){re.escape(fold(label))}$", " ", fold(column))
        if found and all(w in FILLER_WORDS or SCORE_WORDS.fullmatch(w) for w in _words(rest)):
            return label
    return None


def customary_pair(labels: list[str]) -> list[str] | None:
    """Return the negative and the positive label, in the file's spelling where it has them."""
    spelling = {fold(label): label for label in labels}
    pair = next((pair for pair in CUSTOMARY if spelling.keys() <= set(pair)), None)
    return [spelling.get(label, label) for label in pair] if pair else None


def match_declared(table: Table, declared: list[str], labels: list[str]) -> dict[str, str]:
    """Read options of the form LABEL=COLUMN, either of which may hold an equals sign itself."""
    spelling = {fold(label): label for label in labels}
    names, columns = {fold(name) for name in table.columns}, {}
    for option in declared:
        cuts = [(option[:i], option[i + 1 :]) for i, sign in enumerate(option) if sign == "="]
        if not cuts:
            raise QbenchError(f"--column takes LABEL=COLUMN, got {option!r}.")
        label, name = next((cut for cut in cuts if fold(cut[1]) in names), cuts[-1])
        columns[spelling.get(fold(label), label)] = table.find(name)
    if len(set(columns.values())) < len(declared):
        raise QbenchError("--column names a label or a column twice. Give each once.")
    lacking = [label for label in labels if label not in columns]
    if len(lacking) > (len(columns) == 1):
        raise QbenchError(f"{table.path} has rows of {_some(lacking)}, with no column. {REMEDY}")
    return columns


def _words(name: str) -> list[str]:
    """Split at signs, and between letters and digits. A minus sign stays with its number."""
    return re.findall(r"(?<![^\W_])-\d+|\d+|[^\W\d_]+", fold(name))


def _some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:SHOWN])) + (", ..." if len(names) > SHOWN else "")
