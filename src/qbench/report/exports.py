"""Write a table as CSV, Markdown and LaTeX. Users' text stays text in each."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from qbench.files import write_csv, write_text
from qbench.report.tables import Table

LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After a row's closing backslashes, LaTeX would read these as their options.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
    }
)


def export(table: Table, csv: Path, markdown: Path, latex: Path) -> None:
    # The CSV has each number in a column of its own, unrounded and named as in metrics.csv.
    keys = [key for column in table.columns for key in (column.key, *column.aside_keys)]
    records = [row | {"model": model.name, "title": model.title} for model, row in table.rows]
    write_csv(csv, pd.DataFrame(records, columns=["model", "title", *keys]))
    write_text(markdown, as_markdown(table))
    write_text(latex, as_latex(table))


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", text)

    head, *body = _cells(table, escape, "{} {}")
    rule = [":--", *(":--" if column.is_text else "--:" for column in table.columns)]
    lines = [f"| {' | '.join(cells)} |" for cells in (head, rule, *body)]
    return "\n".join([*lines, "", escape(table.caption), ""])


def as_latex(table: Table) -> str:
    def escape(text: str) -> str:
        # A hyphen is too short for a minus sign.
        return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(LATEX_SIGNS))

    head, *body = (
        " & ".join(cells) + r" \\" for cells in _cells(table, escape, r"{} {{\scriptsize {}}}")
    )
    alignment = "".join("l" if column.is_text else "r" for column in table.columns)
    lines = [f"% {table.caption}", r"% Needs \usepackage{booktabs}."]
    lines += [rf"\begin{{tabular}}{{l{alignment}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _cells(table: Table, escape: Callable[[str], str], with_aside: str) -> list[list[str]]:
    def cell(text: str, aside: str = "") -> str:
        text = escape(" ".join(text.split()))
        return with_aside.format(text, escape(aside)) if aside else text

    head = ["Model", *(cell(column.heading) for column in table.columns)]
    body = [
        [cell(model.title), *(cell(c.text(row), c.aside(row)) for c in table.columns)]
        for model, row in table.rows
    ]
    return [head, *body]
