"""The names of a report's figures and tables. The Snakefile reads them: import nothing heavy."""

from collections import Counter
from collections.abc import Collection, Iterable
from operator import attrgetter
from pathlib import Path

from qbench.study.plan.planning import Plan
from qbench.suite.yardsticks import YARDSTICKS
from qbench.support.files import read_catalog

CATALOG = Path(__file__).with_name("contents.yaml")
SECTIONS, FIGURES_FIRST, FIGURES, MODEL_FIGURES, TABLES, STUDY_TABLES = read_catalog(
    CATALOG
).values()
# What follows the name of a yardstick's tables in a file's name.
AGAINST_FIGURES, AGAINST_TABLES = ("", "_cost"), ("", "_by_size", "_by_table", "_by_seed")
NO_TABLE = "There is no table"
RANKED, MATCHED = "two models that finished on two data sets", "tables that match the known scores"
# The page needs only SVG. A study writes these if it is asked to.
FORMATS = ("pdf", "png")


def figure_files(folder: Path, name: str, formats: Collection[str] = FORMATS) -> list[Path]:
    """The SVG, and then the other `formats`. The many figures of single models have no PNG."""
    possible = ["pdf"] if "/models/" in name else FORMATS
    suffixes = ["svg", *(each for each in possible if each in formats)]
    return [folder / "figures" / f"{name}.{suffix}" for suffix in suffixes]


def model_figures(folder: Path, dataset: str) -> Path:
    return folder / "figures" / dataset / "models"


def table_files(folder: Path, name: str) -> list[Path]:
    is_for_programs = TABLES.get(name.partition("/")[2], {}).get("csv_only")
    suffixes = (".csv",) if is_for_programs else (".csv", ".md", ".tex")
    return [folder / "tables" / (name + suffix) for suffix in suffixes]


def dataset_tables(plan: Plan) -> list[str]:
    """Without those that the study asks for on no data set. One rule serves all data sets."""
    return [
        name
        for name, layout in TABLES.items()
        if "asked_by" not in layout
        or any(map(attrgetter(layout["asked_by"]), plan.datasets.values()))
    ]


def is_filled(path: Path) -> bool:
    """False for the file of a table that does not apply."""
    with path.open("rb") as file:
        return file.read(len(NO_TABLE)) not in (b"", NO_TABLE.encode())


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


def study_figures(plan: Plan) -> dict[str, str]:
    """What each needs in order to show something, by its name. So too for `study_tables`."""
    return (
        dict.fromkeys(["overview"] * (len(plan.datasets) > 1), "two data sets")
        | dict.fromkeys(rankings(plan), RANKED)
        | dict.fromkeys(standings(plan, AGAINST_FIGURES), MATCHED)
    )


def study_tables(plan: Plan) -> dict[str, str]:
    has_sweep = any(entry.variant_of for entry in plan.model_entries.values())
    of_sweeps = ["sweep_pairs", *["sweep_ranks"] * (len(plan.datasets) > 1)] * has_sweep
    return (
        dict.fromkeys(["reference"] * bool(plan.reference), "a reference value")
        | dict.fromkeys(of_sweeps, "variants that finished together")
        | dict.fromkeys(rankings(plan), RANKED)
        | dict.fromkeys(standings(plan, AGAINST_TABLES), MATCHED)
        | dict.fromkeys(standings(plan, ["_by_seed"]), "a model with several seeds")
    )
