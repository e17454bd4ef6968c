"""Compute the scores that need no resampling, from their entries."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench import metrics
from qbench.metrics.calibration.binning import Closed
from qbench.metrics.intervals import Interval
from qbench.metrics.proper import LOG_FLOOR
from qbench.support.errors import QbenchError, blamed_on
from qbench.support.own_code import import_object
from qbench.verdicts.options import POSITIVE, Metric, Scoring


def without_nan(scores: dict[str, float]) -> dict[str, float]:
    """JSON has no NaN: an undefined score is left out."""
    return {name: value for name, value in scores.items() if not np.isnan(value)}


def measure(metric: Metric, y: NDArray, proba: NDArray, options: Scoring | None = None) -> NDArray:
    """Return the function's values: one, one for each row, or one for each class."""
    assert metric.function is not None
    function = import_object(metric.function)
    settings = {name: getattr(options, key) for name, key in metric.settings.items() if options}
    with blamed_on(f"The metric {metric.name} failed"):
        # Copies, since a user's function may overwrite its input.
        values = np.asarray(function(y.copy(), proba.copy(), **metric.params, **settings), float)
    expected = y.shape if metric.interval else proba.shape[1:] if metric.per_class else ()
    if values.shape != expected or np.isinf(values).any():
        raise QbenchError(
            f"The metric {metric.name} must return one finite number, or with `interval: mean` one "
            f"for each row. For {len(y)} rows it gave the shape {values.shape} and values up to "
            f"{np.abs(values).max(initial=0):g}."
        )
    return values


def score(
    y: NDArray, proba: NDArray, options: Scoring, positive: int = POSITIVE
) -> dict[str, float]:
    scores: dict[str, float] = {"n_test": len(y)}
    for name, metric in options.metrics.items():
        if metric.function:
            values = measure(metric, y, proba, options)
            if metric.per_class and len(values) == 2:
                # Of two classes, the means of recall and specificity are always equal.
                scores[f"{name}_positive"] = float(values[positive])
            values = values[~np.isnan(values)] if metric.per_class else values
            scores[name] = float(values.mean()) if values.size else np.nan
            if metric.per_class:
                scores[f"{name}_classes"] = len(values)
    return scores


def class_scores(y: NDArray, proba: NDArray, options: Scoring) -> pd.DataFrame:
    """One row for each class, scored against the rest."""
    shares = np.bincount(y, minlength=proba.shape[1]) / len(y)
    columns = {"share": shares, "mean_probability": proba.mean(axis=0)}
    for name, metric in options.metrics.items():
        if metric.per_class:
            columns[name] = measure(metric, y, proba, options)
    return pd.DataFrame(columns)


def row_correct(y: NDArray, proba: NDArray) -> NDArray:
    return proba.argmax(axis=1) == y


def count_floored(y: NDArray, proba: NDArray, clip: float | None) -> int:
    return (proba[np.arange(len(y)), y] <= (clip or LOG_FLOOR)).sum()


def count_in_worst_bin(y: NDArray, proba: NDArray, n_bins: int, closed: Closed) -> int:
    bins = metrics.bin_table(y, proba, n_bins=n_bins, closed=closed)
    return bins.count[bins.worst_bin]


def with_ends(name: str, found: Interval) -> dict[str, float]:
    """A score and its interval, under the names of metrics.csv."""
    return {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
