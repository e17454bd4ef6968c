"""Results in the shape that figures and tables use, whether a study or an audit made them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from qbench.study.plan.tasks import CellTask
from qbench.study.results.cells import CellResult
from qbench.study.results.records import ImportanceRecord, LearningCurveRecord, ShiftRecord
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.options import RAW, Scoring
from qbench.verdicts.shapes import Assessment, Subgroup, Verdict
from qbench.verdicts.wording.page import Claims

# It stands before a density-matrix model's title.
MARK = "◆"
MAX_FEATURED = 4
MAX_SIDE_BY_SIDE = 20


@dataclass(frozen=True, kw_only=True)
class ModelLook:
    name: str
    title: str
    color: str
    family: str | None = None
    description: str = ""
    variant_of: str | None = None
    swept: dict[str, Any] = field(default_factory=dict)

    @property
    def entry_title(self) -> str:
        """Without the values of a sweep's variant."""
        first = next(iter(self.swept), None)
        return self.title.partition(f" ({first} = ")[0] if first else self.title

    @property
    def is_quantum(self) -> bool:
        return self.family == "quantum"


@dataclass(frozen=True, kw_only=True)
class ModelView(ModelLook):
    """`predictions` gives the labels, probabilities and any sampling weights of the first repeat.

    That is the repeat that figures show. `place` is the model's folder under `figures`.
    """

    place: str
    status: str = "ok"
    reason: str = ""
    assessed: dict[str, Assessment]
    predictions: Callable[[], tuple[NDArray, NDArray, NDArray | None]]

    @property
    def scores(self) -> dict[str, float]:
        return self.assessed[RAW]["scores"]

    @property
    def diagrams(self) -> dict[str, Any]:
        return self.assessed[RAW]["diagrams"]

    def first_scores(self, calibrator: str = RAW) -> dict[str, float]:
        return self.assessed[calibrator]["repeats"][0]

    @property
    def anchor(self) -> str:
        return f"data-{self.place}"

    @property
    def training_seconds(self) -> float | None:
        """To search and fit in one outer fold. An audit knows no times."""
        if "fit_seconds" not in self.scores:
            return None
        return self.scores["search_seconds"] / self.scores["n_folds"] + self.scores["fit_seconds"]


@dataclass(frozen=True, kw_only=True)
class CellView(ModelView):
    """A model that the study trained."""

    result: CellResult
    argument_words: dict[str, str]
    # It takes no sampling weights, and was fitted on a weighted resample.
    resampled: bool

    @property
    def task(self) -> CellTask:
        return self.result.tasks[0]

    @property
    def subsample(self) -> int | None:
        """Its number of training rows, if a limit cut them."""
        return limit if self.scores["n_train"] == (limit := self.task.row_limit()) else None

    @property
    def has_trials(self) -> bool:
        """A time limit can leave a search without one."""
        return bool(self.task.search) and self.result.trials(0)["value"].notna().any()


M = TypeVar("M", bound=ModelView, covariant=True)


@dataclass(frozen=True, kw_only=True)
class Heading(Generic[M]):
    """All that there is to show of a data set on which no model has finished."""

    name: str
    title: str
    credit: str = ""
    summary: str
    warnings: list[str]
    models: list[M]
    scoring: Scoring

    @property
    def anchor(self) -> str:
        return f"data-{self.name}"

    @property
    def finished(self) -> list[M]:
        return [model for model in self.models if model.status == "ok"]

    @cached_property
    def ranked(self) -> list[M]:
        loss = self.scoring.ranked_by.loss
        return sorted(self.finished, key=lambda model: (loss(model.scores), model.name))


@dataclass(frozen=True, kw_only=True)
class DatasetView(Heading[M]):
    evidence: Evidence
    verdict: Verdict
    importance: ImportanceRecord | None = None
    learning_curve: LearningCurveRecord | None = None
    shift: ShiftRecord | None = None

    @property
    def classes(self) -> list[str]:
        return self.evidence.classes

    @property
    def titles(self) -> dict[str, str]:
        return {model.name: model.title for model in self.models}

    def model(self, name: str) -> M:
        return next(each for each in self.models if each.name == name)

    @cached_property
    def claims(self) -> Claims:
        return Claims(self.verdict, self.evidence, self.titles)

    @cached_property
    def featured(self) -> list[M]:
        """The chosen model and the baseline, with the one to use first. An audit has its best."""
        if not self.evidence.choice:
            return self.ranked[:MAX_FEATURED]
        both = [self.new_model, *(model for model in self.finished if model.family == "baseline")]
        return both[::-1] if self.evidence.baseline_wins else both

    @property
    def new_model(self) -> M:
        """What the inner predictions choose, even if the baseline beats it."""
        assert self.evidence.choice
        return self.model(self.evidence.choice["model"])

    @cached_property
    def left_out_model(self) -> M:
        """What predicted the centres. The folds need not all have made the final choice."""
        choice, name = self.evidence.handed_over, self.evidence.chosen()[0]
        is_same = choice is None or all(fold["model"] == name for fold in choice["folds"])
        return (
            self.model(name) if is_same else replace(self.model(name), title="Each fold's choice")
        )

    @cached_property
    def side_by_side(self) -> list[M]:
        """For the figures of all models. Among many, a sweep has only its first variant."""
        firsts = {model.variant_of: model for model in reversed(self.finished)}
        kept = {model.name for model in (*firsts.values(), *self.featured)}
        is_few = len(self.finished) <= MAX_SIDE_BY_SIDE
        return [m for m in self.finished if is_few or not m.variant_of or m.name in kept]

    def calibrator_of(self, model: ModelLook) -> str:
        return self.evidence.chosen(model.name)[1] if self.evidence.choice else RAW

    def as_used(self, model: ModelView) -> Assessment:
        """The model with the calibrator that `qbench predict` gives it."""
        return model.assessed[self.calibrator_of(model)]

    def subgroups(self, of_periods: bool) -> list[Subgroup]:
        return [each for each in self.evidence.subgroups if each["is_period"] == of_periods]

    def diagram_title(self, subject: str) -> str:
        """For a figure that shows one repeat, where the tables give the mean."""
        n_repeats = max(len(model.assessed[RAW]["repeats"]) for model in self.finished)
        subject += ", weighted" * self.evidence.is_weighted
        return f"{self.title}: {subject}" + f" (first of {n_repeats} repeats)" * (n_repeats > 1)

    @property
    def calibrators(self) -> list[str]:
        return [name for name in self.finished[0].assessed if name != RAW]


Dataset = DatasetView[ModelView]
StudyDataset = DatasetView[CellView]
