"""The search job: choose each outer fold's setting, from that fold's training rows alone."""

import json
import time
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from qbench import metrics, progress
from qbench.errors import QbenchError, describe
from qbench.files import atomic, read_json, write_json
from qbench.study.plan.tasks import CellTask
from qbench.study.results.records import FORMAT, read_input, write_record, write_skipped
from qbench.study.steps.split import Fold
from qbench.study.training.checkpoints import clear_checkpoints
from qbench.study.training.fitting import Sample, Trainer, peak_memory_mb
from qbench.study.training.sampling import Sampler

Trial = dict[str, Any]

OBJECTIVES: dict[str, Callable[..., float]] = {
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score,
    "accuracy": metrics.accuracy,
}
# Writing the whole journal can take longer than a trial. A kill costs at most this much more.
SECONDS_BETWEEN_SAVES = 1
TRIAL_COLUMNS = ["fold", "trial", "objective", "value", "chosen", "seconds", "error", "setting"]


def search(task: CellTask) -> None:
    if reason := _reason_to_skip(task):
        write_skipped(task.search_record, task.key, reason)
        return
    trials = _search_all_folds(task) if task.search else []
    table = pd.DataFrame(trials, columns=TRIAL_COLUMNS)
    with atomic(task.trials) as temporary:
        table.assign(setting=table["setting"].map(json.dumps)).to_csv(temporary, index=False)
    content = {
        "search": task.search.model_dump() if task.search else None,
        "chosen": [trial["setting"] for trial in trials if trial["chosen"]],
        "n_trials": len({trial["trial"] for trial in trials}),
        "seconds": sum(trial["seconds"] for trial in trials),
        "cpu_seconds": sum(trial["cpu_seconds"] for trial in trials),
        "peak_memory_mb": peak_memory_mb(),
    }
    write_record(task.search_record, task.key, content, [task.trials])
    # A search that is forced to run again must really do so.
    task.journal.unlink(missing_ok=True)


def _reason_to_skip(task: CellTask) -> str | None:
    split = read_input(task.split.record)
    if split["status"] == "skipped":
        return split["reason"]
    n_rows, limit = split["dataset"]["n_rows"], task.recipe.skip_above_rows
    if limit is not None and n_rows > limit:
        return f"{n_rows:,} rows are more than this model's `skip_above_rows` of {limit:,}."
    backbone = task.recipe.backbone
    if backbone and read_input(task.folder_of(backbone) / task.record.name)["status"] == "skipped":
        return f"Its backbone {backbone} was skipped."
    return None


def _search_all_folds(task: CellTask) -> list[Trial]:
    trainer = Trainer.from_files(task)
    # The journal is no output of the rule, so it outlives a failed or killed job.
    journal = read_json(task.journal)
    if journal.get("key") != task.key:
        journal = {"format": FORMAT, "key": task.key, "n_folds": len(trainer.folds), "folds": {}}

    saved_at = time.monotonic()

    def save_now_and_then() -> None:
        nonlocal saved_at
        if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
            write_json(task.journal, journal)
            clear_checkpoints(task)
            saved_at = time.monotonic()

    trials = []
    try:
        for fold in trainer.folds:
            finished = journal["folds"].setdefault(str(fold.index), [])
            trials += search_fold(trainer, fold, finished, save_now_and_then)
    finally:
        write_json(task.journal, journal)
    clear_checkpoints(task)
    return trials


def search_fold(
    trainer: Trainer, fold: Fold, finished: list[Trial], save: Callable[[], None]
) -> list[Trial]:
    """Add to the `finished` trials until there are enough, calling `save` after each."""
    task = trainer.task
    assert task.search is not None
    sampler = Sampler(task.recipe.space, task.search, trainer.seed(fold, "search"))
    sign = -1 if task.search.objective == "accuracy" else 1
    samples = [
        trainer.sample(fold, train, validation, task.search.max_rows)
        for train, validation in trainer.inner_splits(fold)
    ]
    n_folds = len(trainer.folds)
    where = f"fold {fold.index + 1} of {n_folds}" if fold.index < n_folds else "all rows"
    for number in range(sampler.n_trials):
        if number == len(finished):
            point = sampler.ask()
            # Samplers propose a point of a small space many times, and its score cannot change.
            twin = next((trial for trial in finished if trial["point"] == point), None)
            if twin is None:
                outcome = _run_trial(trainer, fold, samples, sampler.setting(point), number)
                finished.append({"point": point, **outcome})
            else:
                finished.append(twin | {"seconds": 0.0, "cpu_seconds": 0.0})
            save()
            progress.step(f"{task.label}: {where}, trial {number + 1} of {sampler.n_trials}")
        value = finished[number]["value"]
        sampler.tell(finished[number]["point"], None if value is None else sign * value)

    scored = [trial for trial in finished if trial["value"] is not None]
    if not scored:
        first_error = finished[0]["error"]
        # The cause may be mended outside the key, such as in the model's own package.
        finished.clear()
        save()
        raise QbenchError(f"All {sampler.n_trials} trials failed. The first: {first_error}")
    best = min(scored, key=lambda trial: sign * trial["value"])
    shared = {"fold": fold.index, "objective": task.search.objective}
    return [
        shared | trial | {"trial": n, "chosen": trial is best} for n, trial in enumerate(finished)
    ]


def _run_trial(
    trainer: Trainer, fold: Fold, samples: list[Sample], setting: dict[str, Any], number: int
) -> Trial:
    """Score one setting on the pooled predictions for the inner validation rows."""
    assert trainer.task.search is not None
    trial: Trial = {"setting": setting, "value": None, "error": ""}
    started, cpu_started = time.perf_counter(), time.process_time()
    try:
        proba = [
            trainer.fit(fold, sample, setting, f"trial{number}-inner{j}").predict_validation()
            for j, sample in enumerate(samples)
        ]
        y = trainer.data.y[np.concatenate([sample.validation for sample in samples])]
        trial["value"] = OBJECTIVES[trainer.task.search.objective](y, np.concatenate(proba))
    except (OSError, MemoryError):
        # The machine's fault and not the setting's: the next run must try it again.
        raise
    except Exception as error:
        # One impossible setting, such as more neighbours than rows, does not end the search.
        traceback.print_exc()
        trial["error"] = describe(error)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    return trial | {"seconds": seconds, "cpu_seconds": cpu_seconds}
