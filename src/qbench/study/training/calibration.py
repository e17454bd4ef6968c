"""Apply a study's calibrators to stored predictions. No model is trained for it."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench import calibrators
from qbench.study.config.settings import Calibrator
from qbench.study.results.predictions import FoldPredictions
from qbench.study.training.estimators import accepts
from qbench.study.training.fitting import check_output
from qbench.support.own_code import import_object


def fit_calibrator(
    entry: Calibrator, y: NDArray, proba: NDArray, classes: list[str], folder: Path = Path()
) -> tuple[Any, list[str]]:
    """Return the fitted calibrator, and what it warned of. `folder` holds a user's code."""
    calibrator = import_object(entry.import_path, folder)(**entry.params)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", calibrators.CalibrationWarning)
        if accepts(calibrator.fit, "labels"):
            calibrator.fit(proba.copy(), np.array(classes)[y], labels=classes)
        else:
            calibrator.fit(proba.copy(), y.copy())
    return calibrator, [str(warning.message) for warning in caught]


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
    calibrator, notes = fit_calibrator(entry, fold.held_out.y, fold.held_out.proba, classes)
    return apply_calibrator(calibrator, *fold.by_inner_fit), notes
