"""Dates and periods whose order is easy to get wrong. The true times come from `datetime`."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from qbench.data.sources.source import Source
from qbench.data.tabular.new_rows import read_new_rows
from qbench.data.tabular.reader import read_table
from qbench.data.tabular.times import read_times
from qbench.support.errors import QbenchError
from qbench.tables.dates import read_dates
from qbench.tables.table import open_table

YEAR = [date(2023, 1, 1) + timedelta(i) for i in range(0, 365, 4)]
MOMENTS = [datetime(2023, 1, 1, tzinfo=UTC) + timedelta(seconds=i * 777_777) for i in range(40)]


def table_of(cells, name="when", file="t.csv"):
    frame = pd.DataFrame({name: cells, "x": np.sin(range(len(cells)))})
    frame["y"] = np.resize(["no", "yes"], len(cells))
    (frame.to_csv if file.endswith("csv") else frame.to_excel)(file, index=False)
    return open_table(Path(file))


def data_of(cells, name="when", file="t.csv"):
    table_of(cells, name, file)
    return read_table(Source(path=file, target="y"))


def days(dates):
    return [(each - date(1970, 1, 1)).days for each in dates]


def half_converted(dates, form):
    """What Excel does with the other order of day and month."""
    return [date(d.year, d.day, d.month) if d.day <= 12 else d.strftime(form) for d in dates]


@pytest.mark.parametrize("file", ["t.xlsx", "t.csv"])
@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%y"])
@pytest.mark.parametrize("added", [[], [date(2024, 1, 20)], ["03/03/2024"]])
def test_half_converted_dates_are_neither_a_time_nor_a_feature(file, form, added):
    cells = half_converted(YEAR, form) + added
    with pytest.raises(QbenchError, match=r"'2023-05-01' in 'when' may have .* swapped. Excel"):
        read_times(table_of(cells, file=file), "when")
    assert "swapped" in data_of(cells, file=file).dropped["when"]


def test_an_honest_mix_of_dates_and_text_is_read():
    cells = [d.strftime("%d/%m/%Y") if i % 2 else d for i, d in enumerate(YEAR)]
    assert_array_equal(read_dates(table_of(cells, file="t.xlsx"), "when")[0], days(YEAR))


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("dob", 1930, 2005), ("date of birth", 1925, 1960), ("BirthDate", 2015, 2024),
        ("d", 1925, 2005), ("admitted", 1995, 2024), ("expires", 2020, 2055),
    ],
)  # fmt: skip
def test_two_digit_years_get_their_century(name, first, last):
    dates = [date(year, 1 + year % 12, 13) for year in range(first, last + 1)]
    table = table_of([d.strftime("%d/%m/%y") for d in dates], name)
    assert_array_equal(read_dates(table, name)[0], days(dates))
    assert_array_equal(read_times(table, name).values, range(len(dates)))


def test_new_rows_get_the_century_of_the_training_rows():
    born = [date(year, 3, 20) for year in range(1940, 2000)]
    new = [date(1935, 3, 20), date(1945, 3, 20), date(2010, 3, 20)]
    for form in ("%d/%m/%y", "%d/%m/%Y"):
        description = data_of([d.strftime(form) for d in born]).describe()
        for each in new:
            X, _ = read_new_rows(table_of([each.strftime("%d/%m/%y")]), description)
            assert X[:, 0].tolist() == days([each])


def test_a_description_may_fix_the_century_and_accept_swapped_dates():
    description = data_of(YEAR, "dob").describe()
    with pytest.raises(QbenchError, match=r"t\.csv, line \d+: .* swapped"):
        read_new_rows(table_of(half_converted(YEAR, "%d/%m/%Y"), "dob"), description)
    description |= {"last_years": {"dob": 2068}, "accepts_swapped_dates": True}
    X, _ = read_new_rows(table_of(["20/03/45", "20/03/69"], "dob"), description)
    assert X[:, 0].tolist() == days([date(2045, 3, 20), date(1969, 3, 20)])
    X, (warning,) = read_new_rows(table_of([date(2023, 5, 1), "20/01/2023"], "dob"), description)
    assert X[:, 0].tolist() == days([date(2023, 5, 1), date(2023, 1, 20)])
    assert "swapped" in warning


@pytest.mark.parametrize(
    ("zones", "form"),
    [
        (["Europe/Berlin"], "%Y-%m-%d %H:%M:%S %Z"),
        (["America/Chicago", "Europe/London", "UTC"], "%a %b %d %H:%M:%S %Z %Y"),
        (["Australia/Adelaide", "Asia/Tokyo"], "%d/%m/%Y %I:%M:%S %p %Z"),
        (["Asia/Kolkata", "Europe/Berlin"], "%Y-%m-%d %H:%M:%S %z %Z"),
        (["Europe/Berlin"], "%a %b %d %Y %H:%M:%S GMT%z (Central European Time)"),
        (["Europe/Berlin"], "%Y-%m-%dT%H:%M:%S%z[Europe/Berlin]"),
        (["UTC"], "%Y-%m-%d-%H:%M:%S"), (["UTC"], "%Y-%m-%d-%H.%M.%S.%f"),
        (["UTC"], "%Y-%m-%d_%H-%M-%S"), (["UTC"], "%Y%m%dT%H%M%SZ"), (["UTC"], "%Y:%m:%d %H:%M:%S"),
        (["UTC"], "%d.%m.%Y - %H:%M:%S"), (["UTC"], "%Y-%m-%d %H:%M:%S IST"),
    ],
)  # fmt: skip
def test_timestamps_are_features_at_their_true_moments(zones, form):
    local = (m.astimezone(ZoneInfo(zones[i % len(zones)])) for i, m in enumerate(MOMENTS))
    data = data_of([moment.strftime(form) for moment in local])
    assert list(data.dates) == ["when"]
    assert_allclose(data.X[:, 0], [m.timestamp() / 86_400 for m in MOMENTS], rtol=0, atol=1e-9)


@pytest.mark.parametrize(("zone", "other"), [("IST", "CET"), ("IST", "UTC"), ("CST", "JST")])
def test_an_ambiguous_zone_is_named(zone, other):
    with pytest.raises(QbenchError, match=f"line 2: .* the time zone {zone}"):
        read_times(table_of([f"2024-01-01 10:00 {name}" for name in (zone, other)]), "when")


def test_listed_times_give_the_order_and_must_be_complete():
    table = table_of(["spring", "winter", "spring"])
    assert read_times(table, "when", ["winter", "spring"]).values.tolist() == [1, 0, 1]
    with pytest.raises(QbenchError, match="line 3: 'winter' is not listed for 'when'"):
        read_times(table, "when", ["spring", "summer"])


def written(pattern, dates=None):
    dates = dates or [date(2019, 7, 1) + timedelta(i) for i in range(0, 900, 3)]
    parts = ({"Y": d.year, "y": d.year % 100, "m": d.month, "d": d.day} for d in dates)
    weeks = (d.timetuple().tm_yday // 7 + 1 for d in dates)
    return [pattern.format(**each, w=week) for each, week in zip(parts, weeks, strict=True)]


@pytest.mark.parametrize(
    "pattern",
    ["{Y}{m}", "{Y}{m}.0", "{Y}{w}", "{Y}{m:02}", "{Y}{m:02}{d:02}", "{y}{m:02}{d:02}", "{Y}-{m}"],
)
def test_periods_are_in_order_with_or_without_a_leading_zero(pattern):
    cells = written(pattern)
    assert_array_equal(read_times(table_of(cells), "when").values, pd.factorize(np.array(cells))[0])


@pytest.mark.parametrize(
    "pattern",
    [
        "{Y}{m}{d}", "{d}{m}{Y}", "{w}{Y}", "{y}{m}", "{d:02}{m:02}{y}", "{m}{d:02}{y}", "{Y}.{w}",
        "{Y},{m}", "{y}-{m:02}-{d:02}",
    ],
)  # fmt: skip
def test_times_that_would_be_out_of_order_are_refused(pattern):
    with pytest.raises(QbenchError, match=r"wrong order|two-digit year first"):
        read_times(table_of(written(pattern)), "when")


@pytest.mark.parametrize("pattern", ["{Y}.{m}", "{m}.{Y}"])
def test_so_are_months_that_a_workbook_holds_as_numbers(pattern):
    with pytest.raises(QbenchError, match="wrong order"):
        read_times(table_of(list(map(float, written(pattern))), file="t.xlsx"), "when")


@pytest.mark.parametrize("start", [0, 90, 1990, 44_900, 99_900, 1_700_000_000])
def test_counters_are_in_order(start):
    assert_array_equal(read_times(table_of(np.arange(300) + start), "when").values, range(300))
