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
from qbench.study.plan.time_limit import FEWEST_ROWS, IMPORTANCE_SHARE, Slot
from qbench.study.results.records import SplitRecord
from qbench.study.steps.staleness import has_work_left, limit_of
from qbench.support.errors import QbenchError

# A training that is stopped gives nothing, so it may run over by this share of the limit.
OVERRUN = 0.1
# The least and the most of a cell's time that its search gets. More training rows get the rest.
SEARCH_SHARES = 0.3, 0.9


class Schedule(BaseModel):
    """All training should have ended by `ends`, a time of the clock.

    `turns` has the admitted cells by key, in their order: the seconds that are set aside for their
    own smallest training and the later cells', and the share of their time that the search gets.
    """

    limit: float
    deadline: float
    ends: float
    cores: int
    turns: dict[str, tuple[float, float]]
    left_out: list[str]

    def n_left(self, key: str) -> int:
        """How many admitted cells are left when this one's turn comes."""
        return len(self.turns) - list(self.turns).index(key) if key in self.turns else 0

    def slot(self, key: str, step: str) -> Slot | None:
        """Return None for a cell that had finished."""
        if key not in self.turns:
            return Slot(limit=self.limit) if key in self.left_out else None
        (reserve, for_search), whole = self.turns[key], min(1, self.cores / self.n_left(key))
        share = whole * for_search
        if step == "train":
            share = (whole - share) / (1 - share)
        stop = self.ends + OVERRUN * self.limit
        return Slot(limit=self.limit, aim=self.ends - reserve, share=share, stop=stop)


def make_schedule(
    plan: Plan, drawn: Mapping[str, SplitRecord], started: float, cores: int
) -> Schedule:
    """Admit the models left to train, cheapest first, while there is time to report on them.

    `drawn` has the splits of the data sets that were read before their jobs have run.
    """
    _refuse_endless_jobs(plan)
    limit, slow, datasets = limit_of(plan), durations.slowness(), plan.datasets.values()
    sizes = {d.name: read_size(d.splits[0], drawn=drawn.get(d.name)) for d in datasets}
    closing = {d.name: slow * durations.closing(plan, d, sizes[d.name], cores) for d in datasets}
    models = _models_left(plan, sizes)
    cells = [task for repeats in models for task in repeats]
    least, for_search = {}, {}
    for task in cells:
        searching, training = durations.cell(plan, task, sizes[task.dataset])
        smallest = durations.cell(plan, task, sizes[task.dataset], FEWEST_ROWS)[1]
        least[task.key] = slow * (durations.JOB + smallest)
        share = searching / (searching + max(training - smallest, 0))
        for_search[task.key] = round(min(max(share, SEARCH_SHARES[0]), SEARCH_SHARES[1]), 2)

    reading = [
        durations.reading(sizes[d.name]) for d in datasets if not d.splits[0].record.exists()
    ]
    ready = time.time() + slow * (durations.STARTUP + durations.side_by_side(reading, cores))
    ends = started + limit * (1 - IMPORTANCE_SHARE * any(d.importance for d in datasets))
    ends -= slow * (durations.PUBLISHING + durations.JOB * len(cells) / cores)
    ends -= sum(closing[d.name] * (durations.SHARED_WORK + len(d.cells)) for d in datasets)
    # So far, without the models that are left.
    ends += sum(closing[repeats[0].dataset] for repeats in models)

    def least_time(tasks: list[CellTask]) -> float:
        return round(durations.side_by_side([least[task.key] for task in tasks], cores), 1)

    admitted: list[CellTask] = []
    for repeats in models:
        sooner = ends - closing[repeats[0].dataset]
        lacking = ready + least_time(admitted + repeats) - sooner
        if lacking > 0 and not admitted:
            raise _too_short(plan, limit + lacking / (1 - IMPORTANCE_SHARE))
        if lacking > 0:
            break
        admitted, ends = admitted + repeats, sooner
    return Schedule(
        limit=limit,
        deadline=started + limit,
        ends=ends,
        cores=cores,
        turns={
            t.key: (least_time(admitted[i:]), for_search[t.key]) for i, t in enumerate(admitted)
        },
        left_out=[task.key for task in cells[len(admitted) :]],
    )


def _models_left(plan: Plan, sizes: Mapping[str, Size]) -> list[list[CellTask]]:
    """The unfinished repeats of each, which are scored together or not at all."""

    def cost(repeats: list[CellTask]) -> tuple[bool, float]:
        # A model cannot start before its backbone has finished.
        task = repeats[0]
        return bool(task.backbone), durations.cell(plan, task, sizes[task.dataset])[1]

    left = (
        [task for task in repeats if not task.recipe.is_ensemble and has_work_left(task, plan)]
        for dataset in plan.datasets.values()
        for repeats in dataset.cells.values()
    )
    return sorted(filter(None, left), key=cost)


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
