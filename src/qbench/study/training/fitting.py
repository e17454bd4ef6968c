"""Encode rows and fit one model on them: for a trial, a fold and the final model alike."""

import json
import time
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from qbench.data.description import Description
from qbench.data.encoding import Encoder
from qbench.data.rows import Rows
from qbench.data.users_frame import UsersFrame
from qbench.estimator.weights import fit_weights, resample
from qbench.metrics.inputs import check_probabilities
from qbench.study.config.settings import Encoding
from qbench.study.training.estimators import accepts
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import atomic

Arrays = dict[str, NDArray]
FOR_THE_ENCODER = ("encoder_rows", "levels_from")


@dataclass(frozen=True)
class Sample:
    """The encoder learns from the training rows, or from those that `encoder_rows` marks. It also
    knows the levels in `levels_from`. Once `encoder` is set, the rows are encoded.
    """

    train: Rows
    validation: Rows
    encoder_rows: NDArray | None = None
    levels_from: NDArray | None = None
    encoder: Encoder | UsersFrame | None = None

    def encoded(self, described: Description, options: Encoding | None, limit: int) -> Self:
        """`limit` is the largest number of indicators for one column."""
        if options is None:
            return self
        if options.form == "raw":
            return type(self)(self.train, self.validation, encoder=UsersFrame(described))
        X = self.train.X
        encoder = Encoder(
            described["columns"],
            split_binary=options.binary == "two_columns",
            dtype=options.dtype,
            max_indicators=limit,
            as_codes=options.categories == "codes",
            keep_missing=options.missing_numbers == "keep",
            flag_missing=options.missing_numbers == "flag",
            texts=described.get("texts", ()),
            named=options.form == "named",
        ).fit(X if self.encoder_rows is None else X[self.encoder_rows], self.levels_from)
        both = encoder.transform(np.concatenate([X, self.validation.X]))
        return type(self)(
            replace(self.train, X=both[: len(X)]),
            replace(self.validation, X=both[len(X) :]),
            encoder=encoder,
        )

    def arrays(self) -> Arrays:
        """As a saved model's training.npz holds them."""
        own = {name: a for name in FOR_THE_ENCODER if (a := getattr(self, name)) is not None}
        return self.train.arrays() | self.validation.arrays("_val") | own

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        train = Rows.from_arrays(arrays)
        validation = Rows.from_arrays(arrays, "_val") if "X_val" in arrays else train[:0]
        return cls(train, validation, arrays.get("encoder_rows"), arrays.get("levels_from"))


@dataclass(frozen=True)
class Fitted:
    """`known` lists the classes that the estimator was trained on."""

    encoder: Encoder | UsersFrame | None
    estimator: Any
    known: NDArray
    n_classes: int
    seconds: float = 0
    cpu_seconds: float = 0
    n_features: int = 0
    resampled: bool = False

    def predict_proba(self, X: NDArray) -> NDArray[np.float64]:
        """X is laid out like the data set's own array."""
        return self.predict_encoded(self.encoder.transform(X) if self.encoder else X)

    def log_density(self, X: NDArray) -> NDArray | float:
        """Return NaN unless the estimator has scikit-learn's method for a density."""
        if not hasattr(self.estimator, "score_samples"):
            return np.nan
        encoded = self.encoder.transform(X) if self.encoder else X
        return self.estimator.score_samples(_as_input(self.encoder, encoded))

    def predict_encoded(self, X: NDArray) -> NDArray[np.float64]:
        """Return one column per class of the data set. A class unseen in training gets 0."""
        given, known = _as_input(self.encoder, X), self.known
        output = np.asarray(self.estimator.predict_proba(given))
        checked = check_output(self.estimator, output, (len(X), len(known)))
        order = np.asarray(getattr(self.estimator, "classes_", range(len(known))), int)
        proba = np.zeros((len(X), self.n_classes))
        proba[:, known[order]] = checked[:, -len(known) :]
        # float32 rows sum to 1 only roughly, and are stored as float64.
        return proba if output.dtype == np.float64 else proba / proba.sum(axis=1, keepdims=True)


def _as_input(encoder: Encoder | UsersFrame | None, encoded: NDArray) -> Any:
    return encoder.as_input(encoded) if encoder else encoded


def check_output(estimator: Any, output: NDArray, shape: tuple[int, ...]) -> NDArray:
    method = f"{type(estimator).__name__}.predict_proba"
    if output.shape != shape:
        raise QbenchError(f"{method} gave shape {output.shape}, and not (rows, classes) = {shape}.")
    try:
        return check_probabilities(output)
    except ValueError as error:
        raise QbenchError(f"{method} is faulty. {error}") from error


def weight_argument(estimator: Any) -> str | None:
    """The name under which `fit` takes sampling weights. In a pipeline, the last step does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := weight_argument(last)) and f"{name}__{inner}"
    return "sample_weight" if accepts(estimator.fit, "sample_weight") else None


def fit_model(
    estimator: Any,
    sample: Sample,
    n_classes: int,
    label: str,
    may_validate: bool = True,
    checkpoint: Path | None = None,
) -> Fitted:
    """`may_validate` offers the validation rows to the estimator, for example to stop early.

    A network keeps its last finished epoch in `checkpoint`, and a killed job goes on from there.
    """
    train, validation = sample.train, sample.validation
    known, extras = np.unique(train.y), dict[str, Any]()
    if train.groups is None:
        # Each row is alone, since the study has settled that. Its copies in a resample are not.
        train = replace(train, groups=np.arange(len(train)))

    def weighted(rows: Rows, argument: str | None) -> Rows:
        """Pass the weights under that name. Without one, draw the rows by their weights."""
        if (weights := fit_weights(rows.sample_weight)) is None:
            return rows
        if argument is None:
            return rows[resample(rows.y, weights)]
        extras[argument] = weights
        return rows

    def renumber(y: NDArray) -> NDArray:
        """Number the known classes without gaps, as XGBoost demands. Any other becomes -1."""
        return np.where(np.isin(y, known), np.searchsorted(known, y), -1)

    def on_epoch(state: tuple[list, list]) -> None:
        if checkpoint:
            with atomic(checkpoint) as temporary:
                seconds = time.perf_counter() - started
                np.savez(temporary, *state[1], history=json.dumps(state[0]), seconds=seconds)
        progress.step(f"{label}: epoch {len(state[0])} of {estimator.epochs}")

    given, train = train, weighted(train, weight_argument(estimator))
    if may_validate and len(validation) and accepts(estimator.fit, "X_val"):
        takes_weights = accepts(estimator.fit, "sample_weight_val")
        validation = weighted(validation, "sample_weight_val" if takes_weights else None)
        extras.update(X_val=_as_input(sample.encoder, validation.X), y_val=renumber(validation.y))
    if accepts(estimator.fit, "groups"):
        extras["groups"] = np.array(train.groups)
    started, cpu_started = time.perf_counter(), time.process_time()
    if accepts(estimator.fit, "resume"):
        state, earlier_seconds = _load_checkpoint(checkpoint) if checkpoint else (None, 0)
        extras |= {"resume": state, "on_epoch": on_epoch}
        started -= earlier_seconds
    with warnings.catch_warnings():
        # A limit on iterations is part of a setting, and the scores judge it.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # The catalog's perceptrons take a small table as one batch on purpose.
        warnings.filterwarnings("ignore", "Got `batch_size` less than 1 or larger")
        # A copy, since a model may overwrite its input and the sample serves many trials.
        estimator.fit(X := _as_input(sample.encoder, train.X.copy()), renumber(train.y), **extras)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    costs = seconds, cpu_seconds, int(np.prod(X.shape[1:]))
    return Fitted(sample.encoder, estimator, known, n_classes, *costs, resampled=train is not given)


def _load_checkpoint(path: Path) -> tuple[tuple[list, list[NDArray]] | None, float]:
    """The history and arrays, and the seconds they took; (None, 0) if there is no whole file."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays = [stored[name] for name in stored.files if name.startswith("arr_")]
            return (json.loads(str(stored["history"])), arrays), float(stored["seconds"])
    except (FileNotFoundError, BadZipFile, EOFError, ValueError):
        return None, 0.0
