import numpy as np
import pytest
from group_rates import INDEPENDENT, is_disturbed, subjects_kept_whole
from sklearn.datasets import load_digits, load_iris, make_blobs

from qbench.grouping.codes import ALWAYS_TRAINS, deal, is_grouped, joined, read_groups
from qbench.grouping.copies import exact_copies, partial_copies
from qbench.grouping.near import near_copies


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_rows_are_left_alone(kind):
    shapes = [(100, 1), (100, 8), (400, 2), (400, 3), (400, 8), (2000, 8)]
    assert [shape for seed, shape in enumerate(shapes) if is_disturbed(kind, *shape, seed)] == []


@pytest.mark.parametrize(("n_columns", "noise"), [(3, 0.01), (5, 0.05), (10, 0.1), (400, 0.3)])
def test_repeated_measurements_are_found(n_columns, noise):
    assert subjects_kept_whole(n_columns, noise, seed=0) >= 0.98


@pytest.mark.parametrize(
    "table",
    [
        load_iris(return_X_y=True),
        load_digits(return_X_y=True),
        make_blobs(600, 5, centers=20, cluster_std=0.01, random_state=0),
    ],
    ids=["iris", "digits", "tight classes"],
)
def test_tight_classes_are_no_copies_but_a_second_export_is(table):
    X, y = table
    assert not is_grouped(joined(near_copies(X, y), partial_copies(X, y)[0]))
    groups = exact_copies(np.r_[X, X], np.r_[y, y])[0].reshape(2, -1)
    assert np.mean(groups[0] == groups[1]) > 0.9


def test_joined_groups_split_neither_grouping():
    groups = joined(np.array([0, 0, 1, 1, 2, 3]), np.array([7, 8, 8, 9, 5, 4]))
    assert groups.tolist() == [0, 0, 0, 0, 1, 2]


@pytest.mark.parametrize("seed", range(30))
def test_dealt_folds_keep_groups_whole_and_leave_every_class_to_train_on(seed):
    rng = np.random.default_rng(seed)
    groups = read_groups(rng.integers(rng.integers(8, 30), size=60), 60)
    y = rng.choice(4, 60, p=[0.6, 0.3, 0.07, 0.03])
    folds = deal(y, groups, 5, np.random.RandomState(seed))
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert (held_out := set(folds) - {ALWAYS_TRAINS})
    assert all(set(y[folds != fold]) == set(y) for fold in held_out)


def test_faulty_groups_are_refused():
    with pytest.raises(ValueError, match=r"shape \(3,\), got \(2,\)"):
        read_groups([1, 2], 3)
    with pytest.raises(ValueError, match="no value in row 1"):
        read_groups(["a", None], 2)


def test_columns_that_decide_the_label_are_no_identifier():
    rng = np.random.default_rng(0)
    first = rng.integers(100, size=5000)
    X = np.column_stack([first, first + rng.integers(3, size=5000), rng.normal(size=5000)])
    assert not is_grouped(partial_copies(X, (first // 25 + X[:, 1] // 70).astype(int) % 2)[0])


@pytest.mark.parametrize(("n_subjects", "n_each"), [(30, 70), (12, 700), (40, [20, 150] * 20)])
def test_subjects_with_many_rows_are_found(n_subjects, n_each):
    rng, subjects = np.random.default_rng(0), np.arange(n_subjects).repeat(n_each)
    X = rng.normal(size=(n_subjects, 8))[subjects] + 0.02 * rng.normal(size=(len(subjects), 8))
    assert near_copies(X, subjects % 2).tolist() == subjects.tolist()
