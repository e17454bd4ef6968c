"""A saved model's prediction sets, from the held-out predictions that it was saved with."""

from numbers import Real

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.sets import ROUNDING, prediction_sets, set_thresholds
from qbench.saved.fits import held_out_part
from qbench.saved.model import SavedModel
from qbench.saved.spec import CODE
from qbench.study.training.calibration import apply_calibrator, cross_calibrated
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.verdicts.options import RAW
from qbench.verdicts.wording.words import listing

# A copy without rows stores the thresholds for these. Any other coverage is rounded up.
COVERAGES = np.arange(1, 1000) / 1000
STORED = "set_thresholds_"


def check_coverage(coverage: object) -> None:
    if not (isinstance(coverage, Real) and 0 < float(coverage) <= COVERAGES[-1]):
        raise QbenchError(
            f"The coverage is a share above 0 and up to {COVERAGES[-1]}, such as 0.9 for 90%; got "
            f"{coverage!r}."
        )


def all_thresholds(model: SavedModel) -> dict[str, NDArray]:
    """What a copy without rows needs."""
    return {STORED + name: _thresholds(model, name) for name in (RAW, *model.calibrators)}


def _thresholds(model: SavedModel, calibrator: str) -> NDArray:
    spec, stored = model.spec, model.stored_arrays()
    if not spec.has_rows:
        if STORED + calibrator not in stored:
            raise QbenchError(f"{model.folder} holds nothing to make sets from. Export it again.")
        return stored[STORED + calibrator]
    # An updated model serves rows like its newest ones, whose predictions are calibrated already.
    part = held_out_part(model.update_arrays or stored)
    proba = part.proba
    for entry in (e for e in spec.calibrators if e.name == calibrator and not spec.updates):
        groups, classes = stored.get("held_out_groups", part.rows), spec.description["classes"]
        fair = cross_calibrated(entry, part, groups, classes, 0, model.folder / CODE)
        proba = apply_calibrator(model.calibrators[calibrator], proba) if fair is None else fair
    return set_thresholds(part.y, proba, COVERAGES, part.sample_weight)


def predict_sets(
    model: SavedModel, proba: NDArray, calibrator: str, coverage: float, per_class: bool
) -> NDArray:
    """`proba` is the model's own, with this calibrator."""
    check_coverage(coverage)
    if calibrator not in model.set_thresholds:
        model.set_thresholds[calibrator] = _thresholds(model, calibrator)
    thresholds = model.set_thresholds[calibrator][np.searchsorted(COVERAGES, coverage - ROUNDING)]
    limits = zip(model.spec.description["classes"], thresholds[1:], strict=True)
    if always := [name for name, own in limits if not (own if per_class else thresholds[0])]:
        progress.announce_once(
            f"Warning: every set holds {listing(map(repr, always), 10)}. For a coverage of "
            f"{coverage:g}, the held-out rows are too few, or too many got a probability of 0."
        )
    return prediction_sets(proba, thresholds, per_class)
