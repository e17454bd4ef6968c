"""The evaluate job: score the stored predictions of one data set's cells."""

from typing import Any

import pandas as pd

from qbench import metrics
from qbench.files import atomic
from qbench.study.plan import DatasetPlan
from qbench.study.records import read_current, write_record
from qbench.study.results import CellResult, labels_and_probabilities, read_cell
from qbench.study.scoring import score
from qbench.study.settings import Scoring

FOLD_MEANS = (
    "n_train",
    "accuracy_train",
    "accuracy_validation_refit",
    "fit_seconds",
    "predict_seconds",
)


def evaluate(plan: DatasetPlan) -> None:
    cells = {
        model: _score_cell(read_cell(tasks), plan.scoring) for model, tasks in plan.cells.items()
    }
    records = [read_current(split.record, split.key) or {} for split in plan.splits]
    drawn = [
        split for split, record in zip(plan.splits, records, strict=True) if "method" in record
    ]

    all_splits = plan.splits[0].record.parent.with_suffix(".parquet")
    all_splits.unlink(missing_ok=True)
    if drawn:
        table = pd.concat(pd.read_parquet(split.table) for split in drawn)
        with atomic(all_splits) as temporary:
            table.to_parquet(temporary, index=False)
    content = {
        "dataset": records[0].get("dataset"),
        "method": records[0].get("method"),
        "cells": cells,
    }
    failed = any(cell["status"] == "failed" for cell in cells.values())
    files = [all_splits] if drawn else []
    write_record(plan.record, plan.key, content, files, "incomplete" if failed else "ok")


def _score_cell(result: CellResult, options: Scoring) -> dict[str, Any]:
    """Score each repeat on its pooled test rows, and average. Repeats are not extra rows."""
    cell: dict[str, Any] = {"status": result.status, "reason": result.reason}
    if result.status != "ok":
        return cell
    repeats, folds = [], []
    for repeat, run in enumerate(result.runs):
        predictions = result.predictions(repeat)
        details = pd.DataFrame(run["folds"])[list(FOLD_MEANS)].astype(float)
        scores = _score_rows(predictions, options) | details.mean().to_dict()
        repeats.append(scores | {key: run[key] for key in ("n_trials", "search_seconds")})
        for fold, rows in predictions.groupby("fold"):
            folds.append(_score_rows(rows, options) | details.loc[fold].to_dict())
    return cell | {
        "versions": [run["versions"] for run in result.runs],
        "scores": _without_nan(pd.DataFrame(repeats).mean().to_dict()),
        "repeats": [_without_nan(scores) for scores in repeats],
        "folds": [_without_nan(scores) for scores in folds],
        "confusion_matrix": metrics.confusion_matrix(*result.test_predictions(0)).tolist(),
    }


def _score_rows(predictions: pd.DataFrame, options: Scoring) -> dict[str, float]:
    validation = metrics.accuracy(*labels_and_probabilities(predictions, "calibration"))
    tested = score(*labels_and_probabilities(predictions, "test"), options)
    return tested | {"accuracy_validation": validation}


def _without_nan(scores: dict[str, float]) -> dict[str, float]:
    """JSON has no NaN: an undefined score is left out."""
    return {name: value for name, value in scores.items() if not pd.isna(value)}
