"""The table of steps, and the checks before a run."""

import pkgutil

import pytest
from support import customers, small_plan

from qbench.orchestration.budget.needs import Needs
from qbench.orchestration.model_checks import check_study
from qbench.orchestration.steps import STEPS, function_of, tasks_of


@pytest.mark.parametrize("step", STEPS)
def test_a_step_has_its_function_and_its_resources(step):
    plan = small_plan(datasets=[{"name": "heart", "shift": True}])
    assert callable(pkgutil.resolve_name(function_of(step)))
    assert getattr(Needs(plan), step)(tasks_of(plan, STEPS[step].scope)[0]).mem_mb >= 200


def test_a_users_table_is_parsed_once(monkeypatch):
    customers().to_csv("t.csv", index=False)
    plan = small_plan(datasets=[{"name": "t", "path": "t.csv", "target": "Churn"}])
    parsed = check_study(plan, is_own_run=True)
    monkeypatch.delattr("qbench.study.steps.preparing.checks.read_dataset")
    assert check_study(plan, is_own_run=True) == parsed
    assert parsed["t"].dataset["n_rows"] == 120
