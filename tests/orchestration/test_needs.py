"""What jobs ask of a scheduler follows the size of the data, and covers what was measured."""

from pathlib import Path

import numpy as np
from support import prepare_splits, read_yaml, small_plan

from qbench.data.dataset import Dataset
from qbench.orchestration.budget.needs import Need, Needs
from qbench.orchestration.budget.size import read_size
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.records import DataRecord, SplitRecord
from qbench.study.steps.preparing.preprocess import preprocess
from qbench.study.steps.preparing.split import split


def needs_of_a_table(n_rows, n_columns, n_classes, key=None, **changes):
    Path("table.csv").write_text("x,y\n")
    plan = small_plan(datasets=[{"name": "t", "path": "table.csv", "target": "y"}], **changes)
    columns = {f"x{i}": None for i in range(n_columns)}
    one_row = Dataset(np.zeros((1, n_columns)), np.zeros(1, int), ["a"] * n_classes, columns)
    described, task = one_row.describe() | {"n_rows": n_rows}, plan.tasks[0].split
    counts = {"n_inner_splits": 1, "n_test": n_rows // 5}
    record = SplitRecord(key=key or task.key, dataset=described, method="holdout", **counts)
    record.write(task.record)
    DataRecord(key=key or task.data.key, dataset=described).write(task.data.record)
    return Needs(plan), plan


def test_the_size_is_guessed_until_the_data_set_is_read():
    plan = small_plan()
    task = plan.tasks[0].split
    guess = read_size(task, Path())
    assert (guess.n_rows, guess.is_final) == (303, False)

    prepare_splits(plan)
    size = read_size(task, Path())
    assert (size.n_rows, size.n_values, size.n_classes, size.n_inner_splits) == (303, 13, 2, 4)
    # The encoder makes at most 27 columns of Heart.
    assert size.width >= 27


def test_a_stale_record_gives_no_size():
    _, plan = needs_of_a_table(10**6, 50, 2, key="stale")
    assert read_size(plan.tasks[0].split, Path()).n_rows == 10_000


def test_a_large_table_gets_more_than_it_was_measured_to_take():
    needs, plan = needs_of_a_table(500_000, 50, 2)
    train, search = needs.train(plan.tasks[0]), needs.search(plan.tasks[0])
    assert 2500 < train.mem_mb < 2 * 2500
    # A search's rows are limited.
    assert search.minutes < train.minutes

    needs, plan = needs_of_a_table(5_000_000, 10, 10)
    assert needs.evaluate(plan.datasets["t"]).mem_mb > 2 * 1100


def test_a_models_own_numbers_replace_the_estimates():
    model = {"name": "lr", "resources": {"mem_mb": 750, "minutes_per_trial": 10}}
    needs, plan = needs_of_a_table(500_000, 50, 2, models=[model], search={"trials": 5})
    assert needs.search(plan.tasks[0]) == Need(750, 2 + 50)
    assert needs.train(plan.tasks[0]) == Need(750, 2 + 30)


def test_slow_models_and_large_tables_go_first():
    plan = small_plan(datasets=["heart", "adult"], models=["nb", "rf"])
    order = [task.label for task in sorted(plan.tasks, key=Needs(plan).effort, reverse=True)]
    assert order == ["adult × rf", "heart × rf", "adult × nb", "heart × nb"]


def test_the_full_studys_searches_on_adult_fit_in_half_a_day_with_time_to_spare():
    models = {"mlp1": 3.6, "svm_rbf": 6.3}  # the hours in docs/cluster.md
    plan = small_plan(
        **read_yaml("studies/full.yaml") | {"datasets": ["adult"], "models": [*models]}
    )
    preprocess(plan.tasks[0].split.data, IN_PLACE)
    split(plan.tasks[0].split, IN_PLACE)
    for model, hours in models.items():
        asked = Needs(plan).search(plan.datasets["adult"].cells[model][0])
        assert 1.5 * hours < asked.minutes / 60 < 13
