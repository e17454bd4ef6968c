"""The blocks of settings that reach a job. config.yaml holds their defaults, and explains them."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from qbench.support.schema import ImportPath, Name, Settings, Value

# The classes of qbench.calibrators, by their names in a study.
CALIBRATORS = {
    "temperature": "Temperature",
    "platt": "Platt",
    "isotonic": "Isotonic",
    "histogram_binning": "HistogramBinning",
    "beta": "Beta",
    "dirichlet": "Dirichlet",
}
ENSEMBLE = "qbench.estimator.ensemble.GreedyEnsemble"
BASELINE = "qbench.classical.baseline.ExistingScore"
USUAL_TRIALS = 10
# Of two classes, this gives a trial 100 events in 4,000 rows. They grow at most fivefold for it.
LEAST_BALANCE, MOST_GROWTH = 0.05, 5
# The kinds of shift for each kind of data. data/shifts.py makes them.
SHIFTS = {"table": ["noise", "missing"], "images": ["noise", "blur", "contrast", "rotation"]}
UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
AMOUNT = r"(\d+\.?\d*|\.\d+) *(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Folds = Annotated[int, Field(ge=2)]
Share = Annotated[float, Field(gt=0, lt=1)]
Strength = Annotated[float, Field(gt=0, le=1)]
RowLimit = Annotated[int, Field(ge=10)]
IntRange = tuple[int, int]
FloatRange = tuple[float, float]


def as_seconds(text: Any) -> float:
    """Read a duration.

    >>> as_seconds("10m"), as_seconds("1h 30min"), as_seconds("1.5 Hours")
    (600.0, 5400.0, 5400.0)
    """
    written = str(text).strip().lower()
    seconds = sum(float(number) * UNITS[unit[0]] for number, unit in re.findall(AMOUNT, written))
    if not re.fullmatch(f"(?:{AMOUNT})+", written) or not seconds:
        raise ValueError(f"expected a time with its unit, such as 90s, 10m or 1h30m; got {text!r}.")
    return seconds


# Kept as it is written.
Duration = Annotated[str, BeforeValidator(lambda text: as_seconds(text) and text)]


class UsedProtocol(Settings):
    """The protocol of one data set, without the keys that cannot affect it."""

    outer_folds: Folds | None = None
    inner_folds: Folds | None = None
    holdout_above: int | None = None
    test_size: Share | None = None
    validation_size: Share | None = None
    stratify: Literal[True, False, "per_class"]
    split_seed: Seed | None
    validation_seed: Seed | None
    max_train_rows: RowLimit | None
    by_rarest_class: bool = True


class Protocol(UsedProtocol):
    outer_folds: Folds
    inner_folds: Folds
    repeats: PositiveInt
    holdout_above: Annotated[int, Field(ge=0)]
    test_size: Share
    validation_size: Share


class Search(Settings):
    trials: PositiveInt | None
    sampler: Literal["race", "tpe", "random", "grid"]
    objective: Literal["log_loss", "brier", "accuracy"]
    max_rows: RowLimit | None

    @property
    def n_trials(self) -> int:
        return self.trials or USUAL_TRIALS

    def rows_for(self, class_counts: Collection[float]) -> int | None:
        """`max_rows`, raised where so many rows would hold too few of the rarest class."""
        balance = len(class_counts) * min(class_counts) / sum(class_counts)
        factor = min(max(LEAST_BALANCE / balance, 1), MOST_GROWTH)
        return self.max_rows and int(self.max_rows * factor)


class Encoding(Settings):
    levels: Literal["training", "dataset"]
    binary: Literal["one_column", "two_columns"]
    fit_on_validation: bool
    dtype: Literal["float32", "float64"]
    categories: Literal["one_hot", "codes"] = "one_hot"
    missing_numbers: Literal["median", "flag", "keep"] = "median"
    form: Literal["auto", "array", "named", "raw"] = "auto"


class Shift(Settings):
    """`foreign` names other images: a built-in data set, or a file or folder."""

    kinds: list[str] | None = None  #: by default, all for this kind of data
    #: each above 0, and at most 1
    strengths: Annotated[list[Strength], Field(min_length=1)] = [0.25, 0.5, 0.75, 1.0]
    max_rows: RowLimit = 500  #: at most so many test rows, and as many foreign images
    foreign: str | None = None  #: other images: a built-in data set, a folder or an .npz


class Calibrator(Settings):
    name: Name  #: a built-in name, or any other beside `base` or `estimator`
    base: str  #: the built-in calibrator to use; by default the name
    params: dict[str, Value] = {}  #: its arguments
    estimator: ImportPath | None = None  #: a class of your own

    @property
    def import_path(self) -> str:
        return self.estimator or f"qbench.calibrators.{CALIBRATORS[self.base]}"


class Dimension(Settings):
    """The values that one hyperparameter may take."""

    log: bool = False  #: on a logarithmic scale
    points: Folds | None = None  #: the number of evenly spaced values, for `sampler: grid`
    choice: Annotated[list[Value], Field(min_length=1)] | None = None  #: one of these values
    int: IntRange | None = None  #: [low, high], both included
    float: FloatRange | None = None  #: [low, high], both included

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(kind is not None for kind in (self.int, self.float, self.choice)) != 1:
            raise ValueError("give one of int: [low, high], float: [low, high] or choice: [...].")
        bounds = self.int or self.float
        if bounds is None and (self.log or self.points):
            raise ValueError("`log` and `points` apply to ranges, not to a choice.")
        if bounds and not bounds[0] < bounds[1]:
            raise ValueError(f"the low end must be below the high end, got {list(bounds)}.")
        if bounds and self.log and bounds[0] <= 0:
            raise ValueError(f"a log scale needs positive ends, got {list(bounds)}.")
        return self


class Recipe(Settings):
    """All of a model's entry that can change its predictions."""

    estimator: ImportPath  #: a classifier with predict_proba: an import path, or file.py:Class
    params: dict[str, Value] = {}  #: fixed arguments
    space: dict[str, Dimension] = {}  #: searched arguments; {} turns the search off
    #: false keeps the first inner fit; only then does a `fit` that takes `X_val` get it
    refit: bool = True
    backbone: Name | None = None  #: the network of the study whose trained layers it reuses
    max_train_rows: RowLimit | None = None  #: train on a subsample of this size
    skip_above_rows: PositiveInt | None = None  #: skip data sets with more
    threads: PositiveInt = 1  #: it can change the last digits, so it is never taken from --cores
    start: list[dict[str, Value]] = []  #: the settings that a race tries first
    skip_above_classes: PositiveInt | None = None  #: skip data sets with more
    skip_above_columns: PositiveInt | None = None  #: skip data sets with more
    #: the most `classes`, `columns` and `rows` that it can take; other data sets are skipped, and
    #: left out of a comparison with known scores
    limits: dict[Literal["classes", "columns", "rows"], PositiveInt] = {}

    def why_beyond_limits(self, n_rows: int, n_classes: int, n_columns: int) -> str | None:
        sizes = {"rows": n_rows, "classes": n_classes, "columns": n_columns}
        for kind, most in self.limits.items():
            if sizes[kind] > most:
                return f"{sizes[kind]:,} {kind} are more than the {most:,} that its `limits` allow."
        return None

    def why_too_large(self, n_rows: int, n_classes: int, n_columns: int) -> str | None:
        if why := self.why_beyond_limits(n_rows, n_classes, n_columns):
            return why
        for unit, size in {"rows": n_rows, "classes": n_classes, "columns": n_columns}.items():
            if (limit := getattr(self, key := f"skip_above_{unit}")) and size > limit:
                return f"{size:,} {unit} are more than this model's `{key}` of {limit:,}."
        return None

    @property
    def is_ensemble(self) -> bool:
        return self.estimator == ENSEMBLE

    @property
    def is_baseline(self) -> bool:
        return self.estimator == BASELINE


class Resources(Settings):
    """What a model's jobs ask of the scheduler, and their relative time. No result changes.

    Memory and minutes that are not given follow from the size of the data.
    """

    mem_mb: PositiveInt | None = None  #: by default, from the size of the data
    #: its relative cost (lr has 2), for the order of jobs and the verdict
    effort: PositiveFloat = 5
    minutes_per_trial: PositiveFloat | None = None  #: by default, from the size of the data
    time_limit_minutes: PositiveFloat | None = None  #: a job that runs longer fails
    #: the usual time of a fit with its predictions: at least, and for each thousand rows
    fit_seconds: tuple[PositiveFloat, PositiveFloat] | None = None
    width_power: PositiveFloat = 0.5  #: the power with which that time grows with the columns
