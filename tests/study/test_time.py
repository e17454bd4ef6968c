"""The race, the reuse of its fits, and cells under a time limit."""

import json
import math
import shutil
import sys
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, cohort_plan
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from support import prepare_splits, report_jobs, run_jobs, score_jobs, small_plan

from qbench.orchestration.budget import durations
from qbench.orchestration.budget.schedule import Schedule, make_schedule
from qbench.orchestration.model_checks import check_code
from qbench.orchestration.preflight import records_to_rebuild
from qbench.saved.finalize import finalize
from qbench.saved.model import SavedModel
from qbench.study.config.settings import as_seconds
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.plan.time_limit import NO_TIME, Slot
from qbench.study.steps.search import search
from qbench.study.steps.train import train
from qbench.study.training.trainer import Trainer
from qbench.support.errors import QbenchError
from qbench.support.files import read_json
from qbench.support.forks import map_in_forks

NETWORKS = "lenet5", "lenet5_qmdm"
RACE = {"search": {"trials": 7}, "protocol": {"inner_folds": 3}}


def slot(seconds, latest=math.inf, stop=math.inf):
    return Slot(limit=60, least=0, share=1, latest=latest, aim=time.time() + seconds, stop=stop)


def run_timed(task, given):
    search(task, IN_PLACE, given)
    train(task, IN_PLACE, given)
    return read_json(task.record)


def results(task):
    return pd.concat(map(pd.read_parquet, (task.predictions, task.inner_fits)))


def test_a_race_drops_just_the_trials_that_fall_behind():
    run_jobs(plan := small_plan(**RACE))
    task = plan.tasks[0]
    trainer, trials = Trainer(task, IN_PLACE), pd.read_csv(task.trials).query("fold == 0")
    settings = trials["setting"].map(json.loads).tolist()
    assert settings[:3] == task.recipe.start

    samples = [trainer.sample(trainer.folds[0], *split) for split in trainer.folds[0].inner]
    leader, n_splits = None, []
    for setting in settings:
        fits = [
            LogisticRegression(max_iter=1000, **setting).fit(s.train.X, s.train.y) for s in samples
        ]
        scored = [
            (s.validation.y, fit.predict_proba(s.validation.X))
            for s, fit in zip(samples, fits, strict=True)
        ]
        so_far = [log_loss(*map(np.concatenate, zip(*scored[:n], strict=True))) for n in (1, 2, 3)]
        behind = [n for n in (1, 2) if leader and so_far[n - 1] > leader[n - 1]]
        n_splits.append(min(behind, default=3))
        if not behind and (leader is None or so_far[2] < leader[2]):
            leader = so_far
    assert trials["inner_splits"].tolist() == n_splits
    assert sum(n_splits) < 21
    assert trials.query("chosen")["value"].item() == pytest.approx(leader[2])


def test_a_start_is_brought_into_the_users_space():
    model = {
        "name": "rf",
        "space": {"max_depth": {"int": [2, 4]}, "bootstrap": {"choice": [False]}},
    }
    model["params"] = {"n_estimators": 2}
    run_jobs(plan := small_plan(models=[model], search={"trials": 1}))
    assert read_json(plan.tasks[0].search_record)["chosen"][0] == {
        "max_depth": 4,
        "bootstrap": False,
    }


def test_the_searchs_fits_are_reused_and_change_nothing(monkeypatch):
    prepare_splits(plan := small_plan(models=["lr", "dt"], **RACE))
    fitted, fit = [], Trainer.fit
    for task in plan.tasks:
        search(task, IN_PLACE)
        with monkeypatch.context() as patch:
            patch.setattr(Trainer, "fit", lambda *given: fitted.append(given[4]) or fit(*given))
            train(task, IN_PLACE)
        reused = results(task)
        train(task, IN_PLACE)
        assert_frame_equal(results(task), reused, check_exact=True)
        assert not list(task.folder.glob("*.npz"))
    assert fitted == ["refit"] * 4


@pytest.mark.parametrize(
    ("model", "changes", "expected"),
    [
        ("lr", {}, 4),
        ("lr", {"trials": 7}, 7),
        ("lr", {"sampler": "tpe"}, 10),
        ("c45", {}, 10),
        ({"name": "lr", "space": {"tol": {"float": [0.001, 0.1]}}}, {}, 10),
    ],
)
def test_only_a_race_from_known_settings_is_short(model, changes, expected):
    plan = small_plan(models=[model], search={"trials": None} | changes)
    assert plan.tasks[0].search.trials == expected


def test_with_enough_time_a_limit_changes_nothing():
    run_jobs(
        plan := small_plan(models=["lr", {"name": "nb", "params": {"var_smoothing": 1}}], **RACE)
    )
    for task in plan.tasks:
        unlimited = results(task)
        shutil.rmtree(task.folder)
        assert not run_timed(task, slot(3600))["cut"]
        assert_frame_equal(results(task), unlimited, check_exact=True)


def test_a_cut_study_is_reported_and_a_longer_limit_completes_it():
    study = {"models": ["lr", "nb"], "protocol": {"holdout_above": 0}}
    plan = cohort_plan(cohort(3000), study=study | {"time_limit": "1m"})
    run_jobs(plan)
    lr, nb = plan.tasks
    unlimited = results(lr)
    shutil.rmtree(plan.folder / "cells")

    cut = run_timed(lr, slot(-1))
    assert cut["cut"] == "0 of 3 trials; trained on 1,000 rows"
    assert run_timed(nb, slot(3600, latest=0))["status"] == "skipped"
    reasons = score_jobs(plan)["reason"].tolist()
    assert reasons == [f"Cut by the time limit: {cut['cut']}.", NO_TIME]
    report_jobs(plan)
    assert "cut by the time limit (0 of 3 trials" in (plan.folder / "report.html").read_text()

    dataset = plan.datasets["cohort"]
    finalize(dataset, "lr", IN_PLACE)
    assert len(SavedModel.load(dataset.model_folder("lr")).training_rows) == 1000
    assert lr.search_record not in records_to_rebuild(plan)
    for longer in ({"time_limit": "2m"}, {}):
        again = records_to_rebuild(cohort_plan(cohort(3000), study=study | longer))
        assert {lr.search_record, lr.record, nb.search_record} <= again

    assert not run_timed(lr, slot(3600))["cut"]
    assert_frame_equal(results(lr), unlimited, check_exact=True)
    score_jobs(plan)
    finalize(dataset, "lr", IN_PLACE)
    assert len(SavedModel.load(dataset.model_folder("lr")).training_rows) == 3000


def test_a_search_that_was_cut_before_a_kill_does_not_pass_as_whole():
    prepare_splits(plan := small_plan(time_limit="1m"))
    search(task := plan.tasks[0], IN_PLACE, slot(-1))
    assert task.search_record in records_to_rebuild(small_plan())
    train(task, IN_PLACE)
    assert read_json(task.record)["cut"] == "0 of 6 trials"
    assert task.search_record in records_to_rebuild(small_plan())
    assert task.search_record not in records_to_rebuild(small_plan(), may_train=False)


def test_a_fit_that_never_ends_is_stopped(tmp_path):
    code = "import time\nclass Slow:\n    def fit(self, X, y): time.sleep(3600)\n"
    (tmp_path / "endless.py").write_text(code + "    def predict_proba(self, X): ...\n")
    prepare_splits(plan := small_plan(models=[{"name": "slow", "estimator": "endless.py:Slow"}]))
    soon = slot(0.3, stop=time.time() + 0.3)
    assert run_timed(plan.tasks[0], soon)["reason"] == NO_TIME


def test_a_schedule_plans_the_cheapest_and_names_the_least_limit(monkeypatch):
    monkeypatch.setattr(durations, "slowness", lambda: 1)

    def schedule(limit):
        plan = small_plan(models=["rf", "boosting", "nb", "mlp1", "lr"], time_limit=limit)
        found = make_schedule(plan, {}, time.time(), cores=1)
        by_key = {task.key: task.model for task in plan.tasks}
        return [by_key[key] for key in found.order[: found.n_planned]]

    with pytest.raises(QbenchError, match=r"too short.* at least (\d+s)\.$") as refusal:
        schedule("5s")
    least = int(str(refusal.value).split()[-1].rstrip("s."))
    assert schedule(f"{least}s")[0] == "nb"
    shorter = []
    for seconds in range(least, 0, -1):
        with suppress(QbenchError):
            shorter.append(schedule(f"{seconds}s"))
    assert "rf" not in shorter[-1]
    assert len(shorter) < least / 2
    assert len(schedule("1h")) == 5


def test_each_cell_gets_an_equal_share_of_what_is_left():
    times = {"limit": 100, "deadline": 120, "ends": 80, "least": 5, "closing": 2}
    schedule = Schedule(**times, cores=2, order=list("abcde"), n_planned=4)
    slots = list(map(schedule.slot, "abcde"))
    assert [each.share for each in slots] == [2 / 4, 2 / 3, 1, 1, 1]
    # The last one runs only if the others leave time, and then needs its scores too.
    assert [each.aim for each in slots] == [82, 82, 82, 82, 80]
    assert [each.latest for each in slots] == [83, 81, 79, 77, 75]
    assert schedule.slot("finished") is None


def test_a_models_repeats_follow_each_other():
    plan = small_plan(models=["rf", "nb"], protocol={"repeats": 2}, time_limit="1h")
    by_key = {task.key: task.model for task in plan.tasks}
    order = make_schedule(plan, {}, time.time(), cores=1).order
    assert [by_key[key] for key in order] == ["nb", "nb", "rf", "rf"]


@pytest.mark.parametrize("text", ["10", 10, "0s", "ten minutes", "10m later", "-1m", "1:30", "5ms"])
def test_a_time_needs_its_unit(text):
    with pytest.raises(ValueError, match="such as 90s"):
        as_seconds(text)


def test_a_model_is_skipped_above_its_size_limit_until_that_is_lifted():
    plan = small_plan(models=[{"name": "lr", "skip_above_columns": 5}, "nb"])
    assert "13 columns are more than" in run_jobs(plan)["reason"][0]
    assert plan.tasks[0].search_record not in records_to_rebuild(plan)
    assert plan.tasks[0].search_record in records_to_rebuild(small_plan(models=["lr", "nb"]))


def test_networks_are_skipped_until_keras_is_installed(monkeypatch):
    tiny = {"space": {}, "max_train_rows": 50}
    models = [{"name": name, "params": {"epochs": 1, "flip": False}, **tiny} for name in NETWORKS]
    plan = small_plan(datasets=["digits"], models=models)
    with monkeypatch.context() as hidden:
        hidden.setattr("qbench.support.extras.find_spec", lambda name: name != "keras")
        hidden.setitem(sys.modules, "qbench.neural", None)
        check_code(plan)
        scores = run_jobs(plan)
        assert not records_to_rebuild(plan) & {task.search_record for task in plan.tasks}
    assert scores["status"].tolist() == ["skipped"] * 2
    assert all("[networks]" in reason for reason in scores["reason"])
    # Snakemake then runs the other one too, which has the first one's results as its input.
    assert plan.tasks[0].search_record in records_to_rebuild(plan)


def test_forks_keep_the_order_and_pass_errors_on():
    assert list(map_in_forks(lambda a, b: a // b, [(6, n) for n in (1, 2, 3)], 2)) == [6, 3, 2]
    with pytest.raises(ZeroDivisionError):
        list(map_in_forks(lambda a, b: a // b, [(6, 1), (6, 0)], 2))
