"""Estimate the time that a running study still needs, from the files that its jobs leave."""

import time
from contextlib import suppress
from typing import NamedTuple

from qbench.files import read_json
from qbench.orchestration import durations
from qbench.orchestration.needs import Needs
from qbench.orchestration.request import Schedule
from qbench.orchestration.schedule import is_left
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask
from qbench.study.results.logs import cell_logs, stated_cause

# The usual times count as much as this share of the run's own work does.
PRIOR_SHARE = 0.1
# A train job shows no progress, and is taken to be at most so far along.
FARTHEST_GUESS = 0.8


class Timing(NamedTuple):
    needs: Needs
    cores: int
    slowness: float
    schedule: Schedule | None = None


class TimeLeft:
    """Starts from the jobs' usual times, and scales them by how the run has gone so far."""

    def __init__(self, plan: Plan, timing: Timing, launched: float) -> None:
        self._plan, self._timing, self._launched = plan, timing, launched
        self._slowness, self._finished, self._trained_at = timing.slowness, 0.0, 0.0
        self.pending = [task for task in plan.tasks if is_left(task, plan)]

    def update(self, spent: float) -> float | None:
        """`spent` is the time since the launch. Return None once the estimate has passed."""
        seconds = self._without_limit(spent)
        if schedule := self._timing.schedule:
            seconds = min(seconds, schedule.deadline - time.time())
        return seconds if seconds > 0 else None

    def _without_limit(self, spent: float) -> float:
        needs, cores = self._timing.needs, self._timing.cores
        done, left = self._finished, {}
        for task in self.pending:
            usual = durations.cell(task, needs.stated(task), needs.size(task.split))
            if (own := self._done(task, *usual)) is None:
                self._finished += sum(usual)
                done += sum(usual)
            else:
                done, left[task.key] = done + own, sum(usual) - own
        self.pending = [task for task in self.pending if task.key in left]

        shown = [(d, needs.size(d.splits[0]), len(d.cells)) for d in self._plan.datasets.values()]
        closing = self._slowness * durations.closing(shown, cores)
        if not left:
            self._trained_at = self._trained_at or spent
            return closing - (spent - self._trained_at)
        prior, busy = PRIOR_SHARE * (done + sum(left.values())), min(cores, len(left))
        working = max(spent - self._slowness * durations.STARTUP, 0) * busy
        pace = (working + self._slowness * prior) / (done + prior)
        return closing + pace * max(sum(left.values()) / cores, *left.values())

    def _done(self, task: CellTask, searching: float, training: float) -> float | None:
        """The usual time of the work that the cell has done, or None if it has ended."""
        written = {}
        for path in (task.record, task.search_record, *(logs := cell_logs(task)).values()):
            with suppress(FileNotFoundError):
                if (moment := path.stat().st_mtime) > self._launched:
                    written[path] = moment
        if task.record in written or any(stated_cause(p) for p in logs.values() if p in written):
            return None
        if logs["train"] in written and task.search_record in written:
            since = (time.time() - written[task.search_record]) / self._slowness
            return searching + min(since, FARTHEST_GUESS * training)
        if read_json(task.search_record).get("key") == task.key:
            return searching
        journal = read_json(task.journal)
        if task.search is None or journal.get("key") != task.key:
            return 0
        n_trials = sum(map(len, journal["folds"].values()))
        return searching * n_trials / (task.search.n_trials * journal["n_folds"])
