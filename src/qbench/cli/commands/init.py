"""qbench init"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from qbench.support.errors import QbenchError
from qbench.support.files import write_text

STARTER = Path(__file__).with_name("starter.yaml")


def init(file: Annotated[Path, Argument(metavar="FILE")] = Path("study.yaml")) -> None:
    """Write a commented study to start from."""
    if file.is_dir():
        file /= "study.yaml"
    if file.suffix not in (".yaml", ".yml"):
        raise QbenchError(f"A study's name ends in .yaml, got {file}.")
    if file.exists():
        raise QbenchError(f"{file} exists. Name another file.")
    write_text(file, STARTER.read_text(encoding="utf-8"))
    print(f"Wrote {file}. Edit it, then: qbench run {shlex.quote(str(file))}")
