"""The report's tables of scores. The page and the exported files show the same cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qbench.report.figures.style import SCORE_NAMES
from qbench.report.views import Dataset, ModelView
from qbench.verdicts.columns import RAW, WITH_FLOOR
from qbench.verdicts.outputs import Row
from qbench.verdicts.sentences import recalibration_effects
from qbench.verdicts.shapes import Verdict

DISCRIMINATION = ("accuracy", "precision", "recall", "specificity", "f1", "auc")
# The CSV files keep the words on the left, which programs may look for.
SHOWN_AS = {"not shown": "no evidence", "not told apart": "not significantly different"}
TESTS = {
    "ece_pvalue": "p, confidence",
    "classwise_ece_pvalue": "p, class-wise",
    "skce_pvalue": "p, whole vector",
    "miscalibration_pvalue": "Adjusted p, all three",
}
TIMINGS = {"search_seconds": "Search, s", "fit_seconds": "One fit, s"}
TRAINING = ("accuracy_validation", "accuracy_train")


@dataclass(frozen=True)
class Column:
    """One value of a row, followed in smaller type by others, such as its interval."""

    heading: str
    key: str
    form: str = "{:.3f}"
    aside_keys: tuple[str, ...] = ()
    aside_form: str = ""
    is_text: bool = False

    def text(self, row: Row) -> str:
        value = row.get(self.key)
        if value is None:
            return "–"
        if self.is_text:
            return SHOWN_AS.get(value, str(value))
        return (
            "<0.001" if self.key.endswith("pvalue") and value < 0.001 else self.form.format(value)
        )

    def aside(self, row: Row) -> str:
        values = [row.get(key) for key in self.aside_keys]
        return "" if None in values else self.aside_form.format(*values)


@dataclass(frozen=True)
class Table:
    """Each row starts with its model's title."""

    caption: str
    columns: list[Column]
    rows: list[tuple[ModelView, Row]]


def _plain(key: str, form: str = "{:.3f}") -> Column:
    return Column(SCORE_NAMES[key], key, form)


def _words(heading: str, key: str) -> Column:
    return Column(heading, key, is_text=True)


def _with_interval(key: str, heading: str = "", form: str = "{:.3f}") -> Column:
    ends = (f"{key}_low", f"{key}_high")
    return Column(heading or SCORE_NAMES[key], key, form, ends, f"[{form}, {form}]")


def _with_floor(key: str) -> Column:
    return Column(SCORE_NAMES[key], key, "{:.3f}", (f"{key}_floor",), "({:.3f})")


def _with_both(key: str) -> Column:
    keys = (f"{key}_floor", f"{key}_low", f"{key}_high")
    return Column(SCORE_NAMES[key], key, "{:.3f}", keys, "({:.3f}) [{:.3f}, {:.3f}]")


def dataset_tables(dataset: Dataset) -> dict[str, Table]:
    if (verdict := dataset.verdict) is None:
        return {}
    standing = dict.fromkeys(verdict["tied_with_best"], "not told apart")
    standing |= dict.fromkeys(verdict["worse_than_best"], "worse") | {verdict["best"]: "best"}
    rows = [
        (model, dataset.rows[model.name, RAW] | {"against_best": standing[model.name]})
        for model in dataset.ranked
    ]
    miscalibrated = _words("Miscalibration", "miscalibration")
    tables = {
        "scores": Table(
            "Test scores, with [95% intervals] and the ECE's (noise floor).",
            [
                _with_interval("brier"),
                *([_words("Against the best", "against_best")] if len(rows) > 1 else []),
                _with_interval("log_loss"),
                _with_interval("accuracy"),
                _with_both("ece"),
                miscalibrated,
            ],
            rows,
        ),
        "calibration": Table(
            "Calibration errors, with their (noise floors) and [95% intervals]. The debiased "
            "error and SKCE need no floor: chance does not raise their squared forms.",
            [
                *(_with_both(k) if k == "classwise_ece" else _with_floor(k) for k in WITH_FLOOR),
                _plain("mce_count", "{:.0f}"),
                _plain("debiased_ce"),
                _plain("skce", "{:.5f}"),
            ],
            rows,
        ),
        "tests": Table(
            "The tests behind the verdict, and the parts of the Brier score. Adjusted p-values "
            "allow for the number of tests; the [95% intervals] do not.",
            [
                *(Column(heading, key) for key, heading in TESTS.items()),
                _with_interval("brier_over_best", "Brier above the best", "{:+.4f}"),
                Column("Its adjusted p", "brier_over_best_pvalue"),
                _plain("brier_miscalibration"),
                _plain("brier_discrimination"),
            ],
            rows,
        ),
        "discrimination": Table(
            "How well the classes are told apart.",
            [_plain(key) for key in DISCRIMINATION + TRAINING if key in rows[0][1]]
            + [Column(text, key, "{:.2f}") for key, text in TIMINGS.items() if key in rows[0][1]],
            rows,
        ),
    }
    # Any other score, such as a user's own, joins the first table.
    placed = {column.key for table in tables.values() for column in table.columns}
    for name, metric in dataset.scoring.metrics.items():
        if metric.function and metric.title and name not in placed:
            heading = f"{metric.title} ({metric.better} is better)"
            tables["scores"].columns.append(_with_interval(name, heading))
    if dataset.calibrators:
        tables["recalibration"] = _recalibration_table(dataset, verdict, miscalibrated)
    return {f"{dataset.name}/{name}": table for name, table in tables.items()}


def _recalibration_table(dataset: Dataset, verdict: Verdict, miscalibrated: Column) -> Table:
    effects = {
        (variant["model"], variant["calibrator"]): verb
        for verb, variants in recalibration_effects(verdict).items()
        for variant in variants
    }
    rows = []
    for model in dataset.ranked:
        for name in (RAW, *dataset.calibrators):
            effect = None if name == RAW else effects.get((model.name, name), "not shown")
            rows.append(
                (model, dataset.rows[model.name, name] | {"calibrator": name, "effect": effect})
            )
    columns = [
        _words("Calibrator", "calibrator"),
        _plain("brier"),
        _with_interval("brier_change", "Change in Brier", "{:+.4f}"),
        Column("Its adjusted p", "brier_change_pvalue"),
        _words("Effect", "effect"),
        _plain("log_loss"),
        _with_floor("ece"),
        miscalibrated,
    ]
    caption = (
        "Before and after recalibration, with [95% intervals] and the ECE's (noise floor). The "
        "effect follows the adjusted p-value."
    )
    return Table(caption, columns, rows)


def rank_table(
    ranking: dict[str, Any], models: Mapping[str, ModelView], datasets: Sequence[Dataset]
) -> Table:
    ranked = [dataset for dataset in datasets if dataset.name in ranking["datasets"]]
    rows = [
        (
            models[name],
            {"mean_rank": rank} | {f"{d.name}_brier": d.rows[name, RAW]["brier"] for d in ranked},
        )
        for name, rank in ranking["mean_ranks"].items()
    ]
    columns = [Column("Mean rank", "mean_rank", "{:.2f}")]
    columns += [Column(dataset.title, f"{dataset.name}_brier") for dataset in ranked]
    return Table("Mean rank, and the Brier score on each data set.", columns, rows)
