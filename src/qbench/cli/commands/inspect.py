"""qbench inspect"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from qbench.cli import options
from qbench.cli.output import print_json, print_wrapped


def inspect(
    context: Context,
    file: Annotated[Path, Argument(metavar="FILE", help="A table, an .npz or a folder of images.")],
    target: options.OptionalTarget = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    categorical: options.Categorical = None,
    group: options.Group = None,
    no_group: options.NoGroup = None,
    positive: options.Positive = None,
    test: options.Test = None,
    time: options.Time = None,
    baseline: options.Baseline = None,
    map_baseline: options.MapBaseline = None,
    subgroups: options.Subgroups = None,
    costs: options.Costs = None,
    as_json: options.AsJson = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Show how a data file is read: classes, columns and warnings."""
    from qbench.api.display import describe_reading
    from qbench.api.sources import dataset_entry, describe_entry
    from qbench.data.description import summarise

    description = describe_entry(dataset_entry(file, options.keywords(context.params)))
    if as_json:
        print_json(summarise(description))
    else:
        for line in describe_reading(str(file), description):
            print_wrapped(line)
