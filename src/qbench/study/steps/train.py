"""The train job: fit each fold's chosen setting, and store its held-out predictions."""

import os
import re
import shutil
import time
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.study.plan.tasks import CellTask, JobFiles
from qbench.study.plan.time_limit import FEWEST_ROWS, NO_TIME, OutOfTime, Slot, stopped_at
from qbench.study.results.cells import skip_training
from qbench.study.results.predictions import FoldPredictions, Part, write_predictions
from qbench.study.results.records import FoldDetails, Record, RunRecord, SearchRecord, Setting
from qbench.study.results.software import installed_versions, peak_memory_mb
from qbench.study.steps.variants import as_variant, left_for, take_training, variants_folder
from qbench.study.training.estimators import is_keras_model
from qbench.study.training.folds import Fold, subsample
from qbench.study.training.trainer import SEARCHED, Fit, TrainedFold, Trainer
from qbench.support import progress
from qbench.support.errors import QbenchError, describe
from qbench.support.files import atomic

# Each timed fit has so many times the rows of the last, and takes at most this share of the time.
STEP, PROBE_SHARE = 3, 0.2
# Time can grow faster than the rows.
MARGIN = 1.3
MAX_TRAINING_ROWS_SCORED = 50_000

# A fold's predictions, and its part of run.json.
Tested = tuple[FoldPredictions, FoldDetails]


def train(task: CellTask, files: JobFiles, slot: Slot | None = None) -> None:
    """Under a time limit, it trains on as many rows as its `slot` has time for."""
    if (skipped := Record.read(files[task.search_record])).reason:
        return skip_training(task, files, skipped.reason, skipped.cut_at)
    if take_training(task, files):
        return None
    searched, trainer = SearchRecord.read(files[task.search_record]), Trainer(task, files)
    if slot is None:
        return _train_folds(trainer, files, searched)
    with suppress(OutOfTime), stopped_at(slot.stop):
        # The search's own fits had all rows, and leave only the refit to do.
        if not any(trainer.folder.glob(SEARCHED)):
            setting = searched.chosen[0] if task.search else {}
            trainer.max_rows = _rows_that_fit(trainer, setting, time.time() + slot.seconds())
        return _train_folds(trainer, files, searched, slot.limit)
    trainer.clear_checkpoints()
    skip_training(task, files, NO_TIME, slot.limit)


def _rows_that_fit(trainer: Trainer, setting: Setting, ends: float) -> int | None:
    """Time ever larger fits. Return None if all rows can be trained on by the time `ends`."""
    fold, size, before = trainer.folds[0], FEWEST_ROWS, None
    n_rows, n_inner = len(trainer.limit(fold, fold.train, fold.test)[0]), len(fold.inner)
    n_predicted = sum(len(rows) for _, rows in fold.inner) + (1 + n_inner) * len(fold.test)
    sample = trainer.data.X[fold.inner[0][1][:FEWEST_ROWS]]
    while size < n_rows:
        trainer.max_rows, started = size, time.time()
        fit, fitted = trainer.fit_tested(fold, setting), time.time()
        fit.model.predict_proba(sample)
        per_row = (time.time() - fitted) / len(sample)
        trainer.clear_checkpoints()
        predicting = per_row * (n_predicted + min(size, MAX_TRAINING_ROWS_SCORED))
        whole = len(trainer.folds) * ((1 + n_inner) * (fitted - started) + predicting)
        # Predicting may take most of the time, however few the training rows.
        growth = max(whole - before, 0.1 * whole) / (1 - 1 / STEP) if before else whole
        spare = ends - time.time() - whole
        possible = int(size * (1 + max(spare, 0) / (MARGIN * growth)))
        if possible >= n_rows:
            return None
        is_costly = STEP * (time.time() - started) > PROBE_SHARE * max(spare, 0.5 * whole)
        if is_costly or (before and possible < 2 * STEP * size):
            return possible
        size, before = STEP * size, whole
    return None


def _train_folds(
    trainer: Trainer, files: JobFiles, searched: SearchRecord, limit: float = 0
) -> None:
    started, task = time.time(), trainer.task
    shutil.rmtree(variants_folder(task, files), ignore_errors=True)
    results: dict[str, list[Tested]] = {each.key: [] for each in (task, *task.others)}
    for fold in trainer.folds:
        setting = searched.chosen[fold.index] if task.search else {}
        if inner := trainer.searched(fold):
            last = trainer.fit_tested(fold, setting)
            results[task.key].append(_test(trainer, fold, last, *inner, setting))
        else:
            last = (trained := trainer.train_fold(fold, setting)).last
            for other in task.others:
                try:
                    variant = as_variant(trainer, trained, other)
                    results[other.key].append(_test_all_fits(*variant, fold, setting))
                except Exception as error:
                    # Its own job then trains again, and reports the fault if it meets it too.
                    progress.step(f"{other.label} cannot share this fit: {describe(error)}")
            results[task.key].append(_test_all_fits(trainer, trained, fold, setting))
        progress.step(f"{task.label}: trained fold {fold.index + 1} of {len(trainer.folds)}")

    shared: dict[str, Any] = {
        "classes": trainer.data.classes,
        "resampled": last.model.resampled,
        "started": started,
        "finished": time.time(),
        "peak_memory_mb": max(peak_memory_mb(), searched.peak_memory_mb),
        "cuda_visible_devices": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "versions": installed_versions(),
    }
    if (max_rows := trainer.max_rows) == max(details.n_train for _, details in results[task.key]):
        cuts = filter(None, [searched.cut, f"trained on {max_rows:,} rows"])
        shared |= {"cut": "; ".join(cuts), "cut_at": limit, "max_rows": max_rows}
    weights = []
    if is_keras_model(network := last.model.estimator):
        # Images have one fold, so this is the cell's only model.
        shared |= network.describe_device() | {"tf32": getattr(network, "tf32_", None)}
        weights.append(files[task.weights])
        with atomic(weights[0]) as temporary:
            network.save_model(temporary)

    for each in (*task.others, task):
        if len(results[each.key]) == len(trainer.folds):
            predictions, folds = map(list, zip(*results[each.key], strict=True))
            own = files if each is task else left_for(each, task, files)
            record = RunRecord(**RunRecord.describe(each, searched) | shared, folds=folds)
            record.write(own[each.record], write_predictions(each, own, predictions) + weights)
    trainer.clear_checkpoints()
    trainer.forget_searched()


def _test_all_fits(trainer: Trainer, trained: TrainedFold, fold: Fold, setting: dict) -> Tested:
    by_inner_fit = [fit.predict(trainer.data.X[fold.test]) for fit in trained.others]
    return _test(trainer, fold, trained.last, trained.held_out, by_inner_fit, setting)


def _own_costs(estimator: Any) -> dict[str, float]:
    costs = dict(getattr(estimator, "costs_", {}))
    for name, value in costs.items():
        if not (re.fullmatch(r"\w{1,60}", str(name), re.ASCII) and isinstance(value, Real)):
            raise QbenchError(
                f"{type(estimator).__name__}.costs_ has {name!r}: {value!r}. It must map names of "
                "letters, digits and _ to numbers."
            )
    return {name: float(value) for name, value in costs.items() if np.isfinite(float(value))}


def _test(
    trainer: Trainer,
    fold: Fold,
    last: Fit,
    held_out: Part,
    by_inner_fit: list[NDArray],
    setting: dict,
) -> Tested:
    X, y, model, train = trainer.data.X, trainer.data.y, last.model, last.train
    started, cpu_started = time.perf_counter(), time.process_time()
    proba = last.predict(X[fold.test])
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    # Now, so that a count covers the fit and the test rows alone.
    costs = _own_costs(model.estimator)
    # A model that is not refitted is its own inner fit.
    tested = FoldPredictions(held_out, trainer.part(fold.test, proba), by_inner_fit or [proba])

    def accuracy(rows: NDArray) -> float | None:
        if not len(rows := subsample(rows, y, MAX_TRAINING_ROWS_SCORED, seed=0)):
            return None
        return trainer.part(rows, model.predict_proba(X[rows])).accuracy()

    # Rows that only the refit has trained on are scored apart.
    apart = np.isin(train, fold.validation_only)
    # Other packages give the attribute `history_` other meanings.
    is_ours = type(model.estimator).__module__.startswith("qbench.")
    return tested, FoldDetails(
        fold=fold.index,
        setting=setting,
        params=trainer.arguments(fold, setting),
        n_train=len(train),
        n_features=model.n_features,
        accuracy_train=accuracy(train[~apart]),
        accuracy_validation_refit=accuracy(train[apart]),
        fit_seconds=model.seconds,
        predict_seconds=seconds,
        fit_cpu_seconds=model.cpu_seconds,
        predict_cpu_seconds=cpu_seconds,
        history=getattr(model.estimator, "history_", []) if is_ours else [],
        costs=costs,
    )
