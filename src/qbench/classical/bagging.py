"""What the boosters and RealMLP share: another library's models, stopped early on own rows."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray

from qbench.estimator.arguments import Positive, Seed, Whole, from_fields
from qbench.estimator.classifier import ALLOW_NAN, TableClassifier
from qbench.grouping.codes import deal, read_groups
from qbench.support.extras import require

N_FOLDS = 5


@from_fields
class Bagged(TableClassifier):
    # The most levels of a category that a study gives it.
    max_levels: ClassVar[int] = 2**31
    keeps_training_rows = False
    _input = {"dtype": float, **ALLOW_NAN}
    # The extra that has the library, and the attribute that lists its models.
    _extra: ClassVar[str]
    _bag: ClassVar[str]

    learning_rate: Positive = 0.05
    bag_up_to: Whole = 2000
    categorical_features: ArrayLike | None = None
    n_jobs: int = 1
    random_state: Seed = None

    @abstractmethod
    def _dump(self, model: Any) -> Any:
        """skops cannot store the libraries' objects, and a pickle can run any code."""

    @abstractmethod
    def _load(self, content: Any) -> Any: ...

    def _held_out(self, y: NDArray, groups: Any, rng: RandomState) -> list[NDArray]:
        """Return a mask of the rows that each model is stopped on."""
        require(self._extra, type(self).__name__)
        if not 1 < len(self.classes_) < len(y):
            raise ValueError("Early stopping needs more than one class, and two rows of one class.")
        folds = deal(y, read_groups(groups, len(y)), N_FOLDS, rng)
        masks = [folds == fold for fold in np.unique(folds[folds >= 0])]
        return masks if len(y) <= self.bag_up_to else masks[:1]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if self._bag in state:
            state[self._bag] = list(map(self._dump, state[self._bag]))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._bag in state:
            require(self._extra, type(self).__name__)
            setattr(self, self._bag, list(map(self._load, state[self._bag])))
