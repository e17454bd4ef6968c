"""Find the spellings that mean the same value, and those that mean a missing value."""

import re
import unicodedata
from collections import Counter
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
# These mean the same in any letter case, although they are as short as codes.
SHORT_WORDS = ("no", "ok", "on", "off", "ja", "si", "sí", "non")
INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
TRUTH = dict.fromkeys(("0", "false", "f", "no", "n", "off"), 0.0)
TRUTH |= dict.fromkeys(("1", "true", "t", "yes", "y", "on"), 1.0)
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between words.
UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Python does not count accents and the vowel signs of Indian scripts as parts of a word.
ACCENTS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"


def fold(text: str) -> str:
    """Return the form under which two spellings of a name or a label look alike.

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


def identity(text: str) -> str:
    """Return the form that two spellings share only if they surely mean the same.

    >>> [identity(text) for text in ("YES", "Aa", "1.0", "3.10", "007")]
    ['yes', 'Aa', '1', '3.10', '007']
    """
    folded = fold(text)
    if PLAIN_NUMBER.fullmatch(folded):
        return text if re.fullmatch(r"0\d+|\d*\.\d*[1-9]0+", text) else folded
    # With so few different letters it is a code, such as a genotype or a rating.
    is_code = len(set(filter(str.isalpha, folded))) <= 2 and folded not in SHORT_WORDS
    return " ".join(unicodedata.normalize("NFC", text).split()) if is_code else folded


def merge_spellings(counts: dict[str, int], listed: Collection[str], exact: bool) -> dict[str, str]:
    """Map each spelling to its label: a listed spelling, else the most frequent one.

    With `exact`, only the listed labels take other spellings.
    """
    alike = Counter(map(fold, listed))
    known = {fold(label): label for label in listed if alike[fold(label)] == 1}
    same = fold if set(map(fold, counts)) in INITIALS else identity
    label_of, merged = {same(label): label for label in listed}, {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        label = spelling if spelling in listed else known.get(fold(spelling))
        if label is None and not exact:
            key = same(spelling)
            tidy = key if PLAIN_NUMBER.fullmatch(key) else " ".join(spelling.split())
            label = label_of.setdefault(key, tidy)
        merged[spelling] = label or spelling
    return merged


def ascending(labels: Collection[str]) -> list[str]:
    if all(PLAIN_NUMBER.fullmatch(label) for label in labels):
        return sorted(labels, key=lambda label: (Decimal(label), label))
    return sorted(labels, key=lambda label: (label.casefold(), label))
