"""Find the spellings that mean the same value, and those that mean a missing value."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Context, Decimal

PLAIN_NUMBER = re.compile(r"[-+]?(\d{1,60}\.?\d{0,60}|\.\d{1,60})(e[-+]?\d{1,2})?", re.ASCII)
EXACT = Context(prec=120)
# All in lower case.
MISSING = frozenset(
    ("", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", r"\n")
)
# In a text column the extra markers can be real values: a severity of "None", or "-" next to "+".
MISSING_AMONG_NUMBERS = MISSING | {"none", "nil", "missing", "-", "--", "–", "—", ".", "..", "-nan"}


def fold(text: str) -> str:
    """Return the form under which two spellings count as the same name or label.

    >>> fold(" Not  Sure"), fold("1.0"), fold("2.50")
    ('not sure', '1', '2.5')
    """
    folded = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    if PLAIN_NUMBER.fullmatch(folded):
        return f"{EXACT.plus(Decimal(folded)).normalize(EXACT):f}"
    return folded


def missing_among_words(values: Collection[str]) -> set[str]:
    """Pick the markers of a missing value from the distinct values of a column of text."""
    markers = {value for value in values if value.lower() in MISSING}
    words = [value for value in values if value not in markers]
    # "NA" is North America next to "EU", and "Na" is sodium next to "Mg".
    codes = [word for word in words if len(word) == 2 and word.isalpha() and word.lower() != "no"]
    if codes and all(len(word) <= 5 for word in words):
        real_value = "NA" if codes[0].isupper() else "Na" if codes[0].istitle() else "na"
        markers.discard(real_value)
    return markers


def merge_spellings(counts: dict[str, int], listed: Collection[str] = ()) -> dict[str, str]:
    """Map each spelling to its label: the listed spelling, else the most frequent one."""
    label_of = {fold(label): label for label in listed}
    merged = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        folded = fold(spelling)
        # A code such as 007 keeps its leading zeros.
        is_number = PLAIN_NUMBER.fullmatch(folded) and not re.fullmatch(r"0\d+", spelling)
        label = label_of.setdefault(folded, folded if is_number else " ".join(spelling.split()))
        merged[spelling] = spelling if spelling in listed else label
    return merged


def ascending(labels: Collection[str]) -> list[str]:
    if all(PLAIN_NUMBER.fullmatch(label) for label in labels):
        return sorted(labels, key=lambda label: (Decimal(label), label))
    return sorted(labels, key=lambda label: (label.casefold(), label))
