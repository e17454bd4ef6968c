"""The commands that set up a study, run it and show it."""

import shlex
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Exit, Option

from qbench.api.options import DataOptions, ReadingOptions, RunOptions, as_names, check_cores
from qbench.cli.shared import HERE, AsJson, Folder, Study, Target, print_json, print_wrapped
from qbench.support.errors import QbenchError
from qbench.support.files import read_catalog, working_in, write_text
from qbench.support.keywords import fields

STARTER = Path(__file__).with_name("starter.yaml")
NEW_STUDY = Path("study.yaml")


class InspectOptions(DataOptions, ReadingOptions):
    """Those of `run` that say how to understand the file."""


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


def inspect(
    file: Annotated[Path, Argument(metavar="FILE", help="A table, an .npz or a folder of images.")],
    target: Target = None,
    as_json: AsJson = False,
    **options: Unpack[InspectOptions],
) -> None:
    """Show how a data file is read: classes, columns and warnings.

    The JSON has n_rows, classes, numeric, categorical, text, dropped, warnings and notes.
    """
    from qbench.api.studies import describe_file, describe_reading
    from qbench.data.description import summarise

    description = describe_file(file, target, options)
    if as_json:
        print_json(summarise(description))
    else:
        print_wrapped(*describe_reading(str(file), description))


def init(
    file: Annotated[Path, Argument(metavar="FILE", help="A new file, or its folder.")] = NEW_STUDY,
) -> None:
    """Write a commented study to start from."""
    if file.is_dir():
        file /= NEW_STUDY
    if file.suffix not in (".yaml", ".yml"):
        raise QbenchError(f"A study's name ends in .yaml, got {file}.")
    if file.exists():
        raise QbenchError(f"{file} exists. Name another file.")
    keys = [
        f"#   {f.name:13} {f.option.help}\n"
        for f in fields(RunOptions)
        if f.option.block == "datasets"
    ]
    write_text(file, STARTER.read_text(encoding="utf-8").replace("# KEYS\n", "".join(keys)))
    print(f"Wrote {file}. Edit it, then: qbench run {shlex.quote(str(file))}")


def list_names() -> None:
    """Show the built-in data sets, models, calibrators and studies."""
    from qbench.data.sources import source
    from qbench.study.config.entries import MODEL_CATALOG
    from qbench.study.config.home import HOME, bundled_profiles, bundled_studies
    from qbench.study.config.settings import CALIBRATORS

    print("Data sets")
    for name, entry in read_catalog(source.CATALOG).items():
        kind = "images" if "format" in entry else "table"
        origin = ", downloaded" * ("download" in entry) + ", from OpenML" * ("openml" in entry)
        # A long name has no title, and takes its place.
        label = f"{name:17} {entry.get('title', '')}"
        print(f"  {label:37} {kind}{origin}")
    print("\nModels")
    for name, entry in read_catalog(MODEL_CATALOG).items():
        facts = [entry.get("family", "classical"), *(["for images"] * ("input" in entry))]
        if facts == ["ensemble"]:
            facts = ["a weighted mean of the study's other models"]
        if limit := entry.get("max_train_rows"):
            facts.append(f"trains on at most {limit:,} rows")
        if limit := entry.get("skip_above_rows"):
            facts.append(f"skipped above {limit:,} rows")
        print(f"  {name:17} {entry['title']:20}{', '.join(facts)}")
    for heading, names in (
        ("Calibrators", CALIBRATORS),
        (f"Studies, in {HOME / 'studies'}", bundled_studies()),
        (f"Profiles, in {HOME / 'profiles'}", bundled_profiles()),
    ):
        print(f"\n{heading}")
        print_wrapped("  " + ", ".join(names))


def track(folder: Folder = HERE) -> None:
    """Copy finished results to MLflow.

    That is mlflow.db in DIR, or the server that MLFLOW_TRACKING_URI names. A server gets no row of
    your data. To upload a model, use `qbench register`.
    """
    from qbench.api import launch
    from qbench.study.results.finished import find_studies, opened

    for results in find_studies(folder):
        with opened(results) as plan:
            record = launch.track(plan)
        if record.status != "ok":
            raise QbenchError("MLflow is not up to date. Fix the cause above, and try again.")
        print(f"{plan.config.name} is up to date in {record.destination}")


def ui(
    folder: Folder = HERE,
    study: Study = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="[default: 5000, or a free one]")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open a study's runs in MLflow, served to this machine only."""
    import webbrowser

    from qbench.api import launch
    from qbench.study.results.destination import destination, runs_page
    from qbench.study.results.finished import find_studies, find_study, opened
    from qbench.study.results.records import TrackRecord
    from qbench.support import progress
    from qbench.tracking.server import free_port, serving

    def show(url: str) -> None:
        print(f"The runs are at {url}")
        if (report := (plan.folder / "report.html").absolute()).exists():
            print(f"The report is {report}")
        print('If MLflow shows no runs, switch from "GenAI" to "Model training".', flush=True)
        if browser:
            webbrowser.open(url)

    # One server shows all of a folder's studies, so any of them is a good start.
    with opened(find_study(folder, study) if study else find_studies(folder)[0]) as plan:
        if port and not destination().startswith("http"):
            free_port(port)  # before the copy, which may take minutes
        record = TrackRecord.find(plan.record("track"))
        try:
            # Each time, so that runs which were deleted in MLflow are logged again.
            record = launch.track(plan)
        except QbenchError as error:
            # While a study runs again, its earlier runs can still be shown.
            if record is None or (record.status, record.destination) != ("ok", destination()):
                raise
            progress.announce(f"Warning: MLflow may show earlier results. {error}")
        if record.status != "ok":
            raise QbenchError("MLflow cannot be opened. Fix the cause above, and try again.")
        if record.destination.startswith("http"):
            show(runs_page(record, record.destination))
            return
        print("Starting MLflow. Ctrl-C stops it.", flush=True)
        with serving(port) as (address, server):
            show(runs_page(record, address))
            server.wait()
