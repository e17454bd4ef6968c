"""Apply a study's calibrators to stored predictions. No model is trained for it."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench import calibrators
from qbench.estimator.weights import fit_weights, resample
from qbench.study.config.settings import Calibrator
from qbench.study.results.predictions import FoldPredictions, Part
from qbench.study.training.estimators import accepts
from qbench.study.training.fitting import check_output
from qbench.support import progress
from qbench.support.errors import is_out_of_memory
from qbench.support.own_code import import_object

N_PARTS = 3


def fit_calibrator(
    entry: Calibrator, held_out: Part, classes: list[str], folder: Path = Path()
) -> tuple[Any, list[str]]:
    """Return the fitted calibrator, and what it warned of. `folder` holds a user's code."""
    calibrator, extras = import_object(entry.import_path, folder)(**entry.params), dict[str, Any]()
    if (weights := fit_weights(held_out.sample_weight)) is not None:
        if accepts(calibrator.fit, "sample_weight"):
            extras["sample_weight"] = weights
        else:
            held_out = held_out.select(resample(held_out.y, weights))
    y = held_out.y.copy()
    if accepts(calibrator.fit, "labels"):
        y, extras["labels"] = np.array(classes)[y], classes
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", calibrators.CalibrationWarning)
        calibrator.fit(held_out.proba.copy(), y, **extras)
    return calibrator, [str(warning.message) for warning in caught]


def cross_calibrated(
    entry: Calibrator,
    held_out: Part,
    groups: NDArray,
    classes: list[str],
    seed: int,
    folder: Path = Path(),
) -> NDArray | None:
    """Map each row with a fit on other rows. Return None if the rows are too few for that."""
    parts, proba = _deal(held_out.y, groups, seed), np.empty_like(held_out.proba)
    try:
        for part in np.unique(parts):
            out = parts == part
            calibrator = fit_calibrator(entry, held_out.select(~out), classes, folder)[0]
            proba[out] = apply_calibrator(calibrator, held_out.proba[out])
    except Exception as error:
        if is_out_of_memory(error):
            raise
        # It has worked on all of these rows, so a part lacks a class or is too small for it.
        progress.step(f"{entry.name} cannot be judged on so few rows: {error}")
        return None
    return proba


def _deal(y: NDArray, groups: NDArray, seed: int) -> NDArray:
    """Deal whole groups into parts, class by class. This works however rare a class is."""
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.RandomState(seed).permutation(len(first_rows))
    ordered = shuffled[np.argsort(y[first_rows[shuffled]], kind="stable")]
    return np.argsort(ordered)[group_of] % N_PARTS


def apply_calibrator(calibrator: Any, *by_fit: NDArray) -> NDArray:
    """Map the probabilities of each fit, and average them.

    A calibrator holds only for the fits whose outputs it saw. A refit can be biased in another way.
    """
    outputs = (np.asarray(calibrator.predict_proba(proba.copy())) for proba in by_fit)
    return np.mean([check_output(calibrator, out, by_fit[0].shape) for out in outputs], axis=0)


def recalibrate(
    entry: Calibrator, fold: FoldPredictions, classes: list[str]
) -> tuple[NDArray, list[str]]:
    """Return the fold's calibrated test probabilities, and what the calibrator warned of."""
    calibrator, notes = fit_calibrator(entry, fold.held_out, classes)
    return apply_calibrator(calibrator, *fold.by_inner_fit), notes
