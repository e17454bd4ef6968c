"""Copy a saved model for someone else: whole, or without its training rows."""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from qbench.data.description import is_of_images
from qbench.saved.examples import made_up_rows
from qbench.saved.fits import PROBE_ROWS, StoredFit, save_fit
from qbench.saved.kept_rows import holds_rows, why_rows_are_kept, why_words_are_kept
from qbench.saved.model import SavedModel
from qbench.saved.sets import all_thresholds
from qbench.saved.spec import CODE, INNER, MEMBERS, OBJECTS, PROBE, SPEC, ModelRecord, Spec
from qbench.study.training.fitting import Fitted
from qbench.support.errors import QbenchError
from qbench.verdicts.options import RAW

PROBE_IMAGES = 8


def what_it_holds(spec: Spec) -> str:
    """Say what someone who gets the model's files learns about the data."""
    if spec.description.get("texts"):
        return "It holds the training rows, with their texts: share it only as you would the data."
    if spec.has_rows:
        return "It holds the training rows: share it only as you would the data."
    if is_of_images(spec.description):
        return "It holds no training image."
    return (
        "It holds no training row. It still has the names of the columns, their categories with "
        "counts, and their lowest, highest and average values."
    )


def copy_model(folder: Path, out: Path, calibrator: str, without_rows: bool) -> Spec:
    """Fill the new or empty folder `out`. `calibrator` becomes the copy's default.

    An existing folder stays, with its permissions. model.json comes last, so a killed copy is not
    taken for a model, and it leaves no file in any other place.
    """
    has_rows = Spec.read(folder).has_rows
    if not (without_rows and has_rows):
        # Only their owner may read the rows, until the owner chooses otherwise.
        out.mkdir(0o700 if has_rows else 0o777, parents=True, exist_ok=True)
        try:
            _copy(folder, out, calibrator)
        except BaseException:
            for name in {Path(name).parts[0] for name in ModelRecord.read(folder / SPEC).files}:
                path = out / name
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            raise
        return Spec.read(out)
    # Checked before it reaches `out`, which may be a shared folder.
    with tempfile.TemporaryDirectory() as checked:
        _write_without_rows(SavedModel.load(folder), Path(checked), calibrator)
        return copy_model(Path(checked), out, calibrator, without_rows)


def _copy(folder: Path, out: Path, calibrator: str) -> None:
    record = ModelRecord.read(folder / SPEC)
    # A lost file is left out: the model is then fitted again when it is loaded.
    names = [name for name in record.files if (folder / name).exists()]
    copy_files(folder, out, [name for name in names if Path(name).parts[0] != MEMBERS])
    for member in record.spec.members:
        _copy(folder / MEMBERS / member, out / MEMBERS / member, RAW)
    description = record.spec.description
    # These sentences can quote values of columns that the model never saw.
    texts = {"warnings": [], "notes": [], "dropped": dict.fromkeys(description["dropped"], "")}
    changes = {"calibrator": calibrator, "description": description | texts}
    record.spec = record.spec.model_copy(update=changes)
    record.write(out / SPEC, [out / name for name in names])


def copy_files(folder: Path, out: Path, names: list[str]) -> list[Path]:
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / name, out / name)
    return [out / name for name in names]


def _write_without_rows(model: SavedModel, out: Path, calibrator: str) -> list[Path]:
    """Only what predicting needs is written, so a file that is added later cannot slip in."""
    spec, record = model.spec, ModelRecord.read(model.folder / SPEC)
    code = [n for n in record.files if Path(n).parts[0] == CODE and (model.folder / n).exists()]
    written = copy_files(model.folder, out, code)
    written += _write_fit(model, model.fitted, Path(), out, model.calibrators)
    for j, fitted in enumerate([] if model.members else model.inner_fits):
        written += _write_fit(model, fitted, Path(INNER, str(j)), out, {})
    for member in model.members:
        written += _write_without_rows(member, out / MEMBERS / member.spec.model, RAW)
    changes = {
        "calibrator": calibrator,
        "level_counts": _count_levels(model),
        "versions": spec.versions | {"scikit-learn": version("scikit-learn")},
    }
    ModelRecord(key=record.key, spec=spec.model_copy(update=changes)).write(out / SPEC, written)
    return [*written, out / SPEC]


def _write_fit(
    model: SavedModel, fitted: Fitted | None, place: Path, out: Path, calibrators: dict[str, Any]
) -> list[Path]:
    spec, objects = model.spec, out / place / OBJECTS
    n_rows = PROBE_ROWS if spec.description["columns"] else PROBE_IMAGES
    made_up = {"X": made_up_rows(spec.description, n_rows)}
    if place == Path():
        made_up |= all_thresholds(model)
    refusal = f"{spec.model} cannot do without its training rows"
    if fitted:
        rows = StoredFit(spec, model.folder, model.folder / place).rows()
        X, smallest_class = rows["X"], np.unique(rows["y"], return_counts=True)[1].min()
        about = spec.estimator, spec.arguments, smallest_class, model.folder / CODE
        if reason := why_words_are_kept(spec.description) or why_rows_are_kept(*about):
            raise QbenchError(f"{refusal}: {reason}.")
    written = save_fit(out / place, fitted, made_up, calibrators, PROBE)
    if objects not in written:
        raise QbenchError(f"{refusal}: skops cannot store it, so it is fitted whenever it loads.")
    if fitted:
        encoded = fitted.encoder.transform(X) if fitted.encoder else X.reshape(len(X), -1)
        if holds_rows(objects, encoded):
            raise QbenchError(f"{refusal}: some of them were found inside the fitted estimator.")
    return written


def _count_levels(model: SavedModel) -> dict[str, list[int]]:
    counts = {}
    for i, (name, levels) in enumerate(model.spec.description["columns"].items()):
        if levels is not None:
            codes = np.nan_to_num(model.training_rows[:, i], nan=len(levels)).astype(int)
            counts[name] = np.bincount(codes, minlength=len(levels) + 1).tolist()
    return counts
