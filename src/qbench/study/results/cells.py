"""Read what the jobs of a cell left: its predictions, or why there are none."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.study.plan.tasks import CellTask
from qbench.study.results.logs import failure_of
from qbench.study.results.records import Record, read_current


@dataclass(frozen=True)
class CellResult:
    """All repeats of one data set × model. `runs` is empty unless every repeat is current."""

    tasks: list[CellTask]
    status: str
    reason: str = ""
    runs: list[Record] = field(default_factory=list)

    @property
    def model(self) -> str:
        return self.tasks[0].model

    @property
    def folds(self) -> list[dict[str, Any]]:
        return [{"repeat": run["repeat"], **fold} for run in self.runs for fold in run["folds"]]

    def predictions(self, repeat: int) -> pd.DataFrame:
        return pd.read_parquet(self.tasks[repeat].predictions)

    def test_predictions(self, repeat: int) -> tuple[NDArray, NDArray]:
        return labels_and_probabilities(self.predictions(repeat), "test")

    def trials(self, repeat: int) -> pd.DataFrame:
        return pd.read_csv(self.tasks[repeat].trials)

    def files(self, repeat: int) -> list[Path]:
        task = self.tasks[repeat]
        siblings = [task.folder / name for name in self.runs[repeat]["files"]]
        return [task.record, task.search_record, task.trials, *siblings]


def read_cell(tasks: list[CellTask]) -> CellResult:
    runs = []
    for task in tasks:
        run = read_current(task.record, task.key)
        if run is None or read_current(task.search_record, task.key) is None:
            return CellResult(tasks, "failed", failure_of(task))
        if run["status"] == "skipped":
            return CellResult(tasks, "skipped", run["reason"])
        runs.append(run)
    return CellResult(tasks, "ok", runs=runs)


def labels_and_probabilities(predictions: pd.DataFrame, part: str) -> tuple[NDArray, NDArray]:
    rows = predictions[predictions["part"] == part]
    return rows["y"].to_numpy(), rows.filter(regex=r"^p_\d+$").to_numpy(np.float64)
