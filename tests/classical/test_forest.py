import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from qbench.classical import RandomForest


@pytest.mark.parametrize(
    ("options", "gap"),
    [
        ({"max_features": 0.3}, 0),
        ({"criterion": "entropy", "min_samples_leaf": 3, "ccp_alpha": 0.02}, 0),
        ({"n_estimators": 1}, 0),
        ({"max_samples": 30}, 0),
        ({"class_weight": "balanced_subsample"}, 0),
        ({"bootstrap": False}, 0),
        ({}, np.nan),
    ],
)
def test_it_is_scikit_learns_forest(options, gap):
    X, y = make_classification(90, n_informative=5, n_classes=3, flip_y=0.2, random_state=0)
    X[::4, :9], y = gap, np.array(list("cab"))[y]
    ours, theirs = (
        kind(**{"n_estimators": 6, "random_state": 3} | options).fit(X[:60], y[:60])
        for kind in (RandomForest, RandomForestClassifier)
    )
    assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    assert_array_equal(ours.estimators_samples_, theirs.estimators_samples_)
    assert_array_equal(ours.feature_importances_, theirs.feature_importances_)
    assert ours.get_params() == theirs.get_params()


@pytest.mark.parametrize("n_estimators", [0, 2.5])
def test_a_bad_number_of_trees_is_refused(n_estimators):
    with pytest.raises(ValueError, match=f"'n_estimators' parameter .* Got {n_estimators}"):
        RandomForest(n_estimators, random_state=0).fit(np.eye(2), [0, 1])


def test_a_package_loads_no_model_until_it_is_used():
    code = "import sys, qbench.classical, qbench.quantum, qbench.circuits; print(*sys.modules)"
    assert "sklearn" not in subprocess.check_output([sys.executable, "-c", code], text=True)
