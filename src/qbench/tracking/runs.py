"""What the MLflow runs of a study hold: one per cell, with a child per trained model."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.cells import CellResult, read_scored
from qbench.study.results.records import FoldDetails, RunRecord, ScoredCell
from qbench.verdicts.options import RAW

# A metric's name, value and step.
Point = tuple[str, float, int]


@dataclass(frozen=True)
class Run:
    key: str
    name: str
    tags: dict[str, str]
    params: dict[str, Any] = field(default_factory=dict)
    metrics: list[Point] = field(default_factory=list)
    artifacts: list[tuple[Path, str]] = field(default_factory=list)
    children: list["Run"] = field(default_factory=list)
    started: float | None = None
    finished: float | None = None


def study_runs(plan: Plan, files: JobFiles) -> Iterator[Run]:
    for dataset in plan.datasets.values():
        for model, (result, scored) in read_scored(dataset, files)[1].items():
            family = plan.model_entries[model].family
            tags = {"dataset": dataset.name, "model": model, "family": family}
            yield _cell_run(dataset, result, scored, tags)


def _cell_run(
    dataset: DatasetPlan, result: CellResult, scored: ScoredCell, tags: dict[str, str]
) -> Run:
    task = result.tasks[0]
    logged = {
        score if calibrator == RAW else f"{calibrator}/{score}": value
        for calibrator, assessment in scored.assessed.items()
        for score, value in assessment["scores"].items()
    }
    # Scores are part of the key, not the code that made them: MLflow cannot change a logged value.
    scores = {k: f"{v:.9g}" for k, v in logged.items() if "seconds" not in k}
    cell_keys = [task.key for task in result.tasks]
    key = make_key(cell_keys, dataset.scoring, scored.status, scored.reason, scores)
    name = f"{dataset.name} × {task.model}"
    tags = tags | {"status": scored.status}
    if scored.status != "ok":
        return Run(key, name, tags | {"level": "cell", "reason": scored.reason})

    first = result.runs[0]
    params = {
        "dataset": dataset.name,
        "model": task.model,
        "seed": task.split.seed,
        **task.recipe.model_dump(exclude={"params", "space"}, exclude_none=True),
        **task.recipe.params,
        **{
            f"space.{name}": json.dumps(dimension.model_dump(exclude_defaults=True))
            for name, dimension in task.recipe.space.items()
        },
    }
    blocks = {"protocol": task.split.protocol, "search": task.search, "encoding": task.encoding}
    for block, settings in (blocks | {"metrics": dataset.scoring}).items():
        given = settings.model_dump(exclude_none=True) if settings else {}
        params |= {f"{block}.{name}": value for name, value in given.items()}
    params |= {f"calibrator.{c.name}": f"{c.base} {c.params}" for c in dataset.calibrators}
    params |= {f"weight.{member}": weight for member, weight in first.weights.items()}
    params["protocol.repeats"] = len(result.runs)
    versions = {f"version.{package}": number for package, number in first.versions.items()}
    folds = [(run, fold) for run in result.runs for fold in run.folds]
    children = [
        _model_run(result, run, fold, fold_scores, Run(key, name, tags))
        for (run, fold), fold_scores in zip(folds, scored.folds, strict=True)
    ]
    artifacts = [
        (file, f"r{t.repeat}")
        for t, run in zip(result.tasks, result.runs, strict=True)
        for path in (t.record, t.search_record, t.trials, *(t.folder / name for name in run.files))
        if path != t.inner_fits and (file := result.files.find(path))
    ]
    return Run(
        key,
        name,
        tags | versions | {"level": "cell", "device": first.device},
        params,
        [(metric, value, 0) for metric, value in logged.items()],
        artifacts,
        children,
        min(run.started - run.search_seconds * bool(task.search) for run in result.runs),
        max(run.finished for run in result.runs),
    )


def _model_run(
    result: CellResult, run: RunRecord, fold: FoldDetails, scores: dict[str, float], cell: Run
) -> Run:
    repeat, index = run.repeat, fold.fold
    metrics = [(metric, value, 0) for metric, value in scores.items()]
    for epoch, measured in enumerate(fold.history):
        metrics += [(f"epoch/{metric}", value, epoch) for metric, value in measured.items()]
    trials = result.trials(repeat).dropna(subset="value")
    for trial in trials[trials["fold"] == index].itertuples():
        metrics.append((f"trial/{trial.objective}", trial.value, trial.trial))
    return Run(
        make_key(cell.key, repeat, index),
        f"{cell.name}, repeat {repeat}, fold {index}",
        cell.tags | {"level": "fold"},
        fold.params | {"repeat": repeat, "fold": index},
        metrics,
        started=run.started,
        finished=run.finished,
    )
