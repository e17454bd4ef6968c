"""Estimate the time that a running study still needs, from the work that it has finished.

The jobs' usual times only weigh them against each other. The pace is this run's own, so on a busy
machine the estimate grows.
"""

import re
from pathlib import Path

from qbench.orchestration.budget import durations
from qbench.orchestration.budget.size import read_size
from qbench.report.contents import figures_record
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask, DatasetPlan
from qbench.study.results.logs import cell_logs, log_path, read_log, stated_cause
from qbench.study.steps.staleness import has_work_left

# Before this share of the work is done, the pace says too little.
FIRST_SHARE = 0.02
# How the jobs' logs count their progress: "fold 2 of 5", perhaps followed by ", trial 1 of 4".
COUNT = re.compile(r"(?:fold|model) (\d+) of (\d+)(?:, \w+ (\d+) of (\d+))?$")

# A job's usual seconds, and the share of it that is done.
Work = tuple[float, float]


class TimeLeft:
    """`launched` is a time of the file system's clock. `pending` has the unfinished cells."""

    def __init__(self, plan: Plan, cores: int, launched: float) -> None:
        self._plan, self._cores, self._launched = plan, cores, launched
        self._cells = self.pending = [task for task in plan.tasks if has_work_left(task, plan)]
        self._datasets = [plan.datasets[name] for name in {task.dataset for task in self._cells}]

    def update(self, spent: float) -> float | None:
        """`spent` is the time since the launch. Return None while there is no estimate."""
        plan, cores = self._plan, self._cores
        sizes = {dataset.name: read_size(dataset.splits[0]) for dataset in self._datasets}
        self.pending = [task for task in self.pending if not self._has_ended(task)]
        pending, cells, training = {task.key for task in self.pending}, [], 0.0
        for task in self._cells:
            usual = durations.cell(plan, task, sizes[task.dataset])
            shares = self._cell_shares(task) if task.key in pending else (1, 1)
            cells.append(list(zip(usual, shares, strict=True)))
            training += usual[1] / min(cores, len(sizes)) / len(sizes)
        closing = [(durations.PUBLISHING / 2, self._share(plan.record("report")))]
        closing += [(durations.PUBLISHING / 2, self._share(plan.record("track")))]
        for dataset in self._datasets:
            each = durations.closing(plan, dataset, sizes[dataset.name], cores)
            closing += self._closing(dataset, each, training)

        def usual_time(with_progress: bool) -> float:
            *own, last = (
                sum(seconds * (1 - share * with_progress) for seconds, share in jobs)
                for jobs in (*cells, closing)
            )
            return durations.side_by_side(own, cores) + last

        whole, left = usual_time(False), usual_time(True)
        if whole - left < FIRST_SHARE * whole:
            return None
        return left * spent / (durations.STARTUP + whole - left)

    def _has_ended(self, task: CellTask) -> bool:
        logs = (log for log in cell_logs(task).values() if is_newer(log, self._launched))
        return is_newer(task.record, self._launched) or any(map(stated_cause, logs))

    def _cell_shares(self, task: CellTask) -> tuple[float, float]:
        logs = cell_logs(task)
        if is_newer(logs["train"], self._launched):
            return 1, self._share(task.record, logs["train"])
        return self._share(task.search_record, logs["search"]), 0

    def _closing(self, dataset: DatasetPlan, per_model: float, training: float) -> list[Work]:
        half = per_model * (durations.SHARED_WORK + len(dataset.cells)) / 2
        jobs = {
            "evaluate": (half, dataset.record),
            "figures": (half, figures_record(self._plan.folder, dataset.name)),
            "importance": (
                durations.importance(training) * dataset.importance,
                dataset.importance_record,
            ),
            "shift": (training * bool(dataset.shift), dataset.shift_record),
        }
        return [
            (seconds, self._share(record, log_path(dataset.study, f"{rule}/{dataset.name}")))
            for rule, (seconds, record) in jobs.items()
        ]

    def _share(self, record: Path, log: Path | None = None) -> float:
        """How much of a job is done."""
        if is_newer(record, self._launched):
            return 1
        lines = read_log(log) if log and is_newer(log, self._launched) else []
        if not (counts := [found.groups("1") for found in map(COUNT.search, lines) if found]):
            return 0
        fold, n_folds, step, n_steps = map(int, counts[-1])
        return (fold - 1 + step / n_steps) / n_folds


def is_newer(path: Path, moment: float) -> bool:
    try:
        return path.stat().st_mtime > moment
    except FileNotFoundError:
        return False
