"""Read what the jobs of a cell left: its predictions, or why there are none."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.errors import QbenchError
from qbench.files import atomic
from qbench.study.plan.tasks import CellTask, DatasetPlan, JobFiles
from qbench.study.results.logs import failure_of
from qbench.study.results.records import Record, RunRecord, ScoredCell, ScoresRecord
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.options import RAW, Scoring


@dataclass(frozen=True)
class CellResult:
    """All repeats of one data set × model. `runs` is empty unless every repeat is current."""

    tasks: list[CellTask]
    files: JobFiles
    status: str
    reason: str = ""
    runs: list[RunRecord] = field(default_factory=list)

    def predictions(self, repeat: int) -> pd.DataFrame:
        return pd.read_parquet(self.files[self.tasks[repeat].predictions])

    def test_predictions(self, repeat: int) -> tuple[NDArray, NDArray]:
        return labels_and_probabilities(self.predictions(repeat), "test")

    def trials(self, repeat: int) -> pd.DataFrame:
        return pd.read_csv(self.files[self.tasks[repeat].trials])


def read_cell(tasks: list[CellTask], files: JobFiles) -> CellResult:
    for task in tasks:
        run = Record.current(task.record, task.key, files)
        split = Record.current(task.split.record, task.split.key, files)
        if not (run and split and Record.current(task.search_record, task.key, files)):
            return CellResult(tasks, files, "failed", failure_of(task, files))
        if run.status == "skipped":
            return CellResult(tasks, files, "skipped", run.reason)
    return CellResult(tasks, files, "ok", runs=[RunRecord.read(files[t.record]) for t in tasks])


def labels_and_probabilities(predictions: pd.DataFrame, part: str) -> tuple[NDArray, NDArray]:
    rows = predictions[predictions["part"] == part]
    return rows["y"].to_numpy(), rows.filter(regex=r"^p_\d+$").to_numpy(np.float64)


def read_scored(
    plan: DatasetPlan, files: JobFiles
) -> tuple[ScoresRecord, dict[str, tuple[CellResult, ScoredCell]]]:
    """Return a data set's scores, and each model's results beside its part of them."""
    record = ScoresRecord.current(plan.record, plan.key, files)
    results = {model: read_cell(tasks, files) for model, tasks in plan.cells.items()}
    if record is None or any(record.cells[m].status != r.status for m, r in results.items()):
        raise QbenchError(
            f"The results of {plan.name} have changed since they were scored. Run the study again."
        )
    return record, {model: (result, record.cells[model]) for model, result in results.items()}


def gather_evidence(record: ScoresRecord, options: Scoring) -> Evidence | None:
    """Return None if no model finished."""
    cells = {model: cell for model, cell in record.cells.items() if cell.assessed}
    if not cells or record.dataset is None:
        return None
    longest = max(cells.values(), key=lambda cell: len(cell.folds))
    has_folds = len(longest.folds) > len(longest.assessed[RAW]["repeats"])
    return Evidence(
        classes=record.dataset["classes"],
        assessed={model: cell.assessed for model, cell in cells.items()},
        contrasts=record.contrasts,
        n_independent=record.n_independent,
        n_folds=len(longest.folds) if has_folds else None,
        n_resamples=options.n_resamples,
    )


def write_skipped(record: Path, key: str, reason: str, table: Path, columns: list[str]) -> None:
    """Snakemake needs every output of a job, so its table is written without rows."""
    empty = pd.DataFrame(columns=columns)
    with atomic(table) as temporary:
        (empty.to_csv if table.suffix == ".csv" else empty.to_parquet)(temporary, index=False)
    Record(key=key, status="skipped", reason=reason).write(record)
