import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import ROOT, make_plan, overlay, read_yaml, run_jobs, small_plan

from qbench.saved.finalize import finalize
from qbench.saved.model import SavedModel
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps import against
from qbench.study.steps.train import train
from qbench.support.errors import QbenchError
from qbench.support.files import read_json

SPACE = {"width": {"float": [1, 100], "log": True}}
MINE = {"name": "mine", "estimator": "own.py:Sampled", "space": SPACE}


@pytest.fixture(autouse=True)
def _own_file(_work_in_a_temporary_folder):
    shutil.copy(ROOT / "tests/own_model.py", "own.py")


def n_fits():
    count = len(Path("fits.log").read_text().split())
    Path("fits.log").unlink()
    return count


def predictions(plan, model):
    return pd.read_parquet(plan.datasets["heart"].cells[model][0].predictions)


def test_a_sweep_over_shots_trains_once_and_gives_what_each_variant_would_alone():
    single = small_plan(name="single", models=[MINE | {"sweep": {"shots": [100]}}])
    run_jobs(single)
    fits_of_one = n_fits()
    plan = small_plan(models=[MINE | {"sweep": {"shots": [3, 100, None]}}])
    metrics = run_jobs(plan).set_index("model")
    assert n_fits() == fits_of_one
    pd.testing.assert_frame_equal(*(predictions(each, "mine_shots_100") for each in (plan, single)))
    # A row with a gap in a column of two values gets a mean of two.
    assert predictions(plan, "mine_shots_3")["p_1"].isin([0.2, 0.4, 0.6, 0.8]).mean() > 0.99
    assert metrics["model_cost_shots_per_row"].tolist() == [3, 100, 0]
    assert not list(plan.folder.rglob("variants"))

    # Without what the first variant left, one trains by itself.
    before = predictions(plan, "mine_shots_100")
    train(plan.datasets["heart"].cells["mine_shots_100"][0], IN_PLACE)
    pd.testing.assert_frame_equal(predictions(plan, "mine_shots_100"), before)

    # The variants share their seeds, so the exact one is the model without a sweep.
    run_jobs(plain := small_plan(name="plain", models=[MINE]))
    assert_allclose(predictions(plain, "mine")["p_1"], predictions(plan, "mine_shots_none")["p_1"])

    finalize(dataset := plan.datasets["heart"], "mine_shots_3", IN_PLACE)
    assert SavedModel.load(dataset.model_folder("mine_shots_3")).fitted.estimator.shots == 3
    (sweep,) = read_json(plan.folder / "verdicts.json")["sweeps"].values()
    assert len(sweep["pairs"]) == 3
    assert sweep["pairs"][1]["mean"] == pytest.approx(-metrics["brier"].diff(2).iloc[-1])


def test_only_variants_with_the_same_fit_share_it_and_a_new_value_changes_no_key():
    def cells(shots):
        entry = MINE | {"sweep": {"jitter": [0, 0.5], "shots": shots}}
        return {m: t[0] for m, t in small_plan(models=[entry]).datasets["heart"].cells.items()}

    before, after = cells([10, 20]), cells([5, 10, 20])
    assert [task.trained_by for task in before.values()] == [
        *(None, "mine_jitter_0_shots_10"),
        *(None, "mine_jitter_0_5_shots_10"),
    ]
    assert all(after[model].key == task.key for model, task in before.items())


def test_a_variant_that_fails_stops_no_other():
    plan = small_plan(models=[MINE | {"sweep": {"shots": [5, "many"]}}])
    with pytest.raises((TypeError, ValueError)):
        run_jobs(plan)
    assert plan.tasks[0].record.exists()


def test_a_variant_with_sampling_error_is_never_recommended_beside_the_exact_one():
    # The exact model is overconfident, and the smoothing of few shots happens to help it.
    mine = MINE | {"space": {}, "params": {"width": 0.01}, "sweep": {"shots": [None, 10]}}
    run_jobs(plan := small_plan(models=[mine]))
    verdict = read_json(plan.folder / "verdicts.json")["datasets"]["heart"]
    assert verdict["best"] == "mine_shots_10"
    choice = verdict["choice"]
    picked = [choice, *choice["folds"], *verdict["contrasts"]["choice"]]
    assert {each["model"] for each in picked} == {"mine_shots_none"}
    assert choice["calibrators"].keys() == {"mine_shots_none", "mine_shots_10"}


def test_a_swept_argument_is_not_searched_and_the_resolved_study_runs_again():
    plan = small_plan(
        datasets=["heart", "breast"], models=["nb", {"name": "lr", "sweep": {"C": [1e-6, 1, 2]}}]
    )
    run_jobs(plan)
    assert [task.search for task in plan.tasks if task.variant_of] == [None] * 6
    again = make_plan(read_yaml(Path.cwd() / plan.folder / "study.yaml"))
    assert [task.key for task in again.tasks] == [task.key for task in plan.tasks]
    verdicts = read_json(plan.folder / "verdicts.json")
    # A sweep takes one place.
    assert verdicts["across"]["table"]["mean_ranks"] == {"nb": 1, "lr_C_1e-06": 2}
    assert verdicts["across"]["table"]["left_out"] == []
    assert verdicts["sweeps"]["lr"]["mean_ranks"] == {"lr_C_1e-06": 2, "lr_C_1": 1, "lr_C_2": 1}


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([{"name": "lr", "sweep": {"C": [1, 1]}}], "List each value once"),
        ([{"name": "lr", "sweep": {"C": 1}}], "models.lr.sweep.C"),
        ([{"name": "lr", "sweep": {"C": list(range(101))}}], "at most 100"),
        ([{"name": "lr", "sweep": {"C": [1]}}, {"name": "lr_C_1", "base": "lr"}], "Rename"),
        ([{"name": "lr", "limits": {"qubits": 1}}], "models.lr.limits"),
    ],
)
def test_a_faulty_entry_is_refused(models, message):
    with pytest.raises(QbenchError, match=message):
        small_plan(models=models)


def test_a_file_and_class_can_stand_in_the_list_of_models():
    (task,) = small_plan(models=["own.py:Centroids"]).tasks
    assert (task.model, task.recipe.estimator) == ("centroids", "own.py:Centroids")


def beside_the_suite(**changes):
    study = read_yaml("studies/suite.yaml") | {"against": "suite"}
    plan = make_plan(overlay(overlay(read_yaml("config.yaml"), study), changes))
    against.check_comparable(plan)
    metrics = run_jobs(plan).query("calibrator == 'none'")
    found = read_json(plan.folder / "verdicts.json")["against"]["groups"]["development"]
    return plan, metrics, found


@pytest.mark.slow
def test_beside_stored_scores_seeds_vary_on_the_same_splits_and_limits_leave_tables_out():
    limited = {"name": "mine", "estimator": "own.py:Sampled", "limits": {"rows": 2000}}
    plan, metrics, found = beside_the_suite(
        datasets=["titanic", "wells"], models=[limited, "lr"], seed=7, protocol={"repeats": 3}
    )
    titanic = plan.datasets["titanic"]
    splits = [pd.read_parquet(task.table).drop(columns="repeat") for task in titanic.splits]
    assert all(table.equals(splits[0]) for table in splits)
    tested = (pd.read_parquet(t.predictions).query("part == 'test'") for t in titanic.cells["mine"])
    briers = [2 * np.mean((table["p_1"] - table["y"]) ** 2) for table in tested]
    row = metrics.set_index(["dataset", "model"]).loc[("titanic", "mine")]
    assert row["brier_sd"] == pytest.approx(np.std(briers, ddof=1))
    assert found["by_seed"]["new:mine"]["mean_score_sd"] == pytest.approx(row["brier_sd"], abs=1e-5)
    assert row["brier_sd"] > 0.001

    assert metrics.query("dataset == 'wells'")["status"].tolist() == ["skipped", "ok"]
    assert found["datasets"] == ["titanic"]
    of_mine, of_lr, _ = found["sentences"]
    assert of_mine.startswith("On 1 development table,")
    assert "rule out 1 of the 2 tables" in of_mine
    assert of_lr.startswith("On 2 development tables,")


@pytest.mark.slow
def test_a_variant_has_the_place_that_it_would_have_alone():
    def rows(name, values):
        models = [{"name": "lr", "sweep": {"C": values}}]
        found = beside_the_suite(name=name, datasets=["titanic", "wells"], models=models)[2]
        own = found["standings"]["new:lr_C_0_001"]
        return [own[key] for key in ("place", "mean_rank", "n_ranked", "place_low", "place_high")]

    assert rows("all", [1, 10, 0.001]) == rows("alone", [0.001])


def test_the_log_says_why_a_variant_cannot_share_the_fit(monkeypatch):
    lines = []
    monkeypatch.setattr("qbench.study.steps.train.progress.step", lines.append)
    with pytest.raises((TypeError, ValueError)):
        run_jobs(small_plan(models=[MINE | {"space": {}, "sweep": {"shots": [5, "many"]}}]))
    assert any("mine_shots_many cannot share this fit" in line for line in lines)
