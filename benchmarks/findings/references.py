"""Two more models on the final tables: CatBoost with its own defaults, and ExactQMC's version 1.

They need no inner fits, since they join no ensemble and get no calibrator.
"""

import os
import time

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier

from qbench.metrics import brier_score
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE, CellTask
from qbench.study.training.trainer import Trainer
from qbench.suite.stored import groups
from qbench.support.files import read_json, write_json
from qbench.support.forks import map_in_forks

# Each takes the rows, the encoding and the seed of a model of the suite.
MODELS = {"default_catboost": "catboost", "exact_qmc_1": "exact_qmc"}


def _measure(model: str, task: CellTask) -> dict:
    if found := read_json(kept := task.folder / f"{model}-{task.key}.json"):
        return found
    trainer, labels, predicted, seconds = Trainer(task, IN_PLACE), [], [], []
    n_categories = sum(levels is not None for levels in trainer.data.columns.values())
    for fold in trainer.folds:
        train = trainer.limit(fold, fold.train, fold.test)[0]
        sample, started = trainer.sample(fold, train, fold.test), time.process_time()
        if model == "exact_qmc_1":
            fit = trainer.fit(fold, (train, fold.test), {"version": 1}, model, sample)
            seconds.append(fit.model.cpu_seconds)
            predicted.append(fit.held_out.proba)
        else:
            codes = dict.fromkeys(range(n_categories), -1)
            X, X_test = (
                pd.DataFrame(rows).fillna(codes).astype(dict.fromkeys(codes, int))
                for rows in (sample.train.X, sample.validation.X)
            )
            default = CatBoostClassifier(thread_count=1, silent=True, allow_writing_files=False)
            default.fit(X, sample.train.y, cat_features=list(codes))
            seconds.append(time.process_time() - started)
            predicted.append(np.zeros((len(X_test), len(trainer.data.classes))))
            predicted[-1][:, default.classes_] = default.predict_proba(X_test)
        labels.append(sample.validation.y)
    brier = brier_score(np.concatenate(labels), np.concatenate(predicted))
    found = {"dataset": task.dataset, "model": model, "brier": brier}
    write_json(kept, found := found | {"fit_cpu_seconds": float(np.mean(seconds))})
    print(f"Scored {model} on {task.dataset}", flush=True)
    return found


def measure_references(plan: Plan) -> pd.DataFrame:
    jobs = [
        (model, plan.datasets[name].cells[like][0])
        for name in groups(list(plan.datasets)).get("final", [])
        for model, like in MODELS.items()
    ]
    columns = ["dataset", "model", "brier", "fit_cpu_seconds"]
    return pd.DataFrame(map_in_forks(_measure, jobs, os.cpu_count() or 1), columns=columns)
