"""The scores that need no resampling, under their names in metrics.csv."""

import numpy as np
from numpy.typing import NDArray

from qbench import metrics
from qbench.metrics.proper import LOG_FLOOR
from qbench.verdicts.options import Scoring

PER_CLASS = {
    "precision": metrics.precision,
    "recall": metrics.recall,
    "specificity": metrics.specificity,
    "f1": metrics.f1_score,
    "auc": metrics.auc,
}


def without_nan(scores: dict[str, float]) -> dict[str, float]:
    """JSON has no NaN: an undefined score is left out."""
    return {name: value for name, value in scores.items() if not np.isnan(value)}


def score(y: NDArray, proba: NDArray, options: Scoring) -> dict[str, float]:
    bins = metrics.bin_table(y, proba, n_bins=options.n_bins, closed=options.ece_closed)
    floor = options.log_loss_clip or LOG_FLOOR
    scores = {
        "n_test": len(y),
        "accuracy": metrics.accuracy(y, proba),
        "brier": metrics.brier_score(y, proba),
        "log_loss": metrics.log_loss(y, proba, clip=options.log_loss_clip),
        "n_floored": int((proba[np.arange(len(y)), y] <= floor).sum()),
        "ece": bins.expected_error,
        "ece_equal_mass": metrics.ece(y, proba, n_bins=options.n_bins, binning="equal_mass"),
        "ece_adaptive": metrics.ece(y, proba, binning="adaptive"),
        "classwise_ece": metrics.classwise_ece(y, proba, n_bins=options.n_bins),
        "mce": bins.maximum_error,
        "mce_count": int(bins.count[bins.worst_bin]),
    }
    for name, measure in PER_CLASS.items():
        values = np.asarray(measure(y, proba, average=None))
        defined = values[~np.isnan(values)]
        scores[name] = float(defined.mean()) if len(defined) else np.nan
        scores[f"{name}_classes"] = len(defined)
    return scores
