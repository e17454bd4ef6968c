"""A cell under a time limit: the first_try job, and then a search and a training that fit.

The best result so far is kept in a folder that no rule declares. The train job copies it out.
"""

import shutil
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qbench.study.plan.tasks import CellTask, JobFiles, MovedFiles
from qbench.study.plan.time_limit import OutOfTime, Slot, cancel_stop, stopped_at
from qbench.study.results.cells import skip_search, skip_training
from qbench.study.results.records import Record, RunRecord, SearchRecord, Setting
from qbench.study.steps.search import first_setting, reason_to_skip, search
from qbench.study.steps.train import MAX_TRAINING_ROWS_SCORED, train, train_folds
from qbench.study.training.reuse import inner_fit_files
from qbench.study.training.trainer import Trainer

NO_TIME = "The time limit left no time for it. Run again with a longer one."
# A first try has at least so many training rows, and is timed on so many to begin with.
FEWEST_ROWS = 1000
STEP, PROBE_SHARE = 3, 0.2
# Time can grow faster than the rows, and the chosen setting can be slower than the first.
MARGIN = 1.3
# Where rows had to be left out, the search gets this share of the time, and more rows the rest.
SEARCH_SHARE = 0.3
WORTH_ANOTHER_FIT = 1.5


def first_try(task: CellTask, files: JobFiles, slot: Slot) -> None:
    """Train the first setting, on as many rows as fit. An error is left for the later jobs."""
    record, folder = Record(key=task.key), files[task.first_try].parent
    if not reason_to_skip(task, files) and not _best_so_far(task, folder):
        record.status, record.reason, record.cut_at = "skipped", NO_TIME, slot.limit
        try:
            with suppress(OutOfTime), stopped_at(slot.ends):
                if slot.share:
                    trainer = Trainer(task, _in(folder / "attempt", task, files))
                    settings = [first_setting(trainer, fold) for fold in trainer.folds]
                    seconds = slot.seconds_until(slot.halfway)
                    max_rows = _rows_that_fit(trainer, settings[0], seconds, FEWEST_ROWS)
                    _attempt(task, files, folder, settings, max_rows)
                    record = Record(key=task.key)
        except Exception:
            traceback.print_exc()
            record = Record(key=task.key)
    record.write(files[task.first_try])


def _rows_that_fit(trainer: Trainer, setting: Setting, seconds: float, size: int) -> int | None:
    """Time ever larger fits, from `size` rows on. Return None if there is time for all rows."""
    fold, ends = trainer.folds[0], time.time() + seconds
    n_rows, n_inner = len(trainer.limit(fold, fold.train, fold.test)[0]), len(fold.inner)
    n_predicted = sum(len(rows) for _, rows in fold.inner) + (1 + n_inner) * len(fold.test)
    sample, before = trainer.data.X[fold.inner[0][1][:FEWEST_ROWS]], None
    while size < n_rows:
        trainer.clear_checkpoints()
        trainer.max_rows, started = size, time.time()
        fit, fitted = trainer.fit_tested(fold, setting), time.time()
        fit.model.predict_proba(sample)
        per_row = (time.time() - fitted) / len(sample)
        predicting = per_row * (n_predicted + min(size, MAX_TRAINING_ROWS_SCORED))
        whole = len(trainer.folds) * ((1 + n_inner) * (fitted - started) + predicting)
        # Predicting may take most of the time, however few the training rows.
        growth = max(whole - before, 0.1 * whole) / (1 - 1 / STEP) if before else whole
        spare = ends - time.time() - whole
        possible = int(size * (1 + max(spare, 0) / (MARGIN * growth)))
        if possible >= n_rows:
            return None
        # Another probe must be cheap beside the time at stake.
        if STEP * (time.time() - started) > PROBE_SHARE * max(spare, 0.5 * whole):
            return possible
        if before and possible < 2 * STEP * size:
            return possible
        size, before = STEP * size, whole
    return None


def search_in_time(task: CellTask, files: JobFiles, slot: Slot) -> None:
    if files.has(task.first_try) and (reason := Record.read(files[task.first_try]).reason):
        return skip_search(task, files, reason, slot.limit)
    seconds = slot.seconds_until(slot.ends)
    if kept := _best_so_far(task, files[task.search_record].parent):
        training = MARGIN * (kept.finished - kept.started)
        rest = seconds - training
        seconds = min(rest, SEARCH_SHARE * seconds) if kept.max_rows else rest
    search(task, files, time.time() + seconds, slot.limit)


def train_in_time(task: CellTask, files: JobFiles, slot: Slot) -> None:
    if Record.read(files[task.search_record]).reason:
        return train(task, files)
    searched, folder = SearchRecord.read(files[task.search_record]), files[task.first_try].parent
    kept, wanted = _best_so_far(task, folder), searched.chosen
    with suppress(OutOfTime), stopped_at(slot.ends):
        _improve(task, files, kept, wanted, slot.seconds_until(slot.ends))
    if (kept := _best_so_far(task, folder)) is None:
        return skip_training(task, files, NO_TIME, cut_at=slot.limit)

    cuts = [searched.cut] * bool(searched.cut)
    if _has_other_settings(kept, wanted):
        cuts.append("no time to train the search's choice")
    if kept.max_rows:
        cuts.append(f"trained on {kept.max_rows:,} rows")
    written = [shutil.copyfile(folder / "kept" / name, folder / name) for name in kept.files]
    own = {"cut": "; ".join(cuts), "cut_at": slot.limit * bool(cuts)}
    run = kept.model_copy(update=RunRecord.describe(task, searched) | own)
    run.write(files[task.record], written)
    if not cuts:
        shutil.rmtree(folder / "kept")
        for path in (folder / task.journal.name, *inner_fit_files(folder)):
            path.unlink(missing_ok=True)


def _improve(
    task: CellTask, files: JobFiles, kept: RunRecord | None, wanted: list[Setting], seconds: float
) -> None:
    """Train again, if the search chose another setting or there is time for many more rows."""
    folder, max_rows = files[task.first_try].parent, kept.max_rows if kept else None
    is_better = kept is None or _has_other_settings(kept, wanted)
    if kept and kept.max_rows and seconds > kept.finished - kept.started:
        trainer = Trainer(task, _in(folder / "attempt", task, files))
        size = max(FEWEST_ROWS, kept.max_rows // STEP)
        max_rows = _rows_that_fit(trainer, wanted[0] if wanted else {}, seconds, size)
        max_rows = max_rows and max(max_rows, kept.max_rows)
        is_better |= max_rows is None or max_rows > WORTH_ANOTHER_FIT * kept.max_rows
    if is_better:
        # The search's own fits had all rows.
        _attempt(task, files, folder, wanted, max_rows, [] if max_rows else inner_fit_files(folder))


def _has_other_settings(run: RunRecord, wanted: list[Setting]) -> bool:
    """Without a search, none is wanted."""
    return any(fold.setting != own for fold, own in zip(run.folds, wanted, strict=False))


def _attempt(
    task: CellTask,
    files: JobFiles,
    folder: Path,
    settings: list[Setting],
    max_rows: int | None,
    reused: Sequence[Path] = (),
) -> None:
    """Train in a folder of its own, so that running out of time spoils nothing."""
    shutil.rmtree(attempt := folder / "attempt", ignore_errors=True)
    attempt.mkdir(parents=True)
    for path in reused:
        path.rename(attempt / path.name)
    nothing = dict.fromkeys(("n_trials", "seconds", "cpu_seconds", "peak_memory_mb"), 0)
    searched = SearchRecord.model_validate(
        {"key": task.key, "search": None, "chosen": settings} | nothing
    )
    try:
        train_folds(task, _in(attempt, task, files), searched, max_rows)
        cancel_stop()
        shutil.rmtree(folder / "kept", ignore_errors=True)
        attempt.rename(folder / "kept")
    finally:
        shutil.rmtree(attempt, ignore_errors=True)


def _in(folder: Path, task: CellTask, files: JobFiles) -> JobFiles:
    own = task.search_record, task.record, task.predictions, task.inner_fits, task.weights
    return MovedFiles(files, {path: folder / path.name for path in own})


def _best_so_far(task: CellTask, folder: Path) -> RunRecord | None:
    return RunRecord.current(folder / "kept" / task.record.name, task.key)
