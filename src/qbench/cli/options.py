"""Options that several commands share."""

import csv
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qbench.errors import QbenchError

Target = Annotated[str, Option(metavar="COLUMN", help="The column of true classes.")]
OptionalTarget = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of classes. Images need none.")
]
Drop = Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")]
Keep = Annotated[list[str] | None, Option(metavar="A,B", help="Columns that qbench would drop.")]
Categorical = Annotated[list[str] | None, Option(metavar="A,B", help="Numbers that are codes.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Rows with one value stay together.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="The output folder of a run.")]
Study = Annotated[str | None, Option(metavar="NAME", help="If DIR holds several.")]
StudyOrModel = Annotated[
    Path, Argument(metavar="DIR", help="The output folder of a run, or a saved model's folder.")
]
Dataset = Annotated[str | None, Option(metavar="NAME", help="If the study has several.")]
Model = Annotated[str | None, Option(metavar="NAME", help="[default: the recommended]")]
Calibrator = Annotated[
    str | None, Option(metavar="NAME", help="Or none.  [default: the chosen one]")
]
WithoutRows = Annotated[bool, Option("--without-rows", help="Leave out the training rows.")]
Cores = Annotated[str | None, Option(metavar="N", help="For Snakemake.  [default: all]")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

Separator = Annotated[str | None, Option(metavar="CHAR", help="A character, tab or space.")]
Decimal = Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of the text, such as cp1250.")]
Header = Annotated[int | None, Option(metavar="LINE", help="Its line, from 1. 0 means no header.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Missing = Annotated[
    list[str] | None, Option(metavar="TEXT", help="One more marker of a missing value. Repeatable.")
]

# A command's arguments, by name.
Arguments = dict[str, Any]

HERE = Path()
COLUMNS = ("target", "drop", "keep", "categorical", "group")
READING = ("separator", "decimal", "encoding", "header", "sheet", "missing")


def split(listed: str) -> list[str]:
    """Split at commas. A name that holds one is given in double quotes."""
    names = next(csv.reader([listed], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


def split_all(repeated: list[str] | None) -> list[str]:
    """Split each use of an option that may be repeated."""
    return [name for listed in repeated or () for name in split(listed)]


def check_cores(cores: str | None) -> str | None:
    if cores is not None and cores != "all" and not (cores.isdecimal() and int(cores) > 0):
        raise QbenchError(f"--cores takes a whole number from 1, or all; got {cores!r}.")
    return cores


def reading_block(given: Arguments) -> dict[str, Any]:
    """Pick the reading options from a command's arguments, as a study's `reading` block."""
    from qbench.tables.reading import Reading

    block = {name: given[name] for name in READING if given[name] not in (None, (), [])}
    try:
        Reading.parse(block)
    except QbenchError as error:
        raise QbenchError(f"--{error}") from None
    return block
