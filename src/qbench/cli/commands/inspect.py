"""qbench inspect"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from qbench.cli import options
from qbench.cli.output import print_json, print_reading


def inspect(
    context: Context,
    file: Annotated[Path, Argument(metavar="FILE", help="A table, an .npz or a folder of images.")],
    target: options.OptionalTarget = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    categorical: options.Categorical = None,
    group: options.Group = None,
    as_json: options.AsJson = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Show how a data file is read: classes, columns and warnings."""
    from qbench.cli.sources import dataset_entry, source_of
    from qbench.data.description import summarise
    from qbench.study.steps.preprocess import read_dataset

    description = read_dataset(source_of(dataset_entry(file, context.params))).describe()
    if as_json:
        print_json(summarise(description))
    else:
        print_reading(str(file), description)
