"""What a study hands to a model: its groups, its levels, its threads, and unseen values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import prepare_splits, run_jobs, small_plan

from qbench.study.plan.tasks import IN_PLACE
from qbench.study.training.trainer import Trainer


def plan_of(table, models, **entry):
    table.to_csv("t.csv", index=False)
    dataset = {"name": "t", "path": "t.csv", "target": "y"} | entry
    return small_plan(datasets=[dataset], models=models)


def first_fit(plan):
    prepare_splits(plan)
    trainer = Trainer(plan.tasks[0], IN_PLACE)
    return trainer, trainer.fit_tested(trainer.folds[0], {})


def fixed(name, **params):
    return {"name": name, "params": params, "space": {}}


def test_the_groups_reach_the_splits_inside_the_models():
    """The rows are too unlike to count as copies, and the labels say nothing of new patients."""
    rng, patient = np.random.default_rng(0), np.arange(100).repeat(8)
    X = rng.normal(size=(100, 10))[patient] + 0.5 * rng.normal(size=(800, 10))
    table = pd.DataFrame(X).add_prefix("x").assign(patient_id=patient, y=patient % 2)
    models = ["exact_qmc", fixed("svm_rbf"), fixed("lightgbm", learning_rate=0.2)]
    assert run_jobs(plan_of(table, models))["brier"].between(0.47, 0.56).all()


@pytest.mark.parametrize(
    "model", [fixed("lr"), fixed("c45"), fixed("boosting"), "exact_qmc"], ids=str
)
def test_a_model_sees_which_numbers_are_missing(model):
    """Most other values are the median, so the filled column says little."""
    rng = np.random.default_rng(0)
    y = rng.random(300) < 0.4
    size = np.where(y, np.nan, np.resize([1.5, 2.5, 2.5, 2.5, 3.5], 300))
    table = pd.DataFrame({"size": size, "kind": rng.choice(list("abc"), 300), "y": y})
    assert (run_jobs(plan_of(table, [model]))["accuracy"] == 1).all()


@pytest.mark.parametrize(
    ("model", "n_levels"), [("catboost", 400), ("lightgbm", 400), ("boosting", 255)]
)
def test_trees_get_as_many_levels_as_they_can_take(model, n_levels):
    town, y = np.arange(8000) % 400, np.random.default_rng(0).random(8000) < 0.5
    table = pd.DataFrame({"town": [f"t{t}" for t in town], "y": y})
    trainer, fit = first_fit(plan_of(table, [fixed(model, learning_rate=1)]))
    codes = fit.model.encoder.transform(trainer.data.X)
    assert len(np.unique(codes[~np.isnan(codes)])) == n_levels


@pytest.mark.parametrize(
    ("estimator", "argument", "params"),
    [
        ("lightgbm.LGBMClassifier", "n_jobs", {"verbosity": -1}),
        ("catboost.CatBoostClassifier", "thread_count", {"silent": True}),
    ],
)  # fmt: skip
def test_a_library_that_would_take_all_cores_gets_the_jobs_threads(estimator, argument, params):
    def threads(**fields):
        entry = {"name": "own", "estimator": estimator, "params": params | {"n_estimators": 2}}
        entry["params"] |= fields.pop("params", {})
        fit = first_fit(small_plan(models=[entry | fields]))[1]
        return fit.model.estimator.get_params()[argument]

    assert (threads(), threads(threads=2), threads(params={argument: 3})) == (1, 2, 3)


def test_an_unseen_third_value_is_the_mean_of_the_two_in_test_and_validation_rows():
    rng = np.random.default_rng(0)
    sex = rng.choice(["f", "m"], 200, p=[0.3, 0.7])
    table = pd.DataFrame({"sex": sex, "y": rng.random(200) < np.where(sex == "f", 0.1, 0.9)})
    table.loc[0, "sex"] = None
    plan = plan_of(table, [fixed("lr", C=1e6)])
    run_jobs(plan)
    trainer, found = Trainer(plan.tasks[0], IN_PLACE), pd.read_parquet(plan.tasks[0].predictions)
    # With one saturated column, that mean is the share of events among the training rows.
    pairs = [p for f in trainer.folds for p in (*f.inner, (f.train, f.test)) if 0 in p[1]]
    expected = [table["y"][train].mean() for train, _ in pairs]
    assert len(expected) == 2
    assert_allclose(found.query("row == 0")["p_1"], expected, atol=1e-3)
