"""A model with its preprocessing and calibrators: fit it from its spec, save it, load it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import skops.io
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from qbench import progress
from qbench.data.encoding import Encoder
from qbench.errors import describe
from qbench.files import atomic
from qbench.saved.spec import BACKBONE, CODE, NETWORK, OBJECTS, ROWS, Spec
from qbench.study.config.settings import read_numbers
from qbench.study.results.software import installed_versions
from qbench.study.training.calibration import fit_calibrator
from qbench.study.training.estimators import accepts, import_estimator
from qbench.study.training.fitting import class_probabilities, fit_quietly, make_encoder, renumber
from qbench.verdicts.columns import RAW

# skops builds only objects of the types that it is told to trust, besides plain ones.
TRUSTED_PACKAGES = ("qbench", "sklearn", "scipy", "numpy")
# Boosting on categories holds a partial. The function inside it must be trusted in its own right.
TRUSTED_TYPES = ("builtins.bytearray", "collections.OrderedDict", "functools.partial")
PROBE_ROWS = 200
PROBE_TOLERANCE = 1e-4
PREDICTION_BATCH = 20_000


@dataclass(frozen=True)
class SavedModel:
    """`known` lists the classes that the estimator was trained on."""

    spec: Spec
    encoder: Encoder | None
    estimator: Any
    known: NDArray
    calibrators: dict[str, Any]

    def predict_proba(self, X: NDArray, calibrator: str = RAW) -> NDArray[np.float64]:
        """X is laid out like the data set's own array."""
        batches = list(gen_batches(len(X), PREDICTION_BATCH))
        n_classes, parts = len(self.spec.description["classes"]), []
        for rows in progress.bar(batches, len(batches), "Predicting"):
            encoded = self.encoder.transform(X[rows]) if self.encoder else X[rows]
            parts.append(class_probabilities(self.estimator, encoded, self.known, n_classes))
        proba = np.concatenate(parts)
        return proba if calibrator == RAW else self.calibrators[calibrator].predict_proba(proba)

    def probe(self, rows: dict[str, NDArray]) -> NDArray:
        """Predictions that show whether a loaded model still is the one that was saved."""
        return self.predict_proba(rows["X"][:PROBE_ROWS])

    @classmethod
    def fit(cls, spec: Spec, rows: dict[str, NDArray], folder: Path) -> Self:
        """`rows` has the arrays of training.npz."""
        X, y, encoder = rows["X"], rows["y"], None
        if spec.encoding is not None:
            columns = spec.description["columns"]
            encoder = make_encoder(columns, spec.encoding, spec.max_indicators).fit(X)
        encode = encoder.transform if encoder else np.asarray
        model_class = import_estimator(spec.estimator, folder / CODE)
        arguments = read_numbers(spec.arguments)
        if (folder / BACKBONE).exists():
            arguments["backbone"] = model_class.load_model(folder / BACKBONE)
        estimator, known, extras = model_class(**arguments), np.unique(y), dict[str, Any]()
        if "X_val" in rows:
            extras |= {"X_val": encode(rows["X_val"]), "y_val": renumber(rows["y_val"], known)}
        if accepts(estimator.fit, "on_epoch"):
            extras["on_epoch"] = lambda done: progress.step(
                f"Epoch {len(done[0])} of {estimator.epochs}"
            )
        fit_quietly(estimator, encode(X), renumber(y, known), **extras)

        calibrators = {}
        for entry in spec.calibrators:
            held_out = rows["held_out_y"], rows["held_out_proba"]
            calibrators[entry.name], notes = fit_calibrator(
                entry, *held_out, spec.description["classes"]
            )
            for note in notes if entry.name == spec.calibrator else ():
                progress.announce(f"Warning: {note}")
        return cls(spec, encoder, estimator, known, calibrators)

    def save(self, folder: Path) -> list[Path]:
        objects = {
            name: getattr(self, name) for name in ("encoder", "estimator", "known", "calibrators")
        }
        files = []
        if hasattr(self.estimator, "describe_device"):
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
        model_class = import_estimator(spec.estimator, folder / CODE)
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
        model = cls.fit(spec, rows, folder)
        change = np.abs(model.probe(rows) - rows["probe"]).max()
        progress.announce(
            f"On {len(rows['probe'])} training rows, no probability moved by over {change:.2g}."
        )
        return model

    @classmethod
    def _read(cls, spec: Spec, folder: Path, model_class: Any) -> Self:
        packages = (*TRUSTED_PACKAGES, model_class.__module__.partition(".")[0])
        found = skops.io.get_untrusted_types(file=folder / OBJECTS)
        trusted = [t for t in found if t.partition(".")[0] in packages or t in TRUSTED_TYPES]
        objects = skops.io.load(folder / OBJECTS, trusted)
        if "estimator" not in objects:
            network = objects["estimator"] = model_class()
            network.model_ = model_class.load_model(folder / NETWORK)
            network.classes_ = np.arange(len(objects["known"]))
        return cls(spec, **objects)
