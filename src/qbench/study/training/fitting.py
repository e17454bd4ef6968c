"""Fit one setting of a cell's model on given rows. Search and train both do it this way."""

import resource
import sys
import time
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from qbench import progress
from qbench.data.dataset import Dataset
from qbench.data.encoding import Columns, Encoder, indicator_limit
from qbench.errors import QbenchError
from qbench.metrics.inputs import check_probabilities
from qbench.study.config.settings import Encoding, read_numbers
from qbench.study.plan.tasks import CellTask
from qbench.study.results.records import read_input
from qbench.study.steps.split import Fold, read_folds, subsample
from qbench.study.training.checkpoints import checkpoint_path, load_checkpoint, save_checkpoint
from qbench.study.training.estimators import accepts, argument_names, import_estimator
from qbench.study.training.seeds import derive_seed

WEIGHTS = "weights.keras"


@dataclass(frozen=True)
class Sample:
    """The rows of one fit, encoded by what was learned from its training rows alone."""

    data: Dataset
    encoder: Encoder | None
    train: NDArray
    validation: NDArray
    X: NDArray
    X_validation: NDArray


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    sample: Sample
    seconds: float
    cpu_seconds: float

    def predict_validation(self) -> NDArray[np.float64]:
        return self._predict(self.sample.X_validation)

    def predict(self, rows: NDArray) -> NDArray[np.float64]:
        return self._predict(_encode(self.sample.data, self.sample.encoder, rows))

    def _predict(self, X: NDArray) -> NDArray[np.float64]:
        data = self.sample.data
        known = np.unique(data.y[self.sample.train])
        return class_probabilities(self.estimator, X, known, len(data.classes))


def make_encoder(columns: Columns, options: Encoding, max_indicators: int) -> Encoder:
    return Encoder(
        columns,
        split_binary=options.binary == "two_columns",
        dtype=options.dtype,
        max_indicators=max_indicators,
        as_codes=options.categories == "codes",
    )


def fit_quietly(estimator: Any, X: NDArray, y: NDArray, **extras: Any) -> None:
    with warnings.catch_warnings():
        # A limit on iterations is part of a setting, and the scores judge it.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # The catalog's perceptrons take a small table as one batch on purpose.
        warnings.filterwarnings("ignore", "Got `batch_size` less than 1 or larger")
        estimator.fit(X, y, **extras)


def renumber(y: NDArray, known: NDArray) -> NDArray:
    """Number the known classes without gaps, as XGBoost demands. Any other becomes -1."""
    return np.where(np.isin(y, known), np.searchsorted(known, y), -1)


def class_probabilities(estimator: Any, X: NDArray, known: NDArray, n_classes: int) -> NDArray:
    """Return one column per class of the data set. A class unseen in training gets 0."""
    output = np.asarray(estimator.predict_proba(X))
    name = type(estimator).__name__
    if output.shape != (len(X), len(known)):
        raise QbenchError(
            f"{name}.predict_proba gave shape {output.shape} for {len(X)} rows and "
            f"{len(known)} classes."
        )
    try:
        checked = check_probabilities(output)
    except ValueError as error:
        raise QbenchError(f"{name}.predict_proba is faulty. {error}") from error
    order = np.asarray(getattr(estimator, "classes_", range(len(known))), int)
    proba = np.zeros((len(X), n_classes))
    proba[:, known[order]] = checked[:, -len(known) :]
    # float32 rows sum to 1 only roughly, and are stored as float64.
    return proba if output.dtype == np.float64 else proba / proba.sum(axis=1, keepdims=True)


class Trainer:
    """A cell's data, folds and model."""

    def __init__(self, task: CellTask, data: Dataset, folds: list[Fold]) -> None:
        self.task, self.data, self.folds = task, data, folds
        self.model_class = import_estimator(task.recipe.estimator)
        self._borrowed = {}
        if task.recipe.backbone:
            weights = task.folder_of(task.recipe.backbone) / WEIGHTS
            self._borrowed["backbone"] = self.model_class.load_model(weights)

    @classmethod
    def from_files(cls, task: CellTask) -> Self:
        data = Dataset.load(task.split.data.arrays, read_input(task.split.record)["dataset"])
        return cls(task, data, read_folds(pd.read_parquet(task.split.table)))

    def seed(self, fold: Fold, purpose: str = "model") -> int:
        task = self.task
        return derive_seed(
            task.split.seed, task.dataset, task.repeat, task.model, fold.index, purpose
        )

    def inner_splits(self, fold: Fold) -> list[tuple[NDArray, NDArray]]:
        """A model that is not refitted is the one trained on the first inner split."""
        return fold.inner if self.task.recipe.refit else fold.inner[:1]

    def sample(
        self, fold: Fold, train: NDArray, validation: NDArray, max_rows: int | None = None
    ) -> Sample:
        """Apply the row limits, and encode. `max_rows` limits the validation rows as well."""
        train = self.limit_rows(fold, train, max_rows)
        validation = subsample(validation, self.data.y, max_rows, self._row_seed(fold))
        encoder = self._fit_encoder(fold, train)
        X = _encode(self.data, encoder, np.concatenate([train, validation]))
        return Sample(self.data, encoder, train, validation, X[: len(train)], X[len(train) :])

    def limit_rows(self, fold: Fold, rows: NDArray, max_rows: int | None = None) -> NDArray:
        limits = (
            max_rows,
            self.task.split.protocol.max_train_rows,
            self.task.recipe.max_train_rows,
        )
        limit = min(filter(None, limits), default=None)
        return subsample(rows, self.data.y, limit, self._row_seed(fold))

    def _row_seed(self, fold: Fold) -> int:
        # The model's name is not in this seed: equal limits give all models the same rows.
        return derive_seed(self.task.split.seed, self.task.dataset, self.task.repeat, fold.index)

    def _fit_encoder(self, fold: Fold, rows: NDArray) -> Encoder | None:
        options = self.task.encoding
        if options is None:
            return None
        if not options.fit_on_validation and len(fold.inner) == 1:
            rows = rows[~np.isin(rows, fold.inner[0][1])]
        X, columns = self.data.X, self.data.columns
        encoder = make_encoder(columns, options, indicator_limit(len(X), columns))
        return encoder.fit(X[rows], X[self.data.rows] if options.levels == "dataset" else None)

    def arguments(self, fold: Fold, setting: dict[str, Any]) -> dict[str, Any]:
        """Return the estimator's arguments. A `random_state` among the params wins."""
        offered: dict[str, Any] = {"random_state": self.seed(fold)}
        if self.task.encoding and self.task.encoding.categories == "codes":
            # The encoder puts the categories first.
            is_category = [levels is not None for levels in self.data.columns.values()]
            offered["categorical_features"] = sorted(is_category, reverse=True)
        taken = {k: v for k, v in offered.items() if k in argument_names(self.model_class)}
        return taken | self.task.recipe.params | read_numbers(setting)

    def fit(self, fold: Fold, sample: Sample, setting: dict[str, Any], name: str) -> Fitted:
        """Fit the model. `name` tells this fit's checkpoint from those of the cell's other fits."""
        estimator = self.model_class(**self.arguments(fold, setting), **self._borrowed)
        y, known = self.data.y, np.unique(self.data.y[sample.train])
        extras: dict[str, Any] = {}
        # With a refit to come, the last fit would have no validation rows to stop early on.
        if not self.task.recipe.refit and accepts(estimator.fit, "X_val"):
            extras |= {"X_val": sample.X_validation, "y_val": renumber(y[sample.validation], known)}

        started, cpu_started = time.perf_counter(), time.process_time()
        if accepts(estimator.fit, "resume"):
            path = checkpoint_path(self.task, f"fold{fold.index}-{name}")
            extras["resume"], earlier_seconds = load_checkpoint(path)
            started -= earlier_seconds

            def on_epoch(checkpoint: tuple[list, list]) -> None:
                history, arrays = checkpoint
                save_checkpoint(path, history, arrays, time.perf_counter() - started)
                progress.step(
                    f"{self.task.label}, {name}: epoch {len(history)} of {estimator.epochs}"
                )

            extras["on_epoch"] = on_epoch
        # A copy, since a model may overwrite its input and the sample serves many trials.
        fit_quietly(estimator, sample.X.copy(), renumber(y[sample.train], known), **extras)
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        return Fitted(estimator, sample, seconds, cpu_seconds)


def _encode(data: Dataset, encoder: Encoder | None, rows: NDArray) -> NDArray:
    return data.X[rows] if encoder is None else encoder.transform(data.X[rows])


def peak_memory_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak >> (20 if sys.platform == "darwin" else 10)
