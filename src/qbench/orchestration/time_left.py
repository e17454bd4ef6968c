"""Estimate the time that a running study still needs, from the files that its jobs leave."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from qbench.orchestration import durations
from qbench.orchestration.needs import Needs
from qbench.orchestration.request import Schedule
from qbench.orchestration.schedule import is_left
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask
from qbench.study.results.logs import cell_logs, log_path, read_log, stated_cause
from qbench.support.files import read_json

# The usual times count as much as this share of the run's own work does.
PRIOR_SHARE = 0.1
# A job is taken to need at least this share of the time since its last sign of progress again.
OVERDUE_SHARE = 0.4
# How the jobs' logs count their progress: "fold 2 of 5", perhaps followed by ", trial 1 of 4".
COUNT = re.compile(r"(?:fold|model) (\d+) of (\d+)(?:, \w+ (\d+) of (\d+))?$")


class Timing(NamedTuple):
    needs: Needs
    cores: int
    slowness: float
    schedule: Schedule | None = None


class _Job(NamedTuple):
    """`usual` is its usual time. It has run for `seconds`, and had done `share` at `counted`."""

    usual: float
    share: float = 0
    seconds: float = 0
    counted: float = 0

    def seconds_left(self, pace: float) -> float:
        whole = self.counted / self.share if self.share else pace * self.usual
        return max(whole - self.seconds, OVERDUE_SHARE * (self.seconds - self.counted))


class TimeLeft:
    """Starts from the jobs' usual times, and scales them by how the run has gone so far."""

    def __init__(self, plan: Plan, timing: Timing, launched: float) -> None:
        self._plan, self._timing, self._launched = plan, timing, launched
        self._first_seen: dict[Path, float] = {}
        self._counted: dict[tuple[Path, float], float] = {}
        self._finished, self._training, self._pace = 0.0, 0.0, timing.slowness
        self._working, self._closing_seconds, self._updated = 0.0, 0.0, 0.0
        self.pending = [task for task in plan.tasks if is_left(task, plan)]
        self._to_score = [plan.datasets[name] for name in {task.dataset for task in self.pending}]

    def update(self, spent: float) -> float | None:
        """`spent` is the time since the launch. Return None once the estimate has passed."""
        seconds = self._without_limit(spent)
        self._updated = spent
        if schedule := self._timing.schedule:
            seconds = min(seconds, schedule.deadline - time.time())
        return seconds if seconds > 0 else None

    def _without_limit(self, spent: float) -> float:
        needs, cores, slowness = self._timing.needs, self._timing.cores, self._timing.slowness
        cells, training = {}, self._training
        for task in self.pending:
            usual = durations.cell(task, needs.stated(task), needs.size(task.split))
            training += usual[1]
            if jobs := self._jobs(task, spent, *usual):
                cells[task.key] = jobs
            else:
                self._finished += sum(usual)
                self._training += usual[1]
        self.pending = [task for task in self.pending if task.key in cells]

        if jobs := [job for own in cells.values() for job in own]:
            # Only once a cell has begun, so that reading the data does not count as slowness.
            if self._first_seen:
                self._working += (spent - self._updated) * min(cores, len(cells))
            done = self._finished + sum(job.usual * job.share for job in jobs)
            unmeasured = sum(min(j.seconds, j.usual * slowness) for j in jobs if not j.share)
            prior = PRIOR_SHARE * (self._finished + sum(job.usual for job in jobs))
            self._pace = (max(self._working - unmeasured, 0) + slowness * prior) / (done + prior)
        left = [sum(job.seconds_left(self._pace) for job in own) for own in cells.values()]
        return max([sum(left) / cores, *left]) + self._closing(spent, training)

    def _closing(self, spent: float, training: float) -> float:
        """The jobs after the cells. `training` is the usual time of all train jobs."""
        needs, cores, slowness = self._timing.needs, self._timing.cores, self._timing.slowness
        shown = [(d, needs.size(d.splits[0]), len(d.cells)) for d in self._plan.datasets.values()]
        publishing = durations.closing(shown, cores, with_scores=False)
        n_at_once = min(cores, len(shown))
        scoring = (durations.closing(shown, cores) - publishing) * n_at_once / len(shown)
        left = []
        for dataset in self._to_score:
            jobs = {"evaluate": (dataset.record, scoring, slowness)}
            if dataset.importance:
                usual = durations.importance(training / len(shown))
                jobs["importance"] = dataset.importance_record, usual, max(self._pace, slowness)
            for rule, (record, usual, pace) in jobs.items():
                log = log_path(dataset.study, f"{rule}/{dataset.name}")
                if not self._is_new(record):
                    left.append(self._running(log, usual, spent).seconds_left(pace))
        if not self.pending and not left:
            self._closing_seconds += spent - self._updated
        return sum(left) / n_at_once + max(slowness * publishing - self._closing_seconds, 0)

    def _jobs(self, task: CellTask, spent: float, searching: float, training: float) -> list[_Job]:
        """The cell's search and its training, or nothing once it has ended."""
        logs = cell_logs(task)
        has_failed = any(stated_cause(log) for log in logs.values() if self._is_new(log))
        if has_failed or self._is_new(task.record):
            return []
        search = self._running(logs["search"], searching, spent)
        if read_json(task.search_record).get("key") == task.key:
            search = _Job(searching, 1)
        return [search, self._running(logs["train"], training, spent)]

    def _running(self, log: Path, usual: float, spent: float) -> _Job:
        if not self._is_new(log):
            return _Job(usual)
        seconds = spent - self._first_seen.setdefault(log, (spent + self._updated) / 2)
        if not (counts := list(filter(None, map(COUNT.search, read_log(log))))):
            return _Job(usual, 0, seconds)
        # A search may go on from an earlier run, whose trials took none of this one's time.
        before, now = _share(counts[0], steps_back=1), _share(counts[-1])
        counted = self._counted.setdefault((log, now), seconds)
        return _Job(usual * (1 - before), (now - before) / (1 - before), seconds, counted)

    def _is_new(self, path: Path) -> bool:
        with suppress(FileNotFoundError):
            return path.stat().st_mtime > self._launched
        return False


def _share(count: re.Match[str], steps_back: int = 0) -> float:
    fold, n_folds, step, n_steps = map(int, count.groups("1"))
    return (fold - 1 + (step - steps_back) / n_steps) / n_folds
