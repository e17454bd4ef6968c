from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import prepare_splits, small_plan

from qbench.data.dataset import Dataset
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.preparing.split import draw_folds
from qbench.study.training.folds import fold_table, read_folds, subsample
from qbench.study.training.trainer import Trainer
from qbench.support.errors import QbenchError
from qbench.support.files import read_json

Y = np.repeat([0, 1, 2], [150, 45, 5])


def folds(data=None, repeat=0, **protocol):
    name = "heart" if data is None else "cifar10"
    protocol |= {"outer_folds": 5, "inner_folds": 3, "repeats": 2}
    plan = small_plan(datasets=[name], models=["lr", "lenet5"], protocol=protocol)
    data = data or Dataset(np.zeros((200, 1)), Y, list("abc"))
    return read_folds(fold_table(draw_folds(data, plan.datasets[name].splits[repeat])[1]))


def test_nested_folds_are_stratified_partitions():
    outer = folds()
    assert sorted(np.concatenate([fold.test for fold in outer])) == list(range(200))
    for fold in outer:
        assert np.bincount(Y[fold.test]).tolist() == [30, 9, 1]
        assert sorted([*fold.train, *fold.test]) == list(range(200))
        assert sorted(np.concatenate([held for _, held in fold.inner])) == sorted(fold.train)
        assert all(sorted([*kept, *held]) == sorted(fold.train) for kept, held in fold.inner)


def test_a_holdout_is_one_outer_and_one_inner_split():
    (fold,) = folds(holdout_above=199)
    ((train, validation),) = fold.inner
    assert (len(train), len(validation), len(fold.test)) == (136, 24, 40)
    assert sorted([*train, *validation, *fold.test]) == list(range(200))
    assert fold.validation_only.tolist() == sorted(validation)
    assert folds()[0].validation_only.size == 0


def test_a_repeat_draws_new_splits_unless_they_are_fixed():
    assert set(folds()[0].test) != set(folds(repeat=1)[0].test)
    assert set(folds(split_seed=1)[0].test) == set(folds(repeat=1, split_seed=1)[0].test)
    images = Dataset(np.zeros((200, 1, 1, 1)), np.tile([0, 1], 100), list("ab"), n_official_test=20)
    (first,), (second,) = folds(images), folds(images, repeat=1)
    assert first.test.tolist() == second.test.tolist() == list(range(180, 200))
    assert first.inner[0][1].tolist() == second.inner[0][1].tolist()


@pytest.mark.parametrize(
    ("drop_incomplete", "limit", "method"),
    [
        (False, 302, "holdout"),
        (False, 303, "nested_cv"),
        (True, 296, "holdout"),
        (True, 297, "nested_cv"),
    ],
)
def test_the_rows_that_take_part_choose_the_method(drop_incomplete, limit, method):
    heart = {"name": "heart", "drop_incomplete": drop_incomplete}
    plan = small_plan(datasets=[heart], protocol={"holdout_above": limit})
    prepare_splits(plan)
    assert read_json(plan.tasks[0].split.record)["method"] == method


def test_subsamples_are_stratified_and_nested():
    small, large = (subsample(np.arange(200), Y, limit, seed=0) for limit in (10, 80))
    assert np.bincount(Y[large]).tolist() == [60, 18, 2]
    assert set(Y[small]) == {0, 1, 2}
    assert set(small) < set(large)


def test_all_models_get_the_same_rows():
    plan = small_plan(models=["lr", "qmc"], protocol={"max_train_rows": 50})
    prepare_splits(plan)
    trainers = [Trainer(task, IN_PLACE) for task in plan.tasks]
    first, second = (t.limit(t.folds[0], *t.folds[0].inner[0])[0] for t in trainers)
    assert len(first) == 50
    assert first.tolist() == second.tolist()


def own_table(rows, protocol=None, **fields):
    Path("t.csv").write_text("x,patient,y\n" + "".join(f"{x},{p},{y}\n" for x, p, y in rows))
    entry = {"name": "t", "path": "t.csv", "target": "y"} | fields
    return small_plan(datasets=[entry], protocol=protocol or {})


@pytest.mark.parametrize("stratify", [True, False, "per_class"])
@pytest.mark.parametrize("holdout_above", [0, 1000])
def test_a_groups_rows_stay_together(holdout_above, stratify):
    patients = np.random.default_rng(0).integers(0, 60, 300)
    rows = [(i / 7, f"p{p}", "ab"[int(p % 4 == 0)]) for i, p in enumerate(patients)]
    protocol = {"holdout_above": holdout_above, "stratify": stratify, "outer_folds": 5}
    plan = own_table(rows, protocol, group="patient")
    prepare_splits(plan)
    table = pd.read_parquet(plan.tasks[0].split.table)
    assert len(set(zip(table["group"], patients[table["row"]], strict=True))) == len(set(patients))
    for fold in read_folds(table):
        assert sorted([*fold.train, *fold.test]) == list(range(300))
        assert 30 <= len(fold.test) <= 90
        for kept, held in [(fold.train, fold.test), *fold.inner]:
            assert not set(patients[kept]) & set(patients[held])
        if stratify:
            assert np.mean(patients[fold.test] % 4 == 0) == pytest.approx(0.25, abs=0.1)


def test_without_groups_each_labelled_row_is_its_own():
    plan = own_table([(i / 7, "p", ["a", "b", ""][i % 3]) for i in range(30)])
    prepare_splits(plan)
    table = pd.read_parquet(plan.tasks[0].split.table)
    assert table["group"].equals(table["row"])
    assert set(table["row"]) == {i for i in range(30) if i % 3 < 2}


def test_a_class_within_one_group_is_warned_of():
    rows = [(i / 7, f"p{i // 6}", "c" if i < 6 else "ab"[i % 2]) for i in range(90)]
    plan = own_table(rows, group="patient")
    prepare_splits(plan)
    (warning,) = read_json(plan.tasks[0].split.record)["dataset"]["warnings"]
    assert "no training row of the class 'c'" in warning


@pytest.mark.parametrize(
    ("fields", "labels", "message"),
    [
        ({}, "aaaaaabb", "too few rows to split: 8 in all, and 2 of class 'b'"),
        ({"group": "patient"}, "a" * 10 + "b" * 10, "too few groups to split: 2 in all"),
    ],
)
def test_too_few_rows_are_explained(fields, labels, message):
    with pytest.raises(QbenchError, match=message):
        prepare_splits(own_table([(i / 7, y, y) for i, y in enumerate(labels)], **fields))


def test_respelling_a_path_changes_no_task():
    rows = [(1, "p", "a")]
    paths = ("t.csv", "./t.csv", str(Path("t.csv").absolute()), f"../{Path.cwd().name}/t.csv")
    first, *others = (own_table(rows, path=path).tasks for path in paths)
    assert others == [first] * 3
    Path("copy.csv").write_text(Path("t.csv").read_text())
    assert own_table(rows, path="copy.csv").tasks[0].key == first[0].key
    assert own_table(rows, reading={"missing": ["p"]}).tasks[0].key != first[0].key
