"""Train a cell's model on a fold: its rows, seeds and arguments."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.data.encoding import indicator_limit
from qbench.data.limits import MAX_CODES
from qbench.data.two_levels import TwoLevels
from qbench.study.plan.keys import derive_seed
from qbench.study.plan.tasks import CellTask, JobFiles
from qbench.study.results.predictions import Part
from qbench.study.results.records import Setting, SplitRecord
from qbench.study.training.estimators import argument_names, load_network
from qbench.study.training.fitting import Fitted, Rows, Sample, fit_model
from qbench.study.training.folds import Fold, read_folds, subsample
from qbench.study.training.splitters import SPLITTERS
from qbench.support import progress
from qbench.support.own_code import import_object
from qbench.support.schema import read_numbers
from qbench.verdicts.event import find_event

# The classes of these libraries would take all cores in each job.
BOOSTERS = ("lightgbm.", "catboost.", "xgboost.")


class Fit(NamedTuple):
    model: Fitted
    train: NDArray
    validation: NDArray


@dataclass(frozen=True)
class TrainedFold:
    """`last` is the fold's own model: the refit, or else the one inner fit."""

    last: Fit
    inner: list[Fit]
    held_out: Part


class Trainer:
    def __init__(self, task: CellTask, files: JobFiles, max_rows: int | None = None) -> None:
        """`max_rows` is what a time limit allows."""
        self.task, self.max_rows, split = task, max_rows, task.split
        record = SplitRecord.read(files[split.record])
        data = Dataset.load(files[split.data.arrays], record.dataset)
        self.data = data.baseline_alone() if task.recipe.is_baseline else data
        self.splitter = SPLITTERS[record.method](split.protocol)
        self.folds = read_folds(pd.read_parquet(files[split.table]))
        self._class = import_object(task.recipe.estimator)
        self.max_indicators = indicator_limit(len(data.X) - data.n_official_test, data.columns)
        if task.encoding and task.encoding.categories == "codes":
            self.max_indicators = getattr(self._class, "max_levels", MAX_CODES)
        self.folder = files[task.search_record].parent
        # Checkpoints are no outputs of a rule, so they outlive a failed or killed job.
        self._checkpoints = self.folder / "checkpoints"
        self._backbone = {}
        if task.backbone:
            self._backbone["backbone"] = self._class.load_model(files[task.backbone.weights])

    def seed(self, fold: Fold, purpose: str = "model") -> int:
        names = self.task.dataset, self.task.repeat, self.task.model
        return derive_seed(self.task.split.seed, *names, fold.index, purpose)

    def inner_splits(self, fold: Fold) -> list[tuple[NDArray, NDArray]]:
        """A model that is not refitted is the one trained on the first inner split."""
        return fold.inner if self.task.recipe.refit else fold.inner[:1]

    def limit(
        self, fold: Fold, train: NDArray, validation: NDArray, max_rows: int | None = None
    ) -> tuple[NDArray, NDArray]:
        """Apply the limits on training rows. `max_rows` limits the validation rows as well."""
        task, y, seed = self.task, self.data.y, self.task.split.sample_seed(fold.index)
        kept = subsample(train, y, task.row_limit(max_rows or self.max_rows), seed)
        return kept, subsample(validation, y, max_rows, seed)

    def rows(self, fold: Fold, train: NDArray, validation: NDArray) -> Rows:
        X, y, options = self.data.X, self.data.y, self.task.encoding
        rows = {"X": X[train], "y": y[train], "X_val": X[validation], "y_val": y[validation]}
        if (groups := self.data.groups) is not None:
            rows |= {"groups": groups[train], "groups_val": groups[validation]}
        if options and not options.fit_on_validation:
            rows["encoder_rows"] = ~np.isin(train, fold.validation_only)
        if options and options.levels == "dataset":
            rows["levels_from"] = X[self.data.rows]
        return rows

    def sample(self, fold: Fold, train: NDArray, validation: NDArray) -> Sample:
        rows = self.rows(fold, train, validation)
        return Sample.encode(rows, self.data.columns, self.task.encoding, self.max_indicators)

    def arguments(self, fold: Fold, setting: Setting) -> dict[str, Any]:
        """Return the estimator's arguments. A `random_state` among the params wins."""
        if self.task.recipe.is_baseline:
            params, (levels,) = self.task.recipe.params, self.data.columns.values()
            positive = find_event(self.data.classes, params.get("positive")).place
            return params | {"positive": positive, "is_category": levels is not None}
        offered: dict[str, Any] = {"random_state": self.seed(fold)}
        if any(
            each.__module__.startswith(BOOSTERS) for each in getattr(self._class, "__mro__", ())
        ):
            offered |= dict.fromkeys(("n_jobs", "thread_count"), self.task.recipe.threads)
        if self.task.encoding and self.task.encoding.categories == "codes":
            # The encoder puts the categories first.
            is_category = [levels is not None for levels in self.data.columns.values()]
            offered["categorical_features"] = sorted(is_category, reverse=True)
        taken = {k: v for k, v in offered.items() if k in argument_names(self._class)}
        recipe = self.task.recipe
        return taken | recipe.params | read_numbers(setting)

    def fit(self, fold: Fold, sample: Sample, setting: Setting, name: str) -> Fitted:
        """`name` tells this fit's checkpoint from those of the cell's other fits."""
        return fit_model(
            self._class(**self.arguments(fold, setting), **self._backbone),
            sample,
            len(self.data.classes),
            f"{self.task.label}, {name}",
            # With a refit to come, the last fit would have no validation rows to stop early on.
            may_validate=not self.task.recipe.refit,
            checkpoint=self._checkpoints / f"{self.task.key}-fold{fold.index}-{name}.npz",
        )

    def train_fold(self, fold: Fold, setting: Setting) -> TrainedFold:
        """Fit the model that a fold tests. A fold without test rows gives the final model."""
        prefix = "" if len(fold.test) else "final-"
        inner, held_out, y = [], [], self.data.y
        for j, split in enumerate(self.inner_splits(fold)):
            fit, sample = self._fit_on(fold, split, setting, f"{prefix}inner{j}")
            inner.append(fit)
            proba = self.predict_held_out(fit, sample)
            held_out.append(Part(fit.validation, y[fit.validation], proba))
            if self.task.recipe.refit and len(fold.test):
                where = f"{self.task.label}: fold {fold.index + 1} of {len(self.folds)}"
                progress.step(f"{where}, fit {j + 1} of {len(fold.inner) + 1}")
        # A backbone goes without a refit so that others can be tuned on its validation rows. As a
        # final model it serves no others, and may use all rows.
        is_free = not len(fold.test) and not getattr(fit.model.estimator, "needs_validation", True)
        if self.task.recipe.refit or is_free:
            fit = self._fit_on(fold, (fold.train, fold.train[:0]), setting, f"{prefix}refit")[0]
        return TrainedFold(fit, inner, Part.join(held_out))

    def fit_tested(self, fold: Fold, setting: Setting) -> Fit:
        """The fold's own model, as `train_fold` gives it, without the other fits."""
        if self.task.recipe.refit:
            return self._fit_on(fold, (fold.train, fold.train[:0]), setting, "refit")[0]
        return self._fit_on(fold, fold.inner[0], setting, "inner0")[0]

    def tested_fits(self, fold: Fold, setting: Setting, weights: Path | None) -> list[Fit]:
        """The fold's own model, then any other inner fits. Only networks store `weights`."""
        if not self.task.recipe.refit and weights and weights.exists() and weights.stat().st_size:
            train, validation = self.limit(fold, *fold.inner[0])
            known = np.unique(self.data.y[train])
            network = load_network(self._class, weights, len(known))
            return [Fit(Fitted(None, network, known, len(self.data.classes)), train, validation)]
        trained = self.train_fold(fold, setting)
        self.clear_checkpoints()
        return [trained.last, *(fit for fit in trained.inner if fit is not trained.last)]

    def _fit_on(
        self, fold: Fold, split: tuple[NDArray, NDArray], setting: Setting, name: str
    ) -> tuple[Fit, Sample]:
        train, validation = self.limit(fold, *split)
        sample = self.sample(fold, train, validation)
        return Fit(self.fit(fold, sample, setting, name), train, validation), sample

    def predict(self, fit: Fit, X: NDArray) -> NDArray:
        """As the saved model predicts new rows."""
        return self._two_levels(fit).average(fit.model.predict_proba, X)

    def predict_held_out(self, fit: Fit, sample: Sample) -> NDArray:
        """The same for the validation rows, which need not be encoded again in most tables."""
        two_levels, X = self._two_levels(fit), self.data.X
        if two_levels.places and two_levels.gaps(X[fit.validation]).any():
            return two_levels.average(fit.model.predict_proba, X[fit.validation])
        return fit.model.predict_encoded(sample.X_val)

    def _two_levels(self, fit: Fit) -> TwoLevels:
        encoding, columns = self.task.encoding, self.data.columns
        if encoding and encoding.binary == "one_column" and any(columns.values()):
            known = self.data.rows if encoding.levels == "dataset" else fit.train
            return TwoLevels.find(columns, self.data.X[known])
        return TwoLevels([], [], np.empty((1, 0)))

    def clear_checkpoints(self) -> None:
        shutil.rmtree(self._checkpoints, ignore_errors=True)
