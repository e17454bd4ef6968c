"""Fill the tables that contents.yaml lays out. The page and the exports show the same cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qbench.report.contents import TABLES
from qbench.report.views import Dataset, ModelView
from qbench.verdicts.judgement import NOT_SHOWN
from qbench.verdicts.options import RAW
from qbench.verdicts.outputs import Row
from qbench.verdicts.sentences import recalibration_effects, rounded_up

# The CSV files keep the words on the left, which programs may look for.
SHOWN_AS = {NOT_SHOWN: "no evidence", "not told apart": "not significantly different"}
LISTED = {key for layout in TABLES.values() for key in layout["columns"]}


@dataclass(frozen=True)
class Column:
    """A value, and in smaller type its floor and interval. An `optional` one may be absent."""

    key: str
    heading: str
    form: str = ".3f"
    floor: bool = False
    interval: bool = False
    is_text: bool = False
    optional: bool = False

    @property
    def aside_keys(self) -> list[str]:
        ends = ["_floor"] * self.floor + ["_low", "_high"] * self.interval
        return [self.key + end for end in ends]

    def text(self, row: Row) -> str:
        if (value := row.get(self.key)) is None:
            return "–"
        if self.is_text:
            return SHOWN_AS.get(value, str(value))
        if self.key.endswith("_at_most"):
            return rounded_up(value)
        return "<0.001" if self.key.endswith("pvalue") and value < 0.001 else f"{value:{self.form}}"

    def aside(self, row: Row) -> str:
        values = [row.get(key) for key in self.aside_keys]
        layout = " ".join(["({})"] * self.floor + ["[{}, {}]"] * self.interval)
        return "" if None in values else layout.format(*(f"{v:{self.form}}" for v in values))


@dataclass(frozen=True)
class Table:
    """Each row starts with its model's title."""

    caption: str
    columns: list[Column]
    rows: list[tuple[ModelView, Row]]


def dataset_tables(dataset: Dataset) -> dict[str, Table]:
    if (verdict := dataset.verdict) is None:
        return {}
    standing = dict.fromkeys(verdict["tied_with_best"], "not told apart")
    standing |= dict.fromkeys(verdict["worse_than_best"], "worse")
    standing |= {verdict["best"]: "best"} if standing else {}
    effects = {
        (variant["model"], variant["calibrator"]): verb
        for verb, variants in recalibration_effects(verdict).items()
        for variant in variants
    }
    rows = []
    for model in dataset.ranked:
        for name in (RAW, *dataset.calibrators):
            effect = None if name == RAW else effects.get((model.name, name), NOT_SHOWN)
            words = {"calibrator": name, "effect": effect, "against_best": standing.get(model.name)}
            rows.append((model, dataset.rows[model.name, name] | words))

    metrics, tables = dataset.scoring.metrics, {}
    titles = {key: {"heading": metric.title} for key, metric in metrics.items()}
    filled = {key for _, row in rows for key, value in row.items() if value is not None}
    for name, layout in TABLES.items():
        columns = [Column(k, **titles.get(k, {}) | v) for k, v in layout["columns"].items()]
        columns = [c for c in columns if not c.optional or c.key in filled]
        if "calibrator" not in layout["columns"]:
            tables[name] = Table(layout["caption"], columns, rows[:: 1 + len(dataset.calibrators)])
        elif dataset.calibrators:
            tables[name] = Table(layout["caption"], columns, rows)
    for key, metric in metrics.items():
        if metric.function and metric.title and key not in LISTED:
            heading = f"{metric.title} ({metric.better} is better)"
            tables["scores"].columns.append(Column(key, heading, interval=bool(metric.interval)))
    return {f"{dataset.name}/{name}": table for name, table in tables.items()}


def rank_table(
    ranking: dict[str, Any], models: Mapping[str, ModelView], datasets: Sequence[Dataset]
) -> Table:
    ranked = {f"{d.name}_brier": d for d in datasets if d.name in ranking["datasets"]}
    rows = []
    for name, rank in ranking["mean_ranks"].items():
        briers = {key: dataset.rows[name, RAW]["brier"] for key, dataset in ranked.items()}
        rows.append((models[name], {"mean_rank": rank} | briers))
    columns = [Column("mean_rank", "Mean rank", ".2f")]
    columns += [Column(key, dataset.title) for key, dataset in ranked.items()]
    return Table("Mean rank, and the Brier score on each data set.", columns, rows)
