"""A column means the same in a file and in a frame, and in the training rows and in new ones."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from qbench.api.frames import StoredFrame
from qbench.data.sources.source import Source
from qbench.data.tabular.new_rows import read_new_rows
from qbench.data.tabular.reader import read_table
from qbench.support.errors import QbenchError
from qbench.tables.reading import Reading
from qbench.tables.table import Table

NAN = np.nan
STAGES = {1: "local", 2: "regional", 3: "advanced"}


def data_of(path, **settings):
    return read_table(Source(path=str(path), target="y", no_group=True, **settings))


def write_csv(cells, other="1.5", sep=","):
    frame = pd.DataFrame({"x": cells * 8, "other": [other, "7"] * 4 * len(cells)})
    frame.assign(y=["a", "b"] * 4 * len(cells)).to_csv("t.csv", sep=sep, index=False)
    return "t.csv"


def data_of_frame(frame):
    with StoredFrame(frame, "the frame").saved_in(Path()) as file:
        return data_of(file)


def first_values(data, n, start=0):
    values, levels = data.X[start : start + n, 0], data.columns["x"]
    return [None if np.isnan(v) else levels[int(v)] if levels else v for v in values]


@pytest.mark.parametrize("dtype", [None, str])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["747.85", " ", "3245.00"], [747.85, None, 3245]),
        (["54", " ", "63"], [54, None, 63]),
        (["54", "61", "63"], [54, 61, 63]),
        (["1.234", "?", "-", "5"], [1.234, None, None, 5]),
        (["$1,200.50", "$3"], [1200.5, 3]),
        (["12%", "50%"], [0.12, 0.5]),
        (["16:15", "5:00"], [58_500, 18_000]),
        (["Male", "male", "Male", "?", "female"], ["Male", "Male", "Male", None, "female"]),
        (["1,4", "2,5", "3,6", "2"], ["1,4", "2,5", "3,6", "2"]),
    ],
)
def test_a_frame_is_read_like_its_file(cells, expected, dtype):
    file = write_csv(cells)
    assert first_values(data_of(file), len(cells)) == expected
    assert first_values(data_of_frame(pd.read_csv(file, dtype=dtype)), len(cells)) == expected


def test_an_invalid_number_in_a_frame_is_refused_as_in_a_file():
    frame = pd.read_csv(write_csv([*(str(i / 4) for i in range(30)), "1..5"]))
    with pytest.raises(QbenchError, match=r"the frame, row 31: '1\.\.5' in 'x' is not a number"):
        data_of_frame(frame)


@pytest.mark.parametrize(
    ("cells", "other", "expected"),
    [
        (["2,5", "3"], "1.5", None),
        (["5,2", "3,4"], "1.5", None),
        (["2,11", "1,99"], "1.5", None),
        (["1,4", "2,5", "3,6"], "1,5", None),
        (["1,2,5", *map(str, range(1, 25))], "8", None),
        ([f"{a},{b}" for a in range(1, 9) for b in range(a + 1, 9)], "8", None),
        ([f"{a},{b}" for a in range(1, 6) for b in range(1, 6) if a != b], "8", None),
        (["1,5", "2,5", "3,5", "4"], "1,5", [1.5, 2.5, 3.5, 4]),
        (["1,2", "1,3", "1,4", "2,5"], "8", [1.2, 1.3, 1.4, 2.5]),
        (["1,3", "2,7", "3,3"], "1.5", [1.3, 2.7, 3.3]),
        (["22,5", "31,4"], "1.5", [22.5, 31.4]),
    ],
)
def test_ticked_codes_are_categories_and_decimal_commas_are_not(cells, other, expected):
    data = data_of(write_csv(cells, other, sep=";"))
    assert first_values(data, len(cells)) == (expected or cells)
    assert not any("unit" in warning for warning in data.warnings)


def test_ticked_codes_in_new_rows_and_with_a_named_decimal_mark():
    file, new = write_csv(["1,4", "2,5", "3,6"], "8"), pd.DataFrame({"x": ["2,5"], "other": 7})
    ticked, measured = data_of(file), data_of(file, reading=Reading(decimal=","))
    assert read_new_rows(Table.from_frame(new), ticked.describe())[0][0, 0] == 1
    new = Table.from_frame(pd.read_csv(file))
    assert read_new_rows(new, measured.describe())[0][:3, 0].tolist() == [1.4, 2.5, 3.6]


def write_labelled(name, codes, labels=STAGES, **options):
    frame = pd.DataFrame({"x": codes, "y": np.arange(len(codes)) % 2})
    if name.endswith(".csv"):
        frame.to_csv(name, index=False)
    else:
        write = pyreadstat.write_sav if name.endswith(".sav") else pyreadstat.write_dta
        named = {"x": labels, "y": {0: "Survived", 1: "Died"}}
        write(frame, name, variable_value_labels={k: v for k, v in named.items() if v}, **options)
    return name


@pytest.mark.parametrize("test", ["new.dta", "new.sav", "new.csv"])
@pytest.mark.parametrize("stray", [[], [8]])
@pytest.mark.parametrize("n_strays", [1, 20])
def test_a_code_keeps_its_label_in_the_test_file(test, stray, n_strays):
    trained = write_labelled("t.dta", [1, 2, 3] * 8 + stray)
    data = data_of(trained, test=write_labelled(test, [3, 1, 2] * 6 + [9] * n_strays))
    start = 24 + len(stray)
    assert first_values(data, 3, start) == ["advanced", "local", "regional"]
    assert (data.X[start:, 0] == len(data.columns["x"])).sum() == n_strays
    assert (data.classes, data.y[start : start + 2].tolist()) == (["Survived", "Died"], [0, 1])


def test_a_test_files_own_labels_count_before_its_codes():
    other = {1: "advanced", 2: "unstaged", 3: "local"}
    test = write_labelled("new.dta", [1, 2, 3] + [9] * 9, other)
    data = data_of(write_labelled("t.dta", [1, 2, 3] * 8), test=test)
    assert data.columns["x"] == ["advanced", "local", "regional"]
    assert data.X[24:27, 0].tolist() == [0, 3, 1]


@pytest.mark.parametrize("categorical", [[], ["x"]])
def test_a_labelled_test_file_gives_its_codes_where_training_had_codes(categorical):
    trained = write_labelled("t.csv", [1, 2, 3] * 8)
    data = data_of(trained, test=write_labelled("new.dta", [3, 1] * 6), categorical=categorical)
    assert first_values(data, 2, 24) == (["3", "1"] if categorical else [3, 1])
    assert_array_equal(data.y[24:26], [0, 1])


def test_labels_that_are_numbers_replace_their_codes():
    test = write_labelled("new.sav", [2, NAN, 1] * 4, {1: "2019", 2: "2020"})
    data = data_of(write_labelled("t.csv", [2019, 2020, 2021] * 8), test=test)
    assert first_values(data, 3, 24) == [2020, None, 2019]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([27.5, 26.47, 29] * 10, [27.5, 26.47]),
        ([*range(40, 70)] * 2, [40, 41]),
        ([3, 1, NAN] * 10, ["3", "1"]),
        (["27.5", "26.47", "29"] * 10, [27.5, 26.47]),
    ],
)
def test_a_measurement_that_spss_calls_nominal_stays_a_number(values, expected):
    data = data_of(write_labelled("t.sav", values, None, variable_measure={"x": "nominal"}))
    assert first_values(data, 2) == expected
