"""A whole study as one scikit-learn classifier."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)
from threadpoolctl import threadpool_limits

from qbench.api.classifier import as_in_a_job
from qbench.api.frames import as_frame, as_pandas
from qbench.api.models import choose_model
from qbench.api.options import PathLike, RunOptions, as_names
from qbench.api.results import Study
from qbench.api.running import run_study
from qbench.saved.finalize import finalize
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE, CellTask
from qbench.study.results.finished import plan_text
from qbench.study.results.logs import FAILURE_MARK, cell_logs
from qbench.study.steps.aggregate import aggregate
from qbench.study.steps.ensemble import ensemble
from qbench.study.steps.evaluate import evaluate
from qbench.study.steps.preparing.split import split
from qbench.study.steps.preparing.subgroups import subgroups
from qbench.study.steps.search import search
from qbench.study.steps.train import train
from qbench.support import progress
from qbench.support.errors import QbenchError, describe, suggest
from qbench.support.files import working_in, write_text
from qbench.support.objects.trust import only_in_this_process

# Only Snakemake can honour these.
OF_THE_WORKFLOW = ("out", "time_limit", "cores", "profile", "verbose")
# These speak of the user's own classes.
NEED_LABELS = ("out", "positive", "costs", "baseline", "test")
FEW_CLASSES = 20


class FitError(QbenchError, ValueError):
    """scikit-learn's tools expect a ValueError for bad input."""


class StudyClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose `fit` runs a study, and keeps the model that the study recommends.

    By default the study runs in this process, on one core. It prints nothing, draws no report and
    leaves no file. With `out`, `time_limit`, or `cores` among the `options`, it runs as
    `qbench.run` does. A fitted one, and its pickle, hold the training rows.

    Parameters
    ----------
    models : dict, list or str, optional
        Names or estimator objects, as for `qbench.run`. By default, its models.
    calibrators, trials, time_limit : optional
        As for `qbench.run`.
    random_state : int, RandomState or None
        The study's seed.
    out : path, optional
        Keep the study and its report in this folder.
    options : dict, optional
        Any other keywords of `qbench.run`, such as ``{"categorical": ["zip"]}``. The rows
        of a `test` have their classes under the name of `y`, or else under "target".

    Attributes
    ----------
    classes_ : ndarray
        Sorted, and in the order of the probabilities.
    model_ : FinalModel
        The recommended model, with its `name` and `calibrator`. Its own classes may be the
        positions in `classes_`, unless `out` or an option such as `positive` needs the labels.
    leaderboard_ : DataFrame
        The scores of all models, from the study's own test rows.
    notes_ : list of str
        What `qbench.run` would have printed, such as the columns that were left out.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> StudyClassifier(["nb"], calibrators="none", trials=1).fit(X, y).predict(X[[0, 75, 100]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        models: Any = None,
        *,
        calibrators: Any = None,
        trials: int | None = None,
        time_limit: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        out: PathLike | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.models = models
        self.calibrators = calibrators
        self.trials = trials
        self.time_limit = time_limit
        self.random_state = random_state
        self.out = out
        self.options = options

    def fit(
        self,
        X: Any,
        y: Any,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run the study. Rows are matched by position.

        Parameters
        ----------
        X : data frame or array of shape (n, d)
        y : array of shape (n,)
        groups : array of shape (n,), optional
            Rows with one value, such as one patient's, are never split.
        sample_weight : array of shape (n,), optional
            Sampling weights. Only their ratios count: they are not counts of repeated rows.
        """
        frame, options = self._frame(X, reset=True), self._options()
        if y is None:
            raise FitError("StudyClassifier requires y to be passed, but the target y is None.")
        own_name = getattr(y := as_pandas(y), "name", None)
        y = column_or_1d(np.asarray(y), warn=True)
        check_consistent_length(frame, check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise FitError(f"y has only one class, {classes[0]!r}. A study needs at least two.")

        # Positions are safer: a study reads "NA" as missing, and many numbers as a measurement.
        are_safe = classes.dtype.kind in "iu" and len(classes) <= FEW_CLASSES
        labels = classes if are_safe or options.keys() & NEED_LABELS else np.arange(len(classes))
        is_in_test = "test" in options and own_name is not None
        target = str(own_name) if is_in_test else _free_name("target", frame)
        frame[target] = labels[codes]
        for option, values in (("group", groups), ("weights", sample_weight)):
            if values is None:
                continue
            if (values := np.asarray(as_pandas(values))).shape != y.shape or option in options:
                raise FitError(
                    f"{option}: expected one value for each of the {len(y):,} rows, given to fit "
                    f"or in `options` but not in both; got shape {values.shape}."
                )
            if option == "weights" and not values.any():
                raise FitError("Each sample_weight is zero, so no row is left.")
            options[option] = _free_name(option, frame)
            frame[options[option]] = values
            # Otherwise a pipeline that selects by position would get it.
            options["drop"] = [*as_names(options.get("drop", ())), options[option]]
        with _as_value_error(), progress.collected() as notes:
            self._run(frame, target, options)
        if self.model_.classes_.tolist() != labels.tolist():
            found = self.model_.classes_.tolist()
            del self.model_
            raise FitError(f"The study could use only the classes {found} of {labels.tolist()}.")
        self.classes_, self.notes_ = classes, notes
        return self

    def _run(self, frame: pd.DataFrame, target: str, options: Any) -> None:
        is_here = not any(options.get(name) for name in OF_THE_WORKFLOW)
        run_jobs = run_here if is_here else None
        with TemporaryDirectory(prefix="qbench-study-") as scratch, only_in_this_process(is_here):
            if not self.out:
                options = {"importance": False} | options | {"out": scratch}
            folder, plan, _ = run_study(frame, target, options, progress.announce, run_jobs)
            with working_in(folder):
                study = Study(plan.folder)
            unfinished = study.table("metrics").query("status != 'ok'").drop_duplicates("model")
            faults = {self._fault(row): row.status for row in unfinished.itertuples()}
            if not study.verdicts:
                raise FitError("\n".join(["No model finished.", *faults]))
            self.model_, self.leaderboard_ = study.model(), study.leaderboard()
        for fault in (fault for fault, status in faults.items() if status == "failed"):
            warnings.warn(fault, FitFailedWarning, stacklevel=3)

    def _fault(self, row: Any) -> str:
        """Without `out`, the log is deleted before anyone can read it."""
        cause, _, log = row.reason.removesuffix(")").partition(" (log: ")
        where = f"log: {Path(self.out, log)}" if self.out else "set `out` to keep its log"
        return f"{row.model} {row.status}: " + (f"{cause} ({where})" if log else row.reason)

    def _options(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("models", "calibrators", "trials")}
        own |= {"time_limit": self.time_limit, "out": self.out, "seed": self.random_state}
        if not isinstance(self.random_state, Integral):
            own["seed"] = check_random_state(self.random_state).randint(2**31)
        valid = [name for name in RunOptions.__annotations__ if name not in own]
        for name in (self.options or {}).keys() - valid:
            raise FitError(f"options takes no {name!r}. {suggest(name, valid)}")
        return {k: v for k, v in {**own, **(self.options or {})}.items() if v is not None}

    def _frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        """With the names that the study knows."""
        if not isinstance(X := as_pandas(X), pd.DataFrame):
            # NumPy would make text of the numbers in a list that has both.
            X = np.array(X, object) if isinstance(X, list) else X
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return as_frame(X, "X").set_axis(list(map(str, names)), axis=1).reset_index(drop=True)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the probabilities, shape (n, K), in the order of `classes_`."""
        check_is_fitted(self, "model_")
        with _as_value_error():
            return self.model_.predict_proba(self._frame(X))

    def predict(self, X: Any) -> NDArray:
        """Return the most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def predict_set(self, X: Any, coverage: float = 0.9, *, per_class: bool = False) -> NDArray:
        """Return the classes that cannot be ruled out, as `FinalModel.predict_set` does."""
        check_is_fitted(self, "model_")
        with _as_value_error():
            return self.model_.predict_set(self._frame(X), coverage, per_class=per_class)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _free_name(name: str, frame: pd.DataFrame) -> str:
    """A study finds a column in any spelling, so this name differs from all by its letters."""
    taken = " ".join(frame.columns).lower()
    while name in taken:
        name = f"{name}_of_fit"
    return name


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except QbenchError as error:
        raise FitError(str(error)) from error.__cause__


@as_in_a_job
def run_here(plan: Plan) -> int:
    """Run the steps up to the final model in this process, and return an exit status.

    Starting Snakemake takes longer than a small study. Nothing can be resumed, so this is only for
    a temporary folder. The checks before a run have stored the table.
    """
    (dataset,) = plan.datasets.values()
    # As in a job: the same digits on any number of cores, and no warnings of trials on the screen.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for task in dataset.splits:
            split(task, IN_PLACE)
        if dataset.has_subgroups:
            subgroups(dataset, IN_PLACE)
        finished = [_run_cell(task) for task in plan.tasks if not task.recipe.is_ensemble]
        for cell in (task for task in plan.tasks if task.recipe.is_ensemble):
            ensemble(dataset, cell.model, cell.repeat, IN_PLACE)
        evaluate(dataset, IN_PLACE)
        aggregate(plan, IN_PLACE)
        write_text(plan.record("plan"), plan_text(plan))
        if any(finished):
            finalize(dataset, choose_model(plan).model, IN_PLACE)
    return int(not all(finished))


def _run_cell(task: CellTask) -> bool:
    for step in (search, train):
        try:
            step(task, IN_PLACE)
        except Exception as error:
            # The scores take the cause from there.
            write_text(cell_logs(task)[step.__name__], FAILURE_MARK + describe(error))
            return False
    return True
