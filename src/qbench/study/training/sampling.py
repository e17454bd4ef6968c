"""Propose the next setting of a search.

A proposal depends on the seed and the finished trials alone, so a resumed search repeats an
uninterrupted one exactly.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna import distributions

from qbench.study.config.settings import Dimension, Search
from qbench.study.plan.keys import derive_seed

# A point of the space. A choice is given by its index, since Optuna takes no lists as choices.
Point = dict[str, Any]

MAX_STARTUP_TRIALS = 10

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Sampler:
    def __init__(
        self, space: dict[str, Dimension], search: Search, seed: int, start: Sequence[dict] = ()
    ) -> None:
        self._space, self._search, self._seed = space, search, seed
        self._distributions = {name: _distribution(d) for name, d in space.items()}
        self._grid = _grid(space, search.n_trials, seed) if search.sampler == "grid" else []
        self._starts = _starts(space, start) if search.sampler == "race" else []
        self._study, self._number = optuna.create_study(direction="minimize"), 0
        self._asked: optuna.Trial | None = None
        self.n_trials = len(self._grid) or search.n_trials

    def ask(self) -> Point:
        if self._number < len(given := self._grid or self._starts):
            return given[self._number]
        seed = derive_seed(self._seed, self._number)
        if self._search.sampler == "random":
            self._study.sampler = optuna.samplers.RandomSampler(seed)
        else:
            self._study.sampler = optuna.samplers.TPESampler(
                # Optuna's own ten random trials would leave a short search no guided ones.
                n_startup_trials=min(MAX_STARTUP_TRIALS, math.ceil(self.n_trials / 2)),
                n_ei_candidates=24,
                multivariate=True,
                constant_liar=False,
                seed=seed,
            )
        self._asked = self._study.ask(self._distributions)
        return self._asked.params

    def tell(self, point: Point, loss: float | None) -> None:
        """Record a trial. One that failed has no loss, and counts as the worst."""
        value = math.inf if loss is None else loss
        if self._asked:
            self._study.tell(self._asked, value)
        else:
            self._study.add_trial(
                optuna.create_trial(params=point, distributions=self._distributions, value=value)
            )
        self._asked, self._number = None, self._number + 1

    def setting(self, point: Point) -> dict[str, Any]:
        return {
            name: dimension.choice[point[name]] if dimension.choice else point[name]
            for name, dimension in self._space.items()
        }


def _distribution(dimension: Dimension) -> distributions.BaseDistribution:
    if dimension.int:
        return distributions.IntDistribution(*dimension.int, log=dimension.log)
    if dimension.float:
        return distributions.FloatDistribution(*dimension.float, log=dimension.log)
    return distributions.CategoricalDistribution(range(len(dimension.choice or ())))


def _starts(space: dict[str, Dimension], settings: Sequence[dict]) -> list[Point]:
    """Bring each setting into the space. What it does not give, or cannot have, is the middle."""

    def nearest(dimension: Dimension, setting: dict, name: str) -> Any:
        if dimension.choice:
            is_offered = name in setting and setting[name] in dimension.choice
            return dimension.choice.index(setting[name]) if is_offered else 0
        low, high = dimension.int or dimension.float or (0, 0)
        value = setting.get(name)
        if not isinstance(value, int | float):
            value = math.sqrt(low * high) if dimension.log else (low + high) / 2
        value = min(max(value, low), high)
        return round(value) if dimension.int else float(value)

    points = [{name: nearest(d, s, name) for name, d in space.items()} for s in settings or [{}]]
    return [point for i, point in enumerate(points) if point not in points[:i]]


def _grid(space: dict[str, Dimension], n_trials: int, seed: int) -> list[Point]:
    """Return the whole grid in order, or a random `n_trials` of its points if it has more.

    Ranges without `points` share equally what the other dimensions leave of the budget.
    """
    stated = [len(d.choice) if d.choice else d.points for d in space.values()]
    budget = n_trials / math.prod(filter(None, stated))
    shared = max(2, int(budget ** (1 / max(stated.count(None), 1)) + 1e-9))
    axes = [_axis(d, size or shared) for d, size in zip(space.values(), stated, strict=True)]
    sizes = [len(axis) for axis in axes]
    n_points, rng = math.prod(sizes), np.random.default_rng(seed)
    chosen = np.sort(rng.choice(n_points, min(n_trials, n_points), replace=False))
    return [
        {name: axis[i] for name, axis, i in zip(space, axes, indices, strict=True)}
        for indices in zip(*np.unravel_index(chosen, sizes), strict=True)
    ]


def _axis(dimension: Dimension, n_points: int) -> list[Any]:
    bounds = dimension.int or dimension.float
    if bounds is None:
        return list(range(n_points))
    low, high = bounds
    values = (np.geomspace if dimension.log else np.linspace)(low, high, n_points)
    return (np.unique(values.round().astype(int)) if dimension.int else values).tolist()
