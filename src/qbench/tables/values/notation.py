"""Numbers as people write them: either decimal mark, thousands separators, a unit, or a time."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MARKS = ".,"
CURRENCY = "$€£¥₹"
SPACES = " \u00a0\u202f\u2009"
# This many cells are checked first, to see quickly that a column does not match a pattern.
HEAD = 200
# A column with at most this many distinct values may be ordinal, such as 2, 3, 4, "5 or more".
FEW = 10
CODE = r"(?:[1-9]|[1-3]\d|9[6-9])"  # 96 to 99 stand for "other" or "none"
# So many different decimals would include one such as 3,3.
MANY_PAIRS = 20
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
HOURS = r"[-+]?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
TIME = rf"^(?:{CLOCK}|{HOURS}|-?\d+ days?(?:,? {HOURS})?|P(?:\d+D)?T(?:[\d.]+[HMS])+)$"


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


def any_match(values: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(values, pattern)).as_py())


def first_unlike(values: pa.ChunkedArray, pattern: str) -> int:
    """The first row that does not match the pattern, or -1."""
    return pc.index(matches(values, pattern), False).as_py()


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
    return "." if any_match(values, r"\.") and not all_match(values, PATTERNS[","]) else MARKS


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
        if any_match(values, pattern):
            values = pc.replace_substring_regex(values, pattern, replacement)
    return pc.replace_substring(values, decimal, ".")


def are_ticked(values: pa.ChunkedArray, has_point: bool) -> bool:
    """Tell a survey's answers, such as 2,5 for the second and the fifth, from numbers.

    `has_point` says whether another column has a point as its decimal mark.
    """
    if not all_match(values, rf"^{CODE}(?:, ?{CODE})*$"):
        return False
    cells = pc.unique(values.drop_null()).to_pylist()
    lists = [list(map(int, cell.split(","))) for cell in cells if "," in cell]
    if not lists or any(len(set(codes)) < len(codes) for codes in lists):
        return False
    if any(len(codes) > 2 for codes in lists):
        return True
    ascend = all(first < second for first, second in lists)
    if has_point or len(lists) >= MANY_PAIRS:
        return ascend or max(map(max, lists)) < 10
    # Doses such as 1,5 and 2,5 ascend too, but they do not vary on both sides of the comma.
    return ascend and all(len(set(side)) > 2 for side in zip(*lists, strict=True))


def as_seconds(values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return None unless all cells are times. 16:15 is hours and minutes."""
    if values.null_count == len(values) or not all_match(values, TIME):
        return None
    text = values.to_pandas().str.upper().str.replace(r"(?<=\d),(?=\d)", ".", regex=True)
    is_short = text.str.fullmatch(r"[-+]?\d+:\d\d( ?[AP]M)?", na=False)
    if text[is_short].str.match(r"[3-9]\d|2[5-9]").any() and text.str.count(":").eq(2).any():
        return None  # 59:10 beside 1:02:03 is minutes and seconds
    text = text.mask(is_short, text.str.replace(r"(:\d\d)", r"\1:00", regex=True))
    spans = text.str.replace(r" ?[AP]M$", "", regex=True).str.replace("DAY", "day")
    seconds = pd.to_timedelta(spans.str.replace("dayS", "days"), errors="coerce").dt.total_seconds()
    half_days = text.str.extract("([AP])M$")[0].map({"A": 0, "P": 43_200})
    seconds = (seconds % 43_200 + half_days).fillna(seconds)
    return pa.chunked_array([seconds]) if seconds.isna().sum() == values.null_count else None
