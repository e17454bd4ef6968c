from pathlib import Path

import pytest
import yaml
from support import ROOT, make_plan, overlay, read_yaml, run_jobs, small_plan

from qbench.orchestration.model_checks import check_code
from qbench.study.plan import keys
from qbench.support.errors import QbenchError
from qbench.support.files import read_catalog
from qbench.verdicts.options import built_in_metrics

STUDIES = sorted((ROOT / "studies").glob("*.yaml"))


def recipe(entry, dataset="heart"):
    return small_plan(datasets=[dataset], models=[entry]).tasks[0].recipe


def changed_cells(before, after):
    old = {task.label: task.key for task in before.tasks}
    return {task.label for task in after.tasks if old.get(task.label) != task.key}


def test_the_default_study():
    plan = make_plan(read_yaml("config.yaml"))
    assert [len(dataset.cells) for dataset in plan.datasets.values()] == [16] * 5 + [3] * 2
    assert len({model.color for model in plan.model_entries.values()}) == 18


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_a_shipped_study_states_every_key(path):
    study = read_yaml(path)
    assert overlay(read_yaml("config.yaml"), study) == study
    assert make_plan(study).config.name == path.stem


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"modles": ["lr"]}, r"unknown key 'modles', set to \['lr'\]. Did you mean 'models'"),
        (
            {"search": {"trails": 5}},
            "search: unknown key 'trails', set to 5. Did you mean 'trials'",
        ),
        ({"search": {"trials": 0}}, "search.trials: .* greater than 0, got 0"),
        ({"search": {"sampler": "tep"}}, "search.sampler: .*'tpe'.* got 'tep'"),
        ({"models": ["kmq"]}, "models: unknown name 'kmq'. Did you mean 'kqm'"),
        ({"datasets": ["hart"]}, "Did you mean 'heart'"),
        ({"models": ["lr", "lr"]}, "listed twice"),
        ({"models": "lr"}, "models: .* list"),
        ({"name": "../up"}, "name: .* only letters"),
        ({"models": [{"name": "lr", "parms": {}}]}, "models.lr: unknown key 'parms'"),
        ({"models": [{"name": "lr", "search": {"trails": 2}}]}, "models.lr.search: unknown key"),
        ({"models": [{"name": "lr", "space": {"C": {"float": [2, 1]}}}]}, "space.C: the low end"),
        ({"models": [{"name": "lr", "per_dataset": {"haert": {}}}]}, "Did you mean 'heart'"),
        ({"models": [{"name": "lr", "params": {"c": 1}}]}, "models.lr: .* no argument 'c'"),
        ({"models": [{"name": "x", "estimator": "no.Such"}]}, "no.Such cannot be imported"),
        ({"models": [{"name": "x", "estimator": "sklearn.svm.LinearSVC"}]}, "no predict_proba"),
        ({"datasets": [{"name": "x", "path": "x.csv", "target": "y"}]}, "no file .*x.csv"),
        ({"datasets": ["digits"]}, "No model of this study suits"),
        ({"datasets": ["digits"], "models": ["lenet5_qmdm"]}, "'lenet5' must be in `models`"),
        (
            {"datasets": ["digits"], "models": [{"name": "lenet5", "refit": True}, "lenet5_qmdm"]},
            "set `refit: false`",
        ),
    ],
)
def test_mistakes_are_named_before_any_job(changes, message):
    with pytest.raises(QbenchError, match=message):
        check_code(small_plan(**changes))


def test_a_fixed_value_leaves_the_search_and_a_searched_one_the_params():
    fixed = recipe({"name": "svm_rbf", "params": {"C": "1e-3"}})
    assert (fixed.params, list(fixed.space)) == ({"C": 0.001, "kernel": "rbf"}, ["gamma"])
    searched = recipe({"name": "svm_rbf", "space": {"kernel": {"choice": ["rbf", "poly"]}}})
    assert (searched.params, list(searched.space)) == ({}, ["kernel"])


def test_a_users_value_beats_the_catalogs_value_for_one_data_set():
    params = recipe({"name": "lenet5", "params": {"epochs": 1}}, "cifar10").params
    assert (params["epochs"], params["flip"]) == (1, True)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"metrics": {"n_bins": 5}, "offline": False}, set()),
        ({"models": [{"name": "lr", "title": "Logit", "resources": {"mem_mb": 9}}]}, set()),
        ({"models": ["nb", "lr"]}, {"heart × nb"}),
        ({"datasets": ["glass", "heart"], "models": ["lr"]}, {"glass × lr"}),
        ({"protocol": {"repeats": 2}, "models": ["lr"]}, {"heart × lr r1"}),
        ({"search": {"trials": 4}}, {"heart × lr"}),
        ({"seed": 1}, {"heart × lr", "heart × dt"}),
    ],
)
def test_an_edit_changes_the_keys_of_the_cells_that_it_affects(changes, expected):
    models = {"models": ["lr", {"name": "dt", "space": {}}]}
    assert changed_cells(small_plan(**models), small_plan(**models | changes)) == expected


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ({"outer_folds": 4}, {"heart × lr"}),
        ({"test_size": 0.3}, {"adult × lr", "digits × lenet5"}),
        ({"holdout_above": 20_000}, set()),
        ({"holdout_above": 40_000}, {"adult × lr"}),
    ],
)
def test_a_protocol_key_changes_the_data_sets_that_use_it(protocol, expected):
    study = {"datasets": ["heart", "adult", "digits", "cifar10"], "models": ["lr", "lenet5"]}
    assert changed_cells(small_plan(**study), small_plan(**study, protocol=protocol)) == expected


def test_dropping_another_column_keeps_glasss_id_out():
    plan = small_plan(datasets=[{"name": "glass", "drop": ["barium"]}])
    assert plan.datasets["glass"].data.source.drop == ["id", "barium"]


def test_params_reach_a_job_unchanged():
    params = {"C": float("inf"), "class_weight": {0: 1, 1: 5}, "max_iter": 9}
    (task,) = small_plan(models=[{"name": "lr", "params": params}]).tasks
    assert task.model_validate_json(task.model_dump_json()).recipe.params == params


def test_a_changed_backbone_changes_the_model_that_uses_it():
    def plan(epochs):
        models = ["lenet5_qmdm", {"name": "lenet5", "params": {"epochs": epochs}}]
        return small_plan(datasets=["digits"], models=models)

    assert changed_cells(plan(1), plan(2)) == {"digits × lenet5", "digits × lenet5_qmdm"}


def test_changed_data_changes_its_cells():
    plans = []
    for text in ("x,y\n1,a\n", "x,y\n2,a\n"):
        Path("t.csv").write_text(text)
        plans.append(small_plan(datasets=["heart", {"name": "t", "path": "t.csv", "target": "y"}]))
    assert changed_cells(*plans) == {"t × lr"}


@pytest.mark.parametrize(
    ("group", "name", "retrained", "is_scored_again"),
    [
        ("classes", "KQM", {"kqm"}, True),
        ("steps", "preprocess", {"kqm", "qmc", "lr"}, True),
        ("steps", "split", {"kqm", "qmc", "lr"}, True),
        ("steps", "train", {"kqm", "qmc", "lr"}, True),
        ("steps", "evaluate", set(), True),
        ("classes", "Isotonic", set(), True),
        ("classes", "Platt", set(), False),
        ("steps", "report", set(), False),
        ("metrics", "ece", set(), True),
        # The objective of the searches. This QMC has none.
        ("metrics", "log_loss", {"kqm", "lr"}, True),
    ],
)
def test_a_raised_version_reruns_what_depends_on_it(
    group, name, retrained, is_scored_again, monkeypatch
):
    study = {"models": ["kqm", {"name": "qmc", "space": {}}, "lr"], "calibrators": ["isotonic"]}
    before = small_plan(**study)
    if group == "metrics":
        raised = built_in_metrics()[name].model_copy(update={"version": 99})
        monkeypatch.setitem(built_in_metrics(), name, raised)
    else:
        monkeypatch.setitem(read_catalog(keys.VERSIONS)[group], name, 99)
    after = small_plan(**study)
    assert changed_cells(before, after) == {f"heart × {model}" for model in retrained}
    assert (before.datasets["heart"].key != after.datasets["heart"].key) == is_scored_again


def test_the_resolved_config_runs_the_same_study():
    own = {"name": "nb", "per_dataset": {"glass": {"params": {"var_smoothing": 0.1}}}}
    plan = small_plan(
        datasets=["heart", "glass"], models=["dt", own, {"name": "qmc", "base": "lr"}]
    )
    run_jobs(plan)
    again = make_plan(yaml.safe_load((plan.folder / "study.yaml").read_text()))
    assert [task.key for task in again.tasks] == [task.key for task in plan.tasks]
