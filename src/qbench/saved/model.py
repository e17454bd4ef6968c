"""A model with its preprocessing and calibrators: save it, and load it or fit it again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import skops.io
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from qbench import progress
from qbench.errors import describe
from qbench.files import atomic
from qbench.own_code import import_object
from qbench.saved.spec import BACKBONE, CODE, NETWORK, OBJECTS, ROWS, Spec
from qbench.schema import read_numbers
from qbench.study.results.software import installed_versions
from qbench.study.training.calibration import apply_calibrator, fit_calibrator
from qbench.study.training.estimators import is_keras_model
from qbench.study.training.fitting import Fitted, Rows, Sample, fit_model
from qbench.verdicts.options import RAW

# skops builds only objects of the types that it is told to trust, besides plain ones.
TRUSTED_PACKAGES = {"qbench", "sklearn", "scipy", "numpy"}
# Boosting on categories holds a partial. The function inside it must be trusted in its own right.
TRUSTED_TYPES = ("builtins.bytearray", "collections.OrderedDict", "functools.partial")
PROBE_ROWS = 200
PROBE_TOLERANCE = 1e-4
PREDICTION_BATCH = 20_000


@dataclass(frozen=True)
class SavedModel:
    spec: Spec
    fitted: Fitted
    calibrators: dict[str, Any]

    def predict_proba(self, X: NDArray, calibrator: str = RAW) -> NDArray[np.float64]:
        """X is laid out like the data set's own array."""
        batches = list(gen_batches(len(X), PREDICTION_BATCH))
        shown = progress.bar(batches, len(batches), "Predicting")
        proba = np.concatenate([self.fitted.predict_proba(X[rows]) for rows in shown])
        return proba if calibrator == RAW else apply_calibrator(self.calibrators[calibrator], proba)

    def probe(self, rows: Rows) -> NDArray:
        """Predictions that show whether a loaded model still is the one that was saved."""
        return self.predict_proba(rows["X"][:PROBE_ROWS])

    @classmethod
    def calibrate(cls, spec: Spec, fitted: Fitted, rows: Rows, folder: Path) -> Self:
        """`rows` has the arrays of training.npz."""
        calibrators = {}
        for entry in spec.calibrators:
            held_out = rows["held_out_y"], rows["held_out_proba"]
            calibrators[entry.name], notes = fit_calibrator(
                entry, *held_out, spec.description["classes"], folder / CODE
            )
            for note in notes if entry.name == spec.calibrator else ():
                progress.announce(f"Warning: {note}")
        return cls(spec, fitted, calibrators)

    @classmethod
    def _fit_again(cls, spec: Spec, rows: Rows, folder: Path, model_class: Any) -> Self:
        arguments, described = read_numbers(spec.arguments), spec.description
        if (folder / BACKBONE).exists():
            arguments["backbone"] = model_class.load_model(folder / BACKBONE)
        sample = Sample.encode(rows, described["columns"], spec.encoding, spec.max_indicators)
        fitted = fit_model(model_class(**arguments), sample, len(described["classes"]), spec.model)
        return cls.calibrate(spec, fitted, rows, folder)

    def save(self, folder: Path) -> list[Path]:
        objects = {name: getattr(self.fitted, name) for name in ("encoder", "estimator", "known")}
        objects["calibrators"], files = self.calibrators, []
        if is_keras_model(self.fitted.estimator):
            files.append(folder / NETWORK)
            with atomic(folder / NETWORK) as temporary:
                objects.pop("estimator").save_model(temporary)
        try:
            with atomic(folder / OBJECTS) as temporary:
                skops.io.dump(objects, temporary)
        except (TypeError, ValueError, AttributeError, RecursionError) as error:
            progress.announce(
                f"Warning: skops cannot store this model ({describe(error)}). Its settings and "
                "rows are saved, and it is fitted again whenever it is loaded."
            )
            return files
        return [*files, folder / OBJECTS]

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Open the saved objects if they can be relied on. Otherwise fit them again, and say so."""
        spec = Spec.read(folder)
        with np.load(folder / ROWS) as stored:
            rows = dict(stored)
        model_class = import_object(spec.estimator, folder / CODE)
        then, now = spec.versions["scikit-learn"], installed_versions()["scikit-learn"]
        # scikit-learn does not promise that its objects mean the same in another version.
        cause = f"it was saved with scikit-learn {then}, and this is {now}"
        if then == now or (folder / NETWORK).exists():
            try:
                model = cls._read(spec, folder, model_class)
                if np.abs(model.probe(rows) - rows["probe"]).max() <= PROBE_TOLERANCE:
                    return model
                cause = "it no longer gives the probabilities that it gave when it was saved"
            except Exception as error:
                cause = f"its saved form does not open ({describe(error)[:200]})"
        progress.announce(f"Fitting {spec.model} again from its saved settings and rows: {cause}.")
        model = cls._fit_again(spec, rows, folder, model_class)
        change = np.abs(model.probe(rows) - rows["probe"]).max()
        progress.announce(f"On a sample of rows, no probability moved by over {change:.2g}.")
        return model

    @classmethod
    def _read(cls, spec: Spec, folder: Path, model_class: Any) -> Self:
        used = [import_object(c.import_path, folder / CODE) for c in spec.calibrators]
        packages = TRUSTED_PACKAGES | {c.__module__.partition(".")[0] for c in (model_class, *used)}
        found = skops.io.get_untrusted_types(file=folder / OBJECTS)
        trusted = [t for t in found if t.partition(".")[0] in packages or t in TRUSTED_TYPES]
        objects = skops.io.load(folder / OBJECTS, trusted)
        if "estimator" not in objects:
            network = objects["estimator"] = model_class()
            network.model_ = model_class.load_model(folder / NETWORK)
            network.classes_ = np.arange(len(objects["known"]))
        calibrators = objects.pop("calibrators")
        return cls(spec, Fitted(**objects, n_classes=len(spec.description["classes"])), calibrators)
