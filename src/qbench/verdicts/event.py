"""Which of two classes is the event, for studies and audits alike. The Snakefile imports this."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from qbench.support.errors import QbenchError
from qbench.tables.values.spelling import TRUTH, fold
from qbench.verdicts.options import POSITIVE

OPTION = "--positive (in a study or in Python, `positive`)"
# Pairs of words in which the second is the event by convention.
CONVENTIONAL = (
    ("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"),
    ("off", "on"), ("negative", "positive"), ("neg", "pos"), ("absent", "present"), ("-", "+"),
)  # fmt: skip
NEGATIONS = ("no", "not", "non", "never", "without")
# Most studies predict the opposite of these, but some predict survival. So they only help a guess.
UNEVENTFUL = {"alive", "lived", "living", "survive", "survived", "survivor", "healthy", "normal"}
UNEVENTFUL |= {"benign", "control", "negative", "good", "ok"}


class Event(NamedTuple):
    """`place` is an index into `classes`."""

    classes: Sequence[str]
    place: int
    is_guess: bool = False

    def refuse_guess(self, why: str) -> None:
        """`why` says what depends on the event."""
        if self.is_guess:
            raise QbenchError(
                f"{why}, and the labels do not say whether that is {self.classes[0]!r} or "
                f"{self.classes[1]!r}. Name the event with {OPTION}."
            )


def find_event(classes: Sequence[str], named: str | None = None, only: str | None = None) -> Event:
    """`named` is the user's choice. `only` is the class of a file's only column of scores.

    >>> find_event(["Cancer", "No cancer"])[1:], find_event(["1", "2"])[1:]
    ((0, True), (1, True))
    """
    if len(classes) != 2:
        if named is None:
            return Event(classes, POSITIVE)
        raise QbenchError(
            f"{OPTION} applies to two classes, and there are {len(classes)}. Leave it out, or "
            "merge classes."
        )
    if named is not None:
        return Event(classes, find_class(classes, named, OPTION))
    for place in (1, 0):
        if _is_affirmed(classes[place], classes[1 - place]):
            return Event(classes, place)
    if only is not None and not _is_uneventful(only):
        return Event(classes, classes.index(only))
    for place in (1, 0):
        # Only a guess: "Cancer" is the event beside "No cancer", but "No-show" is beside "Show".
        if _is_negation(classes[1 - place], classes[place]) and not _is_uneventful(classes[place]):
            return Event(classes, place, is_guess=True)
    first, second = map(_is_uneventful, classes)
    return Event(classes, 0 if second and not first else POSITIVE, is_guess=True)


def find_class(classes: Sequence[str], label: str, key: str) -> int:
    """Match as the reader of tables does: exactly, then loosely, then as true or false."""
    for form in (str, fold, lambda text: TRUTH.get(fold(text), text)):
        if len(found := [k for k, name in enumerate(classes) if form(name) == form(label)]) == 1:
            return found[0]
    shown = ", ".join(map(repr, classes[:20]))
    raise QbenchError(f"{key}: there is no class {label!r}. The classes are {shown}.")


def _is_affirmed(label: str, other: str) -> bool:
    """Whether `label` says yes where `other` says no."""
    yes, no = _words(label), _words(other)
    if yes in (["yes"], ["true"]) or no in (["no"], ["false"]):
        return True
    differing = {pair for pair in zip(no, yes, strict=False) if pair[0] != pair[1]}
    return len(yes) == len(no) and bool(differing) and differing <= set(CONVENTIONAL)


def _is_negation(label: str, of: str) -> bool:
    return any("".join(_words(label)) == "".join([word, *_words(of)]) for word in NEGATIONS)


def _is_uneventful(label: str) -> bool:
    """True for "Survived" and "No disease", and false for "Did not survive"."""
    words = set(_words(label))
    return words.isdisjoint(UNEVENTFUL) != words.isdisjoint(NEGATIONS)


def _words(label: str) -> list[str]:
    """A sign counts at the start of a number, and at the end, as in HER2+."""
    return re.findall(r"^-?[\d.]+|[^\W_]+|[-+]$", fold(label))
