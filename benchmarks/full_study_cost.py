"""Extrapolate the cost of studies/full.yaml from the trials that the default study measured.

    ./run python benchmarks/full_study_cost.py

Run it where the default study has finished, CIFAR-10 included. It takes a trial's time to grow in
step with its training rows and its epochs, which understates kernel and neighbour methods.
"""

from pathlib import Path

import pandas as pd
import yaml

from qbench.study.plan.tasks import CellTask
from qbench.study.start import plan_run
from qbench.support.files import read_json

ROOT = Path(__file__).parents[1]


def work_of_a_trial(task: CellTask, dataset: dict) -> float:
    """Count the training rows of one trial in all outer and inner folds, times the epochs."""
    protocol, rows = task.split.protocol, dataset["n_rows"] - dataset["n_official_test"]
    if protocol.outer_folds:
        n_fits = protocol.outer_folds * protocol.inner_folds
        rows *= (1 - 1 / protocol.outer_folds) * (1 - 1 / protocol.inner_folds)
    else:
        n_fits = 1
        rows *= (1 - (protocol.test_size or 0)) * (1 - protocol.validation_size)
    rows = min(
        filter(None, [rows, task.search and task.search.max_rows, task.recipe.max_train_rows])
    )
    return n_fits * rows * task.recipe.params.get("epochs", 1)


def extrapolate() -> pd.DataFrame:
    default, full = (
        plan_run(yaml.safe_load((ROOT / name).read_text()))[0]
        for name in ("config.yaml", "studies/full.yaml")
    )
    jobs = []
    for task in full.tasks:
        (measured,) = default.datasets[task.dataset].cells[task.model]
        search = read_json(measured.search_record)
        if search.get("status") != "ok":
            raise SystemExit(f"{measured.label} has no result here. Run the default study first.")
        dataset = read_json(measured.split.record)["dataset"]
        growth = work_of_a_trial(task, dataset) / work_of_a_trial(measured, dataset)
        if measured.search:
            seconds = search["seconds"] / search["n_trials"]
        else:
            seconds = read_json(measured.record)["folds"][0]["fit_seconds"]
        minutes = seconds * growth / 60
        # The train job repeats one trial, and a refit costs about half of another.
        trials = (task.search.n_trials if task.search else 0) + (1.5 if task.recipe.refit else 1)
        jobs.append((task.dataset, task.model, minutes, trials * minutes / 60))
    return pd.DataFrame(jobs, columns=["dataset", "model", "minutes_per_trial", "core_hours"])


if __name__ == "__main__":
    table = extrapolate()
    cells = table.groupby(["dataset", "model"])["minutes_per_trial"].first()
    print(cells.nlargest(12).round(1).to_frame(), end="\n\n")
    print(table.groupby("dataset")["core_hours"].sum().round(1).to_frame(), end="\n\n")
    print(f"In all: {table['core_hours'].sum():.0f} core-hours, extrapolated.")
