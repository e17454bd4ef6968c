"""What the commands share: arguments, and printing for a terminal."""

import json
import shutil
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qbench.support.redaction import printable

Target = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of classes. Images need none.")
]
_OF_A_RUN = "The output folder of a run, or its s3:// URL."
Folder = Annotated[Path, Argument(metavar="DIR", help=_OF_A_RUN)]
StudyOrModel = Annotated[Path, Argument(metavar="DIR", help=f"{_OF_A_RUN} Or a saved model.")]
Study = Annotated[str | None, Option(metavar="NAME", help="Needed if DIR holds several.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

HERE = Path()


def print_wrapped(*paragraphs: str) -> None:
    """Spaces at the start of a paragraph indent it."""
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    for text in paragraphs:
        indent = " " * (len(text) - len(text.lstrip(" ")))
        wrapper = textwrap.TextWrapper(width, indent, indent + "  ", break_long_words=False)
        wrapper.break_on_hyphens = False
        print(wrapper.fill(printable(text).lstrip()), flush=True)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=1, ensure_ascii=False))
