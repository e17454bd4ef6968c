"""Find which column holds which class. Names decide that, and never positions."""

import re
from collections.abc import Mapping

import numpy as np

from qbench.data.table import Table, fold
from qbench.errors import QbenchError

# The pairs whose second label is the positive one by custom.
CUSTOMARY = (
    ("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y"),
    ("negative", "positive"), ("neg", "pos"),
)  # fmt: skip
SCORE_WORDS = re.compile(r"p|pr|probs?|probas?|probability|pred|predicted|score|logits?|risk")
FILLER_WORDS = re.compile(r"|y|hat|of|is|class|label|prediction")
SHOWN = 12
REMEDY = "Name them with --column LABEL=COLUMN, once for each class."


def match_by_name(
    table: Table, candidates: list[str], labels: list[str]
) -> tuple[dict[str, str], dict[str, str]] | None:
    """Find columns such as p_cat and p_dog, which wrap every label in the same text.

    Return them by label, and then the columns of the same pattern whose label no row has.
    """
    by_name = {fold(name): name for name in candidates}
    patterns = {
        (name[: found.start()], name[found.start() + len(fold(labels[0])) :])
        for name in by_name
        for found in re.finditer(f"(?={re.escape(fold(labels[0]))})", name)
    }
    families = [_family(by_name, *pattern) for pattern in sorted(patterns)]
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
        return None
    (family,) = choices.values()
    return {label: family.pop(fold(label)) for label in labels}, family


def _family(by_name: dict[str, str], prefix: str, suffix: str) -> dict[str, str]:
    pattern = re.compile(f"{re.escape(prefix)}(.+){re.escape(suffix)}")
    return {fold(m[1]): name for key, name in by_name.items() if (m := pattern.fullmatch(key))}


def match_single(
    table: Table, candidates: list[str], labels: list[str], positive: str | None, logits: bool
) -> dict[str, str]:
    """Find the one column of a file with two classes, and the class that it belongs to."""
    plausible = [name for name in candidates if could_be_scores(table, name, logits)] or candidates
    named = [name for name in plausible if any(map(SCORE_WORDS.fullmatch, _words(name)))]
    columns = named or plausible
    if len(labels) > 2 or len(columns) != 1:
        found = (
            f"Its columns of numbers are {_some(candidates)}" if candidates else "It has no numbers"
        )
        raise QbenchError(
            f"{table.path} has no set of columns whose names match the labels {_some(labels)}. "
            f"{found}. {REMEDY} With two classes, one is enough."
        )
    (column,) = columns
    return {positive or _class_of(table, column, labels): column}


def could_be_scores(table: Table, name: str, logits: bool) -> bool:
    """Whole numbers are identifiers or predicted classes, and a probability lies in [0, 1]."""
    values = table.numbers(name)
    in_range = logits or not ((values < 0) | (values > 1)).any()
    return in_range and bool((values[np.isfinite(values)] % 1).any())


def _class_of(table: Table, column: str, labels: list[str]) -> str:
    pair = customary_pair(labels)
    words = _words(column)
    mentioned = [
        label
        for label in (labels if len(labels) == 2 else pair or labels)
        if _words(label) and set(_words(label)) <= set(words)
    ]
    if len(mentioned) == 1:
        rest = [word for word in words if word not in _words(mentioned[0])]
        # Anything else, as in model_0 or not_spam, may mean the opposite.
        if all(SCORE_WORDS.fullmatch(word) or FILLER_WORDS.fullmatch(word) for word in rest):
            return mentioned[0]
    if pair and not mentioned:
        return pair[1]
    raise QbenchError(
        f"{table.path}: it is not clear which class {column!r} belongs to, of {_some(labels)}. "
        "Name it with --positive LABEL."
    )


def customary_pair(labels: list[str]) -> list[str] | None:
    """Return the negative and the positive label, in the file's spelling where it has them."""
    spelling = {fold(label): label for label in labels}
    pair = next((pair for pair in CUSTOMARY if spelling.keys() <= set(pair)), None)
    return [spelling.get(label, label) for label in pair] if pair else None


def match_declared(table: Table, declared: list[str], labels: list[str]) -> dict[str, str]:
    """Read options of the form LABEL=COLUMN, either of which may hold an equals sign itself."""
    spelling: Mapping[str, str] = {fold(label): label for label in labels}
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
