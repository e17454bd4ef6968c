import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import MissingIndicator
from sklearn.preprocessing import OneHotEncoder

from qbench.data.encoding import Encoder, indicator_limit

COLUMNS = {"size": None, "kind": ["a", "b", "c"]}


def table():
    return np.array([[1.5, 1], [np.nan, 0], [4, np.nan], [10, 2]])


def encoder(columns=COLUMNS, **options):
    return Encoder(columns, **{"split_binary": False, "dtype": "float64"} | options)


def test_codes_keep_a_category_in_one_column_and_leave_an_unseen_level_blank():
    X = table()
    encoded = encoder(as_codes=True).fit(X[:3]).transform(X)
    assert_array_equal(encoded[:, 0], [2, 1, 0, np.nan])
    assert_array_equal(encoded[:, 1], encoder().fit(X[:3]).transform(X)[:, -1])
    two_levels = encoder(as_codes=True).fit(X[:2]).transform(X[:2])
    assert_array_equal(two_levels[:, 0], [1, 0])


def test_it_learns_from_its_own_rows_alone():
    X = table()
    # Sizes 1.5, missing and 4: the median is 2.75. The kinds are missing, a and b; c is unseen.
    spread = np.std([1.5, 2.75, 4])
    assert_allclose(
        encoder().fit(X[:3]).transform(X),
        [
            [0, 0, 1, -1.25 / spread],
            [0, 1, 0, 0],
            [1, 0, 0, 1.25 / spread],
            [0, 0, 0, 7.25 / spread],
        ],
    )
    assert_array_equal(X, table())


def test_a_column_with_a_gap_in_training_gets_a_flag_as_in_scikit_learn():
    X = np.array([[1, 5, 0], [2, np.nan, 1], [4, 6, 3], [np.nan, np.nan, 2]])
    ours = encoder(dict.fromkeys("abc"), flag_missing=True).fit(X[:3]).transform(X)
    assert_array_equal(ours[:, 3:], MissingIndicator(error_on_new=False).fit(X[:3]).transform(X))
    assert_array_equal(ours[:, :3], encoder(dict.fromkeys("abc")).fit(X[:3]).transform(X))


def test_other_rows_may_add_levels():
    X = table()
    assert encoder().fit(X[:3], levels_from=X).transform(X)[3, :4].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("drop", [None, "if_binary"])
def test_indicators_equal_scikit_learns(drop):
    X = np.random.default_rng(0).integers(0, [2, 3, 5], (50, 3)).astype(float)
    ours = encoder({name: list("abcde") for name in "xyz"}, split_binary=drop is None)
    expected = OneHotEncoder(drop=drop, sparse_output=False).fit_transform(X)
    assert_array_equal(ours.fit(X).transform(X), expected)


def test_only_the_most_frequent_levels_get_indicators():
    X = np.array([[0.0], [1], [1], [2], [3], [3], [3]])
    fitted = encoder({"x": list("abcd")}, max_indicators=2).fit(X)
    assert fitted.transform(np.arange(4.0)[:, None]).tolist() == [[0, 0], [1, 0], [0, 0], [0, 1]]


def test_a_large_table_gets_fewer_indicators():
    columns = {f"c{i}": ["level"] * 3000 for i in range(50)}
    assert (indicator_limit(5000, columns), indicator_limit(500_000, columns)) == (100, 4)


def test_skops_saves_it():
    fitted = encoder().fit(table())
    loaded = skops.io.loads(skops.io.dumps(fitted), trusted=["qbench.data.encoding.Encoder"])
    assert_array_equal(loaded.transform(table()), fitted.transform(table()))
