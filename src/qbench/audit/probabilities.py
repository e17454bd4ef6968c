"""Check that a file's scores are probabilities, or make them from logits."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from qbench.metrics.inputs import RANGE_TOLERANCE, SUM_TOLERANCE
from qbench.support.errors import QbenchError
from qbench.tables.table import Table

ROUNDED_DECIMALS = (2, 3, 4)
# A text file may have been written from float16, whose row sums have errors up to this size.
USUAL_ROUNDING = SUM_TOLERANCE["float16"]
MAX_ROUNDING = 0.05


def from_logits(table: Table, logits: NDArray, names: list[str], warnings: list[str]) -> NDArray:
    _refuse_cells(table, logits, names, ~np.isfinite(logits), "is not a logit. Fill it in.")
    logits = logits.astype(np.float64)
    sums_to_one = len(names) == 1 or np.allclose(logits.sum(axis=1), 1, atol=MAX_ROUNDING)
    if logits.min() >= 0 and logits.max() <= 1 and sums_to_one:
        raise QbenchError(f"{table.path}: {names[0]!r} holds probabilities already. Omit --logits.")
    if logits.min() >= 0 and np.allclose(logits.sum(axis=1), 100, atol=100 * MAX_ROUNDING):
        raise QbenchError(
            f"{table.path}: {names[0]!r} holds percentages. Divide them by 100, and omit --logits."
        )
    has_one_sign = logits.min() >= 0 or logits.max() <= 0
    if has_one_sign if len(names) == 1 else logits.min() >= 0 and logits.max() <= 1:
        warnings.append(
            f"The logits lie between {logits.min():.3g} and {logits.max():.3g}, which is unusual. "
            "If they are other scores, percentages or log-probabilities, the results are wrong."
        )
    if len(names) == 1:
        return softmax(np.hstack([logits, np.zeros_like(logits)]), axis=1)[:, :1]
    return softmax(logits, axis=1)


def checked(table: Table, values: NDArray, names: list[str], notes: list[str]) -> NDArray:
    """Return probabilities in float64. Rescale a row only if rounding explains its sum."""
    _refuse_cells(table, values, names, np.isnan(values), "is empty. Fill it in, or drop the row.")
    outside = (values < -RANGE_TOLERANCE) | (values > 1 + RANGE_TOLERANCE)
    problem = "is no probability. Declare logits with --logits, and divide percentages by 100."
    _refuse_cells(table, values, names, outside, problem)
    values = values.astype(np.float64, copy=False).clip(0, 1)
    if len(names) == 1:
        return values

    sums = values.sum(axis=1)
    errors = np.abs(sums - 1)
    allowed = USUAL_ROUNDING
    if errors.max() > allowed:
        rounded = (d for d in ROUNDED_DECIMALS if np.allclose(values.round(d), values, 0, 1e-7))
        if (decimals := next(rounded, None)) is not None:
            worst_rounding = len(names) * 0.5 * 10**-decimals
            allowed = np.clip(worst_rounding, allowed, MAX_ROUNDING) + RANGE_TOLERANCE
    if SUM_TOLERANCE["float32"] < errors.max() <= allowed:
        notes.append(f"Rows miss a sum of 1 by up to {errors.max():.2g}, and were rescaled.")
    if (bad := errors > allowed).any():
        raise QbenchError(
            f"{table.path}, {table.place(int(bad.argmax()))}: the probabilities sum to "
            f"{sums[bad.argmax()]:.6g}, and not to 1. Give every class its column and enough "
            "decimals."
        )
    # The other rows keep their last digits, which decide the bin of a value on an edge.
    rescaled = errors > SUM_TOLERANCE["float64"]
    values[rescaled] /= sums[rescaled, None]
    return values


def _refuse_cells(table: Table, values: NDArray, names: list[str], bad: NDArray, why: str) -> None:
    if bad.any():
        row, column = divmod(int(bad.argmax()), len(names))
        value = "the cell" if np.isnan(values[row, column]) else f"{values[row, column]:g}"
        raise QbenchError(f"{table.path}, {table.place(row)}: {value} in {names[column]!r} {why}")
