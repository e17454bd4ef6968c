"""The train job: fit each fold's chosen setting, and store its held-out predictions."""

import os
import time

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench import metrics, progress
from qbench.files import atomic
from qbench.study.plan.tasks import CellTask, JobFiles
from qbench.study.results.cells import write_skipped
from qbench.study.results.records import FoldDetails, Record, RunRecord, SearchRecord
from qbench.study.results.software import installed_versions, peak_memory_mb
from qbench.study.training.estimators import is_keras_model
from qbench.study.training.folds import Fold, subsample
from qbench.study.training.trainer import TrainedFold, Trainer

# Other packages give the attribute `history_` other meanings.
HISTORY_OWNERS = "qbench."
MAX_TRAINING_ROWS_SCORED = 50_000
COLUMNS = ["repeat", "fold", "part", "row", "y"]


def train(task: CellTask, files: JobFiles) -> None:
    if reason := Record.read(files[task.search_record]).reason:
        return write_skipped(files[task.record], task.key, reason, files[task.predictions], COLUMNS)
    searched, started = SearchRecord.read(files[task.search_record]), time.time()
    trainer, tables, folds = Trainer(task, files), [], []
    for fold in trainer.folds:
        setting = searched.chosen[fold.index] if task.search else {}
        trained = trainer.train_fold(fold, setting)
        tested, details = _test(trainer, fold, trained, setting)
        tables += [_table(trainer, fold, "calibration", *pair) for pair in trained.held_out]
        tables.append(_table(trainer, fold, "test", fold.test, tested))
        folds.append(details)
        progress.step(f"{task.label}: trained fold {fold.index + 1} of {len(trainer.folds)}")

    written, device = [files[task.predictions]], {}
    with atomic(written[0]) as temporary:
        pd.concat(tables).to_parquet(temporary, index=False)
    if is_keras_model(network := trained.model.estimator):
        # Images have one fold, so this is the cell's only model.
        device = network.describe_device()
        written.append(files[task.weights])
        with atomic(written[-1]) as temporary:
            network.save_model(temporary)

    RunRecord(
        key=task.key,
        dataset=task.dataset,
        model=task.model,
        repeat=task.repeat,
        estimator=task.recipe.estimator,
        classes=trainer.data.classes,
        seed=task.split.seed,
        folds=folds,
        n_trials=searched.n_trials,
        search_seconds=searched.seconds,
        search_cpu_seconds=searched.cpu_seconds,
        started=started,
        finished=time.time(),
        peak_memory_mb=max(peak_memory_mb(), searched.peak_memory_mb),
        threads=task.recipe.threads,
        **device,
        cuda_visible_devices=os.environ.get("CUDA_VISIBLE_DEVICES"),
        versions=installed_versions(),
    ).write(files[task.record], written)
    trainer.clear_checkpoints()


def _test(
    trainer: Trainer, fold: Fold, trained: TrainedFold, setting: dict
) -> tuple[NDArray, FoldDetails]:
    """Return the probabilities of the fold's test rows, and its part of run.json."""
    X, y, model = trainer.data.X, trainer.data.y, trained.model
    started, cpu_started = time.perf_counter(), time.process_time()
    proba = model.predict_proba(X[fold.test])
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started

    def accuracy(rows: NDArray) -> float | None:
        rows = subsample(rows, y, MAX_TRAINING_ROWS_SCORED, seed=0)
        return metrics.accuracy(y[rows], model.predict_proba(X[rows])) if len(rows) else None

    # Rows that only the refit has trained on are scored apart.
    apart = np.isin(trained.train, fold.validation_only)
    is_ours = type(model.estimator).__module__.startswith(HISTORY_OWNERS)
    return proba, FoldDetails(
        fold=fold.index,
        setting=setting,
        params=trainer.arguments(fold, setting),
        n_train=len(trained.train),
        n_features=trained.n_features,
        accuracy_train=accuracy(trained.train[~apart]),
        accuracy_validation_refit=accuracy(trained.train[apart]),
        fit_seconds=model.seconds,
        predict_seconds=seconds,
        fit_cpu_seconds=model.cpu_seconds,
        predict_cpu_seconds=cpu_seconds,
        history=getattr(model.estimator, "history_", []) if is_ours else [],
    )


def _table(trainer: Trainer, fold: Fold, part: str, rows: NDArray, proba: NDArray) -> pd.DataFrame:
    values = trainer.task.repeat, fold.index, part, rows, trainer.data.y[rows]
    probabilities = {f"p_{k}": column for k, column in enumerate(proba.T)}
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True)) | probabilities)
