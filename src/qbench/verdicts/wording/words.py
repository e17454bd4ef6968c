"""The pieces that all media share."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping

from qbench.verdicts.judgement import NOT_SHOWN, NOT_TOLD_APART
from qbench.verdicts.options import RAW, Compared

# More models than these are counted, and not named.
MAX_NAMED = 4
# CSV and JSON files keep the words on the left, which programs may look for.
SHOWN_AS = {NOT_TOLD_APART: "not significantly different", NOT_SHOWN: "no evidence"}
NO_DIFFERENCE = "is not significantly different from"

Titles = Mapping[str, str]


def listing(words: Iterable[str], limit: int | None = None) -> str:
    """Join the words, and count those beyond the limit.

    >>> listing("abc"), listing("abcd", 2)
    ('a, b and c', 'a, b and 2 more')
    """
    listed = list(words)
    if limit and len(listed) > limit:
        listed[limit:] = [f"{len(listed) - limit:,} more"]
    *first, last = listed
    return f"{', '.join(first)} and {last}" if first else last


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it keeps the other capitals."""
    return text[:1].upper() + text[1:]


def first_sentence(text: str) -> str:
    return textwrap.shorten(re.split(r"(?<=\.) (?=[A-Z`])", text)[0], 160, placeholder="…")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def rounded_up(bound: float) -> str:
    """Two significant digits, and three decimals at most."""
    digits = 2 if bound >= 0.1 else 3
    return f"{math.ceil(bound * 10**digits) / 10**digits:.{digits}f}"


def amount(cost: float) -> str:
    """Costs have the user's unit, so they keep three significant digits."""
    return f"{cost:,.0f}" if cost >= 99.95 else f"{cost:#.3g}"


def score_in_words(score: Compared, scores: Mapping[str, float]) -> str:
    """Such as "Brier 0.213"."""
    return f"{score.title} {score.number(scores)}"


def a_score_of(score: Compared, scores: Mapping[str, float]) -> str:
    """Such as "a Brier score of 0.213"."""
    return f"{'an' if score.name == 'auc' else 'a'} {score.noun} of {score.number(scores)}"


def interval_in_words(score: Compared, low: float, high: float) -> str:
    return f"{low:.{score.digits}f} to {high:.{score.digits}f}"


def name_variant(title: str, calibrator: str | None) -> str:
    return title if calibrator == RAW else f"{title} with the {calibrator} calibrator"


def direction_in_words(found: dict[str, str]) -> str:
    if "class" in found:
        return f"{found['kind']} “{found['class']}”"
    return "in no one direction" if found["kind"] == "mixed" else found["kind"]


def list_titles(models: Iterable[str], titles: Titles) -> str:
    return listing(titles[model] for model in models)


def is_or_are(models: list[str]) -> str:
    return "is" if len(models) == 1 else "are"
