"""Whether a job has to run, and whether a cell is skipped. Snakemake's own process imports this."""

import math
from pathlib import Path

from qbench.study.config.settings import as_seconds
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE, CellTask, JobFiles
from qbench.study.results.records import Record, SplitRecord
from qbench.support.errors import QbenchError
from qbench.support.extras import NETWORKS, require


def limit_of(plan: Plan) -> float:
    return as_seconds(plan.config.time_limit) if plan.config.time_limit else math.inf


def is_done(path: Path, key: str, limit: float) -> bool:
    """Whether the record is current, and no shorter time limit than `limit` has cut its job."""
    record = Record.current(path, key)
    return record is not None and record.status != "incomplete" and not 0 < record.cut_at < limit


def has_work_left(task: CellTask, plan: Plan) -> bool:
    done = (is_done(path, task.key, limit_of(plan)) for path in (task.search_record, task.record))
    return not all(done) or was_skipped_needlessly(task)


def was_skipped_needlessly(task: CellTask) -> bool:
    """Whether a limit on its size has been lifted since, or its packages have been installed."""
    record = None if task.recipe.is_ensemble else Record.find(task.search_record)
    is_skipped = record and record.status == "skipped" and not record.cut_at
    if not is_skipped or not Record.current(task.split.record, task.split.key):
        return False
    return not reason_to_skip(task, IN_PLACE)


def reason_to_skip(task: CellTask, files: JobFiles) -> str | None:
    if reason := Record.read(files[task.split.record]).reason or absent_packages(task):
        return reason
    if why := SplitRecord.read(files[task.split.record]).why_too_large(task.recipe):
        return why
    backbone = task.backbone and Record.find(files[task.backbone.record])
    if backbone and backbone.status == "skipped":
        return f"Its backbone {task.recipe.backbone} was skipped."
    return None


def absent_packages(task: CellTask) -> str | None:
    """For a network that cannot be imported, how to install what it needs."""
    try:
        if task.recipe.estimator.startswith(NETWORKS):
            require("networks", "This network")
    except QbenchError as error:
        return str(error)
    return None
