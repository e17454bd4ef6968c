"""Point MLflow's paths to its artifacts at the place where the folder is now.

This is the only SQL on MLflow's tables. MLflow makes every local path absolute, and neither its API
nor its commands can change the path of a run or a model. Logging them again would change their ids.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import ViewType

from qbench.tracking.destination import ARTIFACTS, artifact_folder

PATH_COLUMNS = {
    "experiments": "artifact_location",
    "logged_models": "artifact_location",
    "runs": "artifact_uri",
}


def follow_move(client: MlflowClient, database: Path, study: str) -> None:
    for experiment in client.search_experiments(ViewType.ALL):
        name, old = experiment.name, experiment.artifact_location
        folder = artifact_folder(database, name)
        # If the files are lost, the study's own experiment gets them again in this folder.
        is_here = folder.is_dir() or name == study
        if old != folder.as_uri() and old.endswith(f"/{ARTIFACTS}/{folder.name}") and is_here:
            _replace_paths(database, experiment.experiment_id, old, folder.as_uri())


def _replace_paths(database: Path, experiment: str, old: str, new: str) -> None:
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, column in PATH_COLUMNS.items():
            connection.execute(
                f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?",
                [old, new, experiment],
            )
        # A registered version belongs to no experiment. The slash keeps out a longer name's.
        connection.execute(
            "UPDATE model_versions SET storage_location = replace(storage_location, ?, ?)",
            [f"{old}/", f"{new}/"],
        )
