from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import prepare_splits, run_jobs, score_jobs, small_plan

from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.search import search
from qbench.study.steps.train import train
from qbench.study.training.trainer import Trainer
from qbench.support import progress
from qbench.support.files import read_json, write_json

FIXED_LR = {"name": "lr", "params": {"C": 0.5}}


def test_predictions_and_scores_equal_a_plain_scikit_learn_pipelines():
    plan = small_plan(datasets=["breast"], models=[FIXED_LR], protocol={"repeats": 2})
    (row,) = run_jobs(plan).itertuples()
    splits = pd.read_parquet(plan.folder / "splits/breast.parquet")
    assert list(splits) == ["repeat", "fold", "part", "row", "group"]

    scores = []
    for task in plan.tasks:
        data, stored = Trainer(task, IN_PLACE).data, pd.read_parquet(task.predictions)
        tested = splits[(splits["repeat"] == task.repeat) & (splits["part"] == "test")]
        cv = [(np.setdiff1d(data.rows, rows), rows) for _, rows in tested.groupby("fold")["row"]]
        pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=0.5, max_iter=1000))
        expected = cross_val_predict(pipeline, data.X, data.y, cv=cv, method="predict_proba")

        assert list(stored) == ["repeat", "fold", "part", "row", "y", "p_0", "p_1"]
        assert (stored["y"] == data.y[stored["row"]]).all()
        for _, fold in stored.groupby("fold"):
            assert sorted(fold["row"]) == list(range(569))
        ours = stored[stored["part"] == "test"].sort_values("row")
        assert_allclose(ours[["p_0", "p_1"]], expected, atol=1e-6)
        scores.append(
            [sk.log_loss(data.y, expected), sk.accuracy_score(data.y, expected[:, 1] > 0.5)]
        )
    assert_allclose([row.log_loss, row.accuracy], np.mean(scores, axis=0), atol=1e-6)
    assert (row.n_test, row.repeats, row.status, row.calibrator) == (569, 2, "ok", "none")


def test_a_class_that_training_lacks_gets_probability_zero_in_its_own_column():
    rows = [f"{x},{'a' if x < 10 else 'c'}" for x in range(20)]
    Path("t.csv").write_text("\n".join(["x,y", *rows, "9.5,b"]))
    entry = {"name": "t", "path": "t.csv", "target": "y", "classes": list("abc")}
    plan = small_plan(datasets=[entry], models=[FIXED_LR])
    (row,) = run_jobs(plan).itertuples()
    tested = pd.read_parquet(plan.tasks[0].predictions).query("part == 'test'").set_index("row")
    assert tested.loc[20, "p_1"] == 0
    assert tested.loc[19, "p_2"] > 0.5
    assert (row.n_floored, row.precision_classes) == (1, 2)


def test_row_limits_subsample_or_skip():
    limited = [{"name": "nb", "max_train_rows": 40}, {"name": "lr", "skip_above_rows": 300}]
    plan = small_plan(models=limited)
    subsampled, skipped = run_jobs(plan).itertuples()
    assert pd.read_parquet(plan.tasks[1].predictions).query("part == 'test'").empty
    assert pd.read_csv(plan.tasks[1].trials)["value"].empty
    assert (subsampled.n_train, subsampled.n_test) == (40, 303)
    assert skipped.status == "skipped"
    assert "303 rows" in skipped.reason


def test_a_stale_cell_is_never_shown():
    run_jobs(small_plan())
    (row,) = score_jobs(small_plan(models=[FIXED_LR])).itertuples()
    assert row.status == "failed"
    assert np.isnan(row.brier)


def test_the_versions_are_those_that_trained_the_cells():
    plan = small_plan(models=[FIXED_LR, "nb"])
    run_jobs(plan)
    record = read_json(plan.tasks[0].record)
    write_json(plan.tasks[0].record, record | {"versions": {"numpy": "0.1"}})
    score_jobs(plan)
    assert f"numpy: 0.1 and {np.__version__}" in (plan.folder / "study.yaml").read_text()


@pytest.mark.slow
def test_a_stopped_network_resumes_from_its_last_epoch(monkeypatch):
    network = {"name": "lenet5", "space": {}, "params": {"epochs": 3}, "max_train_rows": 100}
    plan = small_plan(datasets=["digits"], models=[network])
    (task,) = plan.tasks
    prepare_splits(plan)
    search(task, IN_PLACE)
    train(task, IN_PLACE)
    clean = pd.read_parquet(task.predictions), read_json(task.record)["folds"][0]["history"]

    messages = []

    def stop_once(message):
        messages.append(message)
        if len(messages) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "step", stop_once)
    with pytest.raises(KeyboardInterrupt):
        train(task, IN_PLACE)
    train(task, IN_PLACE)
    assert [m[-6:] for m in messages if "epoch" in m] == ["1 of 3", "2 of 3", "3 of 3"]
    assert pd.read_parquet(task.predictions).equals(clean[0])
    assert read_json(task.record)["folds"][0]["history"] == clean[1]
    assert not (task.folder / "checkpoints").exists()
