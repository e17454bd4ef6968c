"""Test whether a model's probabilities have moved, from arrays of shape (rows, classes).

The final model is not the one that made the held-out predictions. It has seen more rows, so it may
be sharper, or have other ties. A direct comparison would find that, and not a change in the data.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qbench.monitor.columns import Sample, compare_columns
from qbench.monitor.shares import share_pvalues

# Equal rows can get other last digits in another batch, and must still tie.
DECIMALS = 5


def same_fits_pvalue(held_out: Sample, new: Sample) -> float:
    """Compare whole distributions. The fits that predicted `held_out` must have predicted `new`."""
    before, now = (replace(each, values=_views(each.values)) for each in (held_out, new))
    found = compare_columns(before, now, [False] * before.values.shape[1])
    return min((change.pvalue for changes in found for change in changes), default=1.0)


def means_pvalue(held_out: Sample, new: Sample, in_sample: Sample) -> float:
    """Compare the mean probabilities alone, where the final model has predicted `new`.

    A mean is tested as a share of rows, which varies at least as much. `in_sample` can only take an
    alarm back: an offset that the final model shows on its own training rows is not the data's.
    """
    *references, now = (each.counts(_classes(each.values)) for each in (held_out, in_sample, new))
    pvalues = np.max([share_pvalues(before, now) for before in references], axis=0)
    is_between = np.prod([now.shares - before.shares for before in references], axis=0) <= 0
    return float(min(np.where(is_between, 1, pvalues).min() * len(pvalues), 1))


def _classes(proba: NDArray) -> NDArray:
    """Of two classes, one says it all."""
    return proba[:, 1:] if proba.shape[1] == 2 else proba


def _views(proba: NDArray) -> NDArray:
    return np.column_stack([_classes(proba), proba.max(axis=1)]).round(DECIMALS)
