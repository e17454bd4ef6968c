"""Score predictions for shifted rows, and how well a model tells foreign inputs from its own."""

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.calibration.redraws import BinnedError, redraw
from qbench.metrics.intervals import shared_bootstrap, with_ends
from qbench.metrics.predictions import Predictions
from qbench.metrics.proper import row_brier
from qbench.metrics.risk import auroc, auroc_difference
from qbench.verdicts.options import Scoring
from qbench.verdicts.shapes import Scores

# Their mean is all that a noise floor needs.
FLOOR_DRAWS = 50


def score_shifted(rows: Predictions, options: Scoring) -> Scores:
    """All models and shifts get the same resamples of these rows."""
    bootstrap = shared_bootstrap(rows, rng := np.random.default_rng(rows.seed))
    error = BinnedError(rows.proba, options.n_bins, closed=options.ece_closed)
    redraw([error], rows, FLOOR_DRAWS, rng)
    accuracy = bootstrap.share_interval(1.0 * rows.correct)
    brier, draws = bootstrap.mean_interval(row_brier(rows.y, rows.proba)), error.values()
    return with_ends({"accuracy": accuracy, "brier": brier}) | {
        "ece": float(draws[0]),
        "ece_floor": float(draws[1:].mean()),
        "confidence": rows.mean(rows.proba.max(axis=1)),
        "n_test": len(rows.y),
    }


def score_foreign(is_own: NDArray, proba: NDArray, density: NDArray | None) -> Scores:
    """Each AUROC is the chance that an own test row scores higher than a foreign one."""
    confidence = proba.max(axis=1)
    areas = {"auroc_confidence": auroc(is_own, confidence)}
    if density is not None:
        areas["auroc_density"] = auroc(is_own, density)
        areas["auroc_gain"] = auroc_difference(is_own, density, confidence)
    return {"foreign_confidence": float(confidence[~is_own].mean())} | with_ends(areas)
