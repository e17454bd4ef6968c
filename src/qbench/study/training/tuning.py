"""Choose a fold's setting, from that fold's training rows alone."""

import time
import traceback
from collections.abc import Callable

import numpy as np

from qbench import progress
from qbench.errors import QbenchError, describe
from qbench.study.results.records import Setting, Trial
from qbench.study.training.fitting import Sample
from qbench.study.training.folds import Fold
from qbench.study.training.sampling import Sampler
from qbench.study.training.trainer import Trainer
from qbench.verdicts.options import built_in_metrics
from qbench.verdicts.scoring import measure


def search_fold(
    trainer: Trainer, fold: Fold, finished: list[Trial], save: Callable[[], None]
) -> Trial:
    """Add to the `finished` trials, calling `save` after each, and return the best."""
    task = trainer.task
    assert task.search is not None
    sampler = Sampler(task.recipe.space, task.search, trainer.seed(fold, "search"))
    objective = built_in_metrics()[task.search.objective]
    sign = -1 if objective.better == "higher" else 1
    samples: list[Sample] = [
        trainer.sample(fold, *trainer.limit(fold, train, validation, task.search.max_rows))
        for train, validation in trainer.inner_splits(fold)
    ]

    def try_setting(setting: Setting, name: str) -> tuple[float | None, str]:
        """Return the score of the pooled predictions for the validation rows, or the error."""
        try:
            proba = [
                trainer.fit(fold, sample, setting, f"{name}-inner{j}").predict_encoded(sample.X_val)
                for j, sample in enumerate(samples)
            ]
        except (OSError, MemoryError):
            # The machine's fault and not the setting's: the next run must try it again.
            raise
        except Exception as error:
            # One impossible setting, such as more neighbours than rows, does not end the search.
            traceback.print_exc()
            return None, describe(error)
        y = np.concatenate([sample.y_val for sample in samples])
        return float(measure(objective, y, np.concatenate(proba)).mean()), ""

    where = f"fold {fold.index + 1} of {len(trainer.folds)}" if len(fold.test) else "all rows"
    for number in range(sampler.n_trials):
        if number == len(finished):
            point = sampler.ask()
            setting, clocks = sampler.setting(point), (time.perf_counter(), time.process_time())
            # Samplers propose a point of a small space many times, and its score cannot change.
            twins = [(t["value"], t["error"]) for t in finished if t["point"] == point]
            value, error = twins[0] if twins else try_setting(setting, f"trial{number}")
            seconds, cpu_seconds = time.perf_counter() - clocks[0], time.process_time() - clocks[1]
            finished.append(
                Trial(
                    point=point,
                    setting=setting,
                    value=value,
                    error=error,
                    seconds=0 if twins else seconds,
                    cpu_seconds=0 if twins else cpu_seconds,
                )
            )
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
