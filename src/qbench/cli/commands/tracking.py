"""qbench track and qbench ui"""

from typing import Annotated

from typer import Option

from qbench.cli.options import HERE, Folder, Study
from qbench.support.errors import QbenchError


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
