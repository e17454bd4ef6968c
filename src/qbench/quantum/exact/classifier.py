"""ExactQMC: measurements with exact kernels, weighted by how well they predict left-out rows."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp, softmax
from sklearn.utils import check_random_state, gen_batches

from qbench.estimator.arguments import Count, PerRow, Seed, from_fields
from qbench.estimator.classifier import ALLOW_NAN
from qbench.estimator.weights import in_population, split_by_class, weighted_rows
from qbench.grouping.codes import joined, read_groups
from qbench.grouping.copies import partial_copies
from qbench.grouping.near import near_copies
from qbench.quantum.base import MeasurementClassifier
from qbench.quantum.exact.cells import Cells, LocalMixedFactors, LocalPureFactor
from qbench.quantum.exact.factors import (
    ColumnFactors,
    Factors,
    MixedFactors,
    PureFactor,
    Refittable,
)
from qbench.quantum.exact.learned import LearnedFactor
from qbench.quantum.exact.levels import FEW_LEVELS, Expansion, LevelFactors
from qbench.quantum.exact.linear import LinearFactors
from qbench.quantum.exact.network import NetworkFactor
from qbench.quantum.exact.powers import fit_concentration, fit_powers
from qbench.quantum.exact.rows import (
    ColumnScale,
    Layout,
    class_shares,
    count_cases,
    distinct_rows,
    find_rows,
    row_weights,
    scale_columns,
    without_gaps,
)
from qbench.quantum.exact.widths import (
    ROUNDING,
    Distances,
    fit_widths,
    kernel_blocks,
    typical_distance,
)

FACTORS = ("mixed", "pure", "columns")
# Size limits of the table of log ratios that the powers are fitted on, and of one block of it.
MAX_CELLS, MAX_BLOCK_CELLS = 40_000_000, 4_000_000
MIN_LEFT_OUT = 500


@from_fields
class ExactQMC(MeasurementClassifier):
    """A density-matrix classifier that needs no search, fitted by leave-one-out likelihood.

    P(k | x) ∝ π_k e^(b_k) Π_m r_mk(x)^(β_m). Each r_mk is the score of class k when one density
    matrix is measured at x, divided by its score in an uninformative state. Identical rows, near
    copies and the rows of a group are left out together. The columns need no scaling, and may
    hold NaN.

    Parameters
    ----------
    factors : sequence of {"mixed", "pure", "columns"}
        The density matrices. "mixed" is QMC's mixed state. "pure" has its pure state after a
        whitening filter, also with a learned feature map. "columns" has a mixed state for each
        column alone and for pairs of categories, and thermal states: linear ones, and above 1,000
        rows that of a network.
    n_landmarks : int
        A pure state of all rows lies in the span of at most this many. Above 1,000 rows, each cell
        of nearby rows also has a pure state of its own.
    n_left_out : int
        At most this many rows are left out in turn to fit the powers β.
    categorical_features : array-like of bool or int, or None
        The columns whose numbers are the codes of levels, with no order. NaN is a level too.
    random_state : int, RandomState or None
        Draws those rows, the folds, the cells and the start of the network.

    Attributes
    ----------
    column_weights_ : ndarray
        What each scaled column is multiplied by before distances are taken. Categories and missing
        values add columns.
    powers_ : ndarray
        β, in the order of `factors_`.
    concentration_ : float
        α. A row that occurred n times in training, n_k in class k, gets (n_k + α P_k) / (n + α).

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [0.3], [2.0], [2.1], [2.2], [2.3]]
    >>> ExactQMC().fit(X, list("aaaabbbb")).predict([[0.15], [1.9]])
    array(['a', 'b'], dtype='<U1')
    """

    keeps_training_rows = "it predicts from the training rows themselves"
    max_levels: ClassVar[int] = 2**24  # the last whole number that float32 holds exactly
    _input = MeasurementClassifier._input | ALLOW_NAN
    # So many that each cell gets some rows at once.
    _block_rows = 16_384
    _bend: ClassVar[float | None] = 4
    _many_rows: ClassVar[float] = 1000
    _column_power_deviation = 0.5
    # In standard errors: with no powers per row, and with one or more.
    _power_thresholds = (0.5, 2.0)

    factors: Sequence[str] = FACTORS
    n_landmarks: Count = 1000
    n_left_out: Count = 15_000
    categorical_features: ArrayLike | None = None
    random_state: Seed = None

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None, groups: PerRow = None
    ) -> Self:
        """Fit on X, shape (n_samples, n_features), labels y, and any sampling weights.

        Rows with the same value in `groups` are left out together, so the probabilities hold for
        new groups. Without it, the groups are the near copies that chance does not explain.
        """
        if isinstance(self.factors, str) or not self.factors or set(self.factors) - set(FACTORS):
            raise ValueError(f"factors must be a list from {FACTORS}, got {self.factors!r}.")
        rows, indices, weights = self._read_training_rows(X, y, sample_weight)
        groups, is_category = weighted_rows(sample_weight, groups)[1], self._categorical_mask()
        self.expansion_ = Expansion(rows, is_category)
        if groups is None:
            measured = rows[:, ~is_category]
            groups = joined(near_copies(measured, indices), partial_copies(measured, indices)[0])
        codes = read_groups(groups, len(rows))
        distinct = distinct_rows(self.expansion_(rows)[0])[0]
        self.scales_ = [ColumnScale(column, self._bend) for column in distinct.T]
        self.rows_, places = distinct_rows(self._prepare(rows, rows.dtype))
        self._class_weights, within = split_by_class(indices, weights)
        self.counts_, copy_weights = count_cases(places, indices, codes, within)
        Y = self._weighted_shares() * copy_weights
        sampling = np.average(copy_weights, axis=1, weights=self.counts_, keepdims=True)
        prior, rng = class_shares(Y), check_random_state(self.random_state)

        # Shuffle the order of first appearance. The order of `rows_` changes with rounding errors.
        first = np.unique(places, return_index=True)[1]
        layout = Layout.of(self._numbers, Y, codes[first], rng.permutation(np.argsort(first)))
        Y *= layout.weight
        max_rows = max(MIN_LEFT_OUT, MAX_CELLS // self._cells_per_row())
        left_out, log_ratios = self._fit_factors(
            Y, sampling, layout, min(self.n_left_out, max_rows), rng
        )
        deviations = np.concatenate([factor.power_deviations for factor in self.factors_])
        crowding = np.sqrt(len(deviations) / len(left_out))
        threshold = float(np.interp(crowding, (0, 1), self._power_thresholds))
        self.powers_, self.offsets_ = fit_powers(
            log_ratios, Y[left_out], prior, deviations, threshold, sampling[left_out]
        )
        proba = softmax(log_ratios @ self.powers_ + self.offsets_, axis=1)
        copies = self.counts_[left_out], copy_weights[left_out]
        self.concentration_ = fit_concentration(*copies, proba)
        self.counts_ *= copy_weights
        return self

    def _prepare(self, X: NDArray, dtype: np.dtype) -> NDArray:
        """Return the scaled numbers, and after them the categories' codes."""
        numbers, codes = self.expansion_(X.astype(dtype, copy=False))
        return np.hstack([scale_columns(numbers, self.scales_, dtype), codes], dtype=dtype)

    @property
    def _numbers(self) -> NDArray:
        return self.rows_[:, : len(self.scales_)]

    @property
    def _is_large(self) -> bool:
        return len(self.rows_) > self._many_rows

    def _read_by(self, factor: Factors, rows: NDArray) -> NDArray:
        width = len(self.scales_)
        return rows[:, width:] if isinstance(factor, LevelFactors) else rows[:, :width]

    def _weighted_shares(self) -> NDArray:
        shares = self.counts_ / self.counts_.sum(axis=1, keepdims=True)
        return shares * row_weights(self.counts_)[:, None]

    def _fit_factors(
        self, Y: NDArray, sampling: NDArray, layout: Layout, n_left_out: int, rng: RandomState
    ) -> tuple[NDArray, NDArray]:
        """Return the rows that were left out in turn, and their log ratios."""
        X, left_out = np.ascontiguousarray(self._numbers), layout.order[:n_left_out]
        # With a single distinct row, there are no distances.
        wanted = self.factors if len(X) > 1 else ["columns"]
        # Each half of the rows gives column weights, and is scored with those of the other half.
        # Otherwise, many weights could overfit even random labels.
        shares = Y / Y.sum(axis=1, keepdims=True)
        fits = [fit_widths(X, shares, sampling, layout.half(half)) for half in (0, 1)]
        weights, noise = (np.sqrt(first * second) for first, second in zip(*fits, strict=True))
        self.column_weights_ = weights

        others: list[Refittable] = []
        if "pure" in wanted:
            # The weights were fitted for a Laplace kernel, so the Gaussian uses their roots.
            metrics = {"gauss": np.sqrt(weights), "laplace": weights}
            if self._is_large:
                del metrics["laplace"]  # the cells have it, with all rows as landmarks
            for kernel, metric in metrics.items():
                scaled = metric.astype(float) / typical_distance(X * metric)
                others.append(self._pure_factor(Y, scaled, kernel, layout, left_out))
        if "columns" in wanted:
            others.append(ColumnFactors(X, Y, self._column_power_deviation))
        others += self._trained_factors(wanted, X, Y, layout, rng)
        cells = Cells(X, weights, layout.order) if self._is_large else None
        if cells and "pure" in wanted:
            others.append(LocalPureFactor(X, Y, cells))

        def with_mixed(factors: Sequence[Factors], kept: NDArray, widths: tuple) -> list:
            if "mixed" not in wanted:
                return list(factors)
            if cells:
                return [LocalMixedFactors(X, Y, cells.among(kept), *widths), *factors]
            return [MixedFactors(X[kept], without_gaps(Y[kept]), *widths), *factors]

        everyone = np.ones(len(X), bool)
        self.factors_ = with_mixed(others, everyone, (weights, noise))
        rows, log_ratios = [], []
        # One row can be left out in closed form. A group is left out by a fit without its fold.
        parts = layout.folds if layout.has_groups else layout.folds % 2
        for part in np.unique(parts[left_out]):
            scored, other_fit = left_out[parts[left_out] == part], fits[1 - part % 2]
            if layout.has_groups:
                refits = [f.without(self._read_by(f, self.rows_), Y, layout, part) for f in others]
                factors = with_mixed(refits, parts != part, other_fit)
            else:
                factors = with_mixed(others, everyone, other_fit)
            for block in self._blocks(len(scored)):
                rows.append(scored[block])
                own = np.full(len(rows[-1]), -1) if layout.has_groups else rows[-1]
                log_ratios.append(self._measure(factors, self.rows_[rows[-1]], own))
        return np.concatenate(rows), np.concatenate(log_ratios)

    def _trained_factors(
        self, wanted: Sequence[str], X: NDArray, Y: NDArray, layout: Layout, rng: RandomState
    ) -> Iterator[Refittable]:
        if "columns" in wanted:
            yield LinearFactors(X, Y, layout)
        if "pure" in wanted:
            yield LearnedFactor(X, Y, layout, self.n_landmarks, rng)
        if "columns" in wanted and any(self.expansion_.n_levels > FEW_LEVELS):
            yield LevelFactors(self.rows_[:, X.shape[1] :], Y, self.expansion_.n_levels)
        if "columns" in wanted and self._is_large:
            yield NetworkFactor(X, Y, layout, rng)

    def _pure_factor(
        self, Y: NDArray, weights: NDArray, kernel: str, layout: Layout, left_out: NDArray
    ) -> PureFactor:
        X, landmarks = self._numbers, layout.order[-self.n_landmarks :]
        if not layout.has_groups:
            return PureFactor(X, Y, weights, kernel, landmarks, left_out)
        # Beside its near copies, a row would always prefer the smallest ridge.
        rows, places = layout.unrelated, np.arange(len(layout.unrelated))
        ridge = PureFactor(
            X[rows], Y[rows] / layout.weight, weights, kernel, places[-self.n_landmarks :], places
        ).ridge
        return PureFactor(X, Y, weights, kernel, landmarks, left_out[:1], [ridge])

    def _scores(self, X: NDArray) -> NDArray:
        rows = self._prepare(X, self.rows_.dtype)
        own = find_rows(rows, self.rows_)
        seen = self.counts_[own] * (own >= 0)[:, None]
        logits, sizes = np.zeros(seen.shape), [len(f.power_deviations) for f in self.factors_]
        by_factor = np.split(self.powers_, np.cumsum(sizes)[:-1])
        for factor, powers in zip(self.factors_, by_factor, strict=True):
            # The L1 penalty leaves most powers at 0, and those measurements need not be made.
            for block in self._blocks(len(rows)) if (used := powers > 0).any() else ():
                read = self._read_by(factor, rows[block])
                logits[block] += factor.log_ratios(read, own[block], used) @ powers[used]
        scores = seen + self.concentration_ * softmax(logits + self.offsets_, axis=1)
        return in_population(scores, self._class_weights)

    def _log_density(self, X: NDArray) -> NDArray:
        """That of the mixed state."""
        rows = self._prepare(X, self.rows_.dtype)[:, : len(self.scales_)] * self.column_weights_
        squared = Distances(self._numbers * self.column_weights_, ROUNDING)
        blocks = kernel_blocks(len(rows), len(self.rows_))
        return np.concatenate([logsumexp(-np.sqrt(squared(rows[b])), axis=1) for b in blocks])

    def _cells_per_row(self) -> int:
        return len(ColumnFactors.WIDTHS) * len(self.scales_) * len(self.classes_)

    def _blocks(self, n_rows: int) -> Iterator[slice]:
        return gen_batches(n_rows, max(1, MAX_BLOCK_CELLS // self._cells_per_row()))

    def _measure(self, factors: list[Factors], X: NDArray, own: NDArray) -> NDArray:
        ratios = [
            f.log_ratios(self._read_by(f, X), own, np.ones(len(f.power_deviations), bool))
            for f in factors
        ]
        return np.concatenate(ratios, axis=2, dtype=X.dtype)
