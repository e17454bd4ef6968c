"""qbench run"""

from contextlib import chdir
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from qbench.cli import options


def run(
    context: Context,
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table, images, a study's YAML or a bundled study.")
    ],
    target: options.OptionalTarget = None,
    models: Annotated[
        str | None, Option(metavar="A,B", help="Built-in names, import paths or file.py:Class.")
    ] = None,
    calibrators: Annotated[
        str | None, Option(metavar="A,B", help="Names, file.py:Class, or none.")
    ] = None,
    trials: Annotated[int | None, Option(min=1, help="Per search.  [default: 4 or 10]")] = None,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="End by then, such as 10m, with what fits.")
    ] = None,
    repeats: Annotated[int | None, Option(min=1, help="Of all splits.  [default: 1]")] = None,
    seed: Annotated[int | None, Option(min=0, help="[default: 0]")] = None,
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
    importance: Annotated[
        bool | None, Option(help="Measure each column's permutation importance.  [default: on]")
    ] = None,
    backbone: Annotated[
        str | None,
        Option(
            metavar="NAME", help="For images: a pretrained network, such as timm/resnet18.a1_in1k."
        ),
    ] = None,
    shift: Annotated[
        bool | None, Option("--shift", help="Also score test rows with noise and other changes.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="suite", help="Set the models beside the suite's stored scores.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write.  [default: qbench-<FILE>]")
    ] = None,
    cores: options.Cores = None,
    profile: Annotated[
        str | None, Option(metavar="DIR", help="For Snakemake: a folder, or slurm.")
    ] = None,
    unlock: Annotated[
        bool, Option("--unlock", help="Remove all of Snakemake's locks first.")
    ] = False,
    verbose: Annotated[bool, Option("--verbose", help="Show Snakemake's own output.")] = False,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Tune, train and judge models on your data, or run a study.

    Run the same command again to go on after a stop. A study writes to the current folder, or to
    the one that an earlier run left it in.
    """
    from qbench.api.running import run_study
    from qbench.cli.outcome import print_outcome
    from qbench.cli.output import print_wrapped

    folder, plan, status = run_study(file, options.keywords(context.params), print_wrapped)
    with chdir(folder):
        print_outcome(plan, folder)
    raise Exit(status)
