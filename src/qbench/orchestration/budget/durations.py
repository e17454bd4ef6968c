"""The usual time of a study's jobs, for the estimate of the time left and for a time limit.

The rates are in seconds of the reference machine of docs/findings.md. Unlike a scheduler's
requests in needs.py, they hold no reserve.
"""

import math
import timeit
from collections.abc import Mapping
from statistics import median

from qbench.orchestration.budget.size import Size
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask

# Starting Snakemake and the server, starting one job, and the report and MLflow of any study.
STARTUP, JOB, PUBLISHING = 7.0, 0.4, 9.0
# The model that a catalog's entry without `fit_seconds` is taken for.
UNKNOWN_MODEL = (0.2, 0.2)
# In a race, a trial after the first runs this share of its further inner splits.
RACED = 0.3
# What a data set's scores and figures cost besides those of each model, counted in models.
SHARED_WORK = 3
MAX_CLOSING_PROCESSES = 4
LOOP_SECONDS = 0.022


def slowness() -> float:
    """How many times as long as the reference machine this one takes."""
    loop = "sorted(str(number * 7919 % 10_007) for number in range(60_000))"
    return median(timeit.repeat(loop, number=1)) / LOOP_SECONDS


def reading(size: Size) -> float:
    return 3 * JOB + 1e-6 * size.n_rows * (20 + size.n_values)


def cell(plan: Plan, task: CellTask, sizes: Mapping[str, Size]) -> tuple[float, float]:
    """Return the seconds of the search job and of the train job."""
    recipe, search, size = task.recipe, task.search, sizes[task.dataset]
    if recipe.is_ensemble or recipe.why_too_large(size.n_rows, size.n_classes, size.n_values):
        return JOB, JOB
    stated = plan.model_entries[task.model].on(task.dataset).resources
    least, per_thousand = stated.fit_seconds or UNKNOWN_MODEL
    wider = (0.6 + size.width / 50) ** stated.width_power
    shape = wider * (size.n_classes / 2) ** 0.6 if task.encoding else 1

    def fit(max_rows: int | None = None) -> float:
        n_rows = min(0.7 * size.n_rows, task.row_limit(max_rows) or math.inf)
        return (least + per_thousand * n_rows / 1000) * shape

    n_folds, n_inner = size.n_folds, size.n_inner_splits / size.n_folds if recipe.refit else 1
    searching, n_fits = 0.0, n_inner + recipe.refit
    if search:
        per_trial = 1 + (n_inner - 1) * (RACED if search.sampler == "race" else 1)
        searching = n_folds * (n_inner + (search.n_trials - 1) * per_trial) * fit(search.max_rows)
        if recipe.refit and fit(search.max_rows) == fit():
            # The search has made the inner fits.
            n_fits = 1
    return JOB + searching, JOB + 1.2 * n_folds * n_fits * fit()


def closing_processes(plan: Plan, cores: int) -> int:
    """At the end of a small study, the other cores have nothing else to do."""
    return max(1, min(MAX_CLOSING_PROCESSES, cores // len(plan.datasets)))


def closing(plan: Plan, sizes: Mapping[str, Size], cores: int) -> tuple[float, float]:
    """From the last prediction to the end: the seconds without any model, and those of all."""
    shared, of_models = PUBLISHING, 0.0
    n_at_once = min(cores, MAX_CLOSING_PROCESSES * len(sizes))
    for name, size in sizes.items():
        dataset = plan.datasets[name]
        n_repeats = len(dataset.splits)
        n_scored = 1 + len(dataset.calibrators) + len(dataset.subgroups) + dataset.has_subgroups
        scoring = n_scored * n_repeats * (0.13 + 1e-6 * size.n_test * (24 + 2 * size.n_classes))
        drawing = 1.1 + 0.02 * min(size.n_classes, 30) + 4e-6 * size.n_test * size.n_classes
        each = (scoring + drawing) / n_at_once + 0.04 * (3 + n_repeats * size.n_folds)
        shared, of_models = shared + SHARED_WORK * each, of_models + len(dataset.cells) * each
    return shared, of_models


def side_by_side(seconds: list[float], cores: int) -> float:
    """The time until all of these jobs have ended."""
    return max([sum(seconds) / cores, *seconds])
