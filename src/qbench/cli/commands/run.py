"""qbench run and qbench report"""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Exit, Option

from qbench.api.options import RunOptions, as_names, check_cores
from qbench.cli.options import HERE, Folder, Study, Target
from qbench.cli.output import print_wrapped
from qbench.support.errors import QbenchError
from qbench.support.files import working_in


def run(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table, images, a study's YAML or a bundled study.")
    ],
    target: Target = None,
    **options: Unpack[RunOptions],
) -> None:
    """Tune, train and judge models on your data, or run a study.

    Run the same command again to go on after a stop. A study writes to the current folder, or to
    the one that an earlier run left it in.
    """
    from qbench.api.running import run_study
    from qbench.cli.outcome import print_outcome

    folder, plan, status = run_study(file, target, options, print_wrapped)
    with working_in(folder):
        print_outcome(plan, Path(options.get("out") or folder).expanduser())
    raise Exit(status)


def report(
    folder: Folder = HERE,
    study: Study = None,
    cores: Annotated[
        str | None, Option(metavar="N", help="For Snakemake. By default, all.")
    ] = None,
    formats: Annotated[
        str, Option(metavar="pdf,png", help="Also write the figures in these formats.")
    ] = "",
) -> None:
    """Build the report from whatever has finished. Nothing is trained."""
    from qbench.api.launch import build_report
    from qbench.cli.outcome import print_outcome
    from qbench.study.results.finished import find_study, opened

    more = [name for name in as_names(formats.lower()) if name != "svg"]
    if not {*more} <= {"pdf", "png"}:
        raise QbenchError(f"--formats takes pdf, png or both; got {formats!r}.")
    with opened(find_study(folder, study)) as plan:
        build_report(plan, check_cores(cores) or "all", more)
        print_outcome(plan, folder)
