"""Tell identifiers and other useless columns from features and free text, without the labels."""

import re

import numpy as np
from numpy.typing import NDArray

from qbench.data.tabular.columns import Column, read_category, read_feature
from qbench.support.errors import QbenchError
from qbench.tables.formats.layout import UNNAMED
from qbench.tables.table import Table
from qbench.tables.values.spelling import ACCENTS, UNSPACED

PEOPLE = (
    "animal|client|customer|employee|participant|patient|person|respondent|speaker|student|subj|"
    "subject|user"
)
# However few of these a table has, the model is meant for new ones.
SUBJECTS = f"{PEOPLE}|child|cust|emp|family|hh|household|individual|pat|pt|resp"
ENTITIES = (
    f"{SUBJECTS}|account|acct|admission|case|encounter|hadm|icustay|invoice|member|nhs|order|"
    "passenger|phone|record|row|sample|serial|stay|transaction|visit"
)
NUMBERS = "code|idx|key|nbr|no|nr|num|number"
SUBJECT_ID = re.compile(
    rf"\b({SUBJECTS}) ?(id|uid|uuid|identifier)$|^id ({SUBJECTS})$|\bmrn$|^(pid|ssn|usubjid)$"
)
# Such a column may also hold a count, a birth order or a topic.
PERHAPS_SUBJECT = re.compile(rf"^(id|{PEOPLE})$|\b({PEOPLE}) ?({NUMBERS})$")
ID_NAME = re.compile(
    rf"^id\b|\bid( \d+)?$|\b(uid|uuid|guid|identifier)\b|\b({ENTITIES}) ?(id|{NUMBERS})$"
    rf"|\b({PEOPLE}) name$|^(index|key)$|{SUBJECT_ID.pattern}"
)
FEWEST_SUBJECTS = 5
# In fewer rows, any column may be all distinct or count up by chance.
MIN_ROWS = 10
# A few rows may have been entered twice.
NEARLY_ALL = 0.9
PHRASES = "free text: its values are many different phrases"
OWN_STRINGS = "identifier: nearly every row has its own text"
TEXT_NAME = re.compile(
    r"\b(abstract|answer|body|comment|complaint|description|feedback|headline|message|note|"
    r"question|reason|remark|review|summary|text|title|tweet)s?\b"
)
PERSONAL_NAME = re.compile(r"\b(\w*name|\w*address|addr|street|author|e ?mail|url|link|path)s?\b")
# Letters, with no digit, @ or slash beside them. A hyphen or an apostrophe may join two parts.
PLAIN_WORD = re.compile(rf"\W*(?:[^\W\d_]|[{ACCENTS}'’-])+\W*")
STREET = re.compile(
    r"(?i)\d.{0,40}\b(street|st|road|rd|avenue|ave|lane|ln|drive|dr|blvd|rue|apt|suite)\b"
    r"|(straße|strasse|str\.|weg|straat|\bcalle|\bvia|\brua)\b.{0,30}\d"
    r"|[省市県都府].{1,8}[区市町县].*\d"
)
# A name or an address has fewer words than a sentence, and a phrase at least a few.
PHRASE, SENTENCE = 4, 12
MOST = 0.7
N_SAMPLED = 1000


def why_useless(column: Column, used: NDArray) -> str | None:
    """Return the reason to drop a column, judged on the rows where `used` is true."""
    distinct = np.unique(filled := column.filled(used))
    if not len(filled):
        return "empty: it has no values"
    if len(distinct) == 1 and len(filled) == used.sum():
        return "constant: every row has the same value"
    if column.is_date or (column.levels is None and (distinct % 1).any()):
        return None

    all_differ = len(distinct) >= NEARLY_ALL * len(filled)
    if all_differ and column.name == f"{UNNAMED}0":
        return "row number: an index saved without a name"
    if len(filled) < MIN_ROWS:
        return None
    if column.levels is None and all_differ and _counts_rows(column.values, distinct):
        return "row number: it counts the rows"
    if is_identifier(column, used):
        if all_differ:
            return "identifier: it is named like one, and its values hardly repeat"
        return "identifier that repeats: it is named like one"
    if column.levels is None or column.holds_amounts:
        return None
    n_words = np.mean([len(level.split()) for level in column.levels[:1000]])
    if (n_words >= 4 and 2 * len(distinct) > len(filled)) or (n_words >= 7 and len(distinct) > 30):
        return PHRASES
    return OWN_STRINGS if all_differ else None


def is_identifier(column: Column, used: NDArray) -> bool:
    """Whether its name and its values both say so."""
    filled, words = column.filled(used), name_in_words(column.name)
    distinct, counts = np.unique(filled, return_counts=True)
    if column.is_date or (distinct % 1).any() or len(filled) < MIN_ROWS or len(distinct) <= 2:
        return False
    # With few values, the name stands for a shop or a ward, which is a valid feature.
    has_many = len(distinct) > min(max(20, len(filled) / 50), NEARLY_ALL * len(filled) - 1)
    if SUBJECT_ID.search(words) or (ID_NAME.search(words) and has_many):
        return True
    is_code = all(re.search(r"\d", level) for level in (column.levels or [])[:1000])
    # Counts are mostly small, whereas no subject has a large share of the rows.
    largest = counts.max() / len(filled)
    is_even = len(distinct) >= FEWEST_SUBJECTS and largest <= max(1.5 / len(distinct), 0.1)
    return bool(PERHAPS_SUBJECT.search(words) and is_code and is_even)


def find_identifiers(table: Table, names: list[str], used: NDArray) -> list[str]:
    found = []
    for name in filter(has_id_name, names):
        column = read_identifier(table, name)
        # Two files that each count their rows from 1 share no subject.
        is_counter = column.levels is None and (np.diff(column.values) == 1).all()
        if is_identifier(column, used) and not is_counter:
            found.append(name)
    return found


def read_identifier(table: Table, name: str) -> Column:
    """An identifier of numbers may also hold words, such as “unknown”."""
    try:
        return read_feature(table, name)
    except QbenchError:
        return read_category(table, name)


def may_be_identifier(column: Column, used: NDArray) -> bool:
    """Whether these are long integers that never repeat. They can be identifiers, or prices."""
    values = column.values[used]
    if column.levels is not None or column.is_date or len(values) < 5 * MIN_ROWS:
        return False
    is_long = np.all(values % 1 == 0) and np.median(values) >= 100_000
    return bool(is_long and len(np.unique(values)) == len(values))


def _counts_rows(values: NDArray, distinct: NDArray) -> bool:
    """Row numbers have no gaps, or few after rows were removed. Measurements have many."""
    span = distinct[-1] - distinct[0] + 1
    has_few_gaps = span <= 1.25 * len(distinct) or np.mean(np.abs(np.diff(values)) == 1) > 0.6
    return bool(span == len(distinct) or (len(distinct) >= 3 * MIN_ROWS and has_few_gaps))


def has_id_name(name: str) -> bool:
    return bool(ID_NAME.search(name_in_words(name)) or PERHAPS_SUBJECT.search(name_in_words(name)))


def name_in_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()


def what_strings_are(column: Column, used: NDArray) -> str | None:
    """For many different strings: "text", "category", "names or addresses", or None for codes."""
    codes = column.filled(used).astype(int)
    if column.levels is None or len(codes) < MIN_ROWS:
        return None
    distinct, counts = np.unique(codes, return_counts=True)
    # People's own words seldom repeat, whereas a category's labels do.
    if np.mean(counts == 1) < 0.5 and 2 * len(distinct) <= len(codes):
        return "category"
    cells = [column.levels[i] for i in distinct[:: -(-len(distinct) // N_SAMPLED)]]
    words = [word for cell in cells for word in cell.split() if PLAIN_WORD.fullmatch(word)]
    # Without spaces, a word has about two characters.
    n_unspaced = len(re.findall(f"[{UNSPACED}]", "".join(cells)))
    n_words, title = max(len(words), n_unspaced / 2) / len(cells), name_in_words(column.name)
    is_named_so = bool(TEXT_NAME.search(title))
    if n_words < (2 if is_named_so else PHRASE):
        return None
    is_capitalised = sum(word.istitle() or word.isupper() for word in words) > MOST * len(words)
    has_streets = np.mean([bool(STREET.search(cell)) for cell in cells]) > MOST
    has_names = not is_named_so and (is_capitalised or PERSONAL_NAME.search(title))
    return "names or addresses" if (has_streets or has_names) and n_words < SENTENCE else "text"
