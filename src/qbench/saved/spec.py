"""What a saved model's model.json holds: all that is needed to use it, or to fit it again."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.description import Description
from qbench.study.config.settings import Calibrator, Encoding
from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.records import Record, SplitRecord
from qbench.support.errors import QbenchError
from qbench.support.schema import Settings
from qbench.verdicts.judgement import Evidence, shown_fault
from qbench.verdicts.options import Scoring
from qbench.verdicts.shapes import Scores

SPEC = "model.json"
OBJECTS = "model.skops"
PICKLED = "estimator.pkl"
NETWORK = "model.keras"
BACKBONE = "backbone.keras"
ROWS = "training.npz"
PROBE = "probe.npz"
CODE = "code"
INNER = "inner"
MEMBERS = "members"
VERSIONS = "versions"
UPDATE_ROWS = "update.npz"


class Origin(Settings):
    """What the model's study knew, and `qbench monitor` needs.

    `scores` are those of the test rows, by calibrator. `miscalibrated` lists calibrators too.
    """

    target: str | None
    group: str | None
    group_size: float
    positive: int
    scoring: Scoring
    scores: dict[str, Scores]
    miscalibrated: list[str]

    @classmethod
    def of(cls, plan: DatasetPlan, model: str, evidence: Evidence, files: JobFiles) -> Self:
        source, names = plan.data.source, evidence.assessed[model]
        split = plan.splits[0]
        rows = pd.read_parquet(files[split.table], columns=["row", "part", "group"])
        groups = rows.query("part != 'test'").drop_duplicates("row")["group"].to_numpy()
        described = SplitRecord.read(files[split.record]).dataset
        # Measured times would make two saves of one model differ.
        scores = {
            name: {k: v for k, v in evidence.scores(model, name).items() if "seconds" not in k}
            for name in names
        }
        return cls(
            target=source.target or described.get("target"),
            group=source.group or described.get("group"),
            group_size=group_size(groups),
            positive=evidence.positive,
            # A user's own metrics need code that a saved model does not hold.
            scoring=plan.scoring.model_copy(update={"extra": []}),
            scores=scores,
            miscalibrated=[name for name in names if shown_fault(evidence, model, name)],
        )


def group_size(groups: NDArray) -> float:
    """How many rows count as one observation, if the rows of a group may be all alike.

    This is Σs³/Σs² over the groups' sizes s. Kish's Σs²/Σs would be too small for a kind of row
    that only the large groups have.

    Examples
    --------
    >>> group_size(np.array([0, 0, 0, 1, 1, 1]))
    3.0
    """
    sizes = np.unique(groups, return_counts=True)[1].astype(float)
    return float(np.sum(sizes**3) / np.sum(sizes**2))


class Trial(Settings):
    """One way to update, on the new rows. `pvalue` is small if a less simple way is better."""

    log_loss: float
    brier: float
    pvalue: float | None


class Update(Settings):
    """How a version was made. `class_counts` and `rows_key` are of its new rows.

    `adjustment` has the slope and the intercepts of all updates since the model was last trained.
    """

    version: int
    method: str
    class_counts: list[int]
    rows_key: str
    trials: dict[str, Trial]
    adjustment: tuple[float, list[float]] | None = None


class Spec(Settings):
    """`arguments` include the seed. `calibrator` is the one used unless another is asked for.

    The calibrators apply to the inner fits if there are any. `members` has an ensemble's weights.
    With `costs`, predictions get a decision.
    Only a copy without rows has `level_counts`: each level's training rows, then the missing ones.
    """

    dataset: str
    model: str
    estimator: str
    arguments: dict[str, Any]
    encoding: Encoding | None
    max_indicators: int
    calibrators: list[Calibrator]
    calibrator: str
    description: Description
    versions: dict[str, str]
    origin: Origin | None = None
    costs: list[list[float]] | None = None
    n_inner_fits: int = 0
    members: dict[str, float] = {}
    level_counts: dict[str, list[int]] | None = None
    updates: list[Update] = []

    @property
    def version(self) -> int:
        return self.updates[-1].version if self.updates else 1

    @property
    def title(self) -> str:
        return f"version {self.version} of {self.model}" if self.updates else self.model

    @property
    def adjustment(self) -> tuple[float, list[float]] | None:
        return self.updates[-1].adjustment if self.updates else None

    @property
    def has_rows(self) -> bool:
        return self.level_counts is None

    @classmethod
    def read(cls, folder: Path) -> "Spec":
        record = ModelRecord.find(folder / SPEC)
        damaged = record.damaged(folder / SPEC) if record else [folder / SPEC]
        if damaged and record and not record.spec.has_rows:
            raise QbenchError(f"{min(damaged)} is missing or damaged. Export the model again.")
        # The other files can be made again from these.
        lost = [file for file in damaged if file.name in (SPEC, ROWS, BACKBONE, UPDATE_ROWS)]
        if lost and record and record.spec.updates:
            raise QbenchError(
                f"{min(lost)} is missing or damaged. Delete {folder}, and update again."
            )
        if lost or record is None:
            raise QbenchError(
                f"{min(lost)} is missing or damaged. Give `qbench "
                "predict` the study's folder, and it fits the model again."
            )
        return record.spec


class ModelRecord(Record):
    spec: Spec
    # Of the data set that it was fitted on.
    data_key: str = ""
