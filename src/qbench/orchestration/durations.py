"""The usual time of a study's jobs, for the estimate of the time left and for a time limit.

The rates are in seconds of the reference machine of docs/performance.md. Unlike a scheduler's
requests in needs.py, they hold no reserve.
"""

import math
import time

from qbench.orchestration.needs import Size
from qbench.study.config.settings import Resources
from qbench.study.plan.tasks import CellTask, DatasetPlan

# Starting Snakemake and the server, and starting one job.
STARTUP, JOB = 7.0, 0.4
# The model that a catalog's entry without `fit_seconds` is taken for.
UNKNOWN_MODEL = (0.2, 0.2)
# In a race, a trial after the first runs this share of its further inner splits.
RACED = 0.3
MAX_CLOSING_PROCESSES = 4
LOOP_SECONDS = 0.022


def slowness() -> float:
    """How many times as long as the reference machine this one takes."""

    def timed() -> float:
        started = time.perf_counter()
        sorted(str(number * 7919 % 10_007) for number in range(60_000))
        return time.perf_counter() - started

    return sorted(timed() for _ in range(5))[2] / LOOP_SECONDS


def reading(size: Size) -> float:
    return 3 * JOB + 1e-6 * size.n_rows * (20 + size.n_values)


def cell(task: CellTask, stated: Resources, size: Size) -> tuple[float, float]:
    """Return the seconds of the search job and of the train job."""
    if task.recipe.is_ensemble:
        return 0, JOB + 1e-5 * size.n_test * size.n_classes
    if task.recipe.why_too_large(size.n_rows, size.n_classes, size.n_values):
        return JOB, JOB
    least, per_thousand = stated.fit_seconds or UNKNOWN_MODEL
    wider = (0.6 + size.width / 50) ** stated.width_power
    shape = wider * (size.n_classes / 2) ** 0.6 if task.encoding else 1

    def fit(max_rows: int | None = None) -> float:
        n_rows = min(0.7 * size.n_rows, task.row_limit(max_rows) or math.inf)
        return (least + per_thousand * n_rows / 1000) * shape

    n_folds, n_inner = size.n_folds, size.n_inner_splits / size.n_folds if task.recipe.refit else 1
    searching, n_fits = 0.0, n_inner + task.recipe.refit
    if search := task.search:
        per_trial = 1 + (n_inner - 1) * (RACED if search.sampler == "race" else 1)
        searching = n_folds * (n_inner + (search.n_trials - 1) * per_trial) * fit(search.max_rows)
        if task.recipe.refit and fit(search.max_rows) == fit():
            n_fits = 1
    return JOB + searching, JOB + 1.2 * n_folds * n_fits * fit()


def importance(training: float) -> float:
    """`training` is the time of all train jobs. The number of predictions has an upper limit."""
    return min(0.3 * training, 15 + 0.05 * training)


def closing_processes(n_datasets: int, cores: int) -> int:
    """At the end of a small study, the other cores have nothing else to do."""
    return max(1, min(MAX_CLOSING_PROCESSES, cores // n_datasets))


def closing(
    datasets: list[tuple[DatasetPlan, Size, int]], cores: int, with_scores: bool = True
) -> float:
    """From the last prediction to the end. Each data set comes with its number of models."""
    own, shared, n_processes = [], 9.0, closing_processes(len(datasets), cores)
    for plan, size, n_models in datasets:
        n_assessments = 1 + len(plan.calibrators) + len(plan.subgroups) + plan.has_subgroups
        one = len(plan.splits) * (0.13 + 1e-6 * size.n_test * (24 + 2 * size.n_classes))
        one *= with_scores
        scoring = n_assessments * one
        drawing = 1.1 + 0.02 * min(size.n_classes, 30) + 4e-6 * size.n_test * size.n_classes
        # The first model is scored alone, and so is the choice among the models.
        alone = 3 * JOB + scoring + 2 * one
        own.append(alone + (5 + n_models * drawing + (n_models - 1) * scoring) / n_processes)
        shared += 0.04 * n_models * (3 + len(plan.splits) * size.n_folds)
    return shared + max(sum(own) * n_processes / cores, *own)
