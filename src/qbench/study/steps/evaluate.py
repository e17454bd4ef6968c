"""The evaluate job: recalibrate, score and compare the stored predictions of one data set."""

from dataclasses import replace

import pandas as pd

from qbench import metrics, progress
from qbench.errors import blamed_on
from qbench.metrics.inputs import check_groups
from qbench.study.plan.keys import derive_seed
from qbench.study.plan.tasks import DatasetPlan, JobFiles, SplitTask
from qbench.study.results.cells import CellResult, labels_and_probabilities, read_cell
from qbench.study.results.records import ScoredCell, ScoresRecord, SplitRecord
from qbench.study.training.calibration import recalibrate
from qbench.verdicts.assessment import Predictions, assess
from qbench.verdicts.contrasts import Losses, contrast
from qbench.verdicts.options import RAW
from qbench.verdicts.scoring import score, without_nan

# All other details of a fold are numbers, which metrics.csv averages.
NOT_AVERAGED = {"fold", "setting", "params", "n_features", "history"}


def evaluate(plan: DatasetPlan, files: JobFiles) -> None:
    records = [SplitRecord.current(split.record, split.key, files) for split in plan.splits]
    drawn = {s.repeat: pd.read_parquet(files[s.table]) for s in plan.splits if records[s.repeat]}
    groups = {repeat: _test_groups(table) for repeat, table in drawn.items()}

    cells, losses = {}, {}
    for model, tasks in plan.cells.items():
        result = read_cell(tasks, files)
        cells[model] = ScoredCell(status=result.status, reason=result.reason)
        if result.status == "ok":
            cells[model], losses[model] = _score_cell(result, plan, groups)
        progress.step(f"{plan.name}: scored model {len(cells)} of {len(plan.cells)}")

    first = next(filter(None, records), None)
    ScoresRecord(
        key=plan.key,
        status="incomplete" if any(c.status == "failed" for c in cells.values()) else "ok",
        dataset=first.dataset if first else None,
        method=first.method if first else None,
        n_independent=int(groups[min(groups)].nunique()) if drawn else 0,
        cells=cells,
        contrasts=contrast(losses),
    ).write(files[plan.record])


def _score_cell(
    result: CellResult, plan: DatasetPlan, groups: dict[int, pd.Series]
) -> tuple[ScoredCell, dict[str, Losses]]:
    tables = [result.predictions(repeat) for repeat in range(len(result.runs))]
    raw = [_test_rows(table, plan.splits[r], groups[r]) for r, table in enumerate(tables)]
    assessed, losses = {RAW: assess(raw, plan.scoring)}, {RAW: Losses.of(raw)}
    for entry in plan.calibrators:
        recalibrated = (recalibrate(entry, table, result.runs[0].classes) for table in tables)
        with blamed_on(f"The calibrator {entry.name} failed on {result.tasks[0].model}"):
            probabilities, notes = zip(*recalibrated, strict=True)
        after = [replace(rows, proba=p) for rows, p in zip(raw, probabilities, strict=True)]
        warned = sorted({note for repeat in notes for note in repeat})
        assessed[entry.name] = {**assess(after, plan.scoring), "warnings": warned}
        losses[entry.name] = Losses.of(after)

    training, folds = [], []
    for run, table in zip(result.runs, tables, strict=True):
        details = pd.DataFrame([f.model_dump(exclude=NOT_AVERAGED) for f in run.folds], dtype=float)
        search = run.model_dump(include={"n_trials", "search_seconds", "search_cpu_seconds"})
        search["n_folds"] = len(details)
        training.append(details.mean().to_dict() | search | _validation_score(table))
        for fold, rows in table.groupby("fold"):
            tested = score(*labels_and_probabilities(rows, "test"), plan.scoring)
            folds.append(tested | _validation_score(rows) | details.loc[fold].to_dict())
    # These describe the model's own training, so the recalibrated rows go without.
    assessed[RAW]["scores"] |= without_nan(pd.DataFrame(training).mean().to_dict())
    for scores, extra in zip(assessed[RAW]["repeats"], training, strict=True):
        scores |= without_nan(extra)
    versions, by_fold = [run.versions for run in result.runs], list(map(without_nan, folds))
    cell = ScoredCell(status="ok", reason="", versions=versions, assessed=assessed, folds=by_fold)
    return cell, losses


def _test_rows(predictions: pd.DataFrame, split: SplitTask, groups: pd.Series) -> Predictions:
    tested = predictions[predictions["part"] == "test"]
    return Predictions(
        *labels_and_probabilities(tested, "test"),
        # Without the model's name: all models get the same resamples.
        seed=derive_seed(split.seed, split.data.name, split.repeat, "resamples"),
        folds=tested["fold"].to_numpy() if tested["fold"].nunique() > 1 else None,
        groups=check_groups(groups.loc[tested["row"]], len(tested)),
    )


def _test_groups(splits: pd.DataFrame) -> pd.Series:
    return splits[splits["part"] == "test"].set_index("row")["group"]


def _validation_score(predictions: pd.DataFrame) -> dict[str, float]:
    held_out = labels_and_probabilities(predictions, "calibration")
    return {"accuracy_validation": metrics.accuracy(*held_out)}
