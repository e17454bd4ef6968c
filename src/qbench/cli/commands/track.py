"""qbench track"""

from qbench.cli import options
from qbench.support.errors import QbenchError


def track(folder: options.Folder = options.HERE) -> None:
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
