"""95% confidence intervals of the main scores."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array
from scipy.special import ndtr, ndtri

from qbench.metrics.arguments import check_choice, check_count
from qbench.metrics.calibration.consistency import TIE
from qbench.metrics.calibration.redraws import BinnedError, redraw
from qbench.metrics.clusters import critical_value
from qbench.metrics.comparison import Z
from qbench.metrics.inputs import row_blocks
from qbench.metrics.predictions import Predictions, Seed, checked
from qbench.metrics.proper import row_brier, row_log_loss
from qbench.metrics.weights import effective_size, normalised, weighted

N_BOOTSTRAPS = 1999
MAX_UNITS = 5000
# If this many errors are expected, 2.5% of samples still show none.
UNSEEN_EVENTS = float(-np.log(0.025))


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


def with_ends(intervals: Mapping[str, Interval]) -> dict[str, float]:
    """Scores and their intervals, under the names of metrics.csv."""
    scores: dict[str, float] = {}
    for name, found in intervals.items():
        scores |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    return scores


def confidence_interval(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    score: Literal["brier", "log_loss", "accuracy", "ece", "classwise_ece"] = "brier",
    n_bins: int = 15,
    groups: ArrayLike | None = None,
    n_resamples: int = N_BOOTSTRAPS,
    random_state: Seed = 0,
) -> Interval:
    """Return a score with its 95% interval. Below 300 rows, it may cover less often than that.

    Brier, log-loss and accuracy get the BCa bootstrap interval; accuracy's is widened to contain
    Wilson's. The two ECEs get a conservative interval of their own, because bootstrap percentiles
    of an absolute gap are biased upwards, and miss a small true value.

    Parameters
    ----------
    sample_weight : array of shape (n,), optional
        Sampling weights. Rows are resampled with equal chances, and keep their weights.
    n_bins : int
        The number of uniform bins of the two ECEs.
    groups : array of shape (n,), optional
        Rows with the same value are resampled together.
    random_state : int, Generator or None
        Seeds the resamples.
    """
    rows = checked(y_true, y_proba, labels=labels, sample_weight=sample_weight, groups=groups)
    check_count("n_resamples", n_resamples)
    check_choice("score", score, ("brier", "log_loss", "accuracy", "ece", "classwise_ece"))
    y, proba, rng = rows.y, rows.proba, np.random.default_rng(random_state)
    bootstrap = Bootstrap(len(y), rows.groups, n_resamples, rng, rows.sample_weight)
    if score == "accuracy":
        return bootstrap.share_interval(rows.correct)
    if score in ("brier", "log_loss"):
        return bootstrap.mean_interval((row_brier if score == "brier" else row_log_loss)(y, proba))
    error = BinnedError(proba, n_bins, by_class=score == "classwise_ece")
    redraw([error], rows, n_resamples, rng)
    return bootstrap.binned_interval(error, y)


def wilson(share: float, n: float) -> tuple[float, float]:
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    margin = Z * (share * (1 - share) / n + Z**2 / (4 * n**2)) ** 0.5 / (1 + Z**2 / n)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)


def variance_of_sum(influence: NDArray, groups: NDArray | None) -> float:
    """The variance of an estimate, from each row's part in its error. Groups are independent."""
    if groups is None:
        return float(influence @ influence)
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], influence)
    return float(totals @ totals) * len(totals) / max(len(totals) - 1, 1)


class Bootstrap:
    """Resamples of the rows, or of whole groups. Equal seeds give every model the same ones."""

    def __init__(
        self,
        n_rows: int,
        groups: NDArray | None,
        n_resamples: int,
        rng: np.random.Generator,
        sample_weight: NDArray | None = None,
    ) -> None:
        self._groups = np.arange(n_rows) if groups is None else groups
        self._weights = weights = normalised(sample_weight)
        self._t = None if groups is None and weights is None else critical_value(groups, weights)
        self.n_effective = effective_size(n_rows, weights)
        n_groups = int(self._groups.max()) + 1
        # Above MAX_UNITS, groups are merged at random into units, which are still independent.
        n_units = min(n_groups, MAX_UNITS)
        self._units = (rng.permutation(n_groups) % n_units)[self._groups]
        self._sizes = np.bincount(self._units, weights)
        # Small integers, since they are much quicker to transpose than floats.
        counts = np.empty((n_resamples, n_units), np.min_scalar_type(n_units))
        for block in row_blocks(n_resamples, n_units):
            drawn = rng.integers(n_units, size=(block.stop - block.start, n_units))
            counts[block] = [np.bincount(units, minlength=n_units) for units in drawn]
        # How often each unit is drawn, with one column per resample.
        self._counts = counts.T.astype(float, order="C")
        self._n_drawn_rows = self._sizes @ self._counts

    def _resampled_means(self, totals: NDArray | csc_array) -> NDArray:
        """Turn totals per unit, along the last axis, into means per resample."""
        return totals @ self._counts / self._n_drawn_rows

    def mean_interval(self, values: NDArray) -> Interval:
        """Efron's (1987) bias-corrected and accelerated interval.

        Few groups give it too little to resample, so with groups or weights it also holds the t
        interval.
        """
        mean = float(np.average(values, weights=self._weights))
        totals = np.bincount(self._units, weighted(values, self._weights))
        influence = totals - mean * self._sizes
        if np.abs(influence).max() <= TIE * abs(mean):
            return Interval(mean, mean, mean)
        unbiased = influence**2 / np.maximum(1 - self._sizes / len(values), TIE)
        influence /= np.abs(influence).max()
        resampled = self._resampled_means(totals)
        ties = np.abs(resampled - mean) <= TIE * abs(mean)
        below = np.where(ties, 0.5, resampled < mean).mean()
        bias = ndtri(np.clip(below, 0.001, 0.999))
        acceleration = np.sum(influence**3) / (6 * np.sum(influence**2) ** 1.5)
        shifted = bias + np.array([-Z, Z])
        levels = ndtr(bias + shifted / (1 - acceleration * shifted))
        low, high = np.quantile(resampled, levels).tolist()
        if self._t:
            margin = self._t * float(np.sqrt(unbiased.sum())) / len(values)
            low = min(low, max(mean - margin, float(values.min())))
            high = max(high, min(mean + margin, float(values.max())))
        return Interval(mean, low, high)

    def share_interval(self, outcomes: NDArray) -> Interval:
        """Widen to Wilson's interval: the bootstrap is too narrow if nearly all rows are right."""
        resampled = self.mean_interval(outcomes)
        low, high = wilson(resampled.value, self.n_effective)
        return Interval(resampled.value, min(resampled.low, low), max(resampled.high, high))

    def binned_interval(self, error: BinnedError, y: NDArray) -> Interval:
        """Bound the true binned error. `error` must already have been passed to `redraw`.

        By the triangle inequality, noise raises the error by at most its own binned size. That is
        taken from the resamples or from the redraws, whichever is larger. Noise lowers the error
        by no more than a signed mean of the gaps, which is about normal.
        """
        n_units, n_bins = len(self._sizes), error.n_bins
        noise, spreads = [], []
        views = error.probabilities.T, error.events.T, error.bins.T, error.surplus()
        for p, event, bins, surplus in zip(*views, strict=True):
            gaps = weighted((y == event) - p, self._weights)
            # Sparse, since a unit's few rows leave most bins empty.
            totals = csc_array((gaps, (bins, self._units)), shape=(n_bins, n_units))
            means = np.bincount(bins, gaps, n_bins)[:, None] / len(y)
            noise.append(np.abs(self._resampled_means(totals) - means).sum(axis=0))
            observed, expected = (
                np.bincount(self._groups, size) for size in (np.abs(gaps), np.sqrt(p * (1 - p)))
            )
            if self._weights is not None:
                expected = np.sqrt(np.square(surplus[:, 1:]).mean(axis=1))
            spreads.append(max(np.linalg.norm(observed), np.linalg.norm(expected)) / len(y))
        draws = error.values()
        margin_down = max(np.quantile(np.mean(noise, axis=0), 0.975), np.quantile(draws[1:], 0.975))
        n_groups = effective_size(len(y), self._weights, self._groups)
        margin_up = max(Z * float(np.mean(spreads)), UNSEEN_EVENTS / n_groups)
        low, high = draws[0] - margin_down, draws[0] + margin_up
        return Interval(float(draws[0]), max(float(low), 0.0), min(float(high), 1.0))


def shared_bootstrap(rows: Predictions, rng: np.random.Generator) -> Bootstrap:
    """Drawn once for all models, from a copy of `rng`. Only the last is kept: it may take 80 MB."""
    return _drawn(pickle.dumps((len(rows.y), rows.groups, N_BOOTSTRAPS, rng, rows.sample_weight)))


@lru_cache(maxsize=1)
def _drawn(arguments: bytes) -> Bootstrap:
    """Pickled, arrays and generators compare by value."""
    return Bootstrap(*pickle.loads(arguments))
