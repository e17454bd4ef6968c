"""Share a time limit among a study's cells."""

import math
import time
from collections.abc import Mapping
from pathlib import Path

from qbench.orchestration import durations
from qbench.orchestration.needs import Needs, Size
from qbench.orchestration.request import Schedule
from qbench.study.config.duration import as_seconds
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask
from qbench.study.plan.time_limit import IMPORTANCE_SHARE
from qbench.study.results.records import Record
from qbench.support.errors import QbenchError

# A cell is admitted only if this much is left for its first try, besides its three jobs' start.
FIRST_TRY_SECONDS = 2


def limit_of(plan: Plan) -> float:
    return as_seconds(plan.config.time_limit) if plan.config.time_limit else math.inf


def is_cut_short(record: Record | None, plan: Plan) -> bool:
    """Whether a shorter time limit than this run's kept the job from its whole work."""
    return record is not None and 0 < record.cut_at < limit_of(plan)


def is_left(task: CellTask, plan: Plan, root: Path = Path()) -> bool:
    record = Record.current(root / task.record, task.key)
    return record is None or is_cut_short(record, plan)


def _refuse_endless_jobs(plan: Plan, root: Path) -> None:
    for name, dataset in plan.datasets.items():
        if dataset.shift:
            raise QbenchError(
                f"A time limit cannot shorten the scores under shift of {name}. Leave out one of "
                "--time-limit and --shift (in a study, `time_limit` and `shift`)."
            )
        if dataset.data.source.backbone and not (root / dataset.data.record).exists():
            raise QbenchError(
                f"A time limit cannot shorten computing the features of {name}. Run once without "
                "it, with --models lr. The features are kept for the run with the limit."
            )


def make_schedule(
    plan: Plan, sizes: Mapping[str, Size], started: float, cores: int, root: Path = Path()
) -> Schedule:
    """Admit the cells left to do, cheapest first, while there is time to report on them."""
    _refuse_endless_jobs(plan, root)
    limit, slow, needs = limit_of(plan), durations.slowness(), Needs(plan, root, sizes)

    def cost(task: CellTask) -> tuple[bool, int, float]:
        # A model cannot start before its backbone has finished.
        own = durations.cell(task, needs.stated(task), needs.size(task.split))[1]
        return bool(task.backbone), task.repeat, own

    trained = (task for task in plan.tasks if not task.recipe.is_ensemble)
    cells = sorted((task for task in trained if is_left(task, plan, root)), key=cost)
    unread = (d for d in plan.datasets.values() if not (root / d.splits[0].record).exists())
    reading = sum(durations.reading(needs.size(dataset.splits[0])) for dataset in unread)
    ready = time.time() + slow * (durations.STARTUP + reading)

    def training_ends(n_admitted: int) -> float:
        left_out = {(task.dataset, task.model) for task in cells[n_admitted:] if not task.repeat}
        shown = [
            (d, needs.size(d.splits[0]), sum((d.name, m) not in left_out for m in d.cells))
            for d in plan.datasets.values()
        ]
        has_importance = any(dataset.importance for dataset in plan.datasets.values())
        closing = (
            durations.closing(shown, cores) + 3 * durations.JOB * len(cells[n_admitted:]) / cores
        )
        return started + limit * (1 - IMPORTANCE_SHARE * has_importance) - slow * closing

    def spare(n_admitted: int) -> float:
        each = 3 * durations.JOB + FIRST_TRY_SECONDS
        return training_ends(n_admitted) - ready - slow * each * math.ceil(n_admitted / cores)

    n_admitted = next((n for n in range(len(cells), 0, -1) if spare(n) >= 0), 0)
    if cells and not n_admitted:
        # With some room, since the machine's speed is measured anew in each run.
        least = 1.15 * (limit - spare(1) / (1 - IMPORTANCE_SHARE))
        enough = f"{10 * math.ceil(least / 10)}s" if least < 300 else f"{math.ceil(least / 60)}m"
        raise QbenchError(
            f"The time limit of {plan.config.time_limit} is too short to read the data, train one "
            f"model and write the report on this machine. Give at least {enough}."
        )
    ends = training_ends(n_admitted)
    return Schedule(
        limit=limit,
        deadline=started + limit,
        halfway=(ready + ends) / 2,
        ends=ends,
        cores=cores,
        order=[task.key for task in cells],
        n_admitted=n_admitted,
    )
