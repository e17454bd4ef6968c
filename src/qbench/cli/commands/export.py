"""qbench export"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from qbench.cli import options


def export(
    folder: options.StudyOrModel,
    out: Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")],
    without_rows: options.WithoutRows = False,
    model: options.Model = None,
    calibrator: options.Calibrator = None,
    dataset: options.Dataset = None,
    study: options.Study = None,
) -> None:
    """Write the final model into a folder that stands alone, with or without its training rows."""
    from qbench.api import handover

    chosen = {"model": model, "calibrator": calibrator, "dataset": dataset, "study": study}
    handover.export(folder, out, without_rows=without_rows, **chosen)
    print(f"Use it with: qbench predict {shlex.quote(str(out))} FILE")
