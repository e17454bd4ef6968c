"""What a file declares, and what its cells mean: levels, dates, times and letters."""

import zipfile
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl.worksheet.table import Table as ExcelTable

from qbench.data.sources.source import Source
from qbench.data.tabular.reader import read_table
from qbench.support.errors import QbenchError
from qbench.tables.dates import holds_dates, read_dates
from qbench.tables.reading import Reading
from qbench.tables.table import open_table

LABELS = ["a", "b"] * 12


def data_of(path, **settings):
    return read_table(Source(path=str(path), target="y", **settings))


def column_of(cells):
    pd.DataFrame({"x": cells, "y": "a"}).to_csv("t.csv", index=False)
    return open_table(Path("t.csv"))


def days(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp() / 86_400


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    return Path("t.xlsx")


def test_parquet_keeps_its_strings_and_categories():
    frame = pd.DataFrame({"code": ["007", "7", "7.0", "NA"] * 6, "y": LABELS})
    frame.assign(zip=pd.Categorical([10115, 80331, None] * 8)).to_parquet("t.parquet")
    data = data_of("t.parquet")
    assert data.columns == {"code": ["007", "7", "7.0", "NA"], "zip": ["10115", "80331"]}
    assert_array_equal(data.X[:3, 1], [0, 1, np.nan])


def test_digits_that_are_text_beside_numbers_are_categories_and_pointed_out():
    frame = pd.DataFrame({"x": [str(10115 + i) for i in range(12)] * 2, "y": [0, 1] * 12})
    frame.to_parquet("t.parquet")
    assert any("declares it as text" in warning for warning in data_of("t.parquet").warnings)


def test_a_partitioned_parquet_folder_is_one_table():
    frame = pd.DataFrame({"x": np.arange(24) / 8, "y": LABELS, "site": ["n", "n", "s"] * 8})
    frame.to_parquet("parts", partition_cols=["site", "y"])
    Path("parts/_SUCCESS").touch()
    data = data_of("parts")
    read = sorted(zip(data.X[:, 0], data.X[:, 1], data.y, strict=True))
    assert read == [(x, site == "s", y == "b") for x, y, site in frame.to_numpy()]


@pytest.mark.parametrize("names", [("a", "b"), ("site=n/a", "site=s/a")])
def test_a_parquet_folder_has_the_columns_of_all_its_parts(names):
    first = pd.DataFrame({"age": [30, 40], "note": None, "y": ["a", "b"]})
    second = pd.DataFrame({"y": ["b"], "bmi": [22.5], "age": [50.5], "note": ["late"]})
    for name, part in zip(names, (first, second), strict=True):
        (file := Path("parts", f"{name}.parquet")).parent.mkdir(parents=True, exist_ok=True)
        part.to_parquet(file)
    table = open_table(Path("parts"))
    assert_array_equal(table.numbers("age"), [30, 40, 50.5])
    assert_array_equal(table.numbers("bmi"), [np.nan, np.nan, 22.5])
    assert table.labels("note")[1].tolist() == [-1, -1, 0]
    assert "=" not in names[0] or table.labels("site")[1].tolist() == [0, 0, 1]

    second.assign(age="old").to_parquet(file)
    with pytest.raises(QbenchError, match=r"age.*one type in all parts"):
        open_table(Path("parts"))


@pytest.mark.parametrize(
    ("log", "given", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "t", "Delta Lake"),
        ("metadata/v1.metadata.json", "t/data", "Iceberg"),
        (".hoodie/hoodie.properties", "t", "Hudi"),
    ],
)
def test_a_table_that_keeps_its_removed_rows_is_refused_by_name(log, given, kind):
    for file in (Path("t", log), Path(given, "part-0.parquet")):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    pd.DataFrame({"y": LABELS}).to_parquet(file)
    with pytest.raises(QbenchError, match=f"{kind}.*Export its current rows"):
        open_table(Path(given))


def test_arff_declares_levels_classes_and_dates():
    classes = list(range(100, 340, 10))
    head = "@relation r\n@attribute g {NA, null, 'Aa', aa, '?'}\n@attribute d date \"yy-MM-dd\"\n"
    head += f"@attribute y {{{','.join(map(str, classes))}}}\n@data\n"
    levels = ["NA", "null", "Aa", "aa", "'?'", "?"] * 8
    rows = (f"{g},23-04-{10 + i % 5},{classes[i // 2]}\n" for i, g in enumerate(levels))
    Path("t.arff").write_text(head + "".join(rows))
    data = data_of("t.arff")
    assert data.columns["g"] == ["?", "Aa", "aa", "NA", "null"]
    assert_array_equal(data.X[:6, 0], [3, 4, 1, 2, 0, np.nan])
    assert (data.X[1, 1], data.classes) == (days(2023, 4, 11), list(map(str, classes)))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_and_dates_of_statistics_packages(write):
    frame = pd.DataFrame({"smokes": [1, 2, 9] * 8, "age": [30, 41, 52, 99] * 6, "y": [0, 1] * 12})
    frame["seen"] = [date(2020, 1, 1 + i) for i in range(24)]
    labels = {"smokes": {1: "yes", 2: "no", 9: "NA"}, "age": {99: "refused"}}
    write(frame, "t", variable_value_labels=labels | {"y": {0: "well", 1: "ill"}})
    data = data_of("t")
    assert data.columns == {"smokes": ["NA", "no", "yes"], "age": None, "seen": None}
    assert [data.classes[i] for i in data.y[:2]] == ["well", "ill"]
    assert data.X[1].tolist() == [1, 41, days(2020, 1, 2)]
    assert any("'age'" in w and "('refused')" in w and "--missing" in w for w in data.warnings)


@pytest.mark.parametrize(
    ("cells", "settings", "levels", "warning"),
    [
        (["AA", "Aa", "aa"], {}, ["AA", "Aa", "aa"], "count as different values"),
        (["Male", "male", "Male", "female"], {}, ["female", "Male"], "count as one value"),
        (["3.1", "3.10", "3.2"], {}, None, "'3.1' and '3.10' count as one value"),
        (["3.1", "3.10"], {"categorical": ["x"]}, ["3.1", "3.10"], "count as different values"),
        (["a", "A", "b"], {"levels": {"x": ["a", "b"]}}, ["a", "b"], "count as one value"),
    ],
)
def test_spellings_that_look_alike_are_never_merged_silently(cells, settings, levels, warning):
    pd.DataFrame({"x": (cells * 12)[:24], "y": LABELS}).to_csv("t.csv", index=False)
    data = data_of("t.csv", **settings)
    assert data.columns["x"] == levels
    assert any(warning in text for text in data.warnings)


def test_a_space_inside_quotes_stays():
    cells = ['pipe, "large"', 'pipe,"large"']
    assert column_of(cells).labels("x")[0] == cells


def test_merged_cells_escapes_times_and_formulas_in_a_workbook():
    rows = [
        ["A title"],
        ["site", "waited", "at", "square", "y"],
        ["north", timedelta(days=1, minutes=1), time(16, 15), "=1+1", "b_x000D_"],
        [None, timedelta(seconds=30), time(0, 0, 5), 4, "b"],
        ["south", None, None, "#DIV/0!", "a"],
    ]
    table = open_table(workbook(rows, merged=["A1:E1", "A3:A4"]))
    assert table.labels("site")[1].tolist() == [0, 0, 1]
    assert table.labels("y")[0] == ["a", "b"]
    assert_array_equal(table.numbers("waited"), [86_460, 30, np.nan])
    assert_array_equal(table.numbers("at"), [58_500, 5, np.nan])
    [warning] = table.warnings
    assert warning.startswith("'square' has formulas with an error or without a stored result")
    assert "row 3" in warning


def test_the_totals_of_an_excel_table_are_no_row():
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("plain")):
        for row in (["x", "n", "y"], [1.5, 1, "a"], [2, 2, "b"], [3.5, "=SUM(B2:B3)", 2]):
            sheet.append(row)
    book.active.add_table(ExcelTable(displayName="T", ref="A1:C4", totalsRowCount=1))
    book.save("t.xlsx")
    table = open_table(Path("t.xlsx"), Reading(sheet="Sheet"))
    assert (table.numbers("x").tolist(), table.warnings) == ([1.5, 2], [])
    assert open_table(Path("t.xlsx"), Reading(sheet="plain")).n_rows == 3


def test_the_questions_in_a_qualtrics_workbook_are_no_row():
    rows = [["ResponseId", "Q1"], ["Response ID", "How old are you?"], ["R_1", 30], ["R_2", 41]]
    assert open_table(workbook(rows)).numbers("Q1").tolist() == [30, 41]


def test_a_strict_workbook():
    names = {
        b"schemas.openxmlformats.org/spreadsheetml/2006": b"purl.oclc.org/ooxml/spreadsheetml",
        b"schemas.openxmlformats.org/officeDocument/2006": b"purl.oclc.org/ooxml/officeDocument",
    }
    usual = workbook([["x", "y"], [1.5, "a"], [2, "b"]])
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile("strict.xlsx", "w") as strict:
        for name in source.namelist():
            content = source.read(name)
            for old, new in names.items():
                content = content.replace(old, new)
            strict.writestr(name, content)
    assert open_table(Path("strict.xlsx")).numbers("x").tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["16:15", "5:00", "NA"], [58_500, 18_000, np.nan]),
        (["16:27:49", "100:00:00.5", "-0:00:30"], [59_269, 360_000.5, -30]),
        (["12:05 AM", "12:05:01 pm", "4:15PM"], [300, 43_501, 58_500]),
        (["3 days 10:59:38", "1 day, 0:00:01", "2 days"], [298_778, 86_401, 172_800]),
        (["-1 days +23:00:00", "PT1H30M", "P1DT2S"], [-3600, 5400, 86_402]),
    ],
)
def test_times_and_durations_are_seconds(cells, seconds):
    table = column_of(cells)
    assert table.is_numeric("x")
    assert_array_equal(table.numbers("x"), seconds)


@pytest.mark.parametrize("cells", [["59:10", "1:02:03"], ["4:3", "16:9"], ["10:00", "late"]])
def test_what_only_looks_like_a_time_stays_text(cells):
    assert not column_of(cells).is_numeric("x")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f+00", "%Y/%m/%d %H:%M",
        "%Y-%m-%d %H:%M:%S UTC", "%d%b%Y:%H:%M:%S", "%d%b%Y %H:%M:%S", "%d-%b-%y %I.%M.%S.%f %p",
        "%b %d %Y %I:%M%p", "%b %d %Y %I:%M:%S:000%p", "%a %b %d %H:%M:%S %Y", "%d.%m.%Y %H:%M",
        "%A, %B %d, %Y %I:%M %p", "%m/%d/%y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT",
        "%Y-%m-%d", "%d%b%Y", "%d %B %Y", "%d/%m/%Y", "%d.%m.%y",
    ],
)  # fmt: skip
def test_dates_as_programs_export_them(form):
    rng = np.random.default_rng(0)
    unit = 60 if "%M" in form else 86_400
    seconds = rng.integers(0, 2_000_000_000 // unit, 40) * unit
    table = column_of([datetime.fromtimestamp(s, UTC).strftime(form) for s in seconds])
    assert holds_dates(table, "x")
    assert not table.is_numeric("x")
    assert_allclose(read_dates(table, "x")[0], seconds / 86_400, rtol=0, atol=1e-9)


def test_a_time_zone_moves_the_moment():
    table = column_of(["2024-01-31 10:00:00+01:00", "2024-01-31 10:00 GMT-0230", "1650-01-01"])
    expected = [days(2024, 1, 31, 9), days(2024, 1, 31, 12, 30), days(1650, 1, 1)]
    assert_allclose(read_dates(table, "x")[0], expected, rtol=0, atol=1e-9)


def test_a_code_page_must_be_named_and_a_byte_order_mark_overrides_it():
    Path("t.csv").write_bytes("x,y\nŁódź,a\nGdańsk,b\n".encode("cp1250"))
    with pytest.raises(QbenchError, match=r"line 2 is not UTF-8.*--encoding"):
        open_table(Path("t.csv"))
    for encoding in ("cp1250", "utf-8-sig"):
        Path("t.csv").write_bytes("x,y\nŁódź,a\nGdańsk,b\n".encode(encoding))
        table = open_table(Path("t.csv"), Reading(encoding="cp1250"))
        assert (table.labels("x")[0], table.warnings) == (["Gdańsk", "Łódź"], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_western_letters_and_signs_survive_in_any_mix(encoding):
    rng = np.random.default_rng(0)
    for n_rows in rng.integers(2, 60, 15):
        cells = ["w" + "".join(rng.choice(list("éèñüß€°µ½“–abc"), 3)) for _ in range(n_rows)]
        Path("t.csv").write_text("".join(f"{c},1\n" for c in ["x", *cells]), encoding=encoding)
        table = open_table(Path("t.csv"), Reading(header=1))
        spellings, index = table.spellings("x")
        assert [spellings[i] for i in index] == cells
