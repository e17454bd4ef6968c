"""Write a table as CSV, Markdown and LaTeX. Users' text stays text in each.

The LaTeX fits the page of a plain `article`. A wide table gets smaller type, and then its intervals
on two lines. One that is still too wide, or too long, becomes several, with the naming columns.
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from math import inf
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.ft2font import FT2Font, LoadFlags

from qbench.report.tables.layout import Table
from qbench.report.views import MARK
from qbench.support.files import write_csv, write_text

# In points, with \footnotesize.
PAGE_WIDTH, COLUMN_GAP, MAX_NAMING_COLUMNS, NARROWEST_HEADING = 345, 6, 210, 42
# Cells wrap at the one of these that gives the fewest parts, and then the lowest height in all.
COLUMN_LIMITS = (110, 80, 66, 50, 25)
# The size, its width beside \footnotesize, and whether an interval has one line.
STYLES = (("footnotesize", 1, True), ("scriptsize", 0.945, True), ("scriptsize", 0.945, False))
EM = 8.6  # the 8 pt font is wider for its size than the 10 pt one that is measured
MAX_LINES, MAX_CELL_LENGTH = 54, 200
TIE = "\N{NO-BREAK SPACE}"
GREEK = """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
tau upsilon varphi chi psi omega Delta Sigma Omega"""
SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After a row's closing backslashes, LaTeX would read these as their options.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        sign: f"$\\{name}$"
        for sign, name in zip("αβγδεζηθικλμνξπρστυφχψωΔΣΩ", GREEK.split(), strict=True)
    }
    | dict.fromkeys(map(chr, range(32)), " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        TIE: " ",
        "–": "--",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        MARK: r"$\diamondsuit$",
    }
)

# The lines of a cell, and a column's cells from its heading down.
Cell = list[str]
Cells = list[Cell]


def export(
    table: Table, csv: Path, markdown: Path | None = None, latex: Path | None = None
) -> None:
    # The CSV has each number in a column of its own, unrounded and named as in metrics.csv.
    keys = [key for column in table.columns for key in (column.key, *column.aside_keys)]
    records = [
        row | {"model": model.name, "title": model.title, "family": model.family}
        for model, row in table.rows
    ]
    write_csv(csv, pd.DataFrame(records, columns=["model", "title", *keys, "family"]))
    if markdown and latex:
        caption = f"{table.subject}. " * bool(table.subject) + table.caption
        if any(model.is_quantum for model, _ in table.rows):
            caption += f" {MARK} marks the density-matrix models."
        write_text(markdown, _as_markdown(table, caption))
        write_text(latex, _as_latex(table, caption))


def _lines(table: Table) -> list[list[str]]:
    """The text of the headings, and then of each row."""
    lines = [["Model", *(column.heading for column in table.columns)]]
    for model, row in table.rows:
        cells = (f"{column.text(row)} {column.aside(row)}" for column in table.columns)
        lines.append([f"{MARK} " * model.is_quantum + model.title, *cells])
    return [[" ".join(cell.split()) for cell in cells] for cells in lines]


def _as_markdown(table: Table, caption: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", text)

    head, *body = ([*map(escape, cells)] for cells in _lines(table))
    rule = [":--", *(":--" if column.has_words else "--:" for column in table.columns)]
    rows = [f"| {' | '.join(cells)} |" for cells in (head, rule, *body)]
    return "\n".join([*rows, "", escape(caption), ""])


def _as_latex(table: Table, caption: str) -> str:
    table = replace(table, columns=[column for column in table.columns if column.in_latex])
    lines = _lines(table)
    layouts: list[tuple[tuple[int, bool, float], str, int, list[str]]] = []
    for size, scale, is_tied in STYLES:
        if not is_tied and min(layouts)[0][0] == 1:
            break
        texts = [list(map(_tie, cells)) for cells in lines] if is_tied else lines
        n_parts, n_lines, blocks = min(_blocks(table, texts, n, scale) for n in COLUMN_LIMITS)
        # Smaller type must save a fifth of the lines.
        height = n_lines * (1 if scale == 1 else 1.25)
        layouts.append(((n_parts, not is_tied, height), size, n_lines, blocks))
    _, size, n_lines, blocks = min(layouts)
    # Smaller type, if that lets it stand on one page with a caption.
    size = "scriptsize" if MAX_LINES - 4 < n_lines <= MAX_LINES + 8 else size
    return (
        f"% {_escape(caption)}\n% Needs \\usepackage{{booktabs}}.\n"
        f"\\begingroup\\{size}\\setlength{{\\tabcolsep}}{{{COLUMN_GAP // 2}pt}}%\n"
        + "\\par\\medskip\n".join(blocks)
        + "\\endgroup\n"
    )


def _blocks(
    table: Table, lines: list[list[str]], limit: float, scale: float
) -> tuple[int, int, list[str]]:
    """Return the number of parts that the columns need, the height in lines, and the tables."""
    n_names = 1 + sum(column.is_name for column in table.columns)
    texts, limits = [list(column) for column in zip(*lines, strict=True)], []
    for place, column in enumerate(texts):
        # A word or a number is broken only if it exceeds the widest limit.
        widest = min(COLUMN_LIMITS[0], MAX_NAMING_COLUMNS / n_names if place < n_names else inf)
        longest = _widest([text.split(" ") for text in column])
        limits.append(min(widest, max(limit, longest)))
    columns = [_wrap_column(*pair) for pair in zip(texts, limits, strict=True)]
    sides = ["l", *("l" if column.has_words else "r" for column in table.columns)]

    widths = [COLUMN_GAP + scale * _widest(cells) for cells in columns]
    room, blocks, n_lines = PAGE_WIDTH + COLUMN_GAP - sum(widths[:n_names]), [], 0
    parts = list(_divide(dict(list(enumerate(widths))[n_names:]), room))
    for values in parts:
        shown = [*range(n_names), *values]
        heights = {row: max(len(columns[c][row]) for c in shown) for row in range(len(lines))}
        n_lines += sum(heights.values()) + 2
        for rows in _divide(heights, MAX_LINES - heights.pop(0)):
            cells = [[_cell(columns[c][row], sides[c], row) for c in shown] for row in (0, *rows)]
            blocks.append(_tabular(cells, "".join(sides[c] for c in shown)))
    return len(parts), n_lines, blocks


def _divide(sizes: dict[int, float] | dict[int, int], room: float) -> Iterator[list[int]]:
    """Yield runs of keys whose sizes fit the room together."""
    run: list[int] = []
    for key, size in sizes.items():
        if run and size + sum(map(sizes.__getitem__, run)) > room:
            yield run
            run = []
        run.append(key)
    yield run


def _tabular(cells: list[list[str]], sides: str) -> str:
    head, *body = (" & ".join(row) + r" \\" for row in cells)
    lines = [rf"\noindent\begin{{tabular}}{{@{{}}{sides}@{{}}}}", r"\toprule", head, r"\midrule"]
    return "\n".join([*lines, *body, r"\bottomrule", "\\end{tabular}%\n"])


def _cell(lines: Cell, side: str, row: int) -> str:
    text = r" \\ ".join(map(_escape, lines))
    if len(lines) == 1:
        return text
    return rf"\begin{{tabular}}[{'t' if row else 'b'}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _escape(text: str) -> str:
    # A hyphen is too short for a minus sign.
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(SIGNS))


def _tie(text: str) -> str:
    """Keep an interval on one line, and a model's mark beside its name."""
    return re.sub(r"(\[\S+,) (\S+\])", rf"\1{TIE}\2", text).replace(f"{MARK} ", MARK + TIE)


def _wrap_column(texts: list[str], limit: float) -> Cells:
    """A heading wraps to the width of the cells below it."""
    heading, *body = texts
    cells = [_wrap(text, limit) for text in body]
    needed = max(NARROWEST_HEADING, _widest(cells), _widest([heading.split()]))
    return [_wrap(heading, min(limit, needed)), *cells]


@cache
def _wrap(text: str, limit: float) -> Cell:
    text = text if len(text) <= MAX_CELL_LENGTH else text[:MAX_CELL_LENGTH] + "…"
    if _widest([[text]]) <= limit:
        return [text]
    tries = (
        textwrap.wrap(text, n_letters, break_long_words=breaks, break_on_hyphens=False)
        for breaks in (False, True)
        for n_letters in range(min(40, len(text)), 0, -1)
    )
    return next(lines for lines in tries if _widest([lines]) <= limit)


def _widest(cells: Cells) -> float:
    return max((_width(line) for cell in cells for line in cell), default=0)


@cache
def _width(text: str) -> float:
    if len(text) != 1:
        return sum(map(_width, text.replace(TIE, " ")))
    # Other signs are not in this font, or not at their usual places. They count as wide.
    if not re.fullmatch(r"[A-Za-z0-9 .,:;()\[\]+=]", text):
        return EM * (0.8 if text in f"-–“”_<>{MARK}" else 1.1)
    font = FT2Font(str(Path(mpl.get_data_path(), "fonts/ttf/cmr10.ttf")))
    font.set_size(EM, 72)
    return font.load_char(ord(text), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16
