"""The addresses of a study's pages in MLflow, and the view that its runs open in."""

import json

from qbench.study.results.records import TrackRecord

VIEW = "qbench"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
# Without this, MLflow opens its GenAI view, which hides these runs.
MODEL_TRAINING = "workflowType=machine_learning"
# In their order, with their widths in pixels.
COLUMNS = {
    **{f"metrics.`{name}`": 100 for name in ("brier", "log_loss", "accuracy", "ece")},
    "tags.`verdict`": 150,
    "tags.`miscalibration`": 150,
    "tags.`recommended`": 130,
}
NAME_COLUMN = {"attributes.`Run Name`": 230}


def saved_view() -> str:
    """An address can filter and sort the runs, but only a saved view can choose the columns."""
    state = {
        "searchFilter": "tags.level = 'cell' and tags.superseded = 'false'",
        "orderByKey": "metrics.`brier`",
        "orderByAsc": True,
        "selectedColumns": list(COLUMNS),
        "columnOrder": list(NAME_COLUMN | COLUMNS),
        "columnWidths": NAME_COLUMN | COLUMNS,
    }
    return json.dumps({"name": "Current models", "createdAt": 0, "state": json.dumps(state)})


def runs_page(record: TrackRecord, server: str = "") -> str:
    return _page(record, server, f"runs?{MODEL_TRAINING}&viewStateShareKey={VIEW}")


def study_artifact_page(record: TrackRecord, name: str) -> str:
    return _page(record, "", f"runs/{record.last_run_id}/artifacts/{name}?{MODEL_TRAINING}")


def _page(record: TrackRecord, server: str, page: str) -> str:
    """Without a server, the address is relative to any of MLflow's pages."""
    start = server and server.rstrip("/") + "/"
    return f"{start}#/experiments/{record.experiment_id}/{page}"
