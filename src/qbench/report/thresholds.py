"""What the page's threshold tool shows. Its script only picks among these texts and points."""

from typing import Any

from qbench.report.contents import TABLES
from qbench.report.tables.layout import Table, column
from qbench.report.views import Dataset
from qbench.verdicts.outputs import Row
from qbench.verdicts.wording.page import useful_thresholds
from qbench.verdicts.wording.words import name_variant

COLUMNS = [column("thresholds", key) for key in TABLES["thresholds"]["columns"]]
WITH_INTERVALS = [each for each in COLUMNS if each.interval]
CURVE = ("net_benefit", "net_benefit_low", "net_benefit_high", "net_benefit_of_all")


def threshold_tool(dataset: Dataset, table: Table) -> dict[str, Any]:
    """The model to use comes first, and the tool starts at the threshold of the study's costs."""
    models = []
    for model in sorted(dataset.ranked, key=lambda each: each is not dataset.featured[0]):
        rows = [row for _, row in table.of(model).rows]
        title = name_variant(model.title, dataset.calibrator_of(model))
        shown = {"title": title, "color": model.color, "sentence": useful_thresholds(title, rows)}
        curve = [[float(f"{row[key]:.3g}") for key in CURVE] for row in rows]
        models.append(shown | {"texts": [_texts(dataset, row) for row in rows], "curve": curve})
    return {
        "headings": ["Flagged", "Events missed", *(each.heading for each in WITH_INTERVALS)],
        "thresholds": [row["threshold"] for row in rows],
        "start": dataset.featured[0].scores.get("threshold", 0.5),
        "models": models,
    }


def _texts(dataset: Dataset, row: Row) -> list[tuple[str, str]]:
    """Each line's value, and what stands beside it."""
    wholes = f"{dataset.verdict['n_test']:,} test rows", f"{row['n_events']:,.0f}"
    among, counts = "the population" if dataset.evidence.is_weighted else "all rows", []
    for kind, whole in zip(("flagged", "missed"), wholes, strict=True):
        # A mean over repeats need not be whole.
        count = f"{row[f'n_{kind}']:,.1f}".removesuffix(".0")
        counts.append((f"{count} of {whole}", f"{100 * row[f'share_{kind}']:.3g}% of {among}"))
    return counts + [(each.text(row), each.aside(row)) for each in WITH_INTERVALS]
