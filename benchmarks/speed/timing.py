"""A row of the speed table, and how its two sides are timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One measurement beside its baseline. Lower is better on both sides.

    The target is `min_speedup`, for baseline / ours, or `max_ratio`, for ours / baseline, or
    `limit`, for ours alone. A row without any is for information.
    """

    what: str
    ours: float
    against: str = ""
    baseline: float | None = None
    unit: str = "s"
    min_speedup: float | None = None
    max_ratio: float | None = None
    limit: float | None = None


def best_seconds(*sides: Callable[[], object], repeats: int = 3) -> list[float]:
    """Return each side's shortest time. The sides take turns, so that all see the same load."""
    best = [float("inf")] * len(sides)
    for _ in range(repeats):
        for i, side in enumerate(sides):
            started = time.perf_counter()
            side()
            best[i] = min(best[i], time.perf_counter() - started)
    return best
