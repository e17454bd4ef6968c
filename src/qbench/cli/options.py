"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qbench.api.options import MANY_NAMES, Arguments, split
from qbench.api.options import check_cores as check_cores
from qbench.api.options import reading_block as reading_block

Target = Annotated[str, Option(metavar="COLUMN", help="The column of true classes.")]
OptionalTarget = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of classes. Images need none.")
]
Drop = Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")]
Keep = Annotated[list[str] | None, Option(metavar="A,B", help="Columns that qbench would drop.")]
Categorical = Annotated[list[str] | None, Option(metavar="A,B", help="Numbers that are codes.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Rows with one value stay together.")]
NoGroup = Annotated[
    bool | None, Option("--no-group", help="Treat all rows as separate cases, whatever repeats.")
]
Positive = Annotated[str | None, Option(metavar="LABEL", help="Of two classes, the event.")]
Test = Annotated[Path | None, Option(metavar="FILE", help="A second file, with the test rows.")]
Time = Annotated[str | None, Option(metavar="COLUMN", help="Develop on early rows, test on late.")]
Baseline = Annotated[
    str | None, Option(metavar="COLUMN", help="An existing score, to judge as a model.")
]
MapBaseline = Annotated[
    bool | None, Option("--map-baseline", help="Map the baseline to a probability first.")
]
Subgroups = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns whose values are scored apart.")
]
Costs = Annotated[
    str | None, Option(metavar="FP:FN", help="Of a false positive and a false negative.")
]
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

HERE = Path()


def split_all(repeated: list[str] | None) -> list[str]:
    """Split each use of an option that may be repeated."""
    return [name for listed in repeated or () for name in split(listed)]


def keywords(given: Arguments) -> Arguments:
    """Return a command's arguments as `qbench.run` takes them."""
    return given | {name: split_all(given[name]) for name in MANY_NAMES if name in given}
