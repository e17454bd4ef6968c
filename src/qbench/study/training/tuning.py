"""Choose a fold's setting, from that fold's training rows alone."""

import math
import time
from collections.abc import Callable

import numpy as np

from qbench.estimator.weights import fit_weights
from qbench.metrics.comparison import NEGLIGIBLE
from qbench.study.results.predictions import Part
from qbench.study.results.records import Setting, Trial
from qbench.study.training.fitting import Sample
from qbench.study.training.folds import Fold, Split
from qbench.study.training.sampling import Point, Sampler
from qbench.study.training.trainer import Fit, Trainer
from qbench.support import progress
from qbench.support.errors import QbenchError, describe, is_out_of_memory, log_traceback
from qbench.verdicts.options import built_in_metrics
from qbench.verdicts.scoring import measure


class FoldSearch:
    """Adds to the finished `trials` of one fold."""

    def __init__(self, trainer: Trainer, fold: Fold, trials: list[Trial]) -> None:
        assert trainer.task.search is not None
        self._trainer, self.fold, self.trials = trainer, fold, trials
        self._search = trainer.task.search
        self.n_trials = self._new_sampler().n_trials
        self._objective = built_in_metrics()[self._search.objective]
        self._sign = -1 if self._objective.better == "higher" else 1

    def _new_sampler(self) -> Sampler:
        recipe, seed = self._trainer.task.recipe, self._trainer.seed(self.fold, "search")
        return Sampler(recipe.space, self._search, seed, recipe.start)

    @property
    def best(self) -> Trial | None:
        """Of equal trials, the first."""
        scored = (trial for trial in self.trials if trial["value"] is not None)
        return min(scored, key=lambda trial: self._sign * (trial["value"] or 0), default=None)

    @property
    def chosen(self) -> Setting:
        """The best setting, or the first one if a time limit has left none."""
        if best := self.best:
            return best["setting"]
        return (sampler := self._new_sampler()).setting(sampler.ask())

    def run(self, save: Callable[[], None], ends: float = math.inf) -> list[Fit]:
        """Call `save` after each trial. Start none that is expected to last beyond `ends`.

        Return the best trial's fits, if the search is complete and this call ran that trial.
        """
        sampler, trials, trainer, fold = self._new_sampler(), self.trials, self._trainer, self.fold
        max_rows, best_fits = self._search.max_rows, list[Fit]()
        if trainer.task.split.protocol.by_rarest_class:
            counts = np.unique(trainer.data.y[fold.train], return_counts=True)[1]
            max_rows = self._search.rows_for(counts)
        splits = [trainer.limit(fold, *split, max_rows) for split in trainer.inner_splits(fold)]
        samples = [(split, trainer.sample(fold, *split)) for split in splits]
        for number in range(self.n_trials):
            if number == len(trials):
                if time.time() + sum(t["seconds"] for t in trials) / (number or 1) > ends:
                    return []
                point = sampler.ask()
                # Samplers propose a point of a small space many times, and its score cannot change.
                if twin := next((trial for trial in trials if trial["point"] == point), None):
                    trials.append({**twin, "seconds": 0, "cpu_seconds": 0})
                else:
                    best_fits = self._try(point, sampler.setting(point), samples) or best_fits
                save()
                progress.step(f"{trainer.label(fold)}, trial {number + 1} of {self.n_trials}")
            value = trials[number]["value"]
            sampler.tell(trials[number]["point"], None if value is None else self._sign * value)
        if self.best is None:
            first_error = trials[0]["error"]
            # The cause may be fixed outside the key, such as in the model's own package.
            trials.clear()
            raise QbenchError(f"All {self.n_trials} trials failed. The first: {first_error}")
        return best_fits

    def _try(
        self, point: Point, setting: Setting, samples: list[tuple[Split, Sample]]
    ) -> list[Fit]:
        """Add a trial, and return its fits if it is the best so far.

        It scores the pooled held-out predictions after each inner split. In a race, it ends once it
        is behind the best on the same splits. Its value is then the best one's plus that gap.
        """
        started, cpu_started = time.perf_counter(), time.process_time()
        trial = Trial(point=point, setting=setting, value=None, error="", seconds=0, cpu_seconds=0)
        leader, fits, so_far = self.best if self._search.sampler == "race" else None, [], []
        try:
            for j, (split, sample) in enumerate(samples):
                name = f"trial{len(self.trials)}-inner{j}"
                fits.append(self._trainer.fit(self.fold, split, setting, name, sample))
                _, y, proba, weights = Part.join([fit.held_out for fit in fits])
                losses = measure(self._objective, y, proba)
                so_far.append(value := float(np.average(losses, weights=fit_weights(weights))))
                if leader and j + 1 < len(samples):
                    gap = value - leader["so_far"][j]
                    if self._sign * gap > NEGLIGIBLE:
                        value = (leader["value"] or 0) + gap
                        break
            trial["value"], trial["so_far"] = value, so_far
        except Exception as error:
            if isinstance(error, OSError) or is_out_of_memory(error):
                # The machine's fault and not the setting's: the next run must try it again.
                raise
            # One impossible setting, such as more neighbours than rows, does not end the search.
            log_traceback()
            trial["error"] = describe(error)
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        self.trials.append({**trial, "seconds": seconds, "cpu_seconds": cpu_seconds})
        return fits if self.best is self.trials[-1] else []
