import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from support import small_plan

from qbench.study.steps.preparing.preprocess import read_dataset


def built_in(name):
    plan = small_plan(datasets=[name], models=["lr", "lenet5"])
    return read_dataset(plan.datasets[name].data.source)


# The counts are those of UCI's own files.
@pytest.mark.parametrize(
    ("name", "shape", "class_counts", "n_categorical", "n_incomplete"),
    [
        ("adult", (32_561, 14), [24_720, 7_841], 8, 2_399),
        ("breast", (569, 30), [212, 357], 0, 0),
        ("heart", (303, 13), [164, 139], 8, 6),
        ("dermatology", (358, 34), [111, 60, 71, 48, 48, 20], 33, 0),
        ("glass", (214, 9), [70, 76, 17, 13, 9, 29], 0, 0),
        ("glass_with_id", (214, 10), [70, 76, 17, 13, 9, 29], 0, 0),
    ],
)
def test_bundled_tables(name, shape, class_counts, n_categorical, n_incomplete):
    data = built_in(name)
    assert data.X.shape == shape
    assert data.describe()["class_counts"] == class_counts
    assert sum(levels is not None for levels in data.columns.values()) == n_categorical
    assert np.isnan(data.X).any(axis=1).sum() == n_incomplete
    assert list(data.dropped) == ["id"] * (name == "glass")
    assert small_plan(datasets=[name]).datasets[name].data.source.known_sizes == (
        len(data.rows),
        data.effective_size(data.rows),
    )
    assert ("id" in data.columns) == (name == "glass_with_id")


def test_breast_equals_scikit_learns():
    data, (X, y) = built_in("breast"), load_breast_cancer(return_X_y=True)
    assert_allclose(data.X, X, rtol=1e-14)
    assert_array_equal(data.y, y)


def test_digits_are_enlarged_bytes():
    images = built_in("digits").X
    assert (images.shape, images.dtype, images.max()) == ((1797, 32, 32, 1), np.uint8, 255)


def test_adults_levels_keep_the_order_that_the_published_study_needs():
    for levels in filter(None, built_in("adult").columns.values()):
        assert levels == sorted(levels)
