import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from qbench.classical import RandomForest


def table():
    X, y = make_classification(90, n_informative=5, n_classes=3, flip_y=0.2, random_state=0)
    # Rounding makes ties, and a class of one row is absent from some bootstrap samples.
    return X.round(1), np.array(["rare", *np.array(list("cab"))[y[1:]]])


def both(options, *data):
    options = {"n_estimators": 6, "random_state": 3} | options
    return [kind(**options).fit(*data) for kind in (RandomForest, RandomForestClassifier)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_estimators": 1},
        {"max_depth": 4, "max_features": 0.3, "min_samples_leaf": 3},
        {"criterion": "entropy", "ccp_alpha": 0.02, "min_weight_fraction_leaf": 0.05},
        {"min_samples_split": 0.2, "max_leaf_nodes": 5},
        {"class_weight": "balanced"},
        {"class_weight": "balanced_subsample"},
        {"class_weight": {"a": 3, "b": 1, "c": 1, "rare": 1}},
        {"bootstrap": False},
        {"max_samples": 0.5},
    ],
)
def test_it_is_scikit_learns_forest(options):
    X, y = table()
    ours, theirs = both(options, X[:60], y[:60])
    assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.feature_importances_, theirs.feature_importances_)
    assert_array_equal(ours.estimators_samples_, theirs.estimators_samples_)
    assert ours.get_params() == theirs.get_params()


@pytest.mark.parametrize("case", ["missing", "sparse", "weights", "two targets"])
def test_other_data_is_treated_as_by_scikit_learn(case):
    X, y = table()
    data = {
        "missing": (np.where(X > 1, np.nan, X), y),
        "sparse": (csr_array(X), y),
        "weights": (X, y, np.arange(len(y))),
        "two targets": (X, np.column_stack([y, y[::-1]])),
    }[case]
    ours, theirs = both({}, *data)
    for rows in (X, data[0]):
        assert_array_equal(ours.predict_proba(rows), theirs.predict_proba(rows))


@pytest.mark.parametrize(
    ("name", "value"), [("n_estimators", 0), ("n_estimators", 2.5), ("max_depth", -1)]
)
def test_bad_arguments_are_refused_and_kept(name, value):
    forest = RandomForest(random_state=0, **{name: value})
    with pytest.raises(ValueError, match=f"'{name}' parameter .* Got {value}"):
        forest.fit(*table())
    assert getattr(forest, name) == value
