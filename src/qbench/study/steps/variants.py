"""Train once for all variants of a sweep that differ only in how they predict.

The first variant's jobs do the work, and the others' jobs take the results over. What they take is
no output of a rule. Without it, a variant trains by itself, and gets the same result.
"""

import shutil
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import replace
from pathlib import Path

from qbench.study.plan.tasks import CellTask, JobFiles, MovedFiles
from qbench.study.results.records import Record, SearchRecord
from qbench.study.training.trainer import Fit, TrainedFold, Trainer
from qbench.support.files import atomic


def take_search(task: CellTask, files: JobFiles) -> bool:
    """Return False if the first variant has no search to give."""
    first = task.first_variant
    if first is None or (record := SearchRecord.find(files[first.search_record])) is None:
        return False
    with atomic(files[task.trials]) as temporary:
        shutil.copyfile(files[first.trials], temporary)
    record.key = task.key
    record.write(files[task.search_record], [files[task.trials]])
    return True


def variants_folder(first: CellTask, files: JobFiles) -> Path:
    return files[first.search_record].with_name("variants")


def left_for(task: CellTask, first: CellTask, files: JobFiles) -> JobFiles:
    """The variant's files, where the first one's job leaves them."""
    folder = variants_folder(first, files) / task.key
    paths = task.predictions, task.inner_fits, task.record
    return MovedFiles(files, {path: folder / path.name for path in paths})


def take_training(task: CellTask, files: JobFiles) -> bool:
    if (first := task.first_variant) is None:
        return False
    left = left_for(task, first, files)
    if not Record.current(task.record, task.key, left):
        return False
    for path in (task.predictions, task.inner_fits, task.record):
        shutil.move(left[path], files[path])
    with suppress(OSError):
        left[task.record].parent.rmdir()
        variants_folder(first, files).rmdir()
    return True


def as_variant(
    trainer: Trainer, trained: TrainedFold, task: CellTask
) -> tuple[Trainer, TrainedFold]:
    """Give copies of the fits the variant's arguments, and predict the held-out rows again."""
    (other := copy(trainer)).task = task

    def again(fit: Fit) -> Fit:
        estimator = deepcopy(fit.model.estimator)
        estimator.set_params(**{name: task.recipe.params[name] for name in task.at_prediction})
        fit = replace(fit, model=replace(fit.model, estimator=estimator))
        if not len(rows := fit.held_out.rows):
            return fit
        return replace(fit, held_out=trainer.part(rows, fit.predict(trainer.data.X[rows])))

    inner = list(map(again, trained.inner))
    last = inner[-1] if trained.last is trained.inner[-1] else again(trained.last)
    return other, TrainedFold(last, inner)
