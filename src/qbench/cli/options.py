"""Options that several commands share."""

from typing import Annotated, Any

from typer import Option

Target = Annotated[str, Option(metavar="COLUMN", help="The column of true classes.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

Separator = Annotated[
    str | None, Option(metavar="CHAR", help="Between cells: a character, tab or space.")
]
Decimal = Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of the text, such as cp1250.")]
Header = Annotated[
    int | None, Option(metavar="LINE", help="The header's line, from 1. With 0 there is none.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Missing = Annotated[
    list[str] | None, Option(metavar="TEXT", help="One more marker of a missing value. Repeatable.")
]

READING = ("separator", "decimal", "encoding", "header", "sheet", "missing")


def reading_block(given: dict[str, Any]) -> dict[str, Any]:
    """Pick the reading options from a command's arguments, as a study's `reading` block."""
    return {name: given[name] for name in READING if given[name] not in (None, (), [])}
