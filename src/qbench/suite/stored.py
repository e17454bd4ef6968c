"""The stored scores of the built-in models, and what they were made with.

Planning uses this module, so it imports no large library.
"""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from qbench.support.errors import QbenchError
from qbench.support.files import file_hash, read_json

SCORES = Path(__file__).with_name("scores.csv")
ORIGIN = Path(__file__).with_name("origin.json")
# Of metrics.csv.
COLUMNS = [
    "dataset", "model", "calibrator", "n_test", "accuracy", "brier", "log_loss", "ece", "ece_floor",
    "classwise_ece", "classwise_ece_floor", "miscalibration_pvalue", "n_folds",
    "search_cpu_seconds", "fit_cpu_seconds", "predict_cpu_seconds",
]  # fmt: skip


class Origin(BaseModel):
    """`hashes` has those of each table's data and splits. `versions` are qbench's own numbers.

    `cells` has the key of each table's and model's cell, which shows when it must be trained again.
    """

    settings: dict[str, Any]
    versions: dict[str, int]
    libraries: dict[str, str]
    processor: str
    hashes: dict[str, dict[str, str]]
    cells: dict[str, dict[str, str]] = {}
    scores_hash: str = ""

    @classmethod
    def read(cls) -> Self:
        try:
            origin = cls.model_validate(read_json(ORIGIN))
        except ValidationError:
            origin = None
        if origin is None or not SCORES.exists() or origin.scores_hash != file_hash(SCORES):
            raise QbenchError(
                f"The stored scores in {SCORES.parent} are damaged or edited. Install qbench again."
            )
        return origin
