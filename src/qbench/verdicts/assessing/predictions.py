"""One model's predictions for some test rows."""

from dataclasses import dataclass, replace
from typing import Self

from numpy.typing import NDArray

from qbench.metrics.inputs import check_groups
from qbench.metrics.weights import normalised, part
from qbench.verdicts.options import POSITIVE
from qbench.verdicts.stakes import Matrix


@dataclass(frozen=True)
class Predictions:
    """One repeat's test rows. All models of a data set have the same rows, in the same order."""

    y: NDArray
    proba: NDArray
    seed: int
    groups: NDArray | None = None
    positive: int = POSITIVE
    costs: Matrix | None = None
    sample_weight: NDArray | None = None

    @property
    def is_binary(self) -> bool:
        return self.proba.shape[1] == 2

    @property
    def events(self) -> NDArray:
        return self.y == self.positive

    @property
    def risks(self) -> NDArray:
        return self.proba[:, self.positive]

    def take(self, rows: NDArray | slice) -> Self:
        """Some rows, with their groups numbered again and their weights scaled again."""
        groups = check_groups(self.groups, len(self.y), rows)
        weights = normalised(part(self.sample_weight, rows))
        return replace(
            self, y=self.y[rows], proba=self.proba[rows], groups=groups, sample_weight=weights
        )
