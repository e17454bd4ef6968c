"""Test rows decide nothing. The splits stay fixed while the stored data is changed under them."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import prepare_splits, small_plan

from qbench.files import read_json
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.search import search
from qbench.study.steps.train import train
from qbench.study.training.trainer import Trainer

EARLY_STOPPING = {"refit": False, "params": {"patience": 2, "epochs": 10, "kernel": "rbf"}}
STUDIES = {
    "nested": {"models": ["lr", "svm_rbf", {"name": "qmc_d", "params": {"epochs": 3}}]},
    "holdout": {
        "models": ["qmc", {"name": "kqm", **EARLY_STOPPING}],
        "protocol": {"holdout_above": 0, "max_train_rows": 150},
        "search": {"max_rows": 100},
    },
    "images": {
        "datasets": ["digits"],
        "models": [{"name": "lenet5", "params": {"epochs": 1}}],
        "protocol": {"max_train_rows": 100},
        "search": {"trials": 2},
    },
}


def first_fold(task, data):
    """Run both jobs on `data`. Return the first fold's choice, trial scores and predictions."""
    data.save(task.split.data.arrays)
    shutil.rmtree(task.folder, ignore_errors=True)
    search(task, IN_PLACE)
    train(task, IN_PLACE)
    scores = pd.read_csv(task.trials).query("fold == 0")["value"].tolist()
    predictions = pd.read_parquet(task.predictions).query("fold == 0").drop(columns="y")
    return read_json(task.search_record)["chosen"][0], scores, predictions.set_index("row")


def with_wild_row(data, row):
    X = data.X.copy()
    # In a table: an outlier in each numeric column, and an unseen level in each other one.
    X[row] = 255 - X[row]
    return replace(data, X=X)


@pytest.mark.parametrize("study", STUDIES)
def test_test_rows_decide_nothing(study):
    plan = small_plan(**STUDIES[study])
    prepare_splits(plan)
    trainer = Trainer(plan.tasks[0], IN_PLACE)
    data, fold = trainer.data, trainer.folds[0]
    y = data.y.copy()
    y[fold.test] = np.where(y[fold.test] == 0, 1, 0)
    row = fold.test[0]

    for task in plan.tasks:
        *decisions, predictions = first_fold(task, data)

        *after, relabelled = first_fold(task, replace(data, y=y))
        assert after == decisions
        assert_frame_equal(relabelled, predictions, check_exact=True)

        *after, disturbed = first_fold(task, with_wild_row(data, row))
        assert after == decisions
        assert_frame_equal(disturbed.drop(row), predictions.drop(row), check_exact=True)
        assert not disturbed.loc[row].equals(predictions.loc[row])

    # The comparison can fail: the same change to a row that is trained on moves the scores.
    used = trainer.limit(fold, *fold.inner[0], plan.config.search.max_rows)[0][0]
    assert first_fold(task, with_wild_row(data, used))[1] != decisions[1]
