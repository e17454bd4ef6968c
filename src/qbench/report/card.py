"""The model card: Markdown on the model that is handed over."""

import html
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qbench.data.dataset import Dataset
from qbench.data.description import Description, is_of_images, shareable_warnings
from qbench.report import methods
from qbench.report.build import gather
from qbench.report.card_data import DataTable
from qbench.report.equation import Equation
from qbench.report.page import templates
from qbench.report.tables.layout import Column, column, subgroup_rows, with_primary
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
from qbench.verdicts.wording.card import Findings
from qbench.verdicts.wording.words import listing, name_variant

MAX_LISTED = 12
# Below this, a class's own scores and calibration are mostly noise.
FEW_ROWS = 30
UNFINISHED = {"failed": "failed", "skipped": "the study skipped"}
PACKAGES = ("qbench", "python", "scikit-learn", "numpy")
BRIER, LOG_LOSS, ACCURACY = (column("scores", key) for key in ("brier", "log_loss", "accuracy"))
AUROC, SLOPE, OE = (column("risk", k) for k in ("auc_positive", "calibration_slope", "oe_ratio"))
RATES = ("sensitivity_at_threshold", "specificity_at_threshold", "ppv", "npv")


@dataclass(frozen=True)
class Card(Findings):
    """What the template asks about one model with one calibrator."""

    dataset: StudyDataset
    data: Description
    view: CellView

    @property
    def title(self) -> str:
        return name_variant(self.view.title, self.calibrator)

    @property
    def n_tested(self) -> list[int]:
        """The test rows of each class, in the first repeat."""
        diagrams = self.view.assessed[self.calibrator]["diagrams"]
        return [sum(row) for row in diagrams["confusion_matrix"]]

    @property
    def classes(self) -> list[str]:
        counts = zip(self.data["classes"], self.data["class_counts"], self.n_tested, strict=True)
        return [
            f"“{label}” ({count:,} rows{f', {n_tested:,} of them tested' * (n_tested != count)})"
            for label, count, n_tested in counts
        ]

    @property
    def weights(self) -> dict[str, float]:
        return self.evidence.ensembles.get(self.model, {})

    @property
    def members(self) -> list[str]:
        return [f"{self.titles[member]} ({share:.0%})" for member, share in self.weights.items()]

    @property
    def other_picks(self) -> int:
        """The number of outer folds that chose another model or calibrator than this one."""
        folds = used["folds"] if (used := self.evidence.handed_over) else []
        return sum((f["model"], f["calibrator"]) != (self.model, self.calibrator) for f in folds)

    @property
    def score_rows(self) -> dict[str, Scores]:
        """The chosen model's own scores flatter it: each test row was another fold's inner row."""
        if (used := self.evidence.handed_over) and self.is_chosen and self.other_picks:
            return {"To expect": used["scores"], "This model": self.scores}
        return {"This model": self.scores}

    @property
    def columns(self) -> list[Column]:
        if self.evidence.event is None:
            return [BRIER, LOG_LOSS, ACCURACY, column("discrimination", "auc")]
        return with_primary([BRIER, AUROC, SLOPE, OE], self.evidence.primary)

    @property
    def rates(self) -> list[str]:
        """How the decisions turn out."""
        rates = (column("decisions", key) for key in RATES if key in self.scores)
        return [f"{c.heading} {c.text(self.scores)} {c.aside(self.scores)}" for c in rates]

    @property
    def subgroup_rows(self) -> dict[str, Row]:
        """They are scored with the model's chosen calibrator alone. Those at fault come first."""
        if self.calibrator != self.dataset.calibrator_of(self.view):
            return {}
        both = (row for periods in (False, True) for row in subgroup_rows(self.dataset, periods))
        rows = {f"{row['column']}: {row['level']}": row for m, row in both if m is self.view}
        return dict(
            sorted(rows.items(), key=lambda r: r[1]["miscalibration"] in (NOT_SHOWN, TOO_SMALL))
        )

    @property
    def subgroup_columns(self) -> list[Column]:
        scores = [ACCURACY] if self.evidence.event is None else [AUROC, OE]
        return [column("subgroups", "n_test"), BRIER, *scores, column("scores", "miscalibration")]

    @property
    def limits(self) -> list[str]:
        sentences, limits = self.verdict["sentences"], list(self.faults())
        # Not the causes: they are in the report, and can quote anything.
        for status, what in UNFINISHED.items():
            if rivals := [each.title for each in self.dataset.models if each.status == status]:
                limits.append(f"It is not compared with {some(rivals)}, which {what}.")
        counts = zip(self.data["classes"], self.n_tested, strict=True)
        if rare := [f"“{label}” ({count})" for label, count in counts if count < FEW_ROWS]:
            limits.append(f"Too few test rows to judge it on {some(rare)}.")
        if self.view.scores["n_train"] == (limit := self.view.result.tasks[0].row_limit()):
            limits.append(f"It is trained on a subsample of {limit:,} rows.")
        resampled = {each.name: each.title for each in self.dataset.models if each.resampled}
        if self.model in resampled:
            limits.append(f"It {methods.RESAMPLED}.")
        elif members := [resampled[m] for m in self.weights if m in resampled]:
            limits.append(f"Fitted on a weighted resample, among its members: {some(members)}.")
        limits += self.view.assessed[self.calibrator].get("warnings", [])[:1]
        limits += [sentences["caution"]] if "caution" in sentences else []
        return [*limits, self.reach]

    @property
    def reach(self) -> str:
        """How far from its training rows the model was tested."""
        source = self.view.result.tasks[0].split.data.source
        if source.test:
            return "It was tested on one separate file. Other populations may differ from both."
        if source.time:
            return "It was tested on later rows of the same source, and on no other population."
        if source.centres:
            ranges = f" {self.verdict['sentences']['centres']}" * self.is_chosen
            return f"It was tested on centres that it was not trained on.{ranges}"
        return "It was tested only on rows of the data that it was developed on."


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
    view = next(each for each in dataset.finished if each.name == model)
    versions = merge_versions([run.versions for run in view.result.runs])
    packages = [*PACKAGES, *["keras"] * (not record.dataset["columns"])]
    target = plan.datasets[name].data.source.target or record.dataset.get("target")
    environment = templates(finalize=_as_text)
    environment.filters |= {"some": some, "quoted": "“{}”".format}
    found = dataset.verdict, dataset.evidence, dataset.titles, model, calibrator
    equation = None
    if record.dataset.get("texts") and regression:
        regression = "It is not printed, since it has a weight for each word of the texts."
    elif isinstance(regression, SavedModel):
        event = dataset.evidence.positive if len(record.dataset["classes"]) == 2 else None
        equation = Equation(regression, calibrator, event)
    return environment.get_template("card.md").render(
        card=Card(*found, dataset, record.dataset, view),
        plan=plan,
        without_rows=without_rows,
        cost=cost,
        updates=updates,
        methods=METHODS,
        equation=equation,
        regression=regression,
        table=_data_table(plan.datasets[name], record.dataset, model),
        has_changed=has_changed(plan.datasets[name].data),
        warnings=shareable_warnings(record.dataset, target),
        target=target,
        search=methods.describe_search(view),
        max_listed=MAX_LISTED,
        versions=[f"{package} {versions[package]}" for package in packages if package in versions],
    )


def _data_table(plan: DatasetPlan, description: Description, model: str) -> DataTable | None:
    """None for images, and if the study's cache is gone."""
    if is_of_images(description) or not Record.current(plan.data.record, plan.data.key):
        return None
    data = Dataset.load(plan.data.arrays, description)
    return DataTable(data.baseline_alone() if model == plan.baseline else data)


def some(names: Iterable[str]) -> str:
    return listing(names, MAX_LISTED)


def _as_text(value: object) -> str:
    """Users' text stays text. MLflow's Markdown knows no backslash before < or &."""
    text = html.escape(" ".join(str(value).split()), quote=False)
    return re.sub(r"([\\`*_\[\]|~#])", r"\\\1", text).replace("$", "&#36;")
