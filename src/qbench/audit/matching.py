"""Read a class's label from a column's name."""

import re
from collections.abc import Callable, Iterable, Iterator

from qbench.tables.values.spelling import fold
from qbench.verdicts.event import CONVENTIONAL, find_event

SCORE_WORDS = re.compile(
    r"p|pr|probs?|probas?|probability|pred|predicted|score|logits?|risk|conf|confidence"
)
FILLER_WORDS = {"y", "hat", "of", "is", "class", "label", "prediction"}
NEGATIONS = {"not", "non", *(pair[0] for pair in CONVENTIONAL)} - {"n", "f", "off"}

Key = Callable[[str], str]


def label_key(*label_sets: list[str]) -> Key:
    """How to compare labels: loosely, unless that would merge two of one set, such as AA and Aa."""
    return fold if all(len({*map(fold, labels)}) == len(labels) for labels in label_sets) else str


def as_spelled(given: str, labels: list[str]) -> str:
    """Return the label that a user's text means, or else that text."""
    alike = [label for label in labels if fold(label) == fold(given)]
    return alike[0] if len(alike) == 1 else given


def families(names: Iterable[str], key: Key, example: str) -> Iterator[dict[str, str]]:
    """Yield each set of names that put the same text around a label as one puts around `example`.

    A set is keyed by the labels' keys.

    >>> list(families(["p_cat", "p_Dog", "age"], fold, "cat"))
    [{'cat': 'p_cat', 'dog': 'p_Dog'}]
    """
    by_key, text = {key(name): name for name in names}, key(example)
    places = ((name, i) for name in by_key for i in range(len(name)) if name.startswith(text, i))
    for prefix, suffix in sorted({(name[:i], name[i + len(text) :]) for name, i in places}):
        pattern = re.compile(f"{re.escape(prefix)}(.+){re.escape(suffix)}")
        yield {key(m[1]): name for each, name in by_key.items() if (m := pattern.fullmatch(each))}


def labels_in_names(names: list[str], labels: list[str]) -> list[str | None]:
    """Return the label that each name holds. Numbers count only if all labels have a name."""
    key = label_key(labels)
    for family in families(names, key, labels[0]):
        if all(key(label) in family for label in labels):
            label_of = {family[key(label)]: label for label in labels}
            return [label_of.get(name) for name in names]
    worded = [label for label in labels if not fold(label).isdecimal()]
    return [class_in_name(name, worded) for name in names]


def class_in_name(column: str, labels: list[str]) -> str | None:
    """Find the label in a name such as p_spam. Unknown words, as in not_spam, give None."""
    if label_key(labels) is not fold:
        return None
    for label in sorted(labels, key=len, reverse=True):
        rest, found = re.subn(rf"(?<![^\W_]){re.escape(fold(label))}(?![^\W_])", " ", fold(column))
        if not found and label.isdecimal():
            rest, found = re.subn(rf"(?<=[a-z]){re.escape(fold(label))}$", " ", fold(column))
        if found and all(map(SCORE_WORDS.fullmatch, words(rest) - FILLER_WORDS)):
            return label
    return None


def is_score_name(name: str, label: str = "") -> bool:
    """Whether the name has a word such as "prob" or "score" that is not part of the label."""
    return any(map(SCORE_WORDS.fullmatch, words(name) - words(label)))


def is_negated(name: str, label: str = "") -> bool:
    """Whether the name has a word such as "not" or "negative" that is not part of the label."""
    return any(word.isalpha() for word in NEGATIONS & (words(name) - words(label)))


def conventional_pair(labels: list[str]) -> list[str] | None:
    """Return the negative and the positive label, in the file's spelling where it has them."""
    if len(labels) == 1:
        pair = next((pair for pair in CONVENTIONAL if fold(labels[0]) in pair), None)
        return [as_spelled(label, labels) for label in pair] if pair else None
    event = find_event(labels)
    is_known = len(labels) == 2 and not event.is_guess
    return [labels[1 - event.place], labels[event.place]] if is_known else None


def words(name: str) -> set[str]:
    """Split at punctuation, and between letters and digits. A minus sign stays with its number."""
    return set(re.findall(r"(?<![^\W_])-\d+|\d+|[^\W\d_]+", fold(name)))
