"""Numbers as people write them: either decimal mark, thousands separators, a currency or %."""

import re

import pyarrow as pa
import pyarrow.compute as pc

MARKS = ".,"
CURRENCY = "$€£¥₹"
SPACES = " \u00a0\u202f\u2009"
# This many cells are checked first, to see quickly that a column does not match a pattern.
HEAD = 200
# A column with at most this many distinct values may be ordinal, such as 2, 3, 4, "5 or more".
FEW = 10


def _pattern(decimal: str) -> str:
    other = MARKS.replace(decimal, "")
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}'’{SPACES}]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"  # 12,34,567
    digits = rf"(?:(?:\d+|{grouped}|{indian})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    before, after = f"[{CURRENCY}][{SPACES}]?", f"[{SPACES}]?[{CURRENCY}%]"
    amount = f"(?:{before}{digits}|{digits}(?:{after})?)"
    return rf"^(?:[-+−]?{amount}|{before}[-−]{digits}|{digits}-|\({amount}\))$"


PATTERNS = {mark: _pattern(mark) for mark in MARKS}
ANY_NUMBER = "|".join(PATTERNS.values())


def is_number(text: str) -> bool:
    return re.match(ANY_NUMBER, text, re.ASCII) is not None


def matches(values: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """Say which cells match the pattern. Missing cells count as matches."""
    return pc.match_substring_regex(values, pattern).fill_null(True)


def all_match(values: pa.ChunkedArray, pattern: str) -> bool:
    parts = (values[:HEAD], values)
    return all(pc.all(matches(part, pattern), min_count=0).as_py() for part in parts)


def as_floats(values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Convert with correct rounding. Return None unless all cells are plain, like -1234.5."""
    try:
        values[:HEAD].cast(pa.float64())
        return values.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def possible_marks(values: pa.ChunkedArray) -> str:
    """Return the decimal marks under which every cell is a number."""
    if as_floats(values) is None:
        return "".join(mark for mark in MARKS if all_match(values, PATTERNS[mark]))
    has_point = pc.any(pc.match_substring(values, ".")).as_py()
    return "." if has_point and not all_match(values, PATTERNS[","]) else MARKS


def mostly_numbers(values: pa.ChunkedArray) -> bool:
    """Whether these are numbers with a few invalid cells, and not categories with some digits."""
    counted = pc.value_counts(values.drop_null())
    counts = counted.field("counts").to_numpy()
    numeric = matches(counted.field("values"), ANY_NUMBER).to_numpy(zero_copy_only=False)
    n_numbers, n_words = numeric.sum(), (~numeric).sum()
    word_share = counts[~numeric].sum() / max(counts.sum(), 1)
    are_codes = n_words > FEW and word_share > 0.1
    is_ordinal = n_numbers <= FEW and word_share >= 0.05 and 2 * len(counts) <= counts.sum()
    return not (are_codes or is_ordinal) and bool(word_share < 0.5 or n_numbers > n_words)


def to_plain(values: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Rewrite numbers that match PATTERNS[decimal] in the form -1234.5."""
    ignored = f"[{MARKS.replace(decimal, '')}'’{SPACES}{CURRENCY})]"
    trailing_minus = r"^(.+)-$"
    # A percent sign becomes an exponent, since dividing would round a second time.
    replacements = {ignored: "", "[−(]": "-", trailing_minus: r"-\1", "%": "e-2"}
    for pattern, replacement in replacements.items():
        if pc.any(pc.match_substring_regex(values, pattern)).as_py():
            values = pc.replace_substring_regex(values, pattern, replacement)
    return pc.replace_substring(values, decimal, ".")
