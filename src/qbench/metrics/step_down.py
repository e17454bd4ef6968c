"""Which models are worse than the best, by one test over all pairs of their per-row losses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtri

from qbench.metrics import clusters
from qbench.metrics.comparison import LEVEL, NEGLIGIBLE
from qbench.metrics.inputs import number_labels
from qbench.metrics.predictions import Seed
from qbench.metrics.weights import check_weights, weighted

# Pays for the folds' overlapping training sets. It is empirical: see docs/statistics.md.
OVERLAP_FACTOR = 1.25
N_DRAWS = 9_999
POWER = 0.8


class LossComparison(NamedTuple):
    """One value per model.

    Attributes
    ----------
    worse : ndarray of bool
        Whether the model is shown to be worse than the best.
    pvalues : ndarray
        Adjusted for all pairs. They are at most 0.05 for the models that are `worse`.
    upper : ndarray
        The model's expected loss is at most so far above the lowest one. With 95% confidence, this
        holds for all models at once.
    """

    worse: NDArray[np.bool_]
    pvalues: NDArray[np.float64]
    upper: NDArray[np.float64]


def compare_losses(
    losses: ArrayLike,
    *,
    folds: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
) -> LossComparison:
    """Find the models that are worse than the best, and bound the gap of each.

    The other models form a 95% model confidence set (Hansen, Lunde and Nason 2011). The variance
    comes from the rows, also under cross-validation (Bayle et al. 2020).

    Parameters
    ----------
    losses : array of shape (n_rows, n_models)
        Each model's loss on each held-out row, such as its Brier score. Lower is better.
    folds : array of shape (n_rows,), optional
        Under cross-validation, the fold that tested each row.
    groups : array of shape (n_rows,), optional
        Rows with the same value count as one observation. For repeated cross-validation, stack the
        repeats, give each its own fold numbers, and make each original row a group.
    sample_weight : array of shape (n_rows,), optional
        Sampling weights. The means are weighted, and their variance is the sandwich.
    random_state : int, Generator or None
        Seeds the draws from the null distribution.

    Examples
    --------
    >>> losses = np.random.default_rng(0).random((200, 3)) + [0, 0, 0.2]
    >>> compare_losses(losses, random_state=0).worse
    array([False, False,  True])
    """
    values = np.asarray(losses, float)
    if values.ndim != 2 or not values.size:
        raise ValueError(f"losses must have shape (n_rows, n_models), got {values.shape}.")
    if not np.isfinite(values).all():
        row, model = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(f"losses must be finite: row {row} of model {model} is not.")
    folds = None if folds is None else number_labels("folds", folds, len(values))
    groups = None if groups is None else number_labels("groups", groups, len(values))
    gaps = step_down(values, folds, groups, random_state, sample_weight=sample_weight)
    pvalues = gaps.pvalues.min(axis=1)
    return LossComparison(pvalues <= LEVEL, pvalues, gaps.upper.max(axis=1))


class Gaps(NamedTuple):
    """Entry [a, b] of each matrix is about the loss of model a minus that of model b.

    `pvalues` are adjusted, and are small where a is worse than b. `quantile` is the number of
    standard errors that a gap must pass in the first step.
    """

    mean: NDArray
    error: NDArray
    pvalues: NDArray
    quantile: float
    degrees_of_freedom: float

    @property
    def upper(self) -> NDArray:
        return self.mean + self.quantile * self.error

    @property
    def growth_to_settle(self) -> NDArray:
        """How many times the rows would show each gap four times in five, if it is as measured."""
        needed = (self.quantile + ndtri(POWER)) * self.error
        with np.errstate(divide="ignore", invalid="ignore"):
            return (needed / self.mean) ** 2


def step_down(
    losses: NDArray,
    folds: NDArray | None,
    groups: NDArray | None,
    random_state: Seed,
    pairs: NDArray | None = None,
    sample_weight: ArrayLike | None = None,
    reach: NDArray | None = None,
) -> Gaps:
    """Drop every model that a remaining one beats, and repeat with a lower bar until none drops.

    `pairs` marks the ordered pairs to test, or else all. `reach` says how widely each row's loss
    can vary, for the degrees of freedom.
    """
    kept, weights = check_weights(sample_weight, len(losses))
    losses, folds, groups = losses[kept], _renumbered(folds, kept), _renumbered(groups, kept)
    groups = clusters.independent_units(groups, weights)
    n_rows, n_models = losses.shape
    rng, tiny = np.random.default_rng(random_state), NEGLIGIBLE * (np.abs(losses).max() or 1)
    means = np.average(losses, axis=0, weights=weights)
    mean, pvalues = means[:, None] - means, np.ones((n_models, n_models))
    parts = np.ones(n_rows) if groups is None else clusters.variance_parts(groups, weights)
    if reach is not None and np.ptp(reach):
        parts = np.square(weighted(reach[kept], weights))
        parts = parts if groups is None else np.bincount(groups, parts)
    if len(parts) == 1:
        return Gaps(mean, np.where(np.eye(n_models), 0, np.inf), pvalues, 1.0, 0)

    # A normal multiplier for each group gives the same distribution as one for each row of this
    # small matrix, so the draws cost the same on any number of rows.
    root = _covariance_root(losses - means, groups, weights)
    error = row_error = _pair_errors(root)
    if folds is not None and folds.max() > 0:
        fold_error = _fold_errors(losses - means, folds, groups, weights)
        error = OVERLAP_FACTOR * np.maximum(row_error, fold_error)
    statistics = np.where(np.abs(mean) < tiny, 0, mean / np.maximum(error, tiny))

    # Student's t in place of the normal distribution, which matters for few groups or rows.
    freedom = clusters.degrees_of_freedom(parts)
    draws = root.T @ rng.standard_normal((len(root), N_DRAWS))
    draws *= np.sqrt(freedom / rng.chisquare(freedom, N_DRAWS))
    scales = np.where(row_error < tiny, np.inf, row_error)

    remaining = np.ones((n_models, n_models), bool) if pairs is None else pairs.copy()
    null = _largest_null_values(draws, scales, remaining)
    quantile = float(null[-round(LEVEL * (N_DRAWS + 1))])
    # No p-value is below the sign test's, though every row may show the same difference.
    lowest = 2.0 ** (1 - len(parts))
    while True:
        tails = 1 - np.searchsorted(null, statistics[remaining]) / (N_DRAWS + 1)
        pvalues[remaining] = np.maximum(tails.round(12), lowest)
        beaten = remaining & (pvalues <= LEVEL)
        if not (dropped := beaten.any(axis=1)).any():
            return Gaps(mean, error, pvalues, quantile, freedom)
        # A step is reached only at a level at which the steps before it dropped these models.
        lowest = pvalues[dropped].min(axis=1).max()
        remaining[dropped] = remaining[:, dropped] = False
        null = _largest_null_values(draws, scales, remaining)


def _renumbered(codes: NDArray | None, kept: NDArray | slice) -> NDArray | None:
    return None if codes is None else np.unique(codes[kept], return_inverse=True)[1]


def _covariance_root(centred: NDArray, groups: NDArray | None, weights: NDArray | None) -> NDArray:
    """Return R, such that RᵀR is the covariance of the columns' means."""
    totals, sizes = (centred, 1) if groups is None else _totals(centred, groups, weights)
    # The factor under the root removes the bias of centring.
    parts = totals / (len(centred) * np.sqrt(np.maximum(1 - sizes / len(centred), NEGLIGIBLE)))
    return np.asarray(np.linalg.qr(parts, mode="r"))


def _pair_errors(root: NDArray) -> NDArray:
    return squareform(pdist(root.T))


def _fold_errors(
    centred: NDArray, folds: NDArray, groups: NDArray | None, weights: NDArray | None
) -> NDArray:
    """The error by the folds' means. It catches a fit that went wrong, which the rows do not."""
    means = np.divide(*_totals(centred, folds, weights))
    variances = _pair_errors(means - means.mean(axis=0)) ** 2 / (len(means) * (len(means) - 1))
    if groups is not None:
        # Under repeats, folds share their test rows. Add the variance that this hides from them.
        apart = np.unique(groups * len(means) + folds, return_inverse=True)[1]
        whole, seen = (
            _pair_errors(_covariance_root(centred, g, weights)) ** 2 for g in (groups, apart)
        )
        variances += np.maximum(whole - seen, 0)
    return np.sqrt(variances)


def _totals(values: NDArray, codes: NDArray, weights: NDArray | None) -> tuple[NDArray, NDArray]:
    """Return the sums of each code's rows, and their number or weight as a column."""
    return clusters.group_sums(weighted(values, weights), codes), np.bincount(codes, weights)[
        :, None
    ]


def _largest_null_values(draws: NDArray, scales: NDArray, pairs: NDArray) -> NDArray:
    """Return each draw's largest standardised gap among the pairs, in ascending order."""
    largest = np.zeros(N_DRAWS)
    for model, others in enumerate(pairs):
        gaps = (draws[model] - draws[others]) / scales[model, others, None]
        np.maximum(largest, gaps.max(axis=0, initial=0), out=largest)
    return np.sort(largest)
