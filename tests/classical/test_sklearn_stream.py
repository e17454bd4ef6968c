"""If one of these fails after an upgrade, scikit-learn has changed its random draws."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from qbench.classical.sklearn_stream import initial_weights, later_tree_draws, row_orders

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SEED, N_ROWS = 3, 30
SHAPES = [(6, 4), (4, 3)]


def table():
    return make_classification(N_ROWS, 6, n_informative=4, n_classes=3, random_state=0)


def perceptron(**options):
    return MLPClassifier([4], solver="sgd", batch_size=1, random_state=SEED, **options)


def test_the_trees_seeds_and_bootstrap_samples_are_scikit_learns():
    forest = RandomForestClassifier(5, random_state=SEED).fit(*table())
    theirs = zip(forest.estimators_[1:], forest.estimators_samples_[1:], strict=True)
    ours = later_tree_draws(SEED, 5, N_ROWS)
    for (seed, counts, generator), (tree, sample) in zip(ours, theirs, strict=True):
        assert seed == tree.random_state
        assert_array_equal(counts, np.bincount(sample, minlength=N_ROWS))
        assert generator.rand() == np.random.RandomState(tree.random_state).rand()


def test_the_initial_weights_are_scikit_learns():
    # Steps of this size are lost in rounding, so the weights stay as they were drawn.
    theirs = perceptron(learning_rate_init=1e-100, max_iter=1).fit(*table())
    ours = initial_weights(np.random.RandomState(SEED), SHAPES)
    for mine, expected in zip(
        ours[::2] + ours[1::2], theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        assert_array_equal(mine, expected)


def test_the_row_orders_are_scikit_learns():
    X, y = table()
    generator = np.random.RandomState(SEED)
    initial_weights(generator, SHAPES)
    # With one row per step, any other order gives other weights.
    in_our_order = perceptron(shuffle=False)
    for order in islice(row_orders(generator, N_ROWS), 3):
        in_our_order.partial_fit(X[order], y[order], classes=[0, 1, 2])
    assert_array_equal(in_our_order.coefs_[0], perceptron(max_iter=3).fit(X, y).coefs_[0])
