"""The names of a report's figures and tables. The Snakefile reads them: import nothing heavy."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from qbench.study.plan.planning import Plan
from qbench.suite.yardsticks import YARDSTICKS
from qbench.support.files import read_catalog

CATALOG = Path(__file__).with_name("contents.yaml")
SECTIONS, FIGURES_FIRST, FIGURES, MODEL_FIGURES, TABLES = read_catalog(CATALOG).values()
# What follows the name of a yardstick's tables in a file's name.
AGAINST_FIGURES, AGAINST_TABLES = ("", "_cost"), ("", "_by_size", "_by_table")


def figure_files(folder: Path, name: str) -> list[Path]:
    """The many figures of single models have no PNG, which is the slowest to draw."""
    suffixes = (".svg", ".pdf") if "/models/" in name else (".svg", ".pdf", ".png")
    return [folder / "figures" / (name + suffix) for suffix in suffixes]


def model_figures(folder: Path, dataset: str) -> Path:
    return folder / "figures" / dataset / "models"


def table_files(folder: Path, name: str) -> list[Path]:
    return [folder / "tables" / (name + suffix) for suffix in (".csv", ".md", ".tex")]


def figures_record(folder: Path, dataset: str) -> Path:
    return folder / "figures" / f"{dataset}.json"


def rankings(plan: Plan) -> list[str]:
    """A figure and a table rank the models over the tables, and others over the image sets."""
    kinds = Counter(plan.dataset_entries[name].kind for name in plan.datasets)
    return [f"ranks_{kind}" for kind, count in kinds.items() if count > 1]


def standings(plan: Plan, parts: Iterable[str]) -> list[str]:
    """The figures or tables that set the models beside a yardstick's."""
    against = plan.config.against
    return [f"against_{YARDSTICKS[against].group}{part}" for part in parts] if against else []


def study_figures(plan: Plan) -> list[str]:
    return (
        ["overview"] * (len(plan.datasets) > 1) + rankings(plan) + standings(plan, AGAINST_FIGURES)
    )


def study_tables(plan: Plan) -> list[str]:
    return ["reference"] * bool(plan.reference) + rankings(plan) + standings(plan, AGAINST_TABLES)
