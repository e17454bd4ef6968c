"""Train a cell's model on a fold: its rows, seeds and arguments."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.data.encoding import indicator_limit
from qbench.data.limits import MAX_CODES
from qbench.data.rows import Rows
from qbench.data.two_levels import TwoLevels
from qbench.metrics.weights import part
from qbench.study.plan.keys import derive_seed
from qbench.study.plan.tasks import CellTask, JobFiles
from qbench.study.results.predictions import Part
from qbench.study.results.records import Setting, SplitRecord
from qbench.study.training.estimators import argument_names, load_network
from qbench.study.training.fitting import Fitted, Sample, fit_model
from qbench.study.training.folds import Fold, Split, read_folds, subsample
from qbench.study.training.forms import prepare
from qbench.support import progress
from qbench.support.files import atomic
from qbench.support.own_code import import_object
from qbench.support.schema import read_numbers
from qbench.verdicts.event import find_event

# The classes of these libraries would take all cores in each job.
BOOSTERS = ("lightgbm.", "catboost.", "xgboost.")
SEARCHED = "searched-*.npz"


@dataclass(frozen=True)
class Fit:
    """A fitted model, the numbers of its rows, and its predictions for the validation rows."""

    model: Fitted
    train: NDArray
    held_out: Part
    two_levels: TwoLevels

    def predict(self, X: NDArray) -> NDArray:
        """As the saved model predicts new rows."""
        return self.two_levels.average(self.model.predict_proba, X)


@dataclass(frozen=True)
class TrainedFold:
    """`last` is the fold's own model: the refit, or else the one inner fit."""

    last: Fit
    inner: list[Fit]

    @property
    def held_out(self) -> Part:
        return Part.join([fit.held_out for fit in self.inner])

    @property
    def others(self) -> list[Fit]:
        return [fit for fit in self.inner if fit is not self.last]


class Trainer:
    def __init__(
        self, task: CellTask, files: JobFiles, max_rows: int | None = None, resumes: bool = True
    ) -> None:
        """`max_rows` is what a time limit allows. Unless it `resumes`, it keeps no checkpoints."""
        self.task, self.max_rows, split = task, max_rows, task.split
        record = SplitRecord.read(files[split.record])
        data = Dataset.load(files[split.data.arrays], record.dataset)
        self._plain = data.baseline_alone() if task.recipe.is_baseline else data
        self.encoding, self.data = prepare(task, self._plain)
        self.rows, self._method = Rows.of(self.data), record.method
        self.folds = read_folds(pd.read_parquet(files[split.table]))
        self._class = import_object(task.recipe.estimator)
        self.max_indicators = indicator_limit(len(data.X) - data.n_official_test, data.columns)
        if task.encoding and task.encoding.categories == "codes":
            self.max_indicators = getattr(self._class, "max_levels", MAX_CODES)
        self.folder = files[task.search_record].parent
        # Checkpoints are no outputs of a rule, so they outlive a failed or killed job.
        self._checkpoints, self._resumes = self.folder / "checkpoints", resumes
        self._backbone = {}
        if task.backbone:
            self._backbone["backbone"] = self._class.load_model(files[task.backbone.weights])

    def data_for(self, tasks: Iterable[CellTask]) -> Dataset:
        """The data with all strings that any of these tasks' models reads."""
        named = {name for task in tasks for name in prepare(task, self._plain)[1].frame_types}
        return self._plain.as_users_frame(named) if named else self._plain.with_texts()

    def seed(self, fold: Fold, purpose: str = "model") -> int:
        names = self.task.dataset, self.task.repeat, self.task.variant_of or self.task.model
        return derive_seed(self.task.split.seed, *names, fold.index, purpose)

    def final_fold(self, index: int) -> Fold:
        """The rows of the final model. The test sets are free now, and fit its calibrators."""
        # An external validation is of one fitted model, so that very model is handed over.
        if self._method == "external":
            return self.folds[0]
        rows = self.data.rows
        return Fold(index, rows, rows[:0], [(fold.train, fold.test) for fold in self.folds])

    def label(self, fold: Fold) -> str:
        return f"{self.task.label}: fold {fold.index + 1} of {len(self.folds)}"

    def inner_splits(self, fold: Fold) -> list[Split]:
        """A model that is not refitted is the one trained on the first inner split."""
        return fold.inner if self.task.recipe.refit else fold.inner[:1]

    def limit(
        self, fold: Fold, train: NDArray, validation: NDArray, max_rows: int | None = None
    ) -> Split:
        """Apply the limits on training rows. `max_rows` limits the validation rows as well."""
        task, y, seed = self.task, self.data.y, self.task.split.sample_seed(fold.index)
        kept = subsample(train, y, task.row_limit(max_rows or self.max_rows), seed)
        return kept, subsample(validation, y, max_rows, seed)

    def raw_sample(self, fold: Fold, train: NDArray, validation: NDArray) -> Sample:
        options, encoder_rows, levels_from = self.task.encoding, None, None
        if options and not options.fit_on_validation:
            encoder_rows = ~np.isin(train, fold.validation_only)
        if options and options.levels == "dataset":
            levels_from = self._plain.X[self.data.rows]
        return Sample(self.rows[train], self.rows[validation], encoder_rows, levels_from)

    def sample(self, fold: Fold, train: NDArray, validation: NDArray) -> Sample:
        raw = self.raw_sample(fold, train, validation)
        return raw.encoded(self.data.describe(), self.encoding, self.max_indicators)

    def arguments(self, fold: Fold, setting: Setting) -> dict[str, Any]:
        """Return the estimator's arguments. A `random_state` among the params wins."""
        if self.task.recipe.is_baseline:
            params, (levels,) = self.task.recipe.params, self.data.columns.values()
            positive = find_event(self.data.classes, params.get("positive")).place
            return params | {"positive": positive, "is_category": levels is not None}
        offered: dict[str, Any] = {"random_state": self.seed(fold)}
        recipe, bases = self.task.recipe, getattr(self._class, "__mro__", ())
        if any(base.__module__.startswith(BOOSTERS) for base in bases):
            offered |= dict.fromkeys(("n_jobs", "thread_count"), recipe.threads)
        if self.encoding and self.encoding.categories == "codes":
            # The encoder puts the categories first.
            is_category = [levels is not None for levels in self.data.columns.values()]
            offered["categorical_features"] = sorted(is_category, reverse=True)
            has_flags = self.encoding.missing_numbers == "flag" and self._has_missing_numbers
            if has_flags or self.data.texts:
                # A mask would need the number of columns, which depends on the rows of the fit.
                offered["categorical_features"] = list(range(sum(is_category)))
        taken = {k: v for k, v in offered.items() if k in argument_names(self._class)}
        return taken | recipe.params | read_numbers(setting)

    @cached_property
    def _has_missing_numbers(self) -> bool:
        is_numeric = [levels is None for levels in self.data.columns.values()]
        return bool(np.isnan(self._plain.X).any(axis=0)[is_numeric].any())

    def fit(
        self, fold: Fold, split: Split, setting: Setting, name: str, sample: Sample | None = None
    ) -> Fit:
        """Encode the rows of `split`, unless their `sample` is given; fit; predict those held out.

        `name` tells this fit's checkpoint from those of the cell's other fits.
        """
        (train, validation), sample = split, sample or self.sample(fold, *split)
        # A fit on all rows must not go on from one that a time limit has given fewer.
        rows = f"-{self.max_rows}" if self.max_rows else ""
        checkpoint = self._checkpoints / f"{self.task.key}-fold{fold.index}-{name}{rows}.npz"
        model = fit_model(
            self._class(**self.arguments(fold, setting), **self._backbone),
            sample,
            len(self.data.classes),
            f"{self.task.label}, {name}",
            # With a refit to come, the last fit would have no validation rows to stop early on.
            may_validate=not self.task.recipe.refit,
            checkpoint=checkpoint if self._resumes else None,
        )
        two_levels, X = self._two_levels(train), self.data.X
        if not len(validation):
            proba = np.empty((0, model.n_classes))
        elif two_levels.places and two_levels.gaps(X[validation]).any():
            proba = two_levels.average(model.predict_proba, X[validation])
        else:
            proba = model.predict_encoded(sample.validation.X)
        return Fit(model, train, self.part(validation, proba), two_levels)

    def part(self, rows: NDArray, proba: NDArray) -> Part:
        return Part(rows, self.data.y[rows], proba, part(self.data.sample_weight, rows))

    def train_fold(self, fold: Fold, setting: Setting) -> TrainedFold:
        """Fit the model that a fold tests. A fold without test rows gives the final model."""
        prefix, inner = "" if len(fold.test) else "final-", []
        for j, split in enumerate(self.inner_splits(fold)):
            inner.append(self.fit(fold, self.limit(fold, *split), setting, f"{prefix}inner{j}"))
            if self.task.recipe.refit and len(fold.test):
                progress.step(f"{self.label(fold)}, fit {j + 1} of {len(fold.inner) + 1}")
        # A backbone goes without a refit so that others can be tuned on its validation rows. As a
        # final model it serves no others, and may use all rows.
        needs_validation = getattr(inner[-1].model.estimator, "needs_validation", True)
        if self.task.recipe.refit or not (len(fold.test) or needs_validation):
            return TrainedFold(self._refit(fold, setting, f"{prefix}refit"), inner)
        return TrainedFold(inner[-1], inner)

    def fit_tested(self, fold: Fold, setting: Setting) -> Fit:
        """The fold's own model, as `train_fold` gives it, without the other fits."""
        if self.task.recipe.refit:
            return self._refit(fold, setting, "refit")
        return self.fit(fold, self.limit(fold, *fold.inner[0]), setting, "inner0")

    def tested_fits(self, fold: Fold, setting: Setting, weights: Path | None) -> list[Fit]:
        """The fold's own model, then any other inner fits. Only networks store `weights`."""
        if not self.task.recipe.refit and weights and weights.exists() and weights.stat().st_size:
            train, n_classes = self.limit(fold, *fold.inner[0])[0], len(self.data.classes)
            known = np.unique(self.data.y[train])
            network = Fitted(None, load_network(self._class, weights, len(known)), known, n_classes)
            no_rows = self.part(train[:0], np.empty((0, n_classes)))
            return [Fit(network, train, no_rows, self._two_levels(train))]
        trained = self.train_fold(fold, setting)
        self.clear_checkpoints()
        return [trained.last, *trained.others]

    def _refit(self, fold: Fold, setting: Setting, name: str) -> Fit:
        return self.fit(fold, self.limit(fold, fold.train, fold.train[:0]), setting, name)

    def _two_levels(self, train: NDArray) -> TwoLevels:
        encoding, columns = self.encoding, self.data.columns
        if encoding and encoding.binary == "one_column" and any(columns.values()):
            known = self.data.rows if encoding.levels == "dataset" else train
            return TwoLevels.find(columns, self._plain.X[known])
        return TwoLevels([], [], np.empty((1, 0)))

    def clear_checkpoints(self) -> None:
        shutil.rmtree(self._checkpoints, ignore_errors=True)

    def keep_searched(self, fold: Fold, fits: list[Fit]) -> None:
        """Pass the best trial's predictions on to the training, which would fit it again.

        The setting is chosen by now, so the test rows can no longer affect it. The file is no
        output of a rule. Without it, the training gives the same result more slowly.
        """
        wanted = [tuple(map(len, self.limit(fold, *split))) for split in self.inner_splits(fold)]
        has_all_rows = [(len(fit.train), len(fit.held_out.y)) for fit in fits] == wanted
        # A sweep's variant predicts with other arguments than its search did.
        if has_all_rows and self.task.recipe.refit and not self.task.at_prediction:
            tested = [fit.predict(self.data.X[fold.test]) for fit in fits]
            with atomic(self._searched_file(fold)) as temporary:
                np.savez(temporary, tested, *Part.join([fit.held_out for fit in fits])[:3])

    def searched(self, fold: Fold) -> tuple[Part, list[NDArray]] | None:
        """The kept held-out predictions, and each inner fit's for the test rows."""
        if not (path := self._searched_file(fold)).exists():
            return None
        with np.load(path) as stored:
            tested, rows, _, proba = stored.values()
        return self.part(rows, proba), list(tested)

    def _searched_file(self, fold: Fold) -> Path:
        return self.folder / f"searched-{self.task.key}-{fold.index}.npz"

    def forget_searched(self) -> None:
        for path in self.folder.glob(SEARCHED):
            path.unlink()
