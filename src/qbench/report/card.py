"""The model card: one page of Markdown on the model that is handed over."""

import html
import re
from dataclasses import dataclass
from typing import Any

import jinja2

from qbench.data.description import Description, shareable_warnings
from qbench.report import methods
from qbench.report.build import gather
from qbench.report.tables import TOO_SMALL, Column, subgroup_rows
from qbench.report.views import CellView, StudyDataset
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE, JobFiles
from qbench.study.results.cells import gather_evidence
from qbench.study.results.changed import has_changed
from qbench.study.results.records import ScoresRecord
from qbench.study.results.software import merge_versions
from qbench.support.errors import QbenchError
from qbench.verdicts.judgement import NOT_SHOWN, Evidence, shown_fault
from qbench.verdicts.outputs import Row
from qbench.verdicts.sentences import no_model_is_useful
from qbench.verdicts.shapes import Scores, Verdict
from qbench.verdicts.use_sentences import decisions
from qbench.verdicts.words import direction_in_words, listing, name_variant, rounded_up

MAX_LISTED = 12
# Below this, a class's own scores and calibration are mostly noise.
FEW_ROWS = 30
UNFINISHED = {"failed": "failed", "skipped": "the study skipped"}
PACKAGES = ("qbench", "python", "scikit-learn", "numpy")
SCORES = [
    Column("brier", "Brier", interval=True),
    Column("log_loss", "Log-loss", interval=True),
    Column("accuracy", "Accuracy", interval=True),
    Column("auc", "Mean AUC"),
]
RISK_SCORES = [
    Column("auc_positive", "AUROC", interval=True),
    Column("calibration_slope", "Slope", ".2f", interval=True),
    Column("oe_ratio", "O:E", ".2f", interval=True),
]
# What an interval means that lies wholly below 1, or above it.
RISK_SIGNS = {
    "calibration_slope": ("the slope", "too extreme", "too moderate"),
    "oe_ratio": ("O:E", "too high", "too low"),
}
AT_THRESHOLD = {
    "sensitivity_at_threshold": "Sensitivity",
    "specificity_at_threshold": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
}


@dataclass(frozen=True)
class Card:
    """What the template asks about one model with one calibrator."""

    dataset: StudyDataset
    data: Description
    evidence: Evidence
    verdict: Verdict
    model: CellView
    calibrator: str

    @property
    def title(self) -> str:
        return name_variant(self.model.title, self.calibrator)

    @property
    def n_tested(self) -> list[int]:
        """The test rows of each class, in the first repeat."""
        diagrams = self.model.assessed[self.calibrator]["diagrams"]
        return [sum(row) for row in diagrams["confusion_matrix"]]

    @property
    def classes(self) -> list[str]:
        counts = zip(self.data["classes"], self.data["class_counts"], self.n_tested, strict=True)
        return [
            f"“{label}” ({count:,} rows{f', {n_tested:,} of them tested' * (n_tested != count)})"
            for label, count, n_tested in counts
        ]

    @property
    def members(self) -> list[str]:
        titles = {model.name: model.title for model in self.dataset.models}
        weights = self.evidence.ensembles.get(self.model.name, {})
        return [f"{titles[member]} ({weight:.0%})" for member, weight in weights.items()]

    @property
    def scores(self) -> Scores:
        return self.evidence.scores(self.model.name, self.calibrator)

    @property
    def is_chosen(self) -> bool:
        """Whether the inner predictions chose it, and so no test row."""
        chosen = self.evidence.choice and self.evidence.chosen()
        return chosen == (self.model.name, self.calibrator)

    @property
    def other_picks(self) -> int:
        """The number of outer folds that chose another model or calibrator than this one."""
        folds = self.evidence.choice["folds"] if self.evidence.choice else []
        return sum(
            (f["model"], f["calibrator"]) != (self.model.name, self.calibrator) for f in folds
        )

    @property
    def score_rows(self) -> dict[str, Scores]:
        """The chosen model's own scores flatter it: each test row was another fold's inner row."""
        if self.evidence.choice and self.is_chosen and self.other_picks:
            return {"To expect": self.evidence.choice["scores"], "This model": self.scores}
        return {"This model": self.scores}

    @property
    def event(self) -> str | None:
        classes = self.evidence.classes
        return classes[self.evidence.positive] if len(classes) == 2 else None

    @property
    def columns(self) -> list[Column]:
        return SCORES if self.event is None else [SCORES[0], *RISK_SCORES]

    @property
    def decisions(self) -> str:
        titles = {model.name: model.title for model in self.dataset.models}
        text = decisions(self.evidence, titles, self.model.name, self.calibrator)
        rates = [Column(key, title, ".2f", interval=True) for key, title in AT_THRESHOLD.items()]
        scores = self.scores
        known = [
            f"{c.heading} {c.text(scores)} {c.aside(scores)}" for c in rates if c.key in scores
        ]
        return f"{text} {'; '.join(known)}." if known else text

    @property
    def subgroup_rows(self) -> dict[str, Row]:
        """They are scored with the model's chosen calibrator alone. Those at fault come first."""
        if self.calibrator != self.dataset.calibrator_of(self.model):
            return {}
        both = (row for periods in (False, True) for row in subgroup_rows(self.dataset, periods))
        rows = {f"{row['column']}: {row['level']}": row for m, row in both if m is self.model}
        return dict(
            sorted(rows.items(), key=lambda r: r[1]["miscalibration"] in (NOT_SHOWN, TOO_SMALL))
        )

    @property
    def subgroup_columns(self) -> list[Column]:
        scores = [SCORES[0], SCORES[2]] if self.event is None else [SCORES[0], *RISK_SCORES[::2]]
        fault = Column("miscalibration", "Miscalibration", is_text=True)
        return [Column("n_test", "Rows", ",.0f"), *scores, fault]

    @property
    def miscalibration(self) -> str | None:
        fault = shown_fault(self.evidence, self.model.name, self.calibrator)
        return direction_in_words(fault) if fault else None

    @property
    def risk_signs(self) -> list[str]:
        """One interval can show a fault that the broader test of calibration misses."""
        signs = []
        for key, (name, if_below, if_above) in RISK_SIGNS.items():
            is_below = self.scores.get(f"{key}_high", 1) < 1
            if is_below or self.scores.get(f"{key}_low", 1) > 1:
                side, fault = ("below", if_below) if is_below else ("above", if_above)
                signs.append(f"The interval of {name} is {side} 1: the risks look {fault}.")
        return signs

    @property
    def limits(self) -> list[str]:
        sentences, name = self.verdict["sentences"], self.model.name
        limits = []
        if self.verdict["recommended"]["model"] is None:
            limits.append(f"Note that {no_model_is_useful(self.evidence)}")
        elif "differences" in self.verdict["untested"]:
            limits.append(sentences["undecided"])
        elif not self.is_chosen and name not in self.verdict["beat_class_shares"]:
            limits.append(f"{self.model.title} is not shown to beat the class shares.")
        if name in self.verdict["worse_than_best"]:
            best = self.dataset.ranked[0].title
            limits.append(f"Without calibrators, it is shown to be worse than {best}.")
        # Not the causes: they are in the report, and can quote anything.
        for status, what in UNFINISHED.items():
            if rivals := [each.title for each in self.dataset.models if each.status == status]:
                limits.append(f"It is not compared with {some(rivals)}, which {what}.")
        if self.miscalibration:
            limits.append(f"Its probabilities are miscalibrated ({self.miscalibration}).")
        limits += self.risk_signs
        counts = zip(self.data["classes"], self.n_tested, strict=True)
        if rare := [f"“{label}” ({count})" for label, count in counts if count < FEW_ROWS]:
            limits.append(f"Too few test rows to judge it on {some(rare)}.")
        if self.model.scores["n_train"] == (limit := self.model.result.tasks[0].row_limit()):
            limits.append(f"It is trained on a subsample of {limit:,} rows.")
        limits += self.model.assessed[self.calibrator].get("warnings", [])[:1]
        limits += [sentences["caution"]] if "caution" in sentences else []
        return [*limits, self.reach]

    @property
    def reach(self) -> str:
        """How far from its training rows the model was tested."""
        source = self.model.result.tasks[0].split.data.source
        if source.test:
            return "It was tested on one separate file. Other populations may differ from both."
        if source.time:
            return "It was tested on later rows of the same source, and on no other population."
        return "It was tested only on rows of the data that it was developed on."


def write_card(
    plan: Plan,
    name: str,
    model: str,
    calibrator: str,
    without_rows: bool,
    files: JobFiles = IN_PLACE,
    cost: str = "",
) -> str:
    """`cost` says how a model `without_rows` differs from the one that the study judged."""
    record = ScoresRecord.read(files[plan.datasets[name].record])
    if record.lacks_later_parts:
        raise QbenchError(
            "A model card needs scores that an earlier qbench did not store. Run `qbench report` "
            f"on {plan.folder.absolute()} first. That trains nothing."
        )
    dataset = gather(plan, name, files)
    evidence = gather_evidence(record, dataset.scoring)
    if evidence is None or dataset.verdict is None or record.dataset is None:
        raise QbenchError(f"{name} has no current result. Run the study again.")
    view = next(each for each in dataset.finished if each.name == model)
    versions = merge_versions([run.versions for run in view.result.runs])
    packages = [*PACKAGES, *["keras"] * (not record.dataset["columns"])]
    target = plan.datasets[name].data.source.target
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qbench.report"),
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"some": some, "quoted": "“{}”".format, "rounded_up": rounded_up}
    return environment.get_template("card.md").render(
        card=Card(dataset, record.dataset, evidence, dataset.verdict, view, calibrator),
        plan=plan,
        without_rows=without_rows,
        cost=cost,
        has_changed=has_changed(plan.datasets[name].data),
        warnings=shareable_warnings(record.dataset, target),
        target=target,
        search=methods.describe_search(view),
        max_listed=MAX_LISTED,
        versions=[f"{package} {versions[package]}" for package in packages if package in versions],
    )


def some(names: Any, limit: int = MAX_LISTED) -> str:
    listed = list(names)
    return listing([*listed[:limit], *[f"{len(listed) - limit:,} more"] * (len(listed) > limit)])


def _as_text(value: object) -> str:
    """Users' text stays text. MLflow's Markdown knows no backslash before < or &."""
    text = html.escape(" ".join(str(value).split()), quote=False)
    return re.sub(r"([\\`*_\[\]|~#])", r"\\\1", text).replace("$", "&#36;")
