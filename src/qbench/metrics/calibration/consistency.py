"""Tests by consistency resampling (Bröcker and Smith 2007; Vaicenavicius et al. 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbench.metrics.arguments import check_choice, check_count
from qbench.metrics.calibration.binned import Binning
from qbench.metrics.calibration.kernel import KernelError
from qbench.metrics.calibration.redraws import BinnedError, count_blocks, redraw
from qbench.metrics.clusters import cluster_test, independent_units
from qbench.metrics.predictions import Seed, checked

TIE = 1e-12
# The score that tests each notion of calibration.
NOTIONS = {"confidence": "ece", "classwise": "classwise_ece", "vector": "skce"}


@dataclass(frozen=True)
class CalibrationTest:
    """A calibration error, its mean for a calibrated model (the noise floor), and its p-value."""

    statistic: float
    noise_floor: float
    pvalue: float

    @classmethod
    def from_draws(cls, values: NDArray) -> Self:
        """The first value is that of the real labels. It counts too, so p is never 0."""
        pvalue = np.mean(values >= values[0] - TIE)
        return cls(float(values[0]), float(values[1:].mean()), float(pvalue))


def calibration_test(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    notion: Literal["confidence", "classwise", "vector"] = "confidence",
    n_bins: int = 15,
    binning: Binning = "uniform",
    groups: ArrayLike | None = None,
    n_resamples: int = 999,
    random_state: Seed = 0,
) -> CalibrationTest:
    """Compare a calibration error with its values for labels drawn from the probabilities.

    A small p-value is evidence of miscalibration. A large one does not prove calibration: there
    may be too few rows to detect the error.

    Parameters
    ----------
    sample_weight : array of shape (n,), optional
        Sampling weights, which may depend on the label. The p-value then comes from t tests on the
        weighted errors, as with `groups`, and the noise floor is approximate.
    notion : {"confidence", "classwise", "vector"}
        What is tested: the largest probability, by `ece`; each class's, by `classwise_ece`; or
        all together, by `skce`. Above 1,414 rows, `skce` uses random blocks, and at most
        10,000 rows (fewer with over 20 classes).
    n_bins, binning
        As in `bin_table`.
    groups : array of shape (n,), optional
        Rows with the same value, such as one patient's, may depend on each other. The p-value
        then comes from t tests on the groups' summed errors. It is NaN with under three groups.
    n_resamples : int
        Without groups or weights, the smallest possible p-value is 1 / (n_resamples + 1).
    random_state : int, Generator or None
        Seeds the draws.

    Examples
    --------
    >>> result = calibration_test([0, 1] * 50, [[0.9, 0.1]] * 100)
    >>> round(result.statistic, 2), round(result.noise_floor, 2), result.pvalue
    (0.4, 0.02, 0.001)
    """
    rows = checked(y_true, y_proba, labels=labels, sample_weight=sample_weight, groups=groups)
    check_count("n_resamples", n_resamples)
    check_choice("notion", notion, tuple(NOTIONS))
    weights, rng = rows.sample_weight, np.random.default_rng(random_state)
    units = independent_units(rows.groups, weights)
    error: KernelError | BinnedError = KernelError(rows)
    if notion != "vector":
        error = BinnedError(rows.proba, n_bins, binning, "right", weights, notion == "classwise")
    if units is not None and isinstance(error, KernelError):
        test = CalibrationTest(error.of_real_labels(count_blocks(len(units)), rng), 0.0, np.nan)
    else:
        redraw([error], rows, n_resamples, rng)
        test = CalibrationTest.from_draws(error.values())
    if units is None:
        return test
    pvalues = cluster_test(rows.y, rows.proba, units, weights)[0]
    return replace(test, pvalue=pvalues[f"{NOTIONS[notion]}_pvalue"])


def joint_pvalue(statistics: Sequence[NDArray] | NDArray) -> float:
    """Combine several statistics of the same draws into one test, of their largest z-score.

    The real labels are standardised together with the redrawn ones, which keeps the test exact.
    """
    values = np.asarray(statistics)
    spread = np.maximum(values.std(axis=1, keepdims=True), TIE)
    z = (values - values.mean(axis=1, keepdims=True)) / spread
    # A statistic that never varies would otherwise add its rounding errors.
    z[spread[:, 0] <= TIE] = 0
    return CalibrationTest.from_draws(z.max(axis=0).round(9)).pvalue
