"""The sets of known scores that a study's models can be placed among."""

from pathlib import Path
from typing import NamedTuple

TABARENA = Path(__file__).with_name("tabarena.yaml")


class Yardstick(NamedTuple):
    """Models are ranked by `score`, which is divided by that of each of the `rivals`.

    `group` names the tables in files and in verdicts.json. `known` is the word for its models.
    """

    title: str
    group: str
    tables: str
    known: str
    score: str
    score_title: str
    rivals: tuple[str, ...]
    remark: str

    @property
    def reference(self) -> str:
        return self.rivals[0]


YARDSTICKS = {
    "suite": Yardstick(
        title="the suite",
        group="development",
        tables="development",
        known="stored",
        score="brier",
        score_title="Brier score",
        rivals=("catboost", "lightgbm", "exact_qmc"),
        remark="Times are processor seconds. The stored ones are from another machine.",
    ),
    "tabarena": Yardstick(
        title="TabArena",
        group="tabarena",
        tables="TabArena",
        known="published",
        score="error",
        score_title="error",
        rivals=(
            "CAT (default)",
            "CAT (tuned + ensemble)",
            "REALMLP_GPU (tuned + ensemble)",
            "TABICLV2 (default)",
        ),
        remark="The error is 1 − AUROC for two classes, and otherwise the log-loss. The published "
        "times are wall time on eight cores or a GPU, with bagging and any search, and this "
        "study's are processor seconds. So only large differences in time mean something.",
    ),
}
