"""The published study's exact rows, and the comparison with a reference in general."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import fixture, make_plan, prepare_splits, read_yaml, run_jobs, small_plan

from qbench.study.plan.tasks import IN_PLACE
from qbench.study.training.trainer import Trainer
from qbench.support.errors import QbenchError

STOCHASTIC = ("qmc_d", "qmc_sgd", "kqm")
HEADER = "dataset,model,metric,value,tolerance\n"


def published(dataset):
    study = read_yaml("studies/published.yaml")
    entries = [{"name": d} if isinstance(d, str) else d for d in study["datasets"]]
    study["datasets"] = [entry for entry in entries if entry["name"] == dataset]
    study["models"] = [model for model in study["models"] if model["name"] not in STOCHASTIC]
    return make_plan(study)


@pytest.mark.parametrize("dataset", ["heart", "breast"])
def test_exact_rows(dataset):
    plan = published(dataset)
    run_jobs(plan)
    compared = pd.read_csv(plan.folder / "comparison.csv").dropna(subset="ours")
    assert len(compared) == 9 * 8
    assert compared["difference"].abs().max() <= 0.001
    assert set(compared["verdict"]) == {"match"}


def test_hearts_split_encoding_and_qmc():
    plan, expected = published("heart"), fixture("heart_qmc")["expected"]
    prepare_splits(plan)
    trainer = Trainer(plan.tasks[0], IN_PLACE)
    (fold,) = trainer.folds
    assert fold.test.tolist() == trainer.data.rows[expected["test_rows"]].tolist()
    assert fold.inner[0][1].tolist() == trainer.data.rows[expected["val_rows"]].tolist()
    sample = trainer.sample(fold, *fold.inner[0])
    assert_allclose(
        sample.encoder.transform(trainer.data.X[fold.test])[0],
        expected["X_test_first_row"],
        atol=1e-5,
    )
    proba = trainer.fit(fold, fold.inner[0], {}, "only").predict(trainer.data.X[fold.test])
    assert_allclose(proba, expected["probs"], atol=1e-5)


# Table 4-1 of the thesis.
@pytest.mark.parametrize(
    ("dataset", "width", "validation", "test"),
    [
        ("adult", 122, [3394, 1002], [2456, 801]),
        ("dermatology", 129, [11, 7, 15, 9, 5, 2], [15, 2, 6, 7, 4, 2]),
        ("glass_with_id", 10, [9, 10, 3, 2, 2, 4], [11, 12, 3, 2, 2, 5]),
    ],
)
def test_the_other_splits_and_widths(dataset, width, validation, test):
    plan = published(dataset)
    prepare_splits(plan)
    trainer = Trainer(plan.tasks[0], IN_PLACE)
    (fold,) = trainer.folds
    for rows, counts in ((fold.inner[0][1], validation), (fold.test, test)):
        assert pd.Series(trainer.data.y[rows]).value_counts().sort_index().tolist() == counts
    assert trainer.sample(fold, *fold.inner[0]).train.X.shape[1] == width


def test_verdicts_judge_the_median_over_repeats():
    rows = ["lr,brier,0.25,0.1", "lr,accuracy,0.5,0.1", "lr,ece,0,", "rf,brier,0.25,0.1"]
    Path("ref.csv").write_text(HEADER + "".join(f"heart,{row}\n" for row in rows))
    plan = small_plan(reference="ref.csv", protocol={"repeats": 3})
    run_jobs(plan)
    compared = pd.read_csv(plan.folder / "comparison.csv")
    assert compared["verdict"].tolist() == ["match", "miss", "not judged", "not run"]
    tested = [pd.read_parquet(task.predictions).query("part == 'test'") for task in plan.tasks]
    briers = sorted(2 * ((rows["p_1"] - rows["y"]) ** 2).mean() for rows in tested)
    assert compared["difference"][0] == pytest.approx(briers[1] - 0.25)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "heart,lr,bier,0.2,\n", "line 2: unknown metric 'bier'. Did you mean 'brier'"),
        (HEADER + 'heart,lr,brier,"0,2",\n', "line 2.*value.*got '0,2'"),
        (HEADER + "heart,lr,brier,0,2,0.1\n", "line 2.*surplus cells"),
        (HEADER + "heart,lr,brier,0.2,\n" * 2, "line 3 repeats"),
        (HEADER, "has no rows"),
    ],
)
def test_a_bad_reference_stops_the_study(text, message):
    Path("ref.csv").write_text(text)
    with pytest.raises(QbenchError, match=message):
        small_plan(reference="ref.csv")
