"""The numbers that the report's diagrams are drawn from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.metrics import confusion_matrix, risk
from qbench.metrics.calibration.corp import band_of_draws
from qbench.metrics.calibration.redraws import BinnedError, redraw
from qbench.metrics.predictions import Predictions
from qbench.metrics.regression.loess import calibration_curve
from qbench.metrics.weights import normalised, part
from qbench.verdicts.stakes import threshold

BAND_POINTS, BAND_DRAWS = 50, 399
N_BARS = 40
N_THRESHOLDS = 99
# For a rare event, a decision curve ends at this multiple of its share.
THRESHOLDS_PER_SHARE = 10


def make_diagrams(
    rows: Predictions, confidence: BinnedError, classwise: BinnedError, rng: np.random.Generator
) -> dict[str, Any]:
    """The two errors must already have been passed to `redraw`."""
    diagrams: dict[str, Any] = {
        "confidence": _filled_bins(confidence)[0],
        "classes": _filled_bins(classwise),
        "confusion_matrix": confusion_matrix(rows.y, rows.proba).tolist(),
    }
    if rows.is_binary:
        diagrams["risk"] = _of_risk(rows)
    if rows.sample_weight is not None:
        matrix = confusion_matrix(rows.y, rows.proba, sample_weight=rows.sample_weight)
        diagrams["weighted_confusion_matrix"] = matrix.round(6).tolist()
    if rows.groups is not None or rows.sample_weight is not None:
        diagrams["corp_band"] = _corp_band(rows, rng)
    return diagrams


def worst_class(diagrams: list[dict[str, list]], positive: int) -> int:
    """The class with the largest calibration error. Two classes have the same."""
    errors = [
        np.abs(np.subtract(bins["probability"], bins["outcome"]))
        @ bins.get("weight", bins["count"])
        for bins in diagrams
    ]
    return positive if len(diagrams) == 2 else int(np.argmax(errors))


def _filled_bins(error: BinnedError) -> list[dict[str, list]]:
    """Of each view's reliability diagram."""
    diagrams = []
    low, high = error.band()
    probability, outcome = (error.means(sums)[..., 0] for sums in (error.promised, error.hits))
    for view, (counts, edges) in enumerate(zip(error.counts, error.edges, strict=True)):
        columns = {
            "left": edges[:-1],
            "right": edges[1:],
            "count": counts,
            "probability": probability[view],
            "outcome": outcome[view],
            "low": low[view],
            "high": high[view],
        }
        if error.mass.shape[-1] > 1:
            columns["weight"] = error.mass[view, :, 0]
        diagrams.append({k: v[counts > 0].round(6).tolist() for k, v in columns.items()})
    return diagrams


def _corp_band(rows: Predictions, rng: np.random.Generator) -> list[list[float]]:
    """The report draws this band itself if the rows are independent and have no weights."""
    error = BinnedError(rows.proba, BAND_POINTS, "equal_mass", by_class=rows.is_binary)
    redraw([error], rows, BAND_DRAWS, rng)
    view = rows.positive if rows.is_binary else 0
    filled = error.counts[view] > 0
    mass, hits = (sums[view, filled].T[1:] for sums in np.broadcast_arrays(error.mass, error.hits))
    points = error.means(error.promised)[view, filled, 0]
    return np.round([points, *band_of_draws(mass, hits)], 6).tolist()


def _of_risk(rows: Predictions) -> dict[str, Any]:
    """`top` is where the axes end. The last bar holds the few risks above it too.

    The bars of each class add up to its number of rows, also if they are weighted.
    """
    events, risks, weights = rows.events, rows.risks, rows.sample_weight
    curve = calibration_curve(events, risks, rows.groups, weights)
    share = rows.mean(events)
    top = min(1.0, 1.1 * max(curve.risk[-1], share)) or 1.0
    top = 1.0 if top > 0.6 else top
    shown = risks.clip(0, top)
    bars = [
        np.histogram(shown[own], N_BARS, (0, top), weights=normalised(part(weights, own)))
        for own in (~events, events)
    ]
    cut = threshold(rows.costs, rows.positive) if rows.costs else 0
    end = min(1.0, max(THRESHOLDS_PER_SHARE * share, 2 * cut)) or 1.0
    thresholds = end * np.arange(1, N_THRESHOLDS + 1) / (N_THRESHOLDS + 1)
    return {
        "curve": {name: _short(values) for name, values in curve._asdict().items()},
        "top": float(top),
        "counts": [counts.tolist() for counts, _ in bars],
        "no_slope": risk.why_no_slope(events, risks),
        "thresholds": _short(thresholds),
        "net_benefit": _short(
            risk.net_benefit(events, risks, thresholds=thresholds, sample_weight=weights)
        ),
    } | ({} if weights is None else {"share": share})


def _short(values: NDArray) -> list[float]:
    return [float(f"{value:.6g}") for value in values]
