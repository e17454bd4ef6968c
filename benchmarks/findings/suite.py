"""The suite's stored scores, and the groups of tables and models that are compared."""

from pathlib import Path

import pandas as pd

from qbench.data.sources.source import CATALOG
from qbench.report.against import looks
from qbench.suite import stored
from qbench.suite.standings import by_table
from qbench.support.files import read_catalog

ROOT = Path(__file__).parents[2]
REFERENCES = ROOT / "docs/findings/references.csv"

EXACT = "exact_qmc"
CALIBRATORS = {"none": "raw", "temperature": "temperature", "isotonic": "isotonic"}
SCORES = {
    "excess_ece": "ECE above its floor",
    "excess_classwise_ece": "class-wise ECE above its floor",
    "brier": "Brier score",
}


class Suite:
    def __init__(self) -> None:
        rows = stored.read_scores()
        self.rows = rows.assign(
            excess_classwise_ece=rows["classwise_ece"] - rows["classwise_ece_floor"],
            flagged=rows["miscalibration_pvalue"] <= 0.05,
        )
        self.datasets = list(rows["dataset"].unique())
        self.groups = stored.groups(self.datasets)
        self.dataset_titles = {name: e["title"] for name, e in read_catalog(CATALOG).items()}
        built_in = looks({})
        self.models = {name: built_in[name] for name in rows["model"].unique()}
        self.classical = [name for name, model in self.models.items() if model.family is None]
        # Without ExactQMC, which was developed on over half of these tables.
        self.quantum = [n for n, model in self.models.items() if model.is_quantum and n != EXACT]
        self.references = pd.read_csv(REFERENCES)

    def of(self, group: str) -> pd.DataFrame:
        return self.rows[self.rows["dataset"].isin(self.groups[group])]

    def table(self, column: str, calibrator: str = "none") -> pd.DataFrame:
        """A row for each table, and a column for each model."""
        return by_table(self.rows, column, calibrator)

    def with_references(self, column: str) -> pd.DataFrame:
        """The same for the final tables, with default CatBoost."""
        more = self.references.pivot(index="dataset", columns="model", values=column)
        return self.table(column).join(more).loc[self.groups["final"]]
