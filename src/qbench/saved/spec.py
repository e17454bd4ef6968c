"""What a saved model's model.json holds: all that is needed to use it, or to fit it again."""

from pathlib import Path
from typing import Any, Self

from qbench.errors import QbenchError
from qbench.files import read_json
from qbench.schema import Settings
from qbench.study.config.settings import Calibrator, Encoding
from qbench.study.results.records import check_format, damaged_files

MODELS = "models"
SPEC = "model.json"
OBJECTS = "model.skops"
NETWORK = "model.keras"
BACKBONE = "backbone.keras"
ROWS = "training.npz"
CODE = "code"


class Spec(Settings):
    """`arguments` include the seed. `calibrator` is the one used unless another is asked for."""

    dataset: str
    model: str
    estimator: str
    arguments: dict[str, Any]
    encoding: Encoding | None
    max_indicators: int
    calibrators: list[Calibrator]
    calibrator: str
    description: dict[str, Any]
    versions: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        record = read_json(folder / SPEC)
        check_format(folder / SPEC, record)
        # The other files can be made again from these.
        needed = (SPEC, ROWS)
        if damaged := [f for f in damaged_files(folder / SPEC, record) if f.name in needed]:
            raise QbenchError(
                f"{damaged[0]} is missing or damaged. Give `qbench predict` the study's folder, "
                "and it fits the model again."
            )
        return cls.model_validate(record["spec"])
