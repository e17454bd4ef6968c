from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support import prepare_splits, run_jobs, small_plan

from qbench.study.config.settings import Dimension, Search
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.search import search
from qbench.study.training.sampling import Sampler
from qbench.support.errors import QbenchError, describe
from qbench.support.files import read_json

SPACE = {"x": Dimension(float=(0.001, 1000), log=True), "k": Dimension(choice=[[1], [2, 3]])}


def explore(kind, trials, seed=0, space=SPACE):
    options = Search(trials=trials, sampler=kind, objective="brier", max_rows=None)
    sampler, settings = Sampler(space, options, seed), []
    for _ in range(sampler.n_trials):
        point = sampler.ask()
        settings.append(sampler.setting(point))
        sampler.tell(point, abs(np.log10(point["x"]) - 1))
    return settings


def searched(**changes):
    plan = small_plan(**changes)
    prepare_splits(plan)
    search(plan.tasks[0], IN_PLACE)
    return pd.read_csv(plan.tasks[0].trials)


def test_tpe_homes_in_where_random_search_does_not():
    def late_distance(kind):
        late = [setting["x"] for seed in range(4) for setting in explore(kind, 30, seed)[20:]]
        return np.median(np.abs(np.log10(late) - 1))

    assert late_distance("tpe") < late_distance("random") / 2


def test_a_grid_fills_the_budget_evenly():
    grid = explore("grid", 7)
    assert [setting["x"] for setting in grid] == pytest.approx([0.001, 0.001, 1, 1, 1000, 1000])
    assert [setting["k"] for setting in grid] == [[1], [2, 3]] * 3


def test_a_grid_above_the_budget_is_sampled_without_repeats():
    values = [s["x"] for s in explore("grid", 5, space={"x": Dimension(int=(2, 47), points=16)})]
    assert len(set(values)) == 5
    assert set(values) < set(range(2, 48, 3))


@pytest.mark.parametrize(("objective", "best"), [("log_loss", min), ("accuracy", max)])
@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_the_best_trial_is_chosen(sampler, objective, best):
    trials = searched(search={"sampler": sampler, "objective": objective})
    for _, fold in trials.groupby("fold"):
        assert len(fold) == 3
        assert fold[fold["chosen"]]["value"].tolist() == [best(fold["value"])]


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_a_stopped_search_resumes_from_its_last_trial(sampler):
    space = {"C": {"float": [0.001, 100], "log": True}}
    model = {"name": "m", "estimator": "faulty.Moody", "params": {"fault": "stops"}, "space": space}
    study = {"models": [model], "search": {"trials": 8, "sampler": sampler}}
    Path("stops").write_text("11")
    with pytest.raises(KeyboardInterrupt):
        searched(**study)
    Path("stops").unlink()
    resumed = searched(**study)
    # 2 outer folds × 8 trials × 2 inner folds, and the two fits of the trial that was cut off.
    assert Path("fits").stat().st_size == 32 + 2

    uninterrupted = searched(**study)
    assert Path("fits").stat().st_size == 32 + 2 + 32
    assert uninterrupted.drop(columns="seconds").equals(resumed.drop(columns="seconds"))


def test_an_impossible_setting_does_not_end_the_search():
    model = {"name": "knn", "space": {"n_neighbors": {"choice": [5000, 5]}}}
    trials = searched(models=[model], search={"sampler": "grid"})
    assert trials["chosen"].tolist() == [False, True] * 2
    assert "n_neighbors" in trials["error"][0]


def test_a_search_whose_trials_all_fail_says_why_and_starts_afresh():
    model = {"name": "m", "estimator": "faulty.Moody", "space": {"C": {"float": [1, 2]}}}
    Path("raises").touch()
    with pytest.raises(QbenchError, match=r"All 3 trials failed\. The first: RuntimeError: out of"):
        searched(models=[model])
    Path("raises").unlink()
    assert searched(models=[model])["value"].notna().all()


def test_an_explicit_seed_wins_over_the_derived_ones():
    plan = small_plan(models=["dt", {"name": "one", "base": "dt", "params": {"random_state": 7}}])
    run_jobs(plan)
    derived, explicit = (
        {fold["params"]["random_state"] for fold in read_json(task.record)["folds"]}
        for task in plan.tasks
    )
    assert (len(derived), explicit) == (2, {7})


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ResourceExhaustedError", "OOM when allocating tensor with shape[256,6,28,28]"),
        ("InternalError", "Failed copying input tensor: Dst tensor is not initialized."),
        ("JaxRuntimeError", "RESOURCE_EXHAUSTED: Out of memory while trying to allocate"),
        ("OutOfMemoryError", "CUDA out of memory. Tried to allocate 20.00 MiB"),
        ("RuntimeError", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"),
        ("XGBoostError", "std::bad_alloc: cudaErrorMemoryAllocation"),
    ],
)
def test_a_gpu_out_of_memory_scores_no_setting(name, words, monkeypatch):
    error, fit, calls = type(name, (Exception,), {})(words), LogisticRegression.fit, count()

    def fail_once(model, X, y):
        if next(calls) == 2:
            raise error
        return fit(model, X, y)

    monkeypatch.setattr(LogisticRegression, "fit", fail_once)
    with pytest.raises(type(error)):
        searched()
    assert "ran out of memory" in describe(error)
    assert searched()["value"].notna().all()
