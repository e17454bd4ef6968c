"""All that one model's test predictions show: scores, their uncertainty, and diagrams' numbers."""

from functools import partial
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.calibration import redraws
from qbench.metrics.calibration.binned import squared_ce
from qbench.metrics.calibration.consistency import NOTIONS, TIE, CalibrationTest, joint_pvalue
from qbench.metrics.calibration.corp import corp_decomposition
from qbench.metrics.calibration.kernel import KernelError
from qbench.metrics.calibration.smooth import SmoothError
from qbench.metrics.clusters import (
    CalibrationTests,
    cluster_test,
    independent_units,
    slope_direction,
)
from qbench.metrics.comparison import LEVEL
from qbench.metrics.intervals import shared_bootstrap
from qbench.metrics.predictions import Predictions
from qbench.metrics.risk import risk_scores
from qbench.metrics.weights import check_weights, effective_size
from qbench.verdicts.assessing import decisions
from qbench.verdicts.assessing.diagrams import make_diagrams, worst_class
from qbench.verdicts.options import Scoring
from qbench.verdicts.scoring import class_scores, mean_scores, measure, score, without_nan
from qbench.verdicts.shapes import Assessment, Scores

MAX_CLASS_DIAGRAMS = 30
WITH_FLOOR = ["ece", "ece_adaptive", "ece_equal_mass", "classwise_ece", "mce", "smooth_ece"]


def assess(repeats: list[Predictions], options: Scoring) -> Assessment:
    """Assess each repeat on its pooled test rows, and average. Repeats are not extra rows."""
    repeats = list(map(_with_checked_weights, repeats))
    scores, excess, diagrams = zip(*(_assess(rows, options) for rows in repeats), strict=True)
    merged, defined = mean_scores(scores), list(map(without_nan, scores))
    merged["debiased_ce"] = max(merged["debiased_ce_squared"], 0) ** 0.5
    for name in (name for name in merged if "_pvalue" in name):
        # Twice the median is a p-value, however much the repeats depend on each other.
        pvalue = median(own[name] for own in defined if name in own)
        merged[name] = min(pvalue * (2 if len(repeats) > 1 else 1), 1.0)
    direction, by_class = _direction(merged, np.mean(excess, axis=0)), diagrams[0]["classes"]
    worst = direction.get("class", worst_class(by_class, repeats[0].positive))
    classes = (class_scores(rows, options) for rows in repeats)
    return {
        "scores": merged,
        "repeats": defined,
        "direction": direction,
        "diagrams": diagrams[0]
        | {"classes": by_class[:MAX_CLASS_DIAGRAMS], "worst_class": [worst, by_class[worst]]},
        "classes": list(map(mean_scores, zip(*classes, strict=True))),
    }


def _with_checked_weights(rows: Predictions) -> Predictions:
    if rows.sample_weight is None:
        return rows
    return rows.take(check_weights(rows.sample_weight, len(rows.y))[0])


def _assess(rows: Predictions, options: Scoring) -> tuple[Scores, NDArray, dict[str, Any]]:
    y, proba, weights = rows.y, rows.proba, rows.sample_weight
    units, rng = independent_units(rows.groups, weights), np.random.default_rng(rows.seed)
    binned = partial(redraws.BinnedError, proba, options.n_bins, weights=weights)
    confidence, classwise = binned(closed=options.ece_closed), binned(by_class=True)
    kernel, slope = KernelError(rows), None
    statistics: dict[str, redraws.Statistic] = {
        "ece": confidence,
        "ece_equal_mass": binned("equal_mass"),
        "ece_adaptive": binned("adaptive"),
        "classwise_ece": classwise,
        "smooth_ece": SmoothError(proba, weights is not None),
    }
    if units is None:
        statistics["skce"] = kernel
        if (direction := slope_direction(proba)) is not None:
            statistics["calibration_slope"] = slope = redraws.SlopeError(proba, direction)
    redraws.redraw(statistics.values(), rows, options.n_resamples, rng)
    draws = {name: own.values() for name, own in statistics.items()}
    draws["mce"] = confidence.largest_gaps()
    # Mean probability minus frequency in each draw: first the confidence's, then each class's.
    gaps = -np.vstack([e.surplus().sum(axis=1) for e in (confidence, classwise)]) / confidence.total
    if units is None:
        skce, (pvalues, excess) = float(draws["skce"][0]), _exact_tests(draws, gaps, slope)
    else:
        skce = kernel.of_real_labels(redraws.count_blocks(len(y)), rng)
        pvalues, excess = cluster_test(y, proba, units, weights)

    bootstrap = shared_bootstrap(rows, rng)
    methods = {"mean": bootstrap.mean_interval, "share": bootstrap.share_interval}
    intervals = {}
    for name, metric in options.metrics.items():
        if metric.interval and not np.isnan(values := measure(metric, y, proba, options)).any():
            intervals[name] = methods[metric.interval](values)
    intervals["ece"] = bootstrap.binned_interval(confidence, y)
    intervals["classwise_ece"] = bootstrap.binned_interval(classwise, y)
    square = squared_ce(rows, options.n_bins)
    parts = corp_decomposition(y, proba, sample_weight=weights)
    scores = {
        **(decisions.outcomes(rows, rows.costs, bootstrap) if rows.costs else {}),
        **(risk_scores(rows) if rows.is_binary else {}),
        **score(rows, options),
        "smooth_ece": float(draws["smooth_ece"][0]),
        "skce": skce,
        "debiased_ce": max(square, 0) ** 0.5,
        "debiased_ce_squared": square,
        "confidence_gap": float(gaps[0, 0]),
        "brier_miscalibration": parts.miscalibration,
        "brier_discrimination": parts.discrimination,
        "brier_uncertainty": parts.uncertainty,
        **{f"{name}_low": interval.low for name, interval in intervals.items()},
        **{f"{name}_high": interval.high for name, interval in intervals.items()},
        **{f"{name}_floor": float(draws[name][1:].mean()) for name in WITH_FLOOR},
        **pvalues,
    }
    if weights is not None:
        scores["n_effective"] = effective_size(len(y), weights, rows.groups)
        scores["n_errors"] = int((~rows.correct).sum())
    return scores, excess, make_diagrams(rows, confidence, classwise, rng)


def _exact_tests(
    draws: dict[str, NDArray], gaps: NDArray, slope: redraws.SlopeError | None
) -> CalibrationTests:
    """From redrawn labels, for independent rows without weights."""
    tested = [*NOTIONS.values(), *["calibration_slope"] * bool(slope)]
    alone = {name: CalibrationTest.from_draws(draws[name]).pvalue for name in tested}
    pvalues = {f"{name}_pvalue": alone[name] for name in NOTIONS.values()} | {
        "calibration_pvalue": joint_pvalue([draws[name] for name in tested]),
        "confidence_gap_pvalue": joint_pvalue(np.abs(gaps[:1])),
        "class_gap_pvalue": joint_pvalue(np.abs(gaps[1:])),
        "calibration_slope_pvalue": alone.get("calibration_slope", np.nan),
    }
    signed = np.vstack([slope.signed if slope else 0 * gaps[0], gaps])
    return pvalues, signed[:, 0] / np.maximum(signed[:, 1:].std(axis=1), TIE)


def _direction(scores: dict[str, float], excess: NDArray) -> dict[str, Any]:
    """Say which way the model errs most clearly, should it be shown to be miscalibrated."""
    slope, confidence, classes = excess[0], excess[1], excess[2:]
    is_biased = scores.get("class_gap_pvalue", 1) <= LEVEL
    clearest_bias = np.abs(classes).max() if is_biased else 0
    too_sure = max(
        confidence * (scores.get("confidence_gap_pvalue", 1) <= LEVEL),
        slope * (scores.get("calibration_slope_pvalue", 1) <= LEVEL),
        key=abs,
    )
    # A model that always predicts one class has equal z-scores, and reads better as biased.
    if abs(too_sure) > 1.001 * clearest_bias:
        return {"kind": "overconfident" if too_sure > 0 else "underconfident"}
    if not is_biased:
        return {"kind": "mixed"}
    # Of two classes, one's surplus is the other's lack.
    if len(classes) == 2 or classes.max() >= -classes.min():
        return {"kind": "biased towards", "class": int(classes.argmax())}
    return {"kind": "biased against", "class": int(classes.argmin())}
