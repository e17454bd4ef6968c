"""All that one model's test predictions show: scores, their uncertainty, and diagrams' numbers."""

import pickle
from functools import lru_cache, partial
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench import metrics
from qbench.metrics.calibration import redraws
from qbench.metrics.calibration.binned import squared_ce_between
from qbench.metrics.calibration.consistency import TIE, CalibrationTest, joint_pvalue
from qbench.metrics.calibration.corp import band_of_draws
from qbench.metrics.clusters import (
    CalibrationTests,
    cluster_test,
    independent_units,
    slope_direction,
)
from qbench.metrics.comparison import LEVEL
from qbench.metrics.intervals import N_BOOTSTRAPS, Bootstrap
from qbench.metrics.weights import check_weights, effective_size
from qbench.verdicts.assessing import decisions
from qbench.verdicts.assessing.predictions import Predictions
from qbench.verdicts.assessing.risk_view import risk_diagrams, risk_scores
from qbench.verdicts.options import Scoring
from qbench.verdicts.scoring import class_scores, mean_scores, measure, score, without_nan
from qbench.verdicts.shapes import Assessment, Scores

MAX_CLASS_DIAGRAMS = 30
BAND_POINTS, BAND_DRAWS = 50, 399
WITH_FLOOR = ["ece", "ece_adaptive", "ece_equal_mass", "classwise_ece", "mce", "smooth_ece"]
TESTED = ["ece", "classwise_ece", "skce"]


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
    worst = direction.get("class", _worst_class(by_class, repeats[0].positive))
    classes = (class_scores(r.y, r.proba, options, r.sample_weight) for r in repeats)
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


class _Redrawn:
    """Every statistic of some rows, for their real labels and for redrawn ones."""

    def __init__(self, rows: Predictions, options: Scoring, rng: np.random.Generator) -> None:
        y, proba, groups, weights = rows.y, rows.proba, rows.groups, rows.sample_weight
        n_bins, by_confidence = options.n_bins, partial(redraws.ConfidenceError, proba)
        self.confidence = by_confidence(n_bins, closed=options.ece_closed)
        self.classwise = redraws.ClasswiseError(proba, n_bins)
        statistics: dict[str, redraws.Statistic] = {
            "ece": self.confidence,
            "ece_equal_mass": by_confidence(n_bins, "equal_mass", weights=weights),
            "ece_adaptive": by_confidence(n_bins, "adaptive", weights=weights),
            "classwise_ece": self.classwise,
            "smooth_ece": redraws.SmoothError(proba),
        }
        self.slope = None
        if groups is None and weights is None:
            statistics["skce"] = redraws.KernelError(proba)
            if (direction := slope_direction(proba)) is not None:
                statistics["slope"] = self.slope = redraws.SlopeError(proba, direction)
        redraws.redraw(statistics.values(), y, proba, groups, options.n_resamples, rng, weights)
        self.draws = {name: statistic.values() for name, statistic in statistics.items()}
        self.draws["mce"] = self.confidence.largest_gaps()
        self.tests = {name: CalibrationTest.from_draws(v) for name, v in self.draws.items()}
        # Mean probability minus frequency in each draw: first the confidence's, then each class's.
        surplus = [error.surplus().sum(axis=1) for error in (self.confidence, self.classwise)]
        self.gaps = -np.vstack(surplus) / self.confidence.total

    def test(self) -> CalibrationTests:
        """Exact, if the rows are independent and have no weights."""
        confidence, classwise, vector = (self.tests[name].pvalue for name in TESTED)
        joint, slope, too_extreme = [self.draws[name] for name in TESTED], np.nan, 0.0
        if self.slope:
            joint.append(self.draws["slope"])
            slope, signed = self.tests["slope"].pvalue, self.slope.signed
            too_extreme = signed[0] / max(signed[1:].std(), TIE)
        return CalibrationTests(
            confidence,
            classwise,
            vector,
            joint=joint_pvalue(joint),
            confidence_gap=joint_pvalue(np.abs(self.gaps[:1])),
            class_gap=joint_pvalue(np.abs(self.gaps[1:])),
            excess=self.gaps[:, 0] / np.maximum(self.gaps[:, 1:].std(axis=1), TIE),
            slope=slope,
            too_extreme=too_extreme,
        )


def _assess(rows: Predictions, options: Scoring) -> tuple[Scores, NDArray, dict[str, Any]]:
    y, proba, rng = rows.y, rows.proba, np.random.default_rng(rows.seed)
    whole, weights = _Redrawn(rows, options, rng), rows.sample_weight
    confidence, classwise = whole.confidence, whole.classwise
    if (units := independent_units(rows.groups, weights)) is None:
        tests, skce = whole.test(), whole.tests["skce"].statistic
        square = metrics.debiased_ce(y, proba, n_bins=options.n_bins, squared=True)
    else:
        tests = cluster_test(y, proba, units, weights)
        skce = redraws.kernel_error_between(y, proba, units, rng, weights)
        square = squared_ce_between(y, proba, units, options.n_bins, weights)

    bootstrap = _shared_bootstrap(pickle.dumps((len(y), rows.groups, N_BOOTSTRAPS, rng, weights)))
    methods = {"mean": bootstrap.mean_interval, "share": bootstrap.share_interval}
    intervals = {}
    for name, metric in options.metrics.items():
        if metric.interval and not np.isnan(values := measure(metric, y, proba, options)).any():
            intervals[name] = methods[metric.interval](values)
    intervals["ece"] = bootstrap.binned_interval(confidence, y)
    intervals["classwise_ece"] = bootstrap.binned_interval(classwise, y)
    for_use = decisions.outcomes(rows, rows.costs, bootstrap) if rows.costs else {}
    parts = metrics.corp_decomposition(y, proba, sample_weight=weights)
    scores = {
        **for_use,
        **(risk_scores(rows) if rows.is_binary else {}),
        **score(y, proba, options, rows.positive, weights),
        "smooth_ece": whole.tests["smooth_ece"].statistic,
        "skce": skce,
        "debiased_ce": max(square, 0) ** 0.5,
        "debiased_ce_squared": square,
        "confidence_gap": float(whole.gaps[0, 0]),
        "brier_miscalibration": parts.miscalibration,
        "brier_discrimination": parts.discrimination,
        "brier_uncertainty": parts.uncertainty,
        **{f"{name}_low": interval.low for name, interval in intervals.items()},
        **{f"{name}_high": interval.high for name, interval in intervals.items()},
        **{f"{name}_floor": whole.tests[name].noise_floor for name in WITH_FLOOR},
        "ece_pvalue": tests.confidence,
        "classwise_ece_pvalue": tests.classwise,
        "skce_pvalue": tests.vector,
        "calibration_pvalue": tests.joint,
        "confidence_gap_pvalue": tests.confidence_gap,
        "class_gap_pvalue": tests.class_gap,
        "calibration_slope_pvalue": tests.slope,
    }
    diagrams: dict[str, Any] = {
        "confidence": _diagrams(confidence)[0],
        "classes": _diagrams(classwise),
        "confusion_matrix": metrics.confusion_matrix(y, proba).tolist(),
    }
    if rows.is_binary:
        diagrams["risk"] = risk_diagrams(rows, for_use.get("threshold", 0))
    if weights is not None:
        scores["n_effective"] = effective_size(len(y), weights, rows.groups)
        scores["n_errors"] = int((proba.argmax(axis=1) != y).sum())
        matrix = metrics.confusion_matrix(y, proba, sample_weight=weights)
        diagrams["weighted_confusion_matrix"] = matrix.round(6).tolist()
    if units is not None:
        diagrams["corp_band"] = _corp_band(rows, rng)
    return scores, np.append(tests.too_extreme, tests.excess), diagrams


def _corp_band(rows: Predictions, rng: np.random.Generator) -> list[list[float]]:
    """The report draws this band itself if the rows are independent and have no weights."""
    kind = redraws.ClasswiseError if rows.is_binary else redraws.ConfidenceError
    error = kind(rows.proba, BAND_POINTS, "equal_mass")
    redraws.redraw([error], rows.y, rows.proba, rows.groups, BAND_DRAWS, rng, rows.sample_weight)
    view = rows.positive if rows.is_binary else 0
    filled = error.counts[view] > 0
    mass, hits = (sums[view, filled].T[1:] for sums in np.broadcast_arrays(error.mass, error.hits))
    points = error.means(error.promised)[view, filled, 0]
    return np.round([points, *band_of_draws(mass, hits)], 6).tolist()


@lru_cache(maxsize=1)
def _shared_bootstrap(arguments: bytes) -> Bootstrap:
    """Draw the resamples once for all models, where there is one repeat. A set takes up to 80 MB.

    Pickled, arrays and generators compare by value.
    """
    return Bootstrap(*pickle.loads(arguments))


def _direction(scores: dict[str, float], excess: NDArray) -> dict[str, Any]:
    """Say which way the model errs most clearly, should it be shown to be miscalibrated.

    `excess` has z-scores: of too extreme a slope, then of mean probability minus frequency for the
    confidence and for each class.
    """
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


def _worst_class(diagrams: list[dict[str, list]], positive: int) -> int:
    """The class with the largest calibration error. Two classes have the same."""
    errors = [
        np.abs(np.subtract(bins["probability"], bins["outcome"]))
        @ bins.get("weight", bins["count"])
        for bins in diagrams
    ]
    return positive if len(diagrams) == 2 else int(np.argmax(errors))


def _diagrams(error: redraws.Binned) -> list[dict[str, list]]:
    """The filled bins of each view's reliability diagram."""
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
