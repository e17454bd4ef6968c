"""The search job: choose a setting for each outer fold."""

import json
import time
from pathlib import Path
from typing import Any

import pandas as pd

from qbench.files import atomic
from qbench.study.plan.tasks import CellTask, JobFiles
from qbench.study.results.cells import skip_search
from qbench.study.results.records import TRIAL_COLUMNS, Journal, Record, SearchRecord, SplitRecord
from qbench.study.results.software import peak_memory_mb
from qbench.study.training.trainer import Trainer
from qbench.study.training.tuning import search_fold

# Writing the whole journal can take longer than a trial. A kill costs at most this much more.
SECONDS_BETWEEN_SAVES = 1


def search(task: CellTask, files: JobFiles) -> None:
    record = files[task.search_record]
    if reason := _reason_to_skip(task, files):
        return skip_search(task, files, reason)
    # The journal is no output of the rule, so it outlives a failed or killed job.
    journal = record.with_name(task.journal.name)
    trials = _search_all_folds(Trainer(task, files), journal) if task.search else []
    table = pd.DataFrame(trials, columns=TRIAL_COLUMNS)
    table["objective"] = task.search and task.search.objective
    with atomic(files[task.trials]) as temporary:
        table.assign(setting=table["setting"].map(json.dumps)).to_csv(temporary, index=False)
    SearchRecord(
        key=task.key,
        search=task.search.model_dump() if task.search else None,
        chosen=[trial["setting"] for trial in trials if trial["chosen"]],
        n_trials=len({trial["trial"] for trial in trials}),
        seconds=sum(trial["seconds"] for trial in trials),
        cpu_seconds=sum(trial["cpu_seconds"] for trial in trials),
        peak_memory_mb=peak_memory_mb(),
    ).write(record, [files[task.trials]])
    # A search that is forced to run again must really do so.
    journal.unlink(missing_ok=True)


def _reason_to_skip(task: CellTask, files: JobFiles) -> str | None:
    if reason := Record.read(files[task.split.record]).reason:
        return reason
    n_rows = SplitRecord.read(files[task.split.record]).dataset["n_rows"]
    if (limit := task.recipe.skip_above_rows) and n_rows > limit:
        return f"{n_rows:,} rows are more than this model's `skip_above_rows` of {limit:,}."
    if task.backbone and Record.read(files[task.backbone.record]).status == "skipped":
        return f"Its backbone {task.backbone.model} was skipped."
    return None


def _search_all_folds(trainer: Trainer, path: Path) -> list[dict[str, Any]]:
    key, saved_at = trainer.task.key, time.monotonic()
    journal = Journal.current(path, key) or Journal(key=key, n_folds=len(trainer.folds))

    def save_now_and_then() -> None:
        nonlocal saved_at
        if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
            journal.write(path)
            trainer.clear_checkpoints()
            saved_at = time.monotonic()

    rows: list[dict[str, Any]] = []
    try:
        for fold in trainer.folds:
            trials = journal.folds.setdefault(str(fold.index), [])
            best = search_fold(trainer, fold, trials, save_now_and_then)
            for number, trial in enumerate(trials):
                rows.append({"fold": fold.index, "trial": number, "chosen": trial is best, **trial})
    finally:
        journal.write(path)
    trainer.clear_checkpoints()
    return rows
