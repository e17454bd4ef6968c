"""A study's results, gathered in the shape that figures and tables use."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from qbench.study.config import DatasetEntry, ModelEntry
from qbench.study.plan import DatasetPlan, Plan
from qbench.study.records import read_input
from qbench.study.results import CellResult, read_cell


@dataclass(frozen=True)
class ModelView:
    entry: ModelEntry
    result: CellResult
    scored: dict[str, Any]

    @property
    def is_quantum(self) -> bool:
        return self.entry.family == "quantum"

    @property
    def color(self) -> str:
        return str(self.entry.color)

    @property
    def scores(self) -> dict[str, float]:
        return self.scored.get("scores", {})

    @cached_property
    def predictions(self) -> tuple[NDArray, NDArray]:
        """The labels and probabilities of the first repeat's test rows, which figures show."""
        return self.result.test_predictions(0)


@dataclass(frozen=True)
class DatasetView:
    entry: DatasetEntry
    plan: DatasetPlan
    description: dict[str, Any] | None
    method: str | None
    models: list[ModelView]

    @property
    def finished(self) -> list[ModelView]:
        return [model for model in self.models if model.result.status == "ok"]

    @property
    def classes(self) -> list[str]:
        return self.description["classes"] if self.description else []


def gather(plan: Plan) -> list[DatasetView]:
    views = []
    for name, dataset in plan.datasets.items():
        record = read_input(dataset.record)
        models = [
            ModelView(plan.model_entries[model], read_cell(tasks), record["cells"][model])
            for model, tasks in dataset.cells.items()
        ]
        models.sort(key=lambda model: not model.is_quantum)
        entry = plan.dataset_entries[name]
        views.append(DatasetView(entry, dataset, record["dataset"], record["method"], models))
    return views
