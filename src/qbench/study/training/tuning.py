"""Choose a fold's setting, from that fold's training rows alone."""

import time
import traceback
from collections.abc import Callable

import numpy as np

from qbench import progress
from qbench.errors import QbenchError, describe, is_out_of_memory
from qbench.study.results.records import Trial
from qbench.study.training.folds import Fold
from qbench.study.training.sampling import Point, Sampler
from qbench.study.training.trainer import Trainer
from qbench.verdicts.options import built_in_metrics
from qbench.verdicts.scoring import measure


def search_fold(trainer: Trainer, fold: Fold, finished: list[Trial], save: Callable) -> Trial:
    """Add to the `finished` trials, calling `save` after each, and return the best."""
    task = trainer.task
    assert task.search is not None
    sampler = Sampler(task.recipe.space, task.search, trainer.seed(fold, "search"))
    objective = built_in_metrics()[task.search.objective]
    sign = -1 if objective.better == "higher" else 1
    samples = [
        trainer.sample(fold, *trainer.limit(fold, train, validation, task.search.max_rows))
        for train, validation in trainer.inner_splits(fold)
    ]
    y = np.concatenate([sample.y_val for sample in samples])

    def run_trial(point: Point, name: str) -> Trial:
        """Score one setting on the pooled predictions for the inner validation rows."""
        setting = sampler.setting(point)
        started, cpu_started = time.perf_counter(), time.process_time()
        trial = Trial(point=point, setting=setting, value=None, error="", seconds=0, cpu_seconds=0)
        try:
            proba = [
                trainer.fit(fold, sample, setting, f"{name}-inner{j}").predict_encoded(sample.X_val)
                for j, sample in enumerate(samples)
            ]
            trial["value"] = float(measure(objective, y, np.concatenate(proba)).mean())
        except Exception as error:
            if isinstance(error, OSError) or is_out_of_memory(error):
                # The machine's fault and not the setting's: the next run must try it again.
                raise
            # One impossible setting, such as more neighbours than rows, does not end the search.
            traceback.print_exc()
            trial["error"] = describe(error)
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        return {**trial, "seconds": seconds, "cpu_seconds": cpu_seconds}

    where = f"fold {fold.index + 1} of {len(trainer.folds)}"
    for number in range(sampler.n_trials):
        if number == len(finished):
            point = sampler.ask()
            # Samplers propose a point of a small space many times, and its score cannot change.
            twin = next((trial for trial in finished if trial["point"] == point), None)
            free: Trial | None = twin and {**twin, "seconds": 0, "cpu_seconds": 0}
            finished.append(free or run_trial(point, f"trial{number}"))
            save()
            progress.step(f"{task.label}: {where}, trial {number + 1} of {sampler.n_trials}")
        value = finished[number]["value"]
        sampler.tell(finished[number]["point"], None if value is None else sign * value)

    losses = {n: sign * t["value"] for n, t in enumerate(finished) if t["value"] is not None}
    if not losses:
        first_error = finished[0]["error"]
        # The cause may be fixed outside the key, such as in the model's own package.
        finished.clear()
        raise QbenchError(f"All {sampler.n_trials} trials failed. The first: {first_error}")
    return finished[min(losses, key=losses.__getitem__)]
