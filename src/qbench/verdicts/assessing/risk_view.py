"""For two classes: the scores of the event's probability, and the numbers of its diagrams."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.metrics import risk
from qbench.metrics.regression.loess import calibration_curve
from qbench.metrics.weights import normalised, part, weighted_share
from qbench.verdicts.assessing.predictions import Predictions
from qbench.verdicts.scoring import with_ends
from qbench.verdicts.shapes import Scores

N_BARS = 40
N_THRESHOLDS = 99
# For a rare event, a decision curve ends at this multiple of its share.
THRESHOLDS_PER_SHARE = 10
MEASURES = {
    "auc_positive": risk.auroc,
    "calibration_slope": risk.slope,
    "calibration_intercept": risk.intercept,
    "oe_ratio": risk.observed_to_expected,
}


def risk_scores(rows: Predictions, names: Iterable[str] = MEASURES) -> Scores:
    sample = rows.events, rows.risks, rows.groups, rows.sample_weight
    return with_ends({name: MEASURES[name](*sample) for name in names})


def risk_diagrams(rows: Predictions, threshold: float) -> dict[str, Any]:
    """`top` is where the axes end. The last bar holds the few risks above it too.

    The bars of each class add up to its number of rows, also if they are weighted.
    """
    events, risks, weights = rows.events, rows.risks, rows.sample_weight
    curve = calibration_curve(events, risks, rows.groups, weights)
    share = weighted_share(events, weights)
    top = min(1.0, 1.1 * max(curve.risk[-1], share)) or 1.0
    top = 1.0 if top > 0.6 else top
    shown = risks.clip(0, top)
    bars = [
        np.histogram(shown[own], N_BARS, (0, top), weights=normalised(part(weights, own)))
        for own in (~events, events)
    ]
    end = min(1.0, max(THRESHOLDS_PER_SHARE * share, 2 * threshold)) or 1.0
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
