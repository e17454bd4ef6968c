"""What a model's study knew, and `qbench monitor` needs. A saved model takes it along."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.records import SplitRecord
from qbench.support.schema import Settings
from qbench.verdicts.judgement import Evidence, shown_fault
from qbench.verdicts.options import Scoring
from qbench.verdicts.shapes import Scores


class Origin(Settings):
    """`scores` are those of the test rows, by calibrator. `miscalibrated` lists calibrators too."""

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
