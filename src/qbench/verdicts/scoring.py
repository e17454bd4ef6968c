"""Compute the scores that need no resampling, from their entries."""

import inspect
import math
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.calibration.binned import Closed, bin_table
from qbench.metrics.predictions import Predictions
from qbench.metrics.proper import LOG_FLOOR
from qbench.metrics.weights import normalised
from qbench.support.errors import QbenchError, blamed_on
from qbench.support.own_code import import_object
from qbench.verdicts.options import Metric, Scoring
from qbench.verdicts.shapes import Scores


def without_nan(scores: Mapping[str, float]) -> Scores:
    """JSON has no NaN: an undefined score is left out."""
    return {name: value for name, value in scores.items() if not math.isnan(value)}


def mean_scores(repeats: Sequence[Mapping[str, float]]) -> Scores:
    """The mean of each score, over the repeats in which it is defined."""
    values: dict[str, list[float]] = {name: [] for name in chain(*repeats)}
    for name, value in chain(*(without_nan(scores).items() for scores in repeats)):
        values[name].append(float(value))
    return {name: sum(own) / len(own) for name, own in values.items() if own}


def require_weights(metric: Metric) -> None:
    """Refuse a metric that would ignore the weights. Values for each row are weighted here."""
    if metric.function is None or metric.interval:
        return
    # `**kwargs` is not enough: it may swallow them.
    if "sample_weight" not in inspect.signature(import_object(metric.function)).parameters:
        raise QbenchError(
            f"The rows have weights, and the metric {metric.name} does not take them. Give "
            f"{metric.function} the argument `sample_weight=None`, or return a value for each row "
            "and set `interval: mean`."
        )


def measure(
    metric: Metric,
    y: NDArray,
    proba: NDArray,
    options: Scoring | None = None,
    sample_weight: NDArray | None = None,
) -> NDArray:
    """Return the function's values: one, one for each class, or an unweighted one for each row."""
    assert metric.function is not None
    function = import_object(metric.function)
    settings = {name: getattr(options, key) for name, key in metric.settings.items() if options}
    if not metric.interval and (weights := normalised(sample_weight)) is not None:
        require_weights(metric)
        settings["sample_weight"] = weights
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


def score(rows: Predictions, options: Scoring) -> Scores:
    scores: Scores = {"n_test": len(rows.y)}
    for name, metric in options.metrics.items():
        if not metric.function:
            continue
        values = measure(metric, rows.y, rows.proba, options, rows.sample_weight)
        if not metric.per_class:
            scores[name] = rows.mean(values) if metric.interval else float(values)
            continue
        if rows.is_binary:
            # Of two classes, the means of recall and specificity are always equal.
            scores[f"{name}_positive"] = float(values[rows.positive])
        defined = values[~np.isnan(values)]
        scores[name] = float(defined.mean()) if defined.size else np.nan
        scores[f"{name}_classes"] = len(defined)
    return scores


def class_scores(rows: Predictions, options: Scoring) -> list[Scores]:
    """Of each class against the rest."""
    y, proba, weights = rows.y, rows.proba, rows.sample_weight
    shares = np.bincount(y, weights, proba.shape[1]) / len(y)
    columns = {"share": shares, "mean_probability": np.average(proba, axis=0, weights=weights)}
    for name, metric in options.metrics.items():
        if metric.per_class:
            columns[name] = measure(metric, y, proba, options, weights)
    return [{name: own[k] for name, own in columns.items()} for k in range(len(shares))]


def row_correct(y: NDArray, proba: NDArray) -> NDArray:
    return proba.argmax(axis=1) == y


def count_floored(
    y: NDArray, proba: NDArray, clip: float | None, sample_weight: NDArray | None = None
) -> int:
    """A number of rows, whatever their weights."""
    return (proba[np.arange(len(y)), y] <= (clip or LOG_FLOOR)).sum()


def count_in_worst_bin(
    y: NDArray, proba: NDArray, n_bins: int, closed: Closed, sample_weight: NDArray | None = None
) -> int:
    bins = bin_table(y, proba, n_bins=n_bins, closed=closed, sample_weight=sample_weight)
    return bins.count[bins.worst_bin]
