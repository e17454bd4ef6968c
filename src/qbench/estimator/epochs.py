"""Validation scores, learning-rate schedules and early stopping, for the NumPy and Keras models.

Every decision is a function of the history alone, so a resumed fit makes the same ones.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qbench import metrics

History = list[dict[str, float]]

PLATEAU_EPOCHS = 10
PLATEAU_MIN_GAIN = 1e-4
PLATEAU_MIN_RATE = 5e-7


def validation_scores(
    y: NDArray, proba: NDArray, loss: float, weights: NDArray | None = None
) -> dict[str, float]:
    """Score one epoch on the whole validation set. A mean of mini-batch ECEs is not the ECE."""
    scores = (metrics.accuracy, metrics.ece, metrics.classwise_ece)
    found = {f"val_{score.__name__}": score(y, proba, sample_weight=weights) for score in scores}
    return {"val_loss": loss, **found}


def check_validation(X_val: object, y_val: object, schedule: str, patience: object = None) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    if X_val is None and (schedule == "plateau" or patience is not None):
        option = "schedule='plateau'" if schedule == "plateau" else "patience"
        raise ValueError(
            f"{option} needs validation rows: pass X_val and y_val to fit, "
            "or set `refit: false` for this model in the study."
        )


def next_learning_rate(
    schedule: str,
    initial: float,
    history: History,
    epochs: int,
    steps: Sequence[Sequence[float]] = (),
) -> float:
    """Return the rate of the epoch that follows `history`.

    `steps` holds pairs (epoch, factor): from that epoch on, counted from 0, the "step" schedule
    uses `initial * factor`.
    """
    epoch = len(history)
    if schedule == "plateau":
        return _plateau_rate(initial, [scores["val_loss"] for scores in history])
    if schedule == "cosine":
        return float(initial * (1 + np.cos(np.pi * epoch / epochs)) / 2)
    if schedule == "step":
        passed = [(start, factor) for start, factor in steps if start <= epoch]
        return initial * max(passed)[1] if passed else initial
    return initial


def _plateau_rate(rate: float, losses: list[float]) -> float:
    best, waited = np.inf, 0
    for loss in losses:
        waited += 1
        if loss < best - PLATEAU_MIN_GAIN:
            best, waited = loss, 0
        elif waited >= PLATEAU_EPOCHS and rate > PLATEAU_MIN_RATE:
            rate, waited = max(rate / 10, PLATEAU_MIN_RATE), 0
    return rate


def epochs_since_best(history: History, monitor: str) -> int:
    """Count the epochs since the first best validation "loss" or "accuracy"."""
    values = [scores[f"val_{monitor}"] for scores in history]
    best = np.argmin(values) if monitor == "loss" else np.argmax(values)
    return len(values) - 1 - int(best)
