"""Fill the tables that contents.yaml lays out. The page and the exports show the same cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from qbench.report.contents import STUDY_TABLES, TABLES
from qbench.report.views import Dataset, ModelLook, ModelView
from qbench.verdicts.judgement import miscalibration_in
from qbench.verdicts.options import RAW, Compared, built_in_metrics
from qbench.verdicts.outputs import MODEL_COST, Row, spread_over_repeats
from qbench.verdicts.wording import words

# Of two classes, the scores of the risk say more.
FOR_MANY_CLASSES = ("accuracy", "ece")
STANDINGS = ("against_best", "effect", "miscalibration")
STANDING_WORDS = words.SHOWN_AS | {"mixed": words.direction_in_words({"kind": "mixed"})}

LAYOUTS = TABLES | STUDY_TABLES

Rows = Sequence[tuple[ModelLook, Row]]


@dataclass(frozen=True)
class Column:
    """A value, and beside it its spread, floor and interval. An `optional` column may be absent.

    `form` is a format, or "p" for a p-value, "bound" for an upper bound, or "amount" for a cost.
    With the model, the columns that are names say what a row is about.
    """

    key: str
    heading: str
    form: str = ".3f"
    floor: bool = False
    interval: bool = False
    spread: bool = False
    is_text: bool = False
    is_name: bool = False
    optional: bool = False
    in_latex: bool = True

    @property
    def has_words(self) -> bool:
        return self.is_text or self.is_name

    @property
    def aside_keys(self) -> list[str]:
        ends = ["_sd"] * self.spread + ["_floor"] * self.floor + ["_low", "_high"] * self.interval
        return [self.key + end for end in ends]

    def text(self, row: Row) -> str:
        if (value := row.get(self.key)) is None:
            return "–"
        if self.has_words and not isinstance(value, float):
            return STANDING_WORDS.get(value, str(value)) if self.key in STANDINGS else str(value)
        if self.form == "p":
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        return words.rounded_up(value) if self.form == "bound" else self._number(value)

    def aside(self, row: Row) -> str:
        values = [row.get(key) for key in self.aside_keys]
        layout = " ".join(
            ["± {}"] * self.spread + ["({})"] * self.floor + ["[{}, {}]"] * self.interval
        )
        return "" if None in values else layout.format(*map(self._number, values))

    def _number(self, value: Any) -> str:
        text = words.amount(value) if self.form == "amount" else f"{value:{self.form}}"
        # A value that rounds to zero has no sign.
        return text if text.strip("+-0.") else text.lstrip("+-")


@dataclass(frozen=True)
class Table:
    """Each row starts with its model's title. The exports name the `subject`."""

    caption: str
    columns: list[Column]
    rows: Rows
    subject: str = ""

    def of(self, *models: ModelLook) -> "Table":
        names = [model.name for model in models]
        return replace(self, rows=[row for row in self.rows if row[0].name in names])


def dataset_tables(dataset: Dataset, given: Mapping[str, Rows] = {}) -> dict[str, Table]:
    """`given` has the rows of the tables on training, by their names."""
    variants = _variant_rows(dataset)
    raw = [(model, row) for model, row in variants if row["calibrator"] == RAW]
    used = [(m, row) for m, row in variants if row["calibrator"] == dataset.calibrator_of(m)]
    if not dataset.calibrators:
        used = [(model, row | {"calibrator": None}) for model, row in used]
    shuffled = dataset.importance.columns if dataset.importance else {}
    curve, measure = dataset.learning_curve, {"measure": dataset.evidence.primary.title}
    kinds: dict[str, Rows] = {
        "risk": [(model, row) for model, row in used if len(dataset.classes) == 2],
        "decision": [(model, row) for model, row in used if "cost_per_row" in row],
        "threshold": [(m, row) for m, own in used for row in _by_threshold(dataset, m, own)],
        "sets": [(model, row) for model, row in used if "set_coverage" in row],
        "subgroup": subgroup_rows(dataset, of_periods=False),
        "period": subgroup_rows(dataset, of_periods=True),
        "column": [(dataset.new_model, {"column": c} | row) for c, row in shuffled.items()],
        "size": [(dataset.new_model, row | measure) for row in curve.points] if curve else [],
        **_centre_rows(dataset),
        "shift": _by_rank(dataset, dataset.shift.scores if dataset.shift else []),
        "foreign": _by_rank(dataset, dataset.shift.foreign if dataset.shift else []),
        "model": raw,
        "compared": [(model, row) for model, row in raw if "compared_with" in row],
        "repeated": [(m, row) for m, row in raw if "brier_sd" in row],
        "timed": [(model, row) for model, row in raw if "fit_seconds" in row],
        "calibrator": variants if dataset.calibrators else [],
        "class": [
            (model, scores | {"class": name})
            for model in dataset.ranked
            for name, scores in zip(dataset.classes, model.assessed[RAW]["classes"], strict=True)
        ],
    }
    compared = kinds["compared"][0][1] if kinds["compared"] else {}
    blanks = {
        "positive_class": dataset.evidence.event,
        "primary": dataset.evidence.primary,
        "other": dataset.titles.get(compared.get("compared_with", "")),
        "threshold": compared.get("net_benefit_threshold", 0),
    }
    tables = {}
    for name, layout in TABLES.items():
        if rows := kinds[layout["rows"]] if "rows" in layout else given.get(name):
            tables[name] = lay_out(name, rows, dataset.title, **blanks)
    listed = {key for layout in TABLES.values() for key in layout["columns"]}
    for key, metric in dataset.scoring.metrics.items():
        if metric.function and metric.title and key not in listed:
            title = f"{metric.title}, mean over classes" if metric.per_class else metric.title
            heading = f"{title} ({metric.better} is better)"
            tables["scores"].columns.append(Column(key, heading, interval=bool(metric.interval)))
            tables["classes"].columns.extend([Column(key, metric.title)] * metric.per_class)
    for key in dict.fromkeys(k for _, row in raw for k in row if k.startswith(MODEL_COST)):
        heading = words.capitalised(key.removeprefix(MODEL_COST).replace("_", " "))
        tables["times"].columns.append(Column(key, heading, "amount"))
    return {f"{dataset.name}/{name}": table for name, table in tables.items()}


def _variant_rows(dataset: Dataset) -> list[tuple[ModelView, Row]]:
    """A row for each model and calibrator."""
    rows = []
    for model in dataset.ranked:
        for name, standing in dataset.verdict["standings"][model.name].items():
            own: Row = {"calibrator": name, "training_seconds": model.training_seconds}
            own |= {"against_best": None} if len(dataset.ranked) == 1 else {}
            if name == RAW and len(repeats := model.assessed[RAW]["repeats"]) > 1:
                own |= spread_over_repeats(repeats) | {"repeats": len(repeats)}
            own["no_slope"] = model.assessed[name]["diagrams"].get("risk", {}).get("no_slope")
            rows.append((model, model.assessed[name]["scores"] | standing | own))
    return rows


def _centre_rows(dataset: Dataset) -> dict[str, Rows]:
    if (found := dataset.evidence.centres) is None:
        return {"centre": [], "over_centres": []}
    model, summaries = dataset.left_out_model, []
    for key, own in found["summary"].items():
        row = {"measure": column("centres", key).heading, "n_centres": len(found["combined"][key])}
        summaries.append((model, row | own | {"mean_low": own["low"], "mean_high": own["high"]}))
    centres = [(model, {"centre": name} | own) for name, own in found["scores"].items()]
    return {"centre": centres, "over_centres": summaries}


def _by_rank(dataset: Dataset, rows: list[Row]) -> Rows:
    return [(model, row) for model in dataset.ranked for row in rows if row["model"] == model.name]


def _by_threshold(dataset: Dataset, model: ModelView, used: Row) -> list[Row]:
    columns = dataset.as_used(model)["diagrams"].get("by_threshold", {})
    rows = (zip(columns, values, strict=True) for values in zip(*columns.values(), strict=True))
    return [dict(row, calibrator=used["calibrator"]) for row in rows]


def subgroup_rows(dataset: Dataset, of_periods: bool) -> Rows:
    rows = []
    for subgroup, model in product(dataset.subgroups(of_periods), dataset.ranked):
        if scores := subgroup["scores"].get(model.name):
            row = {"column": subgroup["column"], "level": subgroup["level"]}
            row["miscalibration"] = miscalibration_in(subgroup, model.name)
            if len(dataset.classes) == 2:
                scores = {k: v for k, v in scores.items() if k not in FOR_MANY_CLASSES}
            rows.append((model, scores | row))
    return rows


def column(table: str, key: str) -> Column:
    """As contents.yaml lays it out. A score's heading is its title, unless it has another there."""
    fields = dict(LAYOUTS[table]["columns"][key])
    return Column(key, fields.pop("heading", "") or built_in_metrics()[key].title, **fields)


def with_primary(columns: list[Column], primary: Compared) -> list[Column]:
    """Put the primary score before the Brier score, and give the gaps to the best in it."""
    if primary.name == "brier":
        return columns
    title = words.capitalised(primary.title)
    own = Column(primary.column, title, f".{primary.digits}f", interval=True)
    return [own] * any(each.key == "brier" for each in columns) + [
        replace(
            each,
            key=each.key.replace("brier_over_best", "behind_best"),
            heading=each.heading.replace("Brier above", f"{title} behind"),
        )
        for each in columns
        if each.key != own.key
    ]


def lay_out(name: str, rows: Rows, subject: str = "", **blanks: Any) -> Table:
    """`blanks` fill the caption, and the columns' keys and headings."""
    layout = LAYOUTS[name]
    filled = {key for _, row in rows for key, value in row.items() if value is not None}
    columns = [column(name, key) for key in layout["columns"]]
    if layout.get("by_primary"):
        columns = with_primary(columns, blanks["primary"])
    shown = [
        replace(own, key=own.key.format(**blanks), heading=own.heading.format(**blanks))
        for own in columns
        if own.key in filled or not own.optional
    ]
    caption = layout["caption"].format(**blanks)
    if "if_swept" in layout and any(model.swept for model, _ in rows):
        caption += f" {layout['if_swept']}"
    return Table(caption, shown, rows, subject)
