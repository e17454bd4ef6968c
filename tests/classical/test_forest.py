from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from qbench.classical import RandomForest


def test_it_is_scikit_learns_forest():
    X, y = make_classification(90, n_informative=5, n_classes=3, flip_y=0.2, random_state=0)
    ours, theirs = (
        kind(6, max_features=0.3, random_state=3).fit(X[:60], y[:60])
        for kind in (RandomForest, RandomForestClassifier)
    )
    assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    assert ours.get_params() == theirs.get_params()
