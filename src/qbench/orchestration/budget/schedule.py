"""Share a time limit among a study's cells.

They run cheapest first. Each may use an equal share of the time that is left when its turn comes,
so that unused time passes on.
"""

import math
import time
from collections.abc import Mapping

from pydantic import BaseModel

from qbench.orchestration.budget import durations
from qbench.orchestration.budget.size import Size, read_size
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask
from qbench.study.plan.time_limit import IMPORTANCE_SHARE, Slot
from qbench.study.results.records import SplitRecord
from qbench.study.steps.staleness import has_work_left, limit_of
from qbench.support.errors import QbenchError

# A training that is stopped gives nothing, so it may run over by this share of the limit.
OVERRUN = 0.1
# What is set aside for each cell: its two jobs, and a training on few rows.
LEAST_SECONDS = 2 * durations.JOB + 2


class Schedule(BaseModel):
    """`order` has the keys of the cells left to do, of which the first `n_admitted` are trained.

    `least` seconds are set aside for each, and all should end by `ends`, a time of the clock.
    """

    limit: float
    deadline: float
    ends: float
    least: float
    cores: int
    order: list[str]
    n_admitted: int

    def n_left(self, key: str) -> int:
        """How many admitted cells are left when this one's turn comes."""
        return max(0, self.n_admitted - self.order.index(key)) if key in self.order else 0

    def slot(self, key: str) -> Slot | None:
        """Return None for a cell that had finished."""
        if not (n_left := self.n_left(key)):
            return Slot(limit=self.limit) if key in self.order else None
        aim, share = self.ends - self.least * math.ceil(n_left / self.cores), self.cores / n_left
        stop = self.ends + OVERRUN * self.limit
        return Slot(limit=self.limit, aim=aim, share=min(1, share), stop=stop)


def make_schedule(
    plan: Plan, drawn: Mapping[str, SplitRecord], started: float, cores: int
) -> Schedule:
    """Admit the models left to train, cheapest first, while there is time to report on them.

    `drawn` has the splits of the data sets that were read before their jobs have run.
    """
    _refuse_endless_jobs(plan)
    limit, slow, datasets = limit_of(plan), durations.slowness(), plan.datasets.values()
    sizes = {d.name: read_size(d.splits[0], drawn=drawn.get(d.name)) for d in datasets}
    models, least = _models_left(plan, sizes), slow * LEAST_SECONDS
    reading = [durations.reading(sizes[d.name]) for d in datasets if not d.record.exists()]
    ready = time.time() + slow * (durations.STARTUP + durations.side_by_side(reading, cores))
    last = started + limit * (1 - IMPORTANCE_SHARE * any(d.importance for d in datasets))

    for n_models in range(len(models), 0, -1):
        left_out = [repeats[0].dataset for repeats in models[n_models:]]
        ends = last - slow * durations.closing(plan, sizes, cores, left_out)
        n_admitted = sum(map(len, models[:n_models]))
        if (spare := ends - ready - least * math.ceil(n_admitted / cores)) >= 0:
            break
    if not models:
        ends, n_admitted = last, 0
    elif spare < 0:
        raise _too_short(plan, limit - spare / (1 - IMPORTANCE_SHARE))
    return Schedule(
        limit=limit,
        deadline=started + limit,
        ends=ends,
        least=least,
        cores=cores,
        order=[task.key for repeats in models for task in repeats],
        n_admitted=n_admitted,
    )


def _models_left(plan: Plan, sizes: Mapping[str, Size]) -> list[list[CellTask]]:
    """The unfinished repeats of each, which are scored together or not at all."""
    left = (
        [task for task in repeats if not task.recipe.is_ensemble and has_work_left(task, plan)]
        for dataset in plan.datasets.values()
        for repeats in dataset.cells.values()
    )
    # A model cannot start before its backbone has finished.
    return sorted(
        filter(None, left),
        key=lambda own: (bool(own[0].backbone), durations.cell(plan, own[0], sizes)[1]),
    )


def _too_short(plan: Plan, needed: float) -> QbenchError:
    # With some room, since the machine's speed is measured anew in each run.
    least = 1.15 * needed
    enough = f"{10 * math.ceil(least / 10)}s" if least < 300 else f"{math.ceil(least / 60)}m"
    return QbenchError(
        f"The time limit of {plan.config.time_limit} is too short to read the data, train one "
        f"model and write the report on this machine. Give at least {enough}."
    )


def _refuse_endless_jobs(plan: Plan) -> None:
    for name, dataset in plan.datasets.items():
        if dataset.shift:
            raise QbenchError(
                f"A time limit cannot shorten the scores under shift of {name}. Leave out one of "
                "--time-limit and --shift (in a study, `time_limit` and `shift`)."
            )
        if dataset.data.source.backbone and not dataset.data.record.exists():
            raise QbenchError(
                f"A time limit cannot shorten computing the features of {name}. Run once without "
                "it, with --models lr. The features are kept for the run with the limit."
            )
