"""Encode rows and fit one model on them: for a trial, a fold and the final model alike."""

import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from qbench.data.encoding import Columns, Encoder
from qbench.metrics.inputs import check_probabilities
from qbench.study.config.settings import Encoding
from qbench.study.training.checkpoints import load_checkpoint, save_checkpoint
from qbench.study.training.estimators import accepts
from qbench.support import progress
from qbench.support.errors import QbenchError

# The arrays of one fit, before encoding: X and y, and perhaps X_val and y_val. The encoder learns
# from the rows of X that `encoder_rows` marks, and adds the levels in `levels_from`. If rows belong
# together, `groups` and `groups_val` say which.
Rows = dict[str, NDArray]


@dataclass(frozen=True)
class Sample:
    """The rows of one fit, encoded by what was learned from its training rows alone."""

    encoder: Encoder | None
    X: NDArray
    y: NDArray
    X_val: NDArray
    y_val: NDArray
    groups: NDArray

    @classmethod
    def encode(cls, rows: Rows, columns: Columns, options: Encoding | None, limit: int) -> Self:
        """`limit` is the largest number of indicators for one column."""
        X, y = rows["X"], rows["y"]
        X_val, y_val = rows.get("X_val", X[:0]), rows.get("y_val", y[:0])
        groups = rows.get("groups", np.arange(len(y)))
        if options is None:
            return cls(None, X, y, X_val, y_val, groups)
        encoder = Encoder(
            columns,
            split_binary=options.binary == "two_columns",
            dtype=options.dtype,
            max_indicators=limit,
            as_codes=options.categories == "codes",
            keep_missing=options.missing_numbers == "keep",
        ).fit(X[rows.get("encoder_rows", ...)], rows.get("levels_from"))
        encoded = encoder.transform(np.concatenate([X, X_val]))
        return cls(encoder, encoded[: len(y)], y, encoded[len(y) :], y_val, groups)


@dataclass(frozen=True)
class Fitted:
    """`known` lists the classes that the estimator was trained on."""

    encoder: Encoder | None
    estimator: Any
    known: NDArray
    n_classes: int
    seconds: float = 0
    cpu_seconds: float = 0
    n_features: int = 0

    def predict_proba(self, X: NDArray) -> NDArray[np.float64]:
        """X is laid out like the data set's own array."""
        return self.predict_encoded(self.encoder.transform(X) if self.encoder else X)

    def log_density(self, X: NDArray) -> NDArray | None:
        """Return None unless the estimator has scikit-learn's method for a density."""
        if not hasattr(self.estimator, "score_samples"):
            return None
        return self.estimator.score_samples(self.encoder.transform(X) if self.encoder else X)

    def predict_encoded(self, X: NDArray) -> NDArray[np.float64]:
        """Return one column per class of the data set. A class unseen in training gets 0."""
        output, known = np.asarray(self.estimator.predict_proba(X)), self.known
        checked = check_output(self.estimator, output, (len(X), len(known)))
        order = np.asarray(getattr(self.estimator, "classes_", range(len(known))), int)
        proba = np.zeros((len(X), self.n_classes))
        proba[:, known[order]] = checked[:, -len(known) :]
        # float32 rows sum to 1 only roughly, and are stored as float64.
        return proba if output.dtype == np.float64 else proba / proba.sum(axis=1, keepdims=True)


def check_output(estimator: Any, output: NDArray, shape: tuple[int, ...]) -> NDArray:
    method = f"{type(estimator).__name__}.predict_proba"
    if output.shape != shape:
        raise QbenchError(f"{method} gave shape {output.shape}, and not (rows, classes) = {shape}.")
    try:
        return check_probabilities(output)
    except ValueError as error:
        raise QbenchError(f"{method} is faulty. {error}") from error


def fit_model(
    estimator: Any,
    sample: Sample,
    n_classes: int,
    label: str,
    may_validate: bool = True,
    checkpoint: Path | None = None,
) -> Fitted:
    """`may_validate` offers the validation rows to the estimator, for example to stop early."""
    known, extras = np.unique(sample.y), dict[str, Any]()

    def renumber(y: NDArray) -> NDArray:
        """Number the known classes without gaps, as XGBoost demands. Any other becomes -1."""
        return np.where(np.isin(y, known), np.searchsorted(known, y), -1)

    def on_epoch(state: tuple[list, list]) -> None:
        if checkpoint:
            save_checkpoint(checkpoint, *state, time.perf_counter() - started)
        progress.step(f"{label}: epoch {len(state[0])} of {estimator.epochs}")

    if may_validate and len(sample.y_val) and accepts(estimator.fit, "X_val"):
        extras |= {"X_val": sample.X_val, "y_val": renumber(sample.y_val)}
    if accepts(estimator.fit, "groups"):
        # Also if each row is alone, since the study has settled that.
        extras["groups"] = sample.groups.copy()
    started, cpu_started = time.perf_counter(), time.process_time()
    if accepts(estimator.fit, "resume"):
        state, earlier_seconds = load_checkpoint(checkpoint) if checkpoint else (None, 0)
        extras |= {"resume": state, "on_epoch": on_epoch}
        started -= earlier_seconds
    with warnings.catch_warnings():
        # A limit on iterations is part of a setting, and the scores judge it.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # The catalog's perceptrons take a small table as one batch on purpose.
        warnings.filterwarnings("ignore", "Got `batch_size` less than 1 or larger")
        # A copy, since a model may overwrite its input and the sample serves many trials.
        estimator.fit(sample.X.copy(), renumber(sample.y), **extras)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    n_features = int(np.prod(sample.X.shape[1:]))
    return Fitted(sample.encoder, estimator, known, n_classes, seconds, cpu_seconds, n_features)
