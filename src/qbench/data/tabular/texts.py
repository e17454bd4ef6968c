"""Tell free text from names, addresses and codes, and read it. The labels are not used."""

import re

import numpy as np
from numpy.typing import NDArray

from qbench.data.tabular.columns import Column
from qbench.data.tabular.identifiers import MIN_ROWS, name_in_words
from qbench.tables.table import Table
from qbench.tables.values.spelling import ACCENTS, MISSING, UNSPACED, fold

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


def what_strings_are(column: Column, used: NDArray) -> str | None:
    """For many different strings: "text", "category", "names or addresses", or None for codes."""
    codes = column.values[used & ~np.isnan(column.values)].astype(int)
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
    is_personal = has_streets or (
        not is_named_so and (is_capitalised or PERSONAL_NAME.search(title))
    )
    return "names or addresses" if is_personal and n_words < SENTENCE else "text"


def read_strings(table: Table, name: str, wanted: NDArray | bool = True) -> NDArray:
    """Each row's cell as it is written, or None if it is missing or not wanted."""
    cells, index = table.spellings(name)
    markers = {"", *MISSING, *table.markers}
    strings = [None if fold(cell) in markers else cell for cell in cells]
    return np.array([*strings, None], object)[np.where(wanted, index, -1)]


def read_text(table: Table, name: str) -> Column:
    """Its number is its length, in characters."""
    lengths = [np.nan if text is None else len(text) for text in read_strings(table, name)]
    return Column(name, np.array(lengths, np.float64), is_text=True)
