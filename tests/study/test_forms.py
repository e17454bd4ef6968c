"""What a model gets: an array, named columns, or the user's own frame."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from pipelines import by_name
from reviews import reviews
from support import prepare_splits, qbench, run_jobs, small_plan

from qbench.data.tabular.new_rows import read_new_rows
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.preparing.checks import check_dataset
from qbench.study.training.trainer import Trainer
from qbench.support.errors import QbenchError
from qbench.support.files import read_json
from qbench.tables.table import Table

OWN = Path(__file__).parents[1] / "pipelines.py"
TABLE = reviews(80).drop(columns="review")


def own(name, form="auto", title="own", **params):
    entry = {"name": title, "estimator": f"{OWN}:{name}", "params": params}
    return entry | {"encoding": {"form": form}}


def planned(models, table=TABLE, file="t.csv", **entry):
    (table.to_csv if file.endswith("csv") else table.to_parquet)(file, index=False)
    dataset = {"name": "t", "path": file, "target": "liked", **entry}
    return small_plan(datasets=[dataset], models=models)


def first_fit(plan):
    prepare_splits(plan)
    trainer = Trainer(plan.tasks[0], IN_PLACE)
    return trainer, trainer.fit_tested(trainer.folds[0], {})


@pytest.mark.parametrize(
    ("kinds", "by_path", "as_object"),
    [
        ("plain scaled step_name holds_itself", "auto", "named"),
        ("monotonic", "named", "named"),
        ("positions function", "auto", "raw"),
        ("names nested selector lambda own categories", "raw", "raw"),
        pytest.param("skrub", "raw", "raw", marks=pytest.mark.slow),
    ],
)
def test_the_form_follows_from_the_estimator(kinds, by_path, as_object):
    expected = {"auto": by_path, "named": as_object, "array": "array", "raw": "raw"}
    cases = [(kind, form) for kind in kinds.split() for form in expected]
    plan = planned([own("of_kind", form, f"{kind}-{form}", kind=kind) for kind, form in cases])
    prepare_splits(plan)
    found = {task.model: Trainer(task, IN_PLACE).encoding.form for task in plan.tasks}
    assert found == {f"{kind}-{form}": expected[form] for kind, form in cases}


def test_an_argument_that_names_a_column_gets_it_but_a_word_that_equals_one_does_not():
    table = TABLE.assign(entropy=np.sqrt(TABLE["price"])[::-1].to_numpy())
    boosting = {"name": "boosting", "params": {"monotonic_cst": {"price": -1}}, "space": {}}
    boosting["params"]["min_samples_leaf"] = 2
    tree = {"name": "own", "estimator": "sklearn.tree.DecisionTreeClassifier"}
    plan = planned([boosting, tree | {"params": {"criterion": "entropy"}}], table)
    trainer, fit = first_fit(plan)
    X = np.tile(trainer.data.X[0], (50, 1))
    X[:, 0] = np.linspace(20, 80, 50)
    assert np.diff(fit.predict(X)[:, 1]).max() <= 0
    assert Trainer(plan.tasks[1], IN_PLACE).encoding.form == "auto"


def typed_table(n=80):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-13 08:30:15") + pd.to_timedelta(rng.integers(0, 300, n), "D")
    columns = {
        "Count [n]": rng.integers(0, 9, n).astype(np.int16),
        "whole": rng.integers(0, 9, n).astype(float),
        "gaps": np.where(rng.random(n) < 0.2, np.nan, rng.integers(0, 9, n)),
        "flag": np.where(rng.random(n) < 0.5, np.nan, 1),
        "member": rng.random(n) < 0.5,
        "sex": rng.choice(["f", "m"], n),
        "size": pd.Categorical(rng.choice(["L", "S", None], n), ["L", "S"], ordered=True),
        "day": days,
        "local": days.tz_localize("Asia/Tokyo"),
        "written": days.strftime("%d/%m/%Y"),
        "w": rng.random(n) + 1,
    }
    return reviews(n).assign(**columns)


@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
def test_the_raw_frame_is_what_pandas_reads_for_training_test_and_new_rows(file):
    read = pd.read_csv if file.endswith("csv") else pd.read_parquet
    test = typed_table(30).assign(shop=["east", "north", None] * 10, sex=["x", None, "f"] * 10)
    (test.to_csv if file.endswith("csv") else test.to_parquet)(f"new-{file}", index=False)
    entry = {"test": f"new-{file}", "weights": "w", "no_group": True}
    trainer, fit = first_fit(planned([own("Spy", "raw")], typed_table(), file, **entry))
    spy, others = fit.model.estimator, ["buyer", "liked", "w"]
    # It takes no weights, so its rows are a resample.
    rows = pd.Index(read(file)["price"]).get_indexer_for(spy.given_["price"].unique())
    given = spy.given_.drop_duplicates("price")
    expected = read(file).drop(columns=others).iloc[rows].drop_duplicates("price")
    assert_frame_equal(given.dtypes.to_frame(), expected.dtypes.to_frame())
    assert given.merge(read(file)).shape[0] == len(given)

    new = read(f"new-{file}").drop(columns=others)
    fit.predict(trainer.data.X[trainer.folds[0].test])
    assert_frame_equal(spy.asked_, new)
    fit.predict(read_new_rows(Table.from_frame(new.iloc[:, ::-1]), trainer.data.describe())[0])
    assert_frame_equal(spy.asked_, new)


def test_named_columns_are_the_arrays_and_have_names_that_boosters_take():
    table = typed_table()[["shop", "review", "Count [n]", "gaps", "sex", "size", "price", "liked"]]
    table = table.rename(columns={"price": "shop west"})
    plan = planned([own("Spy", "named"), own("Spy", title="array")], table)
    frame = first_fit(plan)[1].model.estimator.given_
    assert list(frame) == [
        *("shop_north", "shop_south", "shop_west_", "sex_m", "size_missing", "size_L", "size_S"),
        *("review_length", "Count _n_", "gaps", "shop west", "review_missing", "gaps_missing"),
        *(f"review_{k}" for k in range(4)),
    ]
    trainer = Trainer(plan.tasks[1], IN_PLACE)
    assert np.array_equal(trainer.fit_tested(trainer.folds[0], {}).model.estimator.given_, frame)


@pytest.mark.parametrize(
    ("first", "entry", "message"),
    [
        ("prize", {}, "selects the column 'prize'.*Did you mean 'price'"),
        ("price", {"drop": ["price"]}, "'price'.*left out on request"),
        ("liked", {}, "'liked'.*target and the weights are never features"),
    ],
)
def test_a_column_that_no_model_gets_is_refused_before_any_job(first, entry, message):
    with pytest.raises(QbenchError, match=message):
        check_dataset(planned([own("by_name", first=first)], **entry).datasets["t"])


@pytest.mark.slow
def test_lightgbm_takes_the_named_columns():
    pytest.importorskip("lightgbm")
    names = {"price": 'a "b", [c]: {d} <e', "shop": "a _b__ _c__ _d_ _e"}
    table = TABLE.rename(columns=names).assign(**{"x y": TABLE["price"], "x_y": TABLE["price"]})
    entry = {"name": "own", "estimator": "lightgbm.LGBMClassifier", "encoding": {"form": "named"}}
    assert first_fit(planned([entry], table))[1].model.estimator.n_features_in_ == 6


def with_hints(table):
    """`lr` can tell every other row's label, and the pipeline the rest, so an ensemble has both."""
    sign, is_even = np.where(table["liked"] == "yes", 1, -1), table.index % 2 == 0
    names = [f"N{i:03}" + "x" * n for i, n in enumerate(5 + 4 * sign * ~is_even)]
    return table.assign(hint=sign * is_even, buyer=names)


@pytest.mark.usefixtures("no_mlflow")
def test_a_pipeline_predicts_as_it_does_alone_and_only_it_gets_the_name_that_it_selects():
    models = [{"name": "lr", "space": {}}, own("by_name"), "ensemble"]
    # With two shops, `lr` predicts a third as their mean, and the pipeline gets it as it is.
    table = with_hints(TABLE.replace("south", "west"))
    plan = planned(models, table, importance=True, shift={"strengths": [0.1], "kinds": ["noise"]})
    run_jobs(plan)
    new = with_hints(reviews(40, seed=1)).assign(shop=["east", "west"] * 20)
    new.to_csv("new.csv", index=False)

    def predicted(model, error=None):
        printed = qbench("predict", ".", "new.csv", "--model", model, "--out", "-", error=error)
        return error or pd.read_csv(io.StringIO(printed))["p_yes"]

    expected = by_name().fit(table, table["liked"]).predict_proba(new)[:, 1]
    assert_allclose(predicted("own"), expected, atol=1e-6)
    alone = {"own": expected, "lr": predicted("lr")}
    ensemble = predicted("ensemble")
    weights = read_json(plan.folder / "models/t/ensemble/model.json")["spec"]["members"]
    assert set(weights) == {"own", "lr"}
    assert_allclose(ensemble, sum(w * alone[name] for name, w in weights.items()), atol=1e-6)
    assert "40 new rows" in qbench("monitor", ".", "new.csv", "--model", "ensemble")
    with np.load(plan.folder / "models/t/lr/training.npz") as stored:
        assert stored["X"].shape[1] == 3

    new.drop(columns="buyer").to_csv("new.csv", index=False)
    assert_allclose(predicted("lr"), alone["lr"])
    predicted("own", error="has no column 'buyer'")


def test_arrays_that_were_stored_without_types_still_give_the_raw_frame():
    table = typed_table()[["price", "Count [n]", "member", "shop", "liked"]]
    prepare_splits(plan := planned([own("Spy", "raw")], table))
    replace(Trainer(plan.tasks[0], IN_PLACE).data, types={}).save(plan.tasks[0].split.data.arrays)
    trainer = Trainer(plan.tasks[0], IN_PLACE)
    fit, read = trainer.fit_tested(trainer.folds[0], {}), pd.read_csv("t.csv")
    expected = read.drop(columns="liked").iloc[fit.train].reset_index(drop=True)
    assert_frame_equal(fit.model.estimator.given_, expected)


def test_a_pipeline_that_takes_no_gaps_costs_no_other_model_its_shift():
    strict = {"name": "strict", "estimator": "sklearn.naive_bayes.GaussianNB"}
    models = [strict | {"encoding": {"form": "raw"}}, {"name": "lr", "space": {}}]
    shift = {"strengths": [0.5], "kinds": ["missing"]}
    run_jobs(plan := planned(models, TABLE[["price", "liked"]], shift=shift))
    record = read_json(plan.datasets["t"].shift_record)
    assert {row["model"] for row in record["scores"]} == {"lr"}
    assert "strict is not scored under shift" in record["warnings"][0]
