"""Calibration statistics and temperature scaling, beside other libraries that compute the same.

Those libraries are in the dependency group `peers`: uv sync --frozen --inexact --group peers
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
import probcal.metrics
import pycalib.metrics
import relplot.metrics
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from benchmarks.speed.timing import Row, best_seconds
from qbench import metrics
from qbench.calibrators import Temperature

N_CLASSES = 10
N_BINS = 15
N_RESAMPLES = 1000
TRUE_TEMPERATURE = 1.5


def rows(scale: float) -> Iterator[Row]:
    y, proba = overconfident_predictions(max(1000, round(1_000_000 * scale)))
    yield top_label_ece(y, proba)
    yield classwise_ece(y, proba)
    yield resampled_ece(*overconfident_predictions(max(1000, round(10_000 * scale))))
    yield temperature(y, proba)


def overconfident_predictions(n_rows: int) -> tuple[NDArray, NDArray]:
    rng = np.random.default_rng(0)
    logits = 3 * rng.normal(size=(n_rows, N_CLASSES))
    y = (logits / TRUE_TEMPERATURE + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return y, softmax(logits, axis=1)


def confidence_pairs(y: NDArray, proba: NDArray) -> tuple[NDArray, NDArray]:
    """The input of the libraries for two classes. Picking by index is faster than a second pass."""
    predicted = proba.argmax(axis=1)
    return proba[np.arange(len(y)), predicted], predicted == y


def top_label_ece(y: NDArray, proba: NDArray) -> Row:
    def ours() -> float:
        return metrics.ece(y, proba, n_bins=N_BINS)

    def peer() -> float:
        return relplot.metrics.binnedECE(*confidence_pairs(y, proba), nbins=N_BINS)

    assert_allclose(ours(), peer(), rtol=1e-9)
    seconds, baseline = best_seconds(ours, peer, repeats=9)
    what = f"Top-label ECE, {len(y):,} rows, {N_CLASSES} classes, with input checks"
    return Row(what, seconds, "relplot's binnedECE with the argmax", baseline, min_speedup=1)


def classwise_ece(y: NDArray, proba: NDArray) -> Row:
    def ours() -> float:
        return metrics.classwise_ece(y, proba, n_bins=N_BINS)

    def peer() -> float:
        return pycalib.metrics.classwise_ECE(y, proba, bins=N_BINS)

    # pycalib stretches its edges by 1e-8, which may move a row to the next bin.
    assert_allclose(ours(), peer(), atol=1 / len(y))
    seconds, baseline = best_seconds(ours, peer)
    what = f"Class-wise ECE, {len(y):,} rows, {N_CLASSES} classes"
    return Row(what, seconds, "pycalib's classwise_ECE", baseline, min_speedup=8)


def resampled_ece(y: NDArray, proba: NDArray) -> Row:
    """Both sides give a 95% interval. Ours redraws the labels as often as it resamples.

    The methods are each library's own: ours has uniform bins, and draws at most 5,000 bundles.
    """
    confidence, correct = confidence_pairs(y, proba)

    def ours() -> metrics.Interval:
        return metrics.confidence_interval(y, proba, score="ece", n_resamples=N_RESAMPLES)

    def peer() -> probcal.metrics.MetricReport:
        return probcal.metrics.evaluate(
            correct, confidence, metrics=["ece"], n_boot=N_RESAMPLES, stratify=False
        )

    # probcal resamples only bins of equal mass, and the two intervals differ by design.
    interval, report = ours(), peer()
    # The libraries put the rows that do not divide evenly into different bins.
    even = slice(len(y) - len(y) % N_BINS)
    theirs = probcal.metrics.ece(correct[even], confidence[even])
    assert_allclose(metrics.ece(y[even], proba[even], binning="equal_mass"), theirs)
    assert_allclose(interval.value, probcal.metrics.ece(correct, confidence, strategy="width"))
    assert interval.low < report.values[0] < interval.high
    seconds, baseline = best_seconds(ours, peer)
    what = f"Interval of ECE from {N_RESAMPLES:,} resamples, {len(y):,} rows"
    return Row(what, seconds, "probcal's bootstrap of single rows", baseline, min_speedup=10)


class GivenLogits(ClassifierMixin, BaseEstimator):
    """A classifier that costs nothing: its input is its output."""

    def fit(self, logits: NDArray, y: NDArray) -> Self:
        self.classes_ = np.arange(logits.shape[1])
        return self

    def decision_function(self, logits: NDArray) -> NDArray:
        return logits

    def predict(self, logits: NDArray) -> NDArray:
        return logits.argmax(axis=1)


def temperature(y: NDArray, proba: NDArray) -> Row:
    logits = np.log(proba)
    frozen = FrozenEstimator(GivenLogits().fit(logits, y))
    # The default five folds would only add copying, since a frozen model is not fitted again.
    one_fold = [(np.arange(0), np.arange(len(y)))]

    def ours() -> Temperature:
        return Temperature().fit(proba, y)

    def peer() -> CalibratedClassifierCV:
        return CalibratedClassifierCV(frozen, method="temperature", cv=one_fold).fit(logits, y)

    head = slice(1000)
    assert_allclose(ours().predict_proba(proba[head]), peer().predict_proba(logits[head]), 1e-5)
    seconds, baseline = best_seconds(ours, peer)
    what = f"Temperature fit, {len(y):,} rows, {N_CLASSES} classes"
    return Row(what, seconds, "scikit-learn's CalibratedClassifierCV", baseline, min_speedup=4)
