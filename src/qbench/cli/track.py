"""qbench track"""

from qbench.cli import options
from qbench.errors import QbenchError
from qbench.files import read_json


def track(folder: options.Folder = options.HERE) -> None:
    """Copy finished results and saved models to MLflow.

    That is mlflow.db in DIR, or the server that MLFLOW_TRACKING_URI names.
    """
    from qbench.study.results.finished import find_studies, opened

    for results in find_studies(folder):
        from qbench.tracking import sync

        with opened(results) as plan:
            sync.track(plan)
            record = read_json(plan.record("track"))
        if record["status"] != "ok":
            raise QbenchError("MLflow is not up to date. Mend the cause above, and try again.")
        print(f"{plan.config.name} is up to date in {record['destination']}")
        for model, uri in record["models"].items():
            print(f"  {model}: {uri}")
