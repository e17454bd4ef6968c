from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import OneHotEncoder
from support import small_plan

from qbench.data.encoding import Encoder
from qbench.data.source import Source
from qbench.errors import QbenchError
from qbench.study.prepare import read_dataset

CLEAN = "size,kind,label\n1.5,b,yes\n,a,no\n4,,no\n10,c,yes\n"


def built_in(name):
    plan = small_plan(datasets=[name], models=["lr", "lenet5"])
    return read_dataset(plan.datasets[name].data.source)


def read(text, encoding="utf-8", **options):
    Path("t.csv").write_bytes(text.encode(encoding))
    return read_dataset(Source(**{"path": "t.csv", "target": "label"} | options))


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
    assert ("id" in data.columns) == (name == "glass_with_id")


def test_breast_equals_scikit_learns():
    data, (X, y) = built_in("breast"), load_breast_cancer(return_X_y=True)
    assert_allclose(data.X, X, rtol=1e-14)
    assert_array_equal(data.y, y)


def test_digits_are_enlarged_bytes():
    images = built_in("digits").X
    assert (images.shape, images.dtype, images.max()) == ((1797, 32, 32, 1), np.uint8, 255)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n,", "\nNA,").replace(",,", ",?,"),
    ],
)
def test_harmless_variants_read_alike(text):
    data = read(text)
    assert data.columns == {"size": None, "kind": ["a", "b", "c"]}
    assert_array_equal(data.X, [[1.5, 1], [np.nan, 0], [4, np.nan], [10, 2]])
    assert [data.classes[k] for k in data.y] == ["yes", "no", "no", "yes"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace(",", ";"), {}, "with commas between cells"),
        (CLEAN.replace("1.5", '"1,5"'), {}, "line 2: '1,5' in 'size' is no plain number"),
        (CLEAN.replace("10", "inf"), {}, "line 5: 'inf'"),
        (CLEAN + "1,a\n", {}, "line 6 has 2 cells"),
        (CLEAN.replace("no", '"no', 1), {}, "line 3: a quoted cell runs on"),
        (CLEAN + "1,a,No\n", {}, "'label' has both 'No' and 'no'"),
        (CLEAN + CLEAN, {}, "line 6 repeats the header"),
        (CLEAN + "1,a,\n", {}, "line 6: 'label' is empty"),
        (CLEAN.replace("kind", "size"), {}, "the header has 'size'"),
        (CLEAN.replace("yes", "no"), {}, "has 1 distinct values"),
        (CLEAN, {"encoding": "utf-16"}, "Save it as CSV in UTF-8"),
        (CLEAN, {"target": "lable"}, "no column 'lable'. Did you mean 'label'"),
        (CLEAN, {"classes": ["yes", "nope"]}, "line 3: 'no' is not listed"),
        ("", {}, "must start with a header"),
    ],
)
def test_unclear_files_are_refused(text, options, message):
    with pytest.raises(QbenchError, match=message):
        read(text, **options)


def test_rows_left_out_keep_the_others_positions():
    data = read(CLEAN + "2,d,no\n", drop_incomplete=True)
    assert data.rows.tolist() == [0, 3, 4]
    assert data.columns["kind"] == ["b", "c", "d"]


def test_the_encoder_learns_from_its_own_rows_alone():
    encoder = Encoder(read(CLEAN), all_levels=False, split_binary=False, dtype="float64")
    # Sizes 1.5, missing and 4: the median is 2.75. The kinds are missing, a and b; c is unseen.
    spread = np.std([1.5, 2.75, 4])
    assert_allclose(
        encoder.fit(np.arange(3)).transform(np.arange(4)),
        [
            [0, 0, 1, -1.25 / spread],
            [0, 1, 0, 0],
            [1, 0, 0, 1.25 / spread],
            [0, 0, 0, 7.25 / spread],
        ],
    )


@pytest.mark.parametrize("drop", [None, "if_binary"])
def test_indicators_equal_scikit_learns(drop):
    data = built_in("dermatology")
    encoder = Encoder(data, all_levels=False, split_binary=drop is None, dtype="float64")
    expected = OneHotEncoder(drop=drop, sparse_output=False).fit_transform(data.X[:, :-1])
    assert_array_equal(encoder.fit(data.rows).transform(data.rows)[:, :-1], expected)
