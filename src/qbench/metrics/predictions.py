"""One model's predictions for some rows, and the arguments that all public scores share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import update_wrapper
from inspect import signature
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbench.metrics.inputs import check_groups, check_probabilities, column_indices
from qbench.metrics.weights import check_weights, normalised, part, weighted_mean

Seed = int | np.random.Generator | None
Options = ParamSpec("Options")
Result = TypeVar("Result", covariant=True)


@dataclass(frozen=True)
class Predictions:
    """`y` indexes the columns of `proba`. Of two classes, `positive` is the event."""

    y: NDArray
    proba: NDArray
    seed: int = 0
    groups: NDArray | None = None
    positive: int = 1
    costs: list[list[float]] | None = None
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

    @property
    def correct(self) -> NDArray:
        return self.proba.argmax(axis=1) == self.y

    def mean(self, values: NDArray) -> float:
        return weighted_mean(values, self.sample_weight)

    def take(self, rows: NDArray | slice) -> Self:
        """Some rows, with their groups numbered again and their weights scaled again."""
        groups = check_groups(self.groups, len(self.y), rows)
        weights = normalised(part(self.sample_weight, rows))
        return replace(
            self, y=self.y[rows], proba=self.proba[rows], groups=groups, sample_weight=weights
        )


def checked(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Predictions:
    """A user's rows, without those whose weight is 0."""
    proba, y = check_probabilities(y_proba), np.asarray(y_true)
    if y.shape not in ((len(proba),), (len(proba), 1)):
        raise ValueError(
            f"y_true must hold one label per row of y_proba: got shapes {y.shape} and "
            f"{np.shape(y_proba)}."
        )
    y = column_indices(y.ravel(), proba.shape[1], labels)
    kept, weights = check_weights(sample_weight, len(y))
    codes = check_groups(groups, len(y), kept)
    return Predictions(y[kept], proba[kept], groups=codes, sample_weight=weights)


class Score(Protocol[Options, Result]):
    __name__: str

    def __call__(
        self,
        y_true: ArrayLike,
        y_proba: ArrayLike,
        labels: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *args: Options.args,
        **options: Options.kwargs,
    ) -> Result: ...


def public(of_rows: Callable[Concatenate[Predictions, Options], Result]) -> Score[Options, Result]:
    """Turn `f(rows, *, ...)` into `f(y_true, y_proba, *, labels=None, sample_weight=None, ...)`."""
    shared = {name: p for name, p in signature(checked).parameters.items() if name != "groups"}

    def score(*args: Any, **options: Any) -> Result:
        given = {name: options.pop(name) for name in shared.keys() & options.keys()}
        return of_rows(checked(*args, **given), **options)  # type: ignore[call-arg]

    own, wrapped = signature(of_rows), update_wrapper(score, of_rows)
    parameters = [*shared.values(), *list(own.parameters.values())[1:]]
    vars(wrapped)["__signature__"] = own.replace(parameters=parameters)
    return wrapped
