"""What the MLflow runs hold: one for the study, and one per cell with a child per trained model."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.cells import CellResult, read_scored
from qbench.study.results.destination import is_own_database
from qbench.study.results.finished import read_verdicts
from qbench.study.results.logs import cell_logs
from qbench.study.results.predictions import Part
from qbench.study.results.records import FoldDetails, Record, RunRecord, ScoredCell
from qbench.support.extras import NETWORKS
from qbench.support.files import as_csv, file_hash
from qbench.tracking.pages import REPORT, as_text, describe_cell, describe_study, warnings_of
from qbench.verdicts.options import RAW
from qbench.verdicts.shapes import Verdict
from qbench.verdicts.wording.tracker import verdict_tags

PREVIEW_ROWS = 1000
ADJUSTED_PVALUE = "miscalibration_pvalue"

# A metric's name, value and step.
Point = tuple[str, float, int]
# A file, or a function that gives its text.
Artifact = Path | Callable[[], str]


@dataclass(frozen=True)
class Run:
    """The `key` covers the metrics and params, which MLflow cannot change. The rest may change.

    `standing` has the metrics outside the key, which depend on the other models.
    """

    key: str
    name: str
    tags: dict[str, str]
    description: str = ""
    dataset: DatasetPlan | None = None
    params: dict[str, Any] = field(default_factory=dict)
    metrics: list[Point] = field(default_factory=list)
    standing: dict[str, float] = field(default_factory=dict)
    artifacts: dict[str, Artifact] = field(default_factory=dict)
    children: list["Run"] = field(default_factory=list)
    started: float | None = None
    seconds: float = 0

    @cached_property
    def content(self) -> str:
        """A hash of all that the run holds."""
        files = {k: isinstance(f, Path) and file_hash(f) for k, f in self.artifacts.items()}
        points = [(name, step) for name, _, step in self.metrics]
        texts = self.tags, self.description, list(self.params)
        return make_key(*texts, points, self.standing, files)


def study_runs(plan: Plan, files: JobFiles) -> list[Run]:
    """The study's own run comes last."""
    published, cells = _published_files(plan, files), []
    file = published.get(Path("verdicts.json"))
    verdicts = read_verdicts(file)["datasets"] if file else {}
    records = {}
    for name, dataset in plan.datasets.items():
        records[name], own = read_scored(dataset, files)
        warnings = warnings_of(plan, name, records[name])
        for model, (result, scored) in own.items():
            tags = {"dataset": name, "model": model, "family": plan.model_entries[model].family}
            cell = _cell_run(dataset, result, scored, tags)
            if cell.metrics and name in verdicts:
                about = scored.assessed[RAW]["scores"], _chosen_settings(result), warnings
                text = describe_cell(model, verdicts[name], *about)
                cell = _with_verdict(cell, text, verdicts[name], published)
            cells.append(cell)
    # The report with its numbers, and each figure that compares models.
    shown = [path for path in published if path.parts[2:3] != ("models",)]
    study = Run(
        make_key(sorted(cell.key for cell in cells)),
        f"{plan.config.name}: report",
        {"level": "study", "status": "ok"},
        describe_study(plan, verdicts, records, has_report=Path(REPORT) in published),
        artifacts={path.as_posix(): published[path] for path in shown},
    )
    # MLflow lists the newest run first, which must not be a cell without a result.
    first = min((cell.started - 1 for cell in cells if cell.started), default=None)
    return [*(replace(cell, started=cell.started or first) for cell in cells), study]


def _published_files(plan: Plan, files: JobFiles) -> dict[Path, Path]:
    """The current verdicts, report and SVG figures, if any, by their paths in the study."""
    keys = {plan.record(rule): plan.keys[rule] for rule in ("aggregate", "report")}
    for name in plan.datasets:
        keys[plan.folder / "figures" / f"{name}.json"] = plan.keys["report"]
    paths = []
    for path, key in keys.items():
        if record := Record.current(path, key, files):
            paths += [path.parent / name for name in record.files]
    paths = [path for path in paths if path.parent == plan.folder or path.suffix == ".svg"]
    return {path.relative_to(plan.folder): files[path] for path in paths if files.has(path)}


def _metric_name(score: str, calibrator: str) -> str:
    return score if calibrator == RAW else f"{calibrator}/{score}"


def _cell_run(
    dataset: DatasetPlan, result: CellResult, scored: ScoredCell, tags: dict[str, str]
) -> Run:
    task = result.tasks[0]
    logged = {
        _metric_name(score, calibrator): value
        for calibrator, assessment in scored.assessed.items()
        for score, value in assessment["scores"].items()
    }
    # Scores are part of the key, not the code that made them: MLflow cannot change a logged value.
    scores = {k: f"{v:.9g}" for k, v in logged.items() if "seconds" not in k}
    settings = [task.key for task in result.tasks], dataset.scoring, dataset.positive
    key = make_key(*settings, scored.status, scored.reason, scores)
    tags = tags | {"status": scored.status, "level": "cell"}
    cell = Run(key, f"{dataset.name} × {task.model}", tags, dataset=dataset)
    if scored.status != "ok":
        return replace(
            cell,
            tags=tags | {"reason": scored.reason, "verdict": scored.status},
            description=f"**{scored.status.capitalize()}:** {as_text(scored.reason)}",
            artifacts=_logs(result) if scored.status == "failed" else {},
        )

    first, cut = result.runs[0], {"reason": scored.reason} if scored.reason else {}
    versions = {f"version.{package}": number for package, number in first.versions.items()}
    folds = [(run, fold) for run in result.runs for fold in run.folds]
    trials = {run.repeat: list(result.trials(run.repeat).itertuples()) for run in result.runs}
    started = min(run.started - run.search_seconds * bool(task.search) for run in result.runs)
    return replace(
        cell,
        tags=tags | versions | {"device": first.device} | cut,
        params=_given_settings(dataset, result)
        | {f"chosen.{name}": value for name, value in _chosen_settings(result).items()},
        metrics=[(metric, value, 0) for metric, value in logged.items()],
        artifacts=_cell_files(result),
        children=[
            _fold_run(trials[run.repeat], run, fold, fold_scores, cell)
            for (run, fold), fold_scores in zip(folds, scored.folds, strict=True)
        ],
        started=started,
        seconds=max(run.finished for run in result.runs) - started,
    )


def _with_verdict(cell: Run, text: str, verdict: Verdict, published: dict[Path, Path]) -> Run:
    model = cell.tags["model"]
    # In no folder, since MLflow's comparison of runs opens no folder. Nor does it name its sides.
    shown: dict[str, Artifact] = {"verdict.md": lambda: f"### {as_text(cell.name)}\n\n{text}"}
    figures = Path("figures", cell.tags["dataset"], "models", model)
    shown |= {path.name: file for path, file in published.items() if path.parent == figures}
    return replace(
        cell,
        tags=cell.tags | verdict_tags(model, verdict),
        description=text,
        standing={
            _metric_name(ADJUSTED_PVALUE, calibrator): row[ADJUSTED_PVALUE]
            for calibrator, row in verdict["standings"][model].items()
        },
        artifacts=cell.artifacts | shown,
    )


def _given_settings(dataset: DatasetPlan, result: CellResult) -> dict[str, Any]:
    task = result.tasks[0]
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
    params |= {f"weight.{member}": weight for member, weight in result.runs[0].weights.items()}
    params["protocol.repeats"] = len(result.runs)
    return params


def _chosen_settings(result: CellResult) -> dict[str, Any]:
    """Each fold has its own search. Where they differ, list their choices in the folds' order."""
    settings = [fold.setting for run in result.runs for fold in run.folds]
    chosen = {name: [own.get(name) for own in settings] for name in result.tasks[0].recipe.space}
    return {
        name: values[0] if values.count(values[0]) == len(values) else values
        for name, values in chosen.items()
    }


def _cell_files(result: CellResult) -> dict[str, Artifact]:
    """Predictions have each row's label, so only the folder's own database gets them."""
    files: dict[str, Artifact] = {}
    if is_own := is_own_database():
        files["predictions_preview.csv"] = partial(_preview, result)
    for task, run in zip(result.tasks, result.runs, strict=True):
        may_leave = [task.weights] * task.recipe.estimator.startswith(NETWORKS)
        written = (task.folder / name for name in run.files if name != task.inner_fits.name)
        paths = [task.record, task.search_record, task.trials]
        paths += [path for path in written if is_own or path in may_leave]
        found = filter(None, map(result.files.find, paths))
        files |= {f"r{task.repeat}/{file.name}": file for file in found}
    return files


def _logs(result: CellResult) -> dict[str, Artifact]:
    """A traceback can quote rows, so only the folder's own database gets them."""
    return {
        f"{rule}-r{task.repeat}.log": result.files[log]
        for task in (result.tasks if is_own_database() else [])
        for rule, log in cell_logs(task).items()
        if result.files.has(log) and result.files[log].stat().st_size
    }


def _preview(result: CellResult) -> str:
    """The first test rows, with the names of the classes. MLflow cannot show a Parquet file."""
    table = result.predictions(0).query("part == 'test'").nsmallest(PREVIEW_ROWS, "row")
    (rows, y, proba, _), classes = Part.of(table, "test"), pd.Index(result.runs[0].classes)
    labels = {"row": rows, "label": classes[y], "predicted": classes[proba.argmax(axis=1)]}
    probabilities = {f"p_{name}": column for name, column in zip(classes, proba.T, strict=True)}
    return as_csv(pd.DataFrame(labels | probabilities))


def _fold_run(
    trials: list, run: RunRecord, fold: FoldDetails, scores: dict[str, float], cell: Run
) -> Run:
    repeat, index = run.repeat, fold.fold
    metrics = [(metric, value, 0) for metric, value in scores.items()]
    for epoch, measured in enumerate(fold.history):
        metrics += [(f"epoch/{metric}", value, epoch) for metric, value in measured.items()]
    trials = [trial for trial in trials if trial.fold == index]
    for trial in (trial for trial in trials if pd.notna(trial.value)):
        metrics.append((f"trial/{trial.objective}", trial.value, trial.trial))
        if trial.chosen:
            # MLflow shows a series' last step as its value, so the chosen trial is repeated there.
            metrics.append((f"trial/{trial.objective}", trial.value, len(trials)))
    return Run(
        make_key(cell.key, repeat, index),
        f"{cell.name}, repeat {repeat}, fold {index}",
        cell.tags | {"level": "fold"},
        params=fold.params | {"repeat": repeat, "fold": index},
        metrics=metrics,
        started=run.started,
        seconds=fold.fit_seconds + fold.predict_seconds,
    )
