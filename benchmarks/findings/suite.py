"""The suite's stored scores, the families that are compared, and two other studies' results."""

from pathlib import Path

import pandas as pd

from qbench.report.against import looks
from qbench.suite import stored
from qbench.suite.standings import by_table
from qbench.support.files import read_json

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "docs/findings"
TABARENA = FOLDER / "tabarena.json"
CIRCUITS = FOLDER / "circuits.csv"

EXACT = "exact_qmc"
CALIBRATORS = {"none": "raw", "temperature": "temperature", "isotonic": "isotonic"}
SCORES = {
    "excess_ece": "ECE above its floor",
    "excess_classwise_ece": "class-wise ECE above its floor",
    "brier": "Brier score",
}


class Suite:
    def __init__(self) -> None:
        rows = pd.read_csv(stored.SCORES)
        self.rows = rows.assign(
            excess_classwise_ece=rows["classwise_ece"] - rows["classwise_ece_floor"],
            flagged=rows["miscalibration_pvalue"] <= 0.05,
        )
        self.datasets = list(rows["dataset"].unique())
        built_in = looks({})
        self.models = {name: built_in[name] for name in rows["model"].unique()}
        self.classical = [name for name, model in self.models.items() if model.family is None]
        # Without ExactQMC, which was developed on these tables.
        self.quantum = [n for n, model in self.models.items() if model.is_quantum and n != EXACT]
        self.tabarena = read_json(TABARENA)
        self.circuits = pd.read_csv(CIRCUITS)

    def table(self, column: str, calibrator: str = "none") -> pd.DataFrame:
        """A row for each table, and a column for each model."""
        return by_table(self.rows, column, calibrator)
