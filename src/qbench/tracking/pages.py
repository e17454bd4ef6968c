"""The addresses of a study's pages in MLflow, and the view that its runs open in."""

import json

from qbench.study.results.records import TrackRecord
from qbench.tracking.identity import ID_TAG

# A study's id follows, since studies of one name share an experiment.
VIEW = "qbench-"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
# Without this, MLflow opens its GenAI view, which hides these runs.
MODEL_TRAINING = "workflowType=machine_learning"
# In their order, with their widths in pixels.
COLUMNS = {
    # First, because MLflow gives a skipped cell the same red cross as a failed one.
    "tags.`verdict`": 190,
    **{f"metrics.`{name}`": 100 for name in ("brier", "log_loss", "accuracy", "ece")},
    "tags.`miscalibration`": 150,
    "tags.`recommended`": 130,
    "tags.`reason`": 400,
}
NAME_COLUMN = {"attributes.`Run Name`": 230}


def saved_view(study: str, is_shared: bool) -> str:
    """An address can filter and sort the runs, but only a saved view can choose the columns."""
    current = "tags.level = 'cell' and tags.superseded = 'false'"
    name = f"Current models of {study}" if is_shared else "Current models"
    state = {
        "searchFilter": f"{current} and tags.{ID_TAG} = '{study}'",
        "orderByKey": "metrics.`brier`",
        "orderByAsc": True,
        "selectedColumns": list(COLUMNS),
        "columnOrder": list(NAME_COLUMN | COLUMNS),
        "columnWidths": NAME_COLUMN | COLUMNS,
    }
    return json.dumps({"name": name, "createdAt": 0, "state": json.dumps(state)})


def runs_page(record: TrackRecord, server: str = "") -> str:
    return _page(record, server, f"runs?{MODEL_TRAINING}&viewStateShareKey={VIEW}{record.study_id}")


def study_artifact_page(record: TrackRecord, name: str) -> str:
    return _page(record, "", f"runs/{record.last_run_id}/artifacts/{name}?{MODEL_TRAINING}")


def _page(record: TrackRecord, server: str, page: str) -> str:
    """Without a server, the address is relative to any of MLflow's pages."""
    start = server and server.rstrip("/") + "/"
    return f"{start}#/experiments/{record.experiment_id}/{page}"
