"""The train job: fit each fold's chosen setting, and store its held-out predictions."""

import os
import time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench import metrics, progress
from qbench.files import atomic
from qbench.study.plan.tasks import CellTask
from qbench.study.results.records import read_input, write_record, write_skipped
from qbench.study.results.software import installed_versions
from qbench.study.steps.split import Fold, subsample
from qbench.study.training.checkpoints import clear_checkpoints
from qbench.study.training.fitting import WEIGHTS, Fitted, Trainer, peak_memory_mb

# Other packages give the attribute `history_` other meanings.
HISTORY_OWNERS = "qbench."
MAX_TRAINING_ROWS_SCORED = 50_000


def train(task: CellTask) -> None:
    searched = read_input(task.search_record)
    if searched["status"] == "skipped":
        write_skipped(task.record, task.key, searched["reason"])
        return
    started = time.time()
    trainer = Trainer.from_files(task)
    tables, folds = [], []
    for fold in trainer.folds:
        setting = searched["chosen"][fold.index] if task.search else {}
        final, predictions, details = train_fold(trainer, fold, setting)
        tables.append(predictions)
        folds.append(details)
        progress.step(f"{task.label}: trained fold {fold.index + 1} of {len(trainer.folds)}")

    files = [task.predictions]
    with atomic(task.predictions) as temporary:
        pd.concat(tables).to_parquet(temporary, index=False)
    device = {"device": "cpu"}
    if hasattr(final.estimator, "describe_device"):
        # A network. Images have one fold, so this is the cell's only model.
        device = final.estimator.describe_device()
        files.append(task.folder / WEIGHTS)
        with atomic(files[-1]) as temporary:
            final.estimator.save_model(temporary)

    content = {
        "dataset": task.dataset,
        "model": task.model,
        "repeat": task.repeat,
        "estimator": task.recipe.estimator,
        "classes": trainer.data.classes,
        "seed": task.split.seed,
        "folds": folds,
        "n_trials": searched["n_trials"],
        "search_seconds": searched["seconds"],
        "search_cpu_seconds": searched["cpu_seconds"],
        "started": started,
        "finished": time.time(),
        "peak_memory_mb": max(peak_memory_mb(), searched["peak_memory_mb"]),
        "threads": task.recipe.threads,
        **device,
        "cuda_visible_devices": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "versions": installed_versions(),
    }
    write_record(task.record, task.key, content, files)
    clear_checkpoints(task)


def train_fold(
    trainer: Trainer, fold: Fold, setting: dict[str, Any]
) -> tuple[Fitted, pd.DataFrame, dict[str, Any]]:
    """Return the fold's final model, its rows of predictions.parquet, and its part of run.json."""
    y = trainer.data.y
    held_out = []
    for j, (rows, validation) in enumerate(trainer.inner_splits(fold)):
        final = trainer.fit(fold, trainer.sample(fold, rows, validation), setting, f"inner{j}")
        held_out.append(
            _table(trainer, fold, "calibration", validation, final.predict_validation())
        )
    if trainer.task.recipe.refit:
        final = trainer.fit(
            fold, trainer.sample(fold, fold.train, fold.train[:0]), setting, "refit"
        )

    started, cpu_started = time.perf_counter(), time.process_time()
    tested = _table(trainer, fold, "test", fold.test, final.predict(fold.test))
    predict_seconds = time.perf_counter() - started
    predict_cpu_seconds = time.process_time() - cpu_started

    def accuracy(rows: NDArray) -> float | None:
        rows = subsample(rows, y, MAX_TRAINING_ROWS_SCORED, seed=0)
        return metrics.accuracy(y[rows], final.predict(rows)) if len(rows) else None

    # A holdout's validation rows are scored apart, even once the refit has trained on them.
    seen = final.sample.train
    apart = np.isin(seen, fold.inner[0][1]) & (len(fold.inner) == 1)
    is_ours = type(final.estimator).__module__.startswith(HISTORY_OWNERS)
    details = {
        "fold": fold.index,
        "setting": setting,
        "params": trainer.arguments(fold, setting),
        "n_train": len(seen),
        "n_features": int(np.prod(final.sample.X.shape[1:])),
        "accuracy_train": accuracy(seen[~apart]),
        "accuracy_validation_refit": accuracy(seen[apart]),
        "fit_seconds": final.seconds,
        "predict_seconds": predict_seconds,
        "fit_cpu_seconds": final.cpu_seconds,
        "predict_cpu_seconds": predict_cpu_seconds,
        "history": getattr(final.estimator, "history_", []) if is_ours else [],
    }
    return final, pd.concat([*held_out, tested]), details


def _table(trainer: Trainer, fold: Fold, part: str, rows: NDArray, proba: NDArray) -> pd.DataFrame:
    columns = {"repeat": trainer.task.repeat, "fold": fold.index, "part": part, "row": rows}
    probabilities = {f"p_{k}": column for k, column in enumerate(proba.T)}
    return pd.DataFrame(columns | {"y": trainer.data.y[rows]} | probabilities)
