"""Test whether a model's probabilities have moved.

The final model is not the one that made the held-out predictions. It has seen more rows, so it may
be sharper, or have other ties. A direct comparison would find that, and not a change in the data.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.comparison import LEVEL
from qbench.monitor.columns import Sample, compare_columns
from qbench.monitor.shares import share_pvalues
from qbench.monitor.words import ratio, size_in_words
from qbench.saved.model import SavedModel
from qbench.study.training.calibration import apply_calibrator
from qbench.verdicts.options import RAW

# Equal rows can get other last digits in another batch, and must still tie.
DECIMALS = 5
MAX_IN_SAMPLE = 20_000


def check_predictions(
    model: SavedModel, calibrator: str, training: Sample, new: Sample, proba: NDArray
) -> dict[str, Any]:
    def calibrated(raw: NDArray) -> NDArray:
        own = raw if calibrator == RAW else apply_calibrator(model.calibrators[calibrator], raw)
        return model.updated(own)

    def means(before: NDArray, now: NDArray) -> dict[str, float]:
        return {"before": float(before.mean()), "now": float(now.mean())}

    stored, rng, confidence = model.stored_arrays(), np.random.default_rng(0), None
    carried = stored.get("held_out_groups"), stored.get("held_out_weight")
    held_out = Sample.drawn(stored["held_out_proba"], training.group_size, *carried)
    expected = calibrated(held_out.values)
    if n_fits := _n_fits(model):
        raw, fit_of = np.empty_like(proba), rng.permutation(len(proba)) % n_fits
        for j in np.unique(fit_of):
            raw[fit_of == j] = model.predict_by_fit(new.values[fit_of == j], j)
        # Before the calibrator, which was fitted on the held-out predictions.
        pvalue = same_fits_pvalue(held_out, replace(new, values=raw))
        confidence = means(expected.max(axis=1), calibrated(raw).max(axis=1))
    else:
        seen = training.select(rng.permutation(len(training.values))[:MAX_IN_SAMPLE])
        is_raw = calibrator == RAW and not model.spec.adjustment
        raw = proba if is_raw else model.before_update(new.values)
        in_sample = replace(seen, values=model.before_update(seen.values))
        pvalue = means_pvalue(held_out, replace(new, values=raw), in_sample)
    pairs = list(map(means, expected.T, proba.T))
    size = max(abs(pair["now"] - pair["before"]) for pair in (*pairs, confidence) if pair)
    return {
        "moved": pvalue <= LEVEL,
        "pvalue": pvalue,
        "compared": "distributions" if n_fits else "means",
        "size": size,
        # A rare class's mean can double by a small step. At 50%, both measures are the same.
        "magnitude": size_in_words(max(size, *(abs(ratio(**pair)) / 2 for pair in pairs))),
        "mean_probability": dict(zip(model.spec.description["classes"], pairs, strict=True)),
        "mean_confidence": confidence,
    }


def _n_fits(model: SavedModel) -> int:
    """How many fits made the held-out predictions, or 0 if the model has not kept them all."""
    if model.members:
        return model.spec.n_inner_fits * all(map(_n_fits, model.members))
    return model.spec.n_inner_fits or int(model.has_validation_rows)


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
