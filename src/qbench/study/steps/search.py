"""The search job: choose a setting for each outer fold."""

import json
import math
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd

from qbench.study.plan.tasks import CellTask, JobFiles
from qbench.study.plan.time_limit import NO_TIME, OutOfTime, Slot, stopped_at
from qbench.study.results.cells import skip_search
from qbench.study.results.records import TRIAL_COLUMNS, Journal, SearchRecord
from qbench.study.results.software import peak_memory_mb
from qbench.study.steps.staleness import reason_to_skip
from qbench.study.steps.variants import take_search
from qbench.study.training.trainer import Trainer
from qbench.study.training.tuning import FoldSearch
from qbench.support.files import atomic

# Writing the whole journal can take longer than a trial. A kill costs at most this much more.
SECONDS_BETWEEN_SAVES = 1
# A search's part of its cell's time. Where it sees only some rows, training on more is worth more.
PART, PART_IF_LARGE = 0.9, 0.3


def search(task: CellTask, files: JobFiles, slot: Slot | None = None) -> None:
    """Under a time limit it ends with its `slot`, and keeps its journal for a later run."""
    if reason := reason_to_skip(task, files):
        return skip_search(task, files, reason)
    if take_search(task, files):
        return None
    if slot and time.time() > slot.latest:
        return skip_search(task, files, NO_TIME, slot.limit)
    # The journal is no output of the rule, so it outlives a failed or killed job.
    journal, searches = files[task.search_record].with_name(task.journal.name), []
    if task.search:
        trainer = Trainer(task.for_search, files)
        is_large = len(trainer.data.y) > (task.search.max_rows or math.inf)
        seconds = slot.seconds() - slot.least if slot else math.inf
        ends = time.time() + seconds * (PART_IF_LARGE if is_large else PART)
        searches = _search_all_folds(trainer, journal, ends)
    trials = [
        {"fold": each.fold.index, "trial": number, "chosen": trial is each.best, **trial}
        | {"inner_splits": len(trial.get("so_far", ())) or None}
        for each in searches
        for number, trial in enumerate(each.trials)
    ]
    n_left = sum(each.n_trials for each in searches) - len(trials)
    table = pd.DataFrame(trials, columns=TRIAL_COLUMNS).astype({"inner_splits": "Int64"})
    table["objective"] = task.search and task.search.objective
    with atomic(files[task.trials]) as temporary:
        table.assign(setting=table["setting"].map(json.dumps)).to_csv(temporary, index=False)
    SearchRecord(
        key=task.key,
        search=task.search.model_dump() if task.search else None,
        chosen=[each.chosen for each in searches],
        n_trials=len({trial["trial"] for trial in trials}),
        cut=f"{len(trials)} of {len(trials) + n_left} trials" if n_left else "",
        cut_at=slot.limit if slot and n_left else 0,
        seconds=table["seconds"].sum(),
        cpu_seconds=math.fsum(trial["cpu_seconds"] for each in searches for trial in each.trials),
        peak_memory_mb=peak_memory_mb(),
    ).write(files[task.search_record], [files[task.trials]])
    if not n_left:
        # A search that is forced to run again must really do so.
        journal.unlink(missing_ok=True)


def _search_all_folds(trainer: Trainer, path: Path, ends: float) -> list[FoldSearch]:
    key, saved_at = trainer.task.key, time.monotonic()
    if (journal := Journal.current(path, key)) is None:
        journal = Journal(key=key, n_folds=len(trainer.folds))
        trainer.forget_searched()
    searches = [
        FoldSearch(trainer, fold, journal.folds.setdefault(str(fold.index), []))
        for fold in trainer.folds
    ]

    def save_now_and_then() -> None:
        nonlocal saved_at
        if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
            journal.write(path)
            trainer.clear_checkpoints()
            saved_at = time.monotonic()

    try:
        with suppress(OutOfTime), stopped_at(ends):
            for number, each in enumerate(searches):
                until = time.time() + (ends - time.time()) / (len(searches) - number)
                trainer.keep_searched(each.fold, each.run(save_now_and_then, until))
    finally:
        journal.write(path)
    trainer.clear_checkpoints()
    return searches
