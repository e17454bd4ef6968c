"""What the MLflow runs of a study hold: one per cell, with a child per trained model."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qbench.errors import QbenchError
from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import DatasetPlan, Plan
from qbench.study.results.cells import CellResult, read_cell
from qbench.study.results.records import read_current
from qbench.verdicts.columns import RAW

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


def study_runs(plan: Plan) -> Iterator[Run]:
    for dataset in plan.datasets.values():
        record = read_current(dataset.record, dataset.key)
        for model, tasks in dataset.cells.items():
            result = read_cell(tasks)
            if record is None or record["cells"][model]["status"] != result.status:
                raise QbenchError(
                    f"The results of {dataset.name} have changed since they were scored. Run the "
                    "study again."
                )
            family = plan.model_entries[model].family
            tags = {"dataset": dataset.name, "model": model, "family": family}
            yield _cell_run(dataset, result, record["cells"][model], tags)


def _cell_run(
    dataset: DatasetPlan, result: CellResult, scored: dict[str, Any], tags: dict[str, str]
) -> Run:
    task = result.tasks[0]
    logged = {
        score if calibrator == RAW else f"{calibrator}/{score}": value
        for calibrator, assessment in scored.get("assessed", {}).items()
        for score, value in assessment["scores"].items()
    }
    # Scores are part of the key, not the code that made them: MLflow cannot change a logged value.
    scores = {k: f"{v:.9g}" for k, v in logged.items() if "seconds" not in k}
    cell_keys = [task.key for task in result.tasks]
    key = make_key(cell_keys, dataset.scoring, result.status, result.reason, scores)
    name = f"{dataset.name} × {result.model}"
    tags = tags | {"status": result.status}
    if result.status != "ok":
        return Run(key, name, tags | {"level": "cell", "reason": result.reason})

    first = result.runs[0]
    params = {
        "dataset": dataset.name,
        "model": result.model,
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
        params |= {f"{block}.{name}": value for name, value in settings or () if value is not None}
    params |= {f"calibrator.{c.name}": f"{c.base} {c.params}" for c in dataset.calibrators}
    params["protocol.repeats"] = len(result.runs)
    versions = {f"version.{package}": number for package, number in first["versions"].items()}
    children = [
        _model_run(result, fold, fold_scores, key, name, tags)
        for fold, fold_scores in zip(result.folds, scored["folds"], strict=True)
    ]
    return Run(
        key,
        name,
        tags | versions | {"level": "cell", "device": first["device"]},
        params,
        [(metric, value, 0) for metric, value in logged.items()],
        [(file, f"r{r}") for r in range(len(result.runs)) for file in result.files(r)],
        children,
        min(run["started"] - run["search_seconds"] for run in result.runs),
        max(run["finished"] for run in result.runs),
    )


def _model_run(
    result: CellResult,
    fold: dict[str, Any],
    scores: dict[str, float],
    cell_key: str,
    cell_name: str,
    tags: dict[str, str],
) -> Run:
    repeat, index = fold["repeat"], fold["fold"]
    metrics = [(metric, value, 0) for metric, value in scores.items()]
    for epoch, measured in enumerate(fold["history"]):
        metrics += [(f"epoch/{metric}", value, epoch) for metric, value in measured.items()]
    trials = result.trials(repeat).dropna(subset="value")
    for trial in trials[trials["fold"] == index].itertuples():
        metrics.append((f"trial/{trial.objective}", trial.value, trial.trial))
    return Run(
        make_key(cell_key, repeat, index),
        f"{cell_name}, repeat {repeat}, fold {index}",
        tags | {"level": "fold"},
        fold["params"] | {"repeat": repeat, "fold": index},
        metrics,
        started=result.runs[repeat]["started"],
        finished=result.runs[repeat]["finished"],
    )
