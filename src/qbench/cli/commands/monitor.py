"""qbench monitor"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from qbench.cli import options
from qbench.cli.output import print_json, print_wrapped


def monitor(
    context: Context,
    folder: Annotated[
        Path, Argument(metavar="DIR", help="The output folder of a run, or a saved model's folder.")
    ],
    file: Annotated[Path, Argument(metavar="FILE", help="New rows, or new images.")],
    model: Annotated[str | None, Option(metavar="NAME", help="[default: the recommended]")] = None,
    calibrator: Annotated[
        str | None, Option(metavar="NAME", help="Or none.  [default: the chosen one]")
    ] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="If the study has several.")] = None,
    study: options.Study = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Of true classes.  [default: the study's]")
    ] = None,
    as_json: options.AsJson = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Say whether the data has moved, and the model still holds.

    Rows that have a label are also scored. The exit status is 0 whatever has moved.
    """
    from qbench.api import monitoring

    chosen = {"model": model, "calibrator": calibrator, "dataset": dataset, "study": study}
    reading = options.reading_block(context.params)
    # A user's own model may print, and that must not spoil the JSON.
    with redirect_stdout(sys.stderr):
        found = monitoring.monitor(folder, file, target=target, **chosen, **reading)
    if as_json:
        print_json(found.to_dict())
        return
    for line in found.lines():
        print_wrapped(line.removeprefix("  "), "  " * line.startswith("  "))
