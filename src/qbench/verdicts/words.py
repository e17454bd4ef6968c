"""Small pieces of the verdicts' sentences."""

import math
from collections.abc import Iterable

from qbench.verdicts.options import RAW


def listing(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def rounded_up(bound: float) -> str:
    """Two significant digits, and three decimals at most."""
    digits = 2 if bound >= 0.1 else 3
    return f"{math.ceil(bound * 10**digits) / 10**digits:.{digits}f}"


def amount(cost: float) -> str:
    """Costs have the user's unit, so they keep three significant digits."""
    return f"{cost:,.0f}" if cost >= 99.95 else f"{cost:#.3g}"


def name_variant(title: str, calibrator: str | None) -> str:
    return title if calibrator == RAW else f"{title} with the {calibrator} calibrator"


def direction_in_words(found: dict[str, str]) -> str:
    if "class" in found:
        return f"{found['kind']} “{found['class']}”"
    return "in no one direction" if found["kind"] == "mixed" else found["kind"]
