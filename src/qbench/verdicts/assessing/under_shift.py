"""Score predictions for shifted rows, and how well a model tells foreign inputs from its own."""

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.calibration.redraws import BinnedError, redraw
from qbench.metrics.intervals import N_BOOTSTRAPS, Bootstrap, with_ends
from qbench.metrics.predictions import Predictions
from qbench.metrics.proper import row_brier
from qbench.metrics.risk import auroc, auroc_difference
from qbench.metrics.weights import normalised
from qbench.verdicts.options import Scoring
from qbench.verdicts.shapes import Scores

# Their mean is all that a noise floor needs.
FLOOR_DRAWS = 50


class ShiftScorer:
    """All models and shifts get the same resamples of these rows."""

    def __init__(
        self,
        y: NDArray,
        groups: NDArray | None,
        options: Scoring,
        seed: int,
        sample_weight: NDArray | None = None,
    ) -> None:
        self._y, self._groups, self._options, self._seed = y, groups, options, seed
        self._weights, rng = normalised(sample_weight), np.random.default_rng(seed)
        self._bootstrap = Bootstrap(len(y), groups, N_BOOTSTRAPS, rng, self._weights)

    def score(self, proba: NDArray) -> Scores:
        rows = Predictions(self._y, proba, groups=self._groups, sample_weight=self._weights)
        error = BinnedError(proba, self._options.n_bins, closed=self._options.ece_closed)
        redraw([error], rows, FLOOR_DRAWS, np.random.default_rng(self._seed))
        accuracy = self._bootstrap.share_interval(1.0 * rows.correct)
        brier, draws = self._bootstrap.mean_interval(row_brier(rows.y, proba)), error.values()
        return with_ends({"accuracy": accuracy, "brier": brier}) | {
            "ece": float(draws[0]),
            "ece_floor": float(draws[1:].mean()),
            "confidence": rows.mean(proba.max(axis=1)),
        }


def score_foreign(is_own: NDArray, proba: NDArray, density: NDArray | None) -> Scores:
    """Each AUROC is the chance that an own test row scores higher than a foreign one."""
    confidence = proba.max(axis=1)
    areas = {"auroc_confidence": auroc(is_own, confidence)}
    if density is not None:
        areas["auroc_density"] = auroc(is_own, density)
        areas["auroc_gain"] = auroc_difference(is_own, density, confidence)
    return {"foreign_confidence": float(confidence[~is_own].mean())} | with_ends(areas)
