import inspect
import json
import sys

import numpy as np
import pandas as pd
import pytest
import skops.io
from c45_against_weka import FIXTURE, PRINTED_PRECISION, Fold, run_c45
from numpy.testing import assert_allclose, assert_array_equal
from sampling import not_copies
from scipy.stats import binom, norm
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks

from qbench.classical import C45
from qbench.classical.c45 import splitting
from qbench.classical.c45.growing import expected_errors

J48 = json.loads(FIXTURE.read_text())
SUNNY, OVERCAST, RAIN = 0, 1, 2


def weather():
    """Quinlan's 14 days: outlook, temperature, humidity, wind, and whether to play."""
    X = [
        [SUNNY] * 5 + [OVERCAST] * 4 + [RAIN] * 5,
        [75, 80, 85, 72, 69, 72, 83, 64, 81, 71, 65, 75, 68, 70],
        [70, 90, 85, 95, 70, 90, 78, 65, 75, 80, 70, 80, 80, 96],
        [1, 1, 0, 0, 0, 1, 0, 1, 0, 1, 1, 0, 0, 0],
    ]
    return np.array(X, float).T, list("ynnnyyyyynnyyy")


def fit_groups(groups, **options):
    """Fit on categories alone. `groups` maps a row to the labels of its copies."""
    X = [row for row, labels in groups.items() for _ in labels]
    model = C45(categorical_features=range(len(X[0])), **options)
    return model.fit(X, list("".join(groups.values())))


def fit_line(labels, **options):
    return C45(confidence=None, **options).fit(np.arange(len(labels))[:, None], list(labels))


@parametrize_with_checks([C45()], expected_failed_checks=not_copies)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("case", J48)
def test_it_agrees_with_wekas_j48(case):
    table, variant = case.split()
    n_nodes, proba, _ = run_c45(Fold.of(table, variant, 0), variant)
    assert n_nodes == J48[case]["n_nodes"]
    expected = J48[case]["proba"]
    assert_allclose(proba[: len(expected)], expected, rtol=0, atol=PRINTED_PRECISION)


@pytest.mark.parametrize("categorical", [[0, 3], [True, False, False, True]])
def test_the_weather_tree(categorical):
    # The sunny days' humidity is cut between 70 and 85, at the 75 of an overcast day.
    tree = C45(categorical_features=categorical).fit(*weather())
    assert tree.to_text(["outlook", "temperature", "humidity", "wind"]).splitlines() == [
        "outlook = 0",
        "|   humidity <= 75: y (2/0)",
        "|   humidity > 75: n (3/0)",
        "outlook = 1: y (4/0)",
        "outlook = 2",
        "|   wind = 0: y (3/0)",
        "|   wind = 1: n (2/0)",
    ]


@pytest.mark.parametrize("unknown", [np.nan, 7, -1])
def test_a_row_without_a_known_level_takes_all_branches(unknown):
    tree = C45(categorical_features=[0, 3]).fit(*weather())
    proba = tree.predict_proba([[unknown, 70, 90, 0], [SUNNY, 70, np.nan, 0]])
    assert_allclose(proba, [[5 / 14, 9 / 14], [3 / 5, 2 / 5]])


def test_a_training_row_without_a_value_is_shared_out():
    # The branches hold 6 and 3 rows, so they get 2/3 and 1/3 of the last one.
    tree = fit_groups({(0,): "aaaaaa", (1,): "bbb", (np.nan,): "b"})
    assert_allclose(tree.tree_.counts, [[6, 4], [6, 2 / 3], [0, 10 / 3]])
    assert_allclose(tree.predict_proba([[0], [np.nan]]), [[0.9, 0.1], [0.6, 0.4]])


def test_the_m_estimate():
    # 2 sunny dry days, all played, and a pseudo-count of 14, of which 9 are played.
    tree = C45(categorical_features=[0, 3], m=14).fit(*weather())
    assert_allclose(tree.predict_proba([[SUNNY, 70, 70, 0]]), [[5 / 16, 11 / 16]])


def test_a_branch_without_rows_predicts_as_its_parent():
    groups = {(0, 0): "aaa", (0, 1): "bb", (1, 0): "ccc", (1, 1): "ccc", (1, 2): "c"}
    tree = fit_groups(groups)
    assert "|   x1 = 2: a (0/0)" in tree.to_text()
    assert_allclose(tree.predict_proba([[0, 2]]), [[3 / 5, 2 / 5, 0]])


def test_the_best_ratio_wins_among_the_splits_of_average_gain():
    # Gain and ratio: x0 has 1 and 0.5, x1 has 0.549 and 0.575, and x2 has 0 and 0.
    x0 = [0] * 4 + [1] * 4 + [2] * 4 + [3] * 4
    X, y = np.column_stack([x0, [0] * 6 + [1] * 10, [0, 1] * 8]), [0] * 8 + [1] * 8
    # x2 lowers the average gain from 0.774 to 0.516, which lets x1 compete.
    for width, winner in [(2, 0), (3, 1)]:
        tree = C45(categorical_features=range(width), confidence=None).fit(X[:, :width], y)
        assert tree.tree_.column[0] == winner


def test_a_threshold_must_gain_more_than_it_costs_to_name():
    # Of 3 possible cuts in aaabab, the best saves 6 H(1/3) - 3 H(1/3) = 2.75 bits > log2(3).
    assert fit_line("aaabab").to_text() == "x0 <= 2: a (3/0)\nx0 > 2: b (3/1)"
    # Of 3 in ababab, the best saves 6 - 6 H(1/3) = 0.49 bits, and would fix one error.
    assert fit_line("ababab").to_text() == "all rows: a (6/3)"


@pytest.mark.parametrize(("min_cases", "n_nodes"), [(3, 4), (3.5, 1)])
def test_two_branches_need_the_minimum_of_cases(min_cases, n_nodes):
    tree = fit_groups({(0,): "aaaaa", (1,): "bbb", (2,): "b"}, min_cases=min_cases)
    assert len(tree.node_proba_) == n_nodes


def test_a_split_that_fixes_no_error_is_collapsed():
    tree = fit_groups({(0,): "aaaaaa", (1,): "aaabb"}, confidence=None)
    assert tree.to_text() == "all rows: a (11/2)"


def test_the_error_estimate_solves_its_equations():
    clean = expected_errors(np.array([6, 0]), 0.25)
    assert binom.pmf(0, 6, clean / 6) == pytest.approx(0.25)
    limit = expected_errors(np.array([13, 3]), 0.1)
    assert norm.cdf(3.5, limit, np.sqrt(limit * (1 - limit / 16))) == pytest.approx(0.1)


@pytest.mark.parametrize(("confidence", "n_nodes"), [(0.25, 1), (None, 4)])
def test_pruning_removes_a_leaf_of_one_row(confidence, n_nodes):
    # The leaves expect 6 × 0.206 + 9 × 0.143 + 0.75 = 3.27 errors, and one leaf 2.48.
    tree = fit_groups({(0,): "a" * 6, (1,): "a" * 9, (2,): "b"}, confidence=confidence)
    assert len(tree.node_proba_) == n_nodes


@pytest.mark.parametrize(
    ("subtree_raising", "root", "leaf_sizes"),
    [(False, 0, [12, 6, 6, 6, 4]), (True, 1, [6, 6, 6, 16])],
)
def test_a_raised_branch_takes_in_its_siblings_rows(subtree_raising, root, leaf_sizes):
    # x0 wins the root, by a ratio of 0.59 to 0.54, since x2 lowers the average gain. With x1 there,
    # the pure leaves of 12 and 4 rows become one, which expects 1.33 errors and not 1.31 + 1.17.
    half = {(0, 0): "aaa", (0, 1): "aaa", (0, 2): "aaa", (0, 3): "bb", (1, 3): "bbbbbb"}
    groups = {(*row, x2): labels for row, labels in half.items() for x2 in (0, 1)}
    tree = fit_groups(groups, subtree_raising=subtree_raising).tree_
    assert tree.column[0] == root
    assert list(tree.counts[tree.n_children == 0].sum(axis=1)) == leaf_sizes


def test_units_and_blocks_change_nothing(monkeypatch):
    X, y = make_classification(150, flip_y=0.2, random_state=0)
    X = X.round(1)
    expected = C45().fit(X[:100], y[:100]).predict_proba(X)
    monkeypatch.setattr(splitting, "BLOCK_CELLS", 600)
    X = (X + 3) * 1e-9
    assert_array_equal(C45().fit(X[:100], y[:100]).predict_proba(X), expected)


def test_neighbouring_floats_are_told_apart():
    X = np.repeat([1, np.nextafter(1, 2)], 3)[:, None]
    assert list(C45().fit(X, list("aaabbb")).predict(X)) == list("aaabbb")


def test_columns_without_information_are_passed_over():
    X = np.column_stack([np.full((6, 2), np.nan), np.ones((6, 2)), np.arange(6)])
    tree = C45(categorical_features=[0, 2]).fit(X, list("aaabbb"))
    assert tree.to_text() == "x4 <= 2: a (3/0)\nx4 > 2: b (3/0)"


def test_a_tree_may_be_deeper_than_pythons_stack():
    # Each split can only cut one run of 25 off the end.
    y = np.arange(90).repeat(25) % 2
    X, usual_limit = np.arange(len(y))[:, None], sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 60)
    try:
        tree = C45().fit(X, y)
        text, predicted = tree.to_text(), tree.predict(X)
    finally:
        sys.setrecursionlimit(usual_limit)
    assert "|   " * 85 in text
    assert_array_equal(predicted, y)


def test_skops_saves_it():
    X, y = weather()
    tree = C45(categorical_features=[0, 3], m=1).fit(X, y)
    loaded = skops.io.loads(skops.io.dumps(tree), trusted=[C45, type(tree.tree_)])
    assert_array_equal(loaded.predict_proba(X), tree.predict_proba(X))


def test_the_text_uses_a_data_frames_names():
    tree = C45().fit(pd.DataFrame({"age": range(6)}), list("aaabbb"))
    assert tree.to_text().startswith("age <= 2")
    with pytest.raises(ValueError, match="must have 1 names, got 2"):
        tree.to_text(["a", "b"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("m", -1),
        ("min_cases", 0),
        ("confidence", 0),
        ("confidence", 0.6),
        ("subtree_raising", "no"),
        ("categorical_features", [True]),
        ("categorical_features", [4]),
        ("categorical_features", ["outlook"]),
        ("categorical_features", 0),
    ],
)
def test_bad_arguments_are_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} must be .*got"):
        C45(**{name: value}).fit(*weather())
