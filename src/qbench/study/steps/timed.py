"""How many training rows a time limit allows."""

import time

from qbench.study.plan.time_limit import FEWEST_ROWS
from qbench.study.results.records import Setting
from qbench.study.training.trainer import Trainer

# Each timed fit has so many times the rows of the last, and takes at most this share of the time.
STEP, PROBE_SHARE = 3, 0.2
# Time can grow faster than the rows.
MARGIN = 1.3
MAX_TRAINING_ROWS_SCORED = 50_000


def rows_that_fit(trainer: Trainer, setting: Setting, ends: float) -> int | None:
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
