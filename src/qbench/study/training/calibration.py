"""Apply a study's calibrators to stored predictions. No model is trained for it."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench import calibrators
from qbench.own_code import import_object
from qbench.study.config.settings import Calibrator
from qbench.study.results.cells import labels_and_probabilities
from qbench.study.training.estimators import accepts
from qbench.study.training.fitting import check_output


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


def apply_calibrator(calibrator: Any, proba: NDArray) -> NDArray:
    return check_output(calibrator, np.asarray(calibrator.predict_proba(proba)), proba.shape)


def recalibrate(
    entry: Calibrator, predictions: pd.DataFrame, classes: list[str]
) -> tuple[NDArray, list[str]]:
    """Return one repeat's test probabilities, each fold's mapped by that fold's own calibrator."""
    test_folds = predictions.loc[predictions["part"] == "test", "fold"].to_numpy()
    raw = labels_and_probabilities(predictions, "test")[1]
    result, notes = np.empty_like(raw), []
    for fold, rows in predictions.groupby("fold"):
        held_out = labels_and_probabilities(rows, "calibration")
        calibrator, warned = fit_calibrator(entry, *held_out, classes)
        result[test_folds == fold] = apply_calibrator(calibrator, raw[test_folds == fold])
        notes += warned
    return result, notes
