"""The suite's committed scores, and the groups of data sets and models that are compared."""

from pathlib import Path

import pandas as pd

from qbench.data.sources.source import CATALOG
from qbench.files import read_catalog
from qbench.report.views import ModelLook
from qbench.study.config.entries import MODEL_CATALOG

ROOT = Path(__file__).parents[2]
METRICS = ROOT / "docs/findings/metrics.csv"

EXACT = "exact_qmc"
THESIS = ["qmc", "qmc_d", "qmc_sgd", "kqm"]
PLANNED_CONTRASTS = [*THESIS, "boosting"]
DEVELOPMENT = [
    "adult", "breast", "heart", "dermatology", "glass", "sonar", "ionosphere", "vehicle", "german",
    "yeast", "spambase", "pendigits",
]  # fmt: skip
CALIBRATORS = {"none": "raw", "temperature": "temperature", "isotonic": "isotonic"}
LOOK = ("title", "color", "family")
SCORES = {
    "excess_ece": "ECE above its floor",
    "excess_classwise_ece": "class-wise ECE above its floor",
    "brier": "Brier score",
}


class Suite:
    def __init__(self, path: Path = METRICS) -> None:
        rows = pd.read_csv(path)
        if len(unfinished := rows[rows["status"] != "ok"]):
            first = unfinished.iloc[0]
            raise SystemExit(f"{path}: {first.dataset} × {first.model} is {first.status}.")
        self._rows = rows.assign(
            # The floor differs between models: sharper predictions have less noise.
            excess_ece=rows["ece"] - rows["ece_floor"],
            excess_classwise_ece=rows["classwise_ece"] - rows["classwise_ece_floor"],
            flagged=rows["miscalibration_pvalue"] <= 0.05,
            search_cost=rows["search_cpu_seconds"] / rows["n_folds"],
            cost=rows["search_cpu_seconds"] / rows["n_folds"] + rows["fit_cpu_seconds"],
        )
        self.datasets = list(rows["dataset"].unique())
        self.unseen = [name for name in self.datasets if name not in DEVELOPMENT]
        self.dataset_titles = {name: e["title"] for name, e in read_catalog(CATALOG).items()}
        entries = read_catalog(MODEL_CATALOG)
        self.models = {
            name: ModelLook(name=name, **{k: entries[name].get(k) for k in LOOK})
            for name in rows["model"].unique()
        }
        self.classical = [name for name, model in self.models.items() if not model.is_quantum]
        # Without ExactQMC, which was developed on half of these data sets.
        self.quantum = [name for name in self.models if name not in (*self.classical, EXACT)]

    def table(self, column: str, calibrator: str = "none") -> pd.DataFrame:
        """A row for each data set, and a column for each model."""
        rows = self._rows[self._rows["calibrator"] == calibrator]
        table = rows.pivot(index="dataset", columns="model", values=column)
        return table.loc[self.datasets, list(self.models)]

    def ranks(self, calibrator: str = "none") -> pd.DataFrame:
        return self.table("brier", calibrator).rank(axis=1)

    def by_rank(self) -> list[str]:
        return list(self.ranks().mean().sort_values().index)
