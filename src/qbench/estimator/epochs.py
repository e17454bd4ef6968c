"""Validation scores, learning-rate schedules and early stopping, for the NumPy and Keras models.

Every decision is a function of the history alone, so a resumed fit makes the same ones.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qbench import metrics
from qbench.metrics.arguments import check_choice

History = list[dict[str, float]]

SCHEDULES = ("constant", "plateau", "step", "cosine")

PLATEAU_EPOCHS = 10
PLATEAU_MIN_GAIN = 1e-4
PLATEAU_MIN_RATE = 5e-7


def validation_scores(y: NDArray, proba: NDArray, loss: float) -> dict[str, float]:
    """Score one epoch on the whole validation set. A mean of mini-batch ECEs is not the ECE."""
    return {
        "val_loss": loss,
        "val_accuracy": metrics.accuracy(y, proba),
        "val_ece": metrics.ece(y, proba),
        "val_classwise_ece": metrics.classwise_ece(y, proba),
    }


def check_schedule(schedule: str, has_validation: bool) -> None:
    check_choice("schedule", schedule, SCHEDULES)
    if schedule == "plateau":
        require_validation("schedule='plateau'", has_validation)


def require_validation(option: str, has_validation: bool) -> None:
    if not has_validation:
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
