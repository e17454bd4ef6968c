"""The names of a report's figures and tables. The Snakefile reads them: import nothing heavy."""

from collections import Counter
from pathlib import Path

from qbench.study.plan.planning import Plan

# What each figure of a data set needs, besides a model that has finished.
FIGURES = {
    "intervals": "",
    "reliability": "",
    "recalibrated": "a calibrator",
    "corp": "",
    "simplex": "exactly three classes",
    "classwise_reliability": "",
    "ece_accuracy": "two models",
    "confusion": "",
    "time": "",
    "learning_curves": "a model that trains in epochs",
    "search": "a model with a search",
}
TABLES = ("scores", "calibration", "tests", "discrimination", "recalibration")
FIGURE_FORMATS = (".png", ".pdf")
TABLE_FORMATS = (".csv", ".md", ".tex")


def figure_files(folder: Path, name: str) -> list[Path]:
    return [folder / "figures" / (name + suffix) for suffix in FIGURE_FORMATS]


def table_files(folder: Path, name: str) -> list[Path]:
    return [folder / "tables" / (name + suffix) for suffix in TABLE_FORMATS]


def figures_record(folder: Path, dataset: str) -> Path:
    return folder / "figures" / f"{dataset}.json"


def rankings(plan: Plan) -> list[str]:
    """A figure and a table rank the models over the tables, and others over the image sets."""
    kinds = Counter(plan.dataset_entries[name].kind for name in plan.datasets)
    return [f"ranks_{kind}" for kind, count in kinds.items() if count > 1]


def study_figures(plan: Plan) -> list[str]:
    return ["overview"] * (len(plan.datasets) > 1) + rankings(plan)
