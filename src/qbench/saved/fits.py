"""One fitted estimator with its encoder and rows: save it, and load it or fit it again."""

from dataclasses import dataclass
from pathlib import Path
from pickle import PickleError
from typing import Any

import numpy as np
import sklearn

from qbench.data.cells import pack, unpack
from qbench.saved.spec import BACKBONE, CODE, NETWORK, OBJECTS, PICKLED, PROBE, ROWS, Spec
from qbench.study.migration.objects import convert_objects
from qbench.study.results.predictions import Part
from qbench.study.training.estimators import is_keras_model, load_network
from qbench.study.training.fitting import Arrays, Fitted, Sample, fit_model
from qbench.support import progress
from qbench.support.errors import QbenchError, describe, is_out_of_memory
from qbench.support.files import atomic
from qbench.support.objects.files import load_object
from qbench.support.own_code import import_object, is_stored
from qbench.support.schema import read_numbers

# skops builds only objects of the types that it is told to trust, besides plain ones.
TRUSTED_PACKAGES = {"qbench", "sklearn", "scipy", "numpy"}
# Boosting on categories holds a partial. The function inside it must be trusted in its own right.
TRUSTED_TYPES = ("builtins.bytearray", "collections.OrderedDict", "functools.partial")
PROBE_ROWS = 200
PROBE_TOLERANCE = 1e-4
# A GPU multiplies with 10 bits of precision (TensorFloat-32), and a CPU with 23. Training again on
# other hardware would move the probabilities much further than that does.
NETWORK_TOLERANCE = 0.05


def held_out_part(rows: Arrays) -> Part:
    """The held-out predictions among the arrays of training.npz."""
    y = rows["held_out_y"]
    return Part(np.arange(len(y)), y, rows["held_out_proba"], rows.get("held_out_weight"))


def save_fit(
    folder: Path,
    fitted: Fitted | None,
    rows: Arrays,
    calibrators: dict[str, Any],
    name: str = ROWS,
    as_pickle: bool = False,
) -> list[Path]:
    """An ensemble has no fit of its own, and stores only its calibrators here.

    `name` is the file for the rows. `as_pickle` is for an estimator that was given as an object,
    since skops can store no class or function of a notebook.
    """
    import skops.io  # not above: it imports all of scikit-learn

    objects: dict[str, Any] = {"calibrators": calibrators}
    arrays: dict[str, Any] = dict(rows)
    files = [folder / name]
    if fitted:
        objects |= {part: getattr(fitted, part) for part in ("encoder", "estimator", "known")}
        # These show whether a loaded fit still is the one that was saved.
        arrays["probe"] = fitted.predict_proba(rows["X"][:PROBE_ROWS])
    with atomic(folder / name) as temporary:
        np.savez_compressed(temporary, **pack(arrays))
    if as_pickle:
        files += _pickle(objects, folder / PICKLED)
    elif is_keras_model(objects.get("estimator")):
        files.append(folder / NETWORK)
        with atomic(folder / NETWORK) as temporary:
            objects.pop("estimator").save_model(temporary)
    try:
        with atomic(folder / OBJECTS) as temporary:
            skops.io.dump(objects, temporary)
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        progress.announce_once(
            f"Warning: skops cannot store this model ({describe(error)}). Its settings and "
            "rows are saved, and it is fitted again whenever it is loaded."
        )
        return files
    return [*files, folder / OBJECTS]


def _pickle(objects: dict[str, Any], file: Path) -> list[Path]:
    from qbench.support.objects.pickling import save_object  # only such models need cloudpickle

    try:
        save_object(objects.pop("estimator"), file)
    except (TypeError, ValueError, RecursionError, PickleError) as error:
        progress.announce_once(
            f"Warning: this model cannot be pickled ({describe(error)}), so it is fitted again "
            "whenever it is loaded."
        )
        return []
    return [file]


@dataclass(frozen=True)
class StoredFit:
    """`model_folder` has the code and the backbone, which all fits of a model share."""

    spec: Spec
    model_folder: Path
    folder: Path

    def rows(self) -> Arrays:
        """A copy without the training rows has made-up ones, which only serve to check it."""
        with np.load(self.folder / (ROWS if self.spec.has_rows else PROBE)) as stored:
            return unpack(stored)

    def load(self) -> tuple[Fitted | None, dict[str, Any] | None]:
        """Open the saved objects if they can be relied on. Otherwise fit again, and say so.

        Return the fit, and the calibrators beside it if they opened.
        """
        spec, rows = self.spec, self.rows()
        model_class = import_object(spec.estimator, self.model_folder / CODE)

        def change(fitted: Fitted) -> float:
            return np.abs(fitted.predict_proba(rows["X"][:PROBE_ROWS]) - rows["probe"]).max()

        then, now = spec.versions["scikit-learn"], sklearn.__version__
        # scikit-learn does not promise that its objects mean the same in another version.
        cause = f"it was saved with scikit-learn {then}, and this is {now}"
        is_network = (self.folder / NETWORK).exists()
        if then == now or is_network:
            try:
                fitted, calibrators = self._read(model_class)
                moved = change(fitted) if fitted else 0
                if moved <= PROBE_TOLERANCE:
                    return fitted, calibrators
                if is_network and moved <= NETWORK_TOLERANCE:
                    progress.announce(
                        f"Note: {spec.model}'s probabilities differ by up to {moved:.2g} from when "
                        "it was saved. A GPU and a CPU round differently."
                    )
                    return fitted, calibrators
                cause = "it no longer gives the probabilities that it gave when it was saved"
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                cause = f"its saved form does not open ({describe(error)[:200]})"
        if not spec.has_rows:
            remedy = "Use the versions in its model.json"
            remedy = remedy if then == now else f"Install scikit-learn=={then}"
            raise QbenchError(
                f"{spec.model} cannot be used: {cause}. It has no training rows to be fitted on "
                f"again. {remedy}, or export it again from its study."
            )
        if spec.members:
            return None, None
        progress.announce(f"Fitting {spec.model} again from its saved settings and rows: {cause}.")
        fitted = self.fit_again(rows)
        progress.announce(
            f"On a sample of rows, no probability moved by over {change(fitted):.2g}."
        )
        return fitted, None

    def fit_again(self, rows: Arrays) -> Fitted:
        spec, described = self.spec, self.spec.description
        model_class = import_object(spec.estimator, self.model_folder / CODE)
        arguments = read_numbers(spec.arguments)
        # A mask would not fit if other rows have gaps in other columns, and so other flags.
        if np.asarray(mask := arguments.get("categorical_features")).dtype == bool:
            arguments["categorical_features"] = np.flatnonzero(mask).tolist()
        if (self.model_folder / BACKBONE).exists():
            arguments["backbone"] = model_class.load_model(self.model_folder / BACKBONE)
        sample = Sample.from_arrays(rows).encoded(described, spec.encoding, spec.max_indicators)
        return fit_model(model_class(**arguments), sample, len(described["classes"]), spec.model)

    def _read(self, model_class: Any) -> tuple[Fitted | None, dict[str, Any]]:
        import skops.io

        spec, file = self.spec, self.folder / OBJECTS
        used = [import_object(c.import_path, self.model_folder / CODE) for c in spec.calibrators]
        packages = TRUSTED_PACKAGES | {c.__module__.partition(".")[0] for c in (model_class, *used)}
        found = skops.io.get_untrusted_types(file=file)
        trusted = [t for t in found if t.partition(".")[0] in packages or t in TRUSTED_TYPES]
        objects = convert_objects(skops.io.load(file, trusted))
        calibrators = objects.pop("calibrators")
        if spec.members:
            return None, calibrators
        if is_stored(spec.estimator):
            objects["estimator"] = load_object(self.folder / PICKLED)
        elif "estimator" not in objects:
            objects["estimator"] = load_network(
                model_class, self.folder / NETWORK, len(objects["known"])
            )
        return Fitted(**objects, n_classes=len(spec.description["classes"])), calibrators
