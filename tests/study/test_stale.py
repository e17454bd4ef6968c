"""What becomes of results and saved models when a package or the data changes."""

import io
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, customers, qbench, run_jobs, small_plan

from qbench.api.models import check_against_study
from qbench.support.files import read_json, write_json

OWN = {"name": "own", "estimator": "lab_models.Centroids"}
TABLE = [{"name": "t", "path": "t.csv", "target": "Churn"}]
SAVED = Path("results/small/models/t/lr")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return a function that lays out a package as pip does, under another name than its own."""
    site = tmp_path / "site"

    def install(version, more_code=""):
        shutil.rmtree(site, ignore_errors=True)
        (info := site / f"lab_tools-{version}.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: lab-tools\nVersion: {version}\n")
        (info / "top_level.txt").write_text("lab_models\n")
        (site / "lab_models").mkdir()
        code = [(ROOT / "tests" / name).read_text() for name in ("own_model.py", "own_scoring.py")]
        (site / "lab_models/__init__.py").write_text("\n".join([*code, more_code]))

    install("1.0")
    monkeypatch.syspath_prepend(site)
    yield install
    sys.modules.pop("lab_models", None)


def keys(plan):
    return {task.model: task.key for task in plan.tasks}


def changed(before, after):
    return {model for model, key in keys(before).items() if keys(after)[model] != key}


def test_an_upgrade_reruns_the_cells_of_the_models_that_use_the_package(install):
    Path("mine.py").write_text("import numpy\nfrom lab_models import Centroids\n")
    models = ["lr", OWN, {"name": "wrapped", "estimator": "mine.py:Centroids"}, "ensemble"]
    first = small_plan(models=models)
    assert {name for found in first.packages.values() for name in found} == {"lab_models"}
    install("1.0")
    assert not changed(first, small_plan(models=models))
    for upgrade in (("1.1",), ("1.0", "EDITED = True")):
        install(*upgrade)
        assert changed(first, small_plan(models=models)) == {"own", "wrapped", "ensemble"}


@pytest.mark.parametrize(
    "study",
    [
        {"metrics": {"extra": [{"name": "spherical", "function": "lab_models.spherical"}]}},
        {"calibrators": [{"name": "shrink", "estimator": "lab_models.Shrink"}]},
    ],
)
def test_an_upgrade_of_a_metric_or_calibrator_only_scores_again(install, study):
    before = small_plan(**study)
    install("1.1")
    after = small_plan(**study)
    assert after.tasks == before.tasks
    assert after.datasets["heart"].key != before.datasets["heart"].key


def test_a_final_model_is_not_fitted_with_a_package_that_has_changed(install, no_mlflow):
    customers().to_csv("t.csv", index=False)
    run_jobs(small_plan(datasets=TABLE, models=[OWN]))
    install("1.1")
    qbench("predict", ".", "t.csv", error="package of lab_models.Centroids has changed")


def predicted(folder):
    return pd.read_csv(io.StringIO(qbench("predict", folder, "new.csv", "--out", "-")))


@pytest.fixture
def first_answer(no_mlflow):
    customers().to_csv("t.csv", index=False)
    customers(20, seed=1).to_csv("new.csv", index=False)
    run_jobs(small_plan(datasets=TABLE))
    return predicted(".")


def test_a_model_of_earlier_data_is_refused_in_the_study_and_never_lost(first_answer):
    assert predicted(SAVED).equals(first_answer)
    customers(seed=2).to_csv("t.csv", index=False)
    run_jobs(small_plan(datasets=TABLE))
    for command in ("predict", "monitor"):
        qbench(command, SAVED, "new.csv", error="was fitted on other data than its study has now")
    assert predicted(shutil.copytree(SAVED, "copy")).equals(first_answer)

    assert not (second_answer := predicted(".")).equals(first_answer)
    assert predicted(SAVED).equals(second_answer)
    assert predicted("results/small/earlier-models/t/lr.1").equals(first_answer)


@pytest.mark.parametrize("change", ["setting", "model", "data"])
def test_any_other_outdated_model_says_so(first_answer, capsys, change):
    check_against_study(SAVED)
    assert "earlier run" not in capsys.readouterr().err
    models = {"setting": {"name": "lr", "params": {"C": 1e-3}}, "model": "nb", "data": "lr"}
    if change == "data":
        # Earlier releases did not store which data a model had.
        record = read_json(SAVED / "model.json")
        del record["data_key"]
        write_json(SAVED / "model.json", record)
        customers(seed=2).to_csv("t.csv", index=False)
    run_jobs(small_plan(datasets=TABLE, models=[models[change]]))
    check_against_study(SAVED)
    assert "is from an earlier run" in capsys.readouterr().err
