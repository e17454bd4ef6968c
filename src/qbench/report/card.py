"""The model card: Markdown on the model that is handed over."""

import html
import re
from collections.abc import Iterator, Sequence

from qbench.data.dataset import Dataset
from qbench.data.description import Description, is_of_images, shareable_warnings
from qbench.report import methods
from qbench.report.build import gather
from qbench.report.card_data import DataTable
from qbench.report.equation import Equation
from qbench.report.page import render
from qbench.report.tables import layout
from qbench.report.views import CellView, DatasetView, StudyDataset
from qbench.saved.model import SavedModel
from qbench.saved.spec import Update
from qbench.saved.versions import METHODS
from qbench.study.migration.keys import has_changed
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE, DatasetPlan, JobFiles
from qbench.study.results.records import Record, ScoresRecord
from qbench.study.results.software import merge_versions
from qbench.support.errors import QbenchError
from qbench.verdicts.judgement import NOT_SHOWN, TOO_SMALL
from qbench.verdicts.outputs import Row
from qbench.verdicts.shapes import Scores
from qbench.verdicts.wording import sentences

# What an interval means that lies wholly below 1, or above it.
RISK_SIGNS = {
    "calibration_slope": ("the slope", "too extreme", "too moderate"),
    "oe_ratio": ("O:E", "too high", "too low"),
}


def write_card(
    plan: Plan,
    name: str,
    model: str,
    calibrator: str,
    without_rows: bool,
    files: JobFiles = IN_PLACE,
    cost: str = "",
    updates: Sequence[Update] = (),
    regression: SavedModel | str | None = None,
) -> str:
    """`cost` says how a model `without_rows` differs from the one that the study judged.

    `regression` is the model if it is a logistic regression, or says why that is not at hand.
    """
    record = ScoresRecord.read(files[plan.datasets[name].record])
    if record.choice is None:
        raise QbenchError(
            "A model card needs the study's choice of a model. Run `qbench report` on "
            f"{plan.folder.absolute()} first. That trains nothing."
        )
    dataset = gather(plan, name, files)
    if not isinstance(dataset, DatasetView) or record.dataset is None:
        raise QbenchError(f"{name} has no current result. Run the study again.")
    view, data, own_plan = dataset.model(model), record.dataset, plan.datasets[name]
    target = own_plan.data.source.target or data.get("target")
    equation = None
    if data.get("texts") and regression:
        regression = "It is not printed, since it has a weight for each word of the texts."
    elif isinstance(regression, SavedModel):
        event = dataset.evidence.positive if len(data["classes"]) == 2 else None
        equation = Equation(regression, calibrator, event)
    context = {"plan": plan, "dataset": dataset, "data": data, "model": view, "target": target}
    context |= {"calibrator": calibrator, "equation": equation, "regression": regression}
    context |= {"without_rows": without_rows, "cost": cost, "updates": updates}
    context |= {"ways": METHODS, "methods": methods, "layout": layout, "wording": sentences}
    return render(
        "card.md",
        {"finalize": _as_text},
        table=_data_table(own_plan, data, model),
        subgroup_rows=_subgroup_rows(dataset, view, calibrator),
        risk_signs=list(_risk_signs(view.assessed[calibrator]["scores"])),
        has_changed=has_changed(own_plan.data),
        warnings=shareable_warnings(data, target),
        versions=merge_versions([run.versions for run in view.result.runs]),
        **context,
    )


def _subgroup_rows(dataset: StudyDataset, model: CellView, calibrator: str) -> list[Row]:
    """They are scored with the model's chosen calibrator alone. Those at fault come first."""
    if calibrator != dataset.calibrator_of(model):
        return []
    both = (row for periods in (False, True) for row in layout.subgroup_rows(dataset, periods))
    rows = [row | {"name": f"{row['column']}: {row['level']}"} for m, row in both if m is model]
    return sorted(rows, key=lambda row: row["miscalibration"] in (NOT_SHOWN, TOO_SMALL))


def _risk_signs(scores: Scores) -> Iterator[str]:
    """One interval can show a fault that the broader test of calibration misses."""
    for key, (name, if_below, if_above) in RISK_SIGNS.items():
        if scores.get(f"{key}_high", 1) < 1:
            yield f"The interval of {name} is below 1: the risks look {if_below}."
        elif scores.get(f"{key}_low", 1) > 1:
            yield f"The interval of {name} is above 1: the risks look {if_above}."


def _data_table(plan: DatasetPlan, description: Description, model: str) -> DataTable | None:
    """None for images, and if the study's cache is gone."""
    if is_of_images(description) or not Record.current(plan.data.record, plan.data.key):
        return None
    data = Dataset.load(plan.data.arrays, description)
    return DataTable(data.baseline_alone() if model == plan.baseline else data)


def _as_text(value: object) -> str:
    """Users' text stays text. MLflow's Markdown knows no backslash before < or &."""
    text = html.escape(" ".join(str(value).split()), quote=False)
    return re.sub(r"([\\`*_\[\]|~#])", r"\\\1", text).replace("$", "&#36;")
