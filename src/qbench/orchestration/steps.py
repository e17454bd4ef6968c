"""Each step of the workflow: its function, its record and key, and what it asks of a scheduler.

A rule names the step's files, and takes all else from here. So does the check for stale results.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from qbench.orchestration.budget.needs import Need, Needs
from qbench.report.contents import figures_record
from qbench.study.plan.planning import Plan

Scope = Literal["data", "split", "cell", "dataset", "study"]
# From the plan and a job's task, to the job's record and the key that it must have.
Result = Callable[[Plan, Any], tuple[Path, str]]


class Step(NamedTuple):
    """It has a job for each task of its `scope`. `function` is an import path below `qbench`."""

    scope: Scope
    function: str
    need: Callable[[Needs, Any], Need]
    result: Result | None


def _own(record: str = "record", key: str = "key") -> Result:
    return lambda _, task: (getattr(task, record), getattr(task, key))


def _of_study(step: str) -> Result:
    return lambda plan, _: (plan.record(step), plan.keys[step])


STEPS = {
    "download": Step(
        "data", "study.steps.download:download", Needs.download, _own("download_record")
    ),
    "preprocess": Step("data", "study.steps.preprocess:preprocess", Needs.preprocess, _own()),
    "embed": Step("data", "study.steps.embed:embed", Needs.embed, _own()),
    "split": Step("split", "study.steps.split:split", Needs.split, _own()),
    "join_splits": Step(
        "dataset",
        "study.steps.split:join_splits",
        Needs.evaluate,
        lambda _, dataset: (dataset.all_splits.with_suffix(".json"), dataset.splits[-1].key),
    ),
    "subgroups": Step(
        "dataset",
        "study.steps.subgroups:subgroups",
        Needs.subgroups,
        _own("subgroups_record", "subgroups_key"),
    ),
    "search": Step("cell", "study.steps.search:search", Needs.search, _own("search_record")),
    "train": Step("cell", "study.steps.train:train", Needs.train, _own()),
    "ensemble": Step("cell", "study.steps.ensemble:ensemble", Needs.ensemble, _own()),
    "evaluate": Step("dataset", "study.steps.evaluate:evaluate", Needs.evaluate, _own()),
    "importance": Step(
        "dataset",
        "study.steps.importance:importance",
        Needs.importance,
        _own("importance_record", "importance_key"),
    ),
    "shift": Step(
        "dataset", "study.steps.shift:shift", Needs.shift, _own("shift_record", "shift_key")
    ),
    "aggregate": Step(
        "study", "study.steps.aggregate:aggregate", Needs.aggregate, _of_study("aggregate")
    ),
    "figures": Step(
        "dataset",
        "report.build:figures",
        Needs.figures,
        lambda plan, dataset: (figures_record(plan.folder, dataset.name), plan.keys["report"]),
    ),
    "report": Step("study", "report.build:report", Needs.report, _of_study("report")),
    "track": Step("study", "tracking.sync:track", Needs.track, _of_study("track")),
    # The key of a saved model depends on the scores, so its job decides whether it is current.
    "finalize": Step("cell", "saved.finalize:finalize", Needs.finalize, None),
}


def tasks_of(plan: Plan, scope: Scope) -> list[Any]:
    datasets = list(plan.datasets.values())
    by_scope: dict[Scope, list[Any]] = {
        "data": [data for each in datasets for data in (each.data, each.foreign) if data],
        "split": [split for dataset in datasets for split in dataset.splits],
        "cell": plan.tasks,
        "dataset": datasets,
        "study": [plan],
    }
    return by_scope[scope]


def expected_keys(plan: Plan) -> dict[Path, str]:
    """Each record that the study's jobs may write, with the key that it must have."""
    return dict(
        step.result(plan, task)
        for step in STEPS.values()
        if step.result
        for task in tasks_of(plan, step.scope)
    )
