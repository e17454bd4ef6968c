"""A study's final model as a fitted scikit-learn classifier."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from qbench.api.frames import as_frame, as_pandas
from qbench.data.description import input_columns, is_of_images
from qbench.saved.copies import copy_model
from qbench.saved.explanations import check_explainable, explain
from qbench.saved.model import SavedModel
from qbench.saved.predictions import predict_frame, predict_images, restore_lost_levels, table_rows
from qbench.saved.sets import predict_sets
from qbench.saved.spec import Spec
from qbench.support.errors import QbenchError
from qbench.support.objects.trust import only_in_this_process, pickles_in, trust_files
from qbench.tables.table import Table

# A decorator. The user's program may have set scikit-learn otherwise, which no job knew.
as_in_a_job = config_context(enable_metadata_routing=False, transform_output="default")


class FinalModel(ClassifierMixin, BaseEstimator):
    """A fitted classifier with its encoding and calibrator. `Study.model` makes it.

    It has its own copy of the saved model, so a later run does not change it, and its pickle opens
    without the study. Both hold the training rows.

    Attributes
    ----------
    name, calibrator : str
        As in the study.
    version : int
        It is 1 until `Study.update` makes another.
    classes_ : ndarray
        In the target's own type, and sorted as scikit-learn expects.
    feature_names_in_ : ndarray
        The columns that it needs. A frame may have others, and any order.
    """

    @as_in_a_job
    def __init__(self, files: dict[str, bytes], calibrator: str, labels: list[Any]) -> None:
        folder = Path(tempfile.mkdtemp(prefix="qbench-model-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        # They come from `Study.model`, which has checked them, or from a pickle, which has run.
        with only_in_this_process():
            trust_files(pickles_in(folder))
        self._saved, self._labels = SavedModel.load(folder), labels
        self.name, self.calibrator = self._saved.spec.model, calibrator
        self.version, self._order = self._saved.spec.version, np.argsort(labels)
        kind = object if isinstance(labels[0], str) else None
        self.classes_ = np.array(labels, kind)[self._order]
        if not is_of_images(description := self._saved.spec.description):
            columns = input_columns(description)
            self.feature_names_in_ = np.array(columns, object)
            self.n_features_in_ = len(columns)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the probabilities, shape (n, K), in the order of `classes_`."""
        return self._in_study_order(X)[:, self._order]

    def predict_set(self, X: Any, coverage: float = 0.9, *, per_class: bool = False) -> NDArray:
        """Return the classes that cannot be ruled out, as booleans in the order of `classes_`.

        Of new rows that are like the training rows, about the share `coverage` has its true class
        in its set. No set is empty.

        Parameters
        ----------
        per_class : bool
            Aim at that share within each class. Otherwise a rare class is missed more often.
        """
        proba = self._in_study_order(X)
        sets = predict_sets(self._saved, proba, self.calibrator, coverage, per_class)
        return sets[:, self._order]

    @as_in_a_job
    def explain(self, X: Any) -> pd.DataFrame:
        """Return each column's contribution to each row's risk: Shapley values, from SHAP.

        A row's contributions and ``attrs["base_value"]`` add up to its probability of the event,
        which is ``attrs["class"]``. This needs the extra `explain`.

        Returns
        -------
        DataFrame
            Rows × the model's columns, with the index of `X`. With more than two classes, the
            columns have two levels: ``frame[label]`` explains that class, and the base value is a
            mapping by label.
        """
        check_explainable(description := self._saved.spec.description)
        frame = self._as_frame(X)
        rows = np.empty((0, 0))
        if len(frame):
            restored, _ = restore_lost_levels(self._saved, frame)
            rows = table_rows(Table.from_frame(restored), description)
        values, base, columns, classes = explain(self._saved, rows, self.calibrator)
        labels = [self._labels[k] for k in classes]
        parts = [pd.DataFrame(own, frame.index, columns) for own in values.transpose(2, 0, 1)]
        if len(parts) == 1:
            parts[0].attrs = {"base_value": float(base[0]), "class": labels[0]}
            return parts[0]
        table = pd.concat(parts, axis=1, keys=labels)
        table.attrs = {"base_value": dict(zip(labels, base.tolist(), strict=True))}
        return table

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray:
        """Return the most probable class. `predict_frame` has the decision under the costs."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_frame(self, X: Any) -> pd.DataFrame:
        """Return what `qbench predict` writes for these rows, with their index."""
        table = self._as_text(X)
        typed = pd.Series(self._labels, self._saved.spec.description["classes"])
        labelled = [name for name in ("predicted", "decision") if name in table]
        return table.assign(**{name: typed[table[name]].to_numpy() for name in labelled})

    def _in_study_order(self, X: Any) -> NDArray[np.float64]:
        names = [f"p_{label}" for label in self._saved.spec.description["classes"]]
        return self._as_text(X)[names].to_numpy()

    @as_in_a_job
    def _as_text(self, X: Any) -> pd.DataFrame:
        if not hasattr(self, "feature_names_in_"):
            return predict_images(self._saved, X, self.calibrator)
        return predict_frame(self._saved, self._as_frame(X), self.calibrator)

    def _as_frame(self, X: Any) -> pd.DataFrame:
        X = as_pandas(X)
        frame = as_frame(np.array(X, object) if isinstance(X, list) else X, "X")
        # An array's columns have no names, unless the study's data was an array too.
        if not isinstance(X, pd.DataFrame) and frame.shape[1] == self.n_features_in_:
            frame.columns = self.feature_names_in_
        elif not (isinstance(X, pd.DataFrame) or {*self.feature_names_in_} <= {*map(str, frame)}):
            raise QbenchError(
                f"X has {frame.shape[1]} columns, and the model reads {self.n_features_in_}. Give "
                "it a data frame, or an array with the columns of its feature_names_in_."
            )
        return frame

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Refuse. If this did nothing, cross-validation would score the training rows."""
        raise QbenchError(
            "This model is fitted, and only qbench.run can fit it on other rows. To use it inside "
            "an estimator that calls fit, wrap it in sklearn.frozen.FrozenEstimator."
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (read_files(self._saved.folder), self.calibrator, self._labels)

    def __repr__(self) -> str:
        version = f", version={self.version}" * (self.version > 1)
        return f"FinalModel({self.name!r}, calibrator={self.calibrator!r}{version})"


def read_files(folder: Path) -> dict[str, bytes]:
    """The files of an export, since a pickle is passed on like one."""
    with tempfile.TemporaryDirectory() as copy:
        copy_model(folder, Path(copy), Spec.read(folder).calibrator, without_rows=False)
        files = (path for path in Path(copy).rglob("*") if path.is_file())
        return {path.relative_to(copy).as_posix(): path.read_bytes() for path in files}
