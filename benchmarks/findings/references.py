"""One more model on the final tables: CatBoost with its own defaults.

It needs no inner fits, since it joins no ensemble and gets no calibrator.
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

MODEL = "default_catboost"


def _measure(task: CellTask) -> dict:
    """It takes the rows and the encoding of the suite's CatBoost."""
    if found := read_json(kept := task.folder / f"{MODEL}-{task.key}.json"):
        return found
    trainer, labels, predicted, seconds = Trainer(task, IN_PLACE), [], [], []
    n_categories = sum(levels is not None for levels in trainer.data.columns.values())
    for fold in trainer.folds:
        train = trainer.limit(fold, fold.train, fold.test)[0]
        sample, started = trainer.sample(fold, train, fold.test), time.process_time()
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
    found = {"dataset": task.dataset, "model": MODEL, "brier": brier}
    write_json(kept, found := found | {"fit_cpu_seconds": float(np.mean(seconds))})
    print(f"Scored {MODEL} on {task.dataset}", flush=True)
    return found


def measure_references(plan: Plan) -> pd.DataFrame:
    final = groups(list(plan.datasets)).get("final", [])
    jobs = [(plan.datasets[name].cells["catboost"][0],) for name in final]
    columns = ["dataset", "model", "brier", "fit_cpu_seconds"]
    return pd.DataFrame(map_in_forks(_measure, jobs, os.cpu_count() or 1), columns=columns)
