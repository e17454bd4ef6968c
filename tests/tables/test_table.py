import csv
import gzip
import io
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlwt
from numpy.testing import assert_array_equal

from qbench.support.errors import QbenchError
from qbench.tables import limits
from qbench.tables.reading import Reading
from qbench.tables.table import Table, open_table

NAN = np.nan
SAMPLES = {
    "mixed": {
        "size": [1234.5, NAN, -0.125, 2e6, 7.0, 3.25],
        "town": ["Zürich", "St. Louis, MO", None, "Zürich", 'the "Hub"', "St. Louis, MO"],
        "label": ["yes", "no", "no", "yes", "no", "no"],
    },
    "words": {"colour": ["red", "blue", None, "red"], "label": ["None", "Mild", "Mild", "None"]},
    "numbers": {"p": [0.1 + 0.2, 1e-9, 0.123, 1.0], "label": [0.0, 1.0, 1.0, 10.0]},
}


def text(sample, number=repr, word=str, name=str, missing="", **dialect):
    def cell(value):
        return (
            missing if pd.isna(value) else word(value) if isinstance(value, str) else number(value)
        )

    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n"} | dialect)
    writer.writerow(map(name, sample))
    writer.writerows(map(cell, row) for row in zip(*sample.values(), strict=True))
    return out.getvalue()


def grouped(thousands, decimal):
    return lambda value: f"{value:,}".translate({ord(","): thousands, ord("."): decimal})


def saved(method, **options):
    def save(sample):
        out = io.BytesIO()
        getattr(pd.DataFrame(sample), method)(out, index=False, **options)
        return out.getvalue()

    return save


def qualtrics_rows(width):
    questions = ",".join(f'"Question {i}, on\ntwo lines?"' for i in range(width))
    return (
        questions + "\n" + ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(width)) + "\n"
    )


def arff_rows(sample):
    rows = zip(*sample.values(), strict=True)
    return [["?" if pd.isna(value) else repr(value) for value in row] for row in rows]


def arff(sample, delimiter=","):
    kinds = {k: "string" if isinstance(v[0], str) else "numeric" for k, v in sample.items()}
    head = "".join(f"@attribute '{name}' {kind}\n" for name, kind in kinds.items())
    rows = "".join(delimiter.join(row) + "\n" for row in arff_rows(sample))
    return f"% it's a comment\n@RELATION r\n{head}@data\n% another\n{rows}"


def sparse_arff(sample):
    pairs = ([f"{i} {c}" for i, c in enumerate(row) if c != "0.0"] for row in arff_rows(sample))
    rows = ("{" + ", ".join(row) + "}" for row in pairs)
    return arff(sample).partition("% another")[0] + "\n".join(rows)


def xls(sample):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for j, (name, values) in enumerate(sample.items()):
        for i, value in enumerate([name, *values]):
            sheet.write(i, j, None if pd.isna(value) else value)
    return through_file(book.save)


def through_file(save):
    save("written")
    return Path("written").read_bytes()


VARIANTS = {
    "clean": text,
    "semicolons": lambda s: text(s, delimiter=";"),
    "tabs": lambda s: text(s, delimiter="\t"),
    "bars": lambda s: text(s, delimiter="|"),
    "runs of spaces": lambda s: text(s, delimiter=" ", missing="?").replace(" ", "   "),
    "decimal commas": lambda s: text(s, grouped("", ","), delimiter=";"),
    "quoted decimal commas": lambda s: text(s, grouped("", ",")),
    "thousands commas": lambda s: text(s, grouped(",", ".")),
    "thousands points": lambda s: text(s, grouped(".", ","), delimiter=";"),
    "thousands spaces": lambda s: text(s, grouped("\u202f", ","), delimiter="\t"),
    "BOM": lambda s: text(s).encode("utf-8-sig"),
    "UTF-16": lambda s: text(s, delimiter="\t").encode("utf-16"),
    "UTF-16, big-endian": lambda s: ("\ufeff" + text(s)).encode("utf-16-be"),
    "CRLF": lambda s: text(s, lineterminator="\r\n"),
    "CR": lambda s: text(s, lineterminator="\r"),
    "all quoted": lambda s: text(s, quoting=csv.QUOTE_ALL),
    "spaces before quotes": lambda s: text(s, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "title": lambda s: "Survey of 2024\n\n" + text(s),
    "padded title": lambda s: "Survey" + "," * (len(s) - 1) + "\n" + text(s),
    "sep line": lambda s: "sep=;\n" + text(s, delimiter=";"),
    "empty rows": lambda s: text(s).replace("\n", "\n\n,,\n \n"),
    "empty columns": lambda s: text(s).replace("\n", ",,\n"),
    "empty columns below the header": lambda s: (
        text(s).replace("\n", ",\n").replace(",\n", "\n", 1)
    ),
    "no last line break": lambda s: text(s).rstrip(),
    "stray spaces": lambda s: text(s, " {!r} ".format, " {}\u00a0".format, " {} ".format, " "),
    "capital header": lambda s: text(s, name=str.upper),
    "line breaks in cells": lambda s: text(s, word=lambda word: word.replace(" ", "\n")),
    **{m: lambda s, m=m: text(s, missing=m) for m in ("NA", "?", "n/a", "#N/A", "NULL", "NaN")},
    "gzip": lambda s: gzip.compress(text(s).encode()),
    "Parquet": saved("to_parquet"),
    "gzipped Parquet": lambda s: gzip.compress(saved("to_parquet")(s)),
    "xlsx": saved("to_excel"),
    "xlsx off the corner": saved("to_excel", startrow=2, startcol=1),
    "ARFF": arff,
    "ARFF with tabs": lambda s: arff(s, delimiter="\t"),
    "ARFF with spaces": lambda s: arff(s, delimiter=" "),
    "sparse ARFF": sparse_arff,
    "xls": xls,
    "SPSS": lambda s: through_file(partial(pyreadstat.write_sav, pd.DataFrame(s))),
    "packed SPSS": lambda s: through_file(
        partial(pyreadstat.write_sav, pd.DataFrame(s), compress=True)
    ),
    "Stata 10": lambda s: through_file(partial(pd.DataFrame(s).to_stata, write_index=False)),
    "Stata 14": lambda s: through_file(
        partial(pd.DataFrame(s).to_stata, write_index=False, version=118)
    ),
    **{
        f"R's write.table with {mark!r}": lambda s, mark=mark: text(
            {"": [f"r{i}" for i in range(len(s["label"]))]} | s,
            delimiter=mark,
            missing="NA",
            quoting=csv.QUOTE_ALL,
        ).removeprefix(f'""{mark}')
        for mark in " \t,"
    },
    "SAS XPORT": lambda s: through_file(partial(pyreadstat.write_xport, pd.DataFrame(s))),
    "Qualtrics": lambda s: text(s).replace("\n", "\n" + qualtrics_rows(len(s)), 1),
}


def read(content, **options):
    Path("t").write_bytes(content.encode() if isinstance(content, str) else content)
    return open_table(Path("t"), Reading(**options))


def words(table, name):
    labels, index = table.labels(name)
    return [labels[i] if i >= 0 else None for i in index]


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_of_saving_reads_the_same(variant, sample):
    table = read(VARIANTS[variant](sample))
    assert table.columns == [table.find(name) for name in sample]
    for name, values in sample.items():
        assert table.is_numeric(name) == isinstance(values[0], float)
        if table.is_numeric(name):
            # openpyxl writes 16 digits.
            stored = [float(f"{v:.16g}") for v in values] if "xlsx" in variant else values
            assert_array_equal(table.numbers(name), stored)
        else:
            assert words(table, name) == values


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x,y\n1.234,a\n5.678,b\n", {}, [1.234, 5.678]),
        ("x;y\n1.234;0,5\n567;1\n", {}, [1234, 567]),
        ("x;y\n1.234;0.5\n567;1\n", {}, [1.234, 567]),
        ("x;y\n1,234;a\n567;b\n", {"decimal": ","}, [1.234, 567]),
        ("x;y\n1,234;a\n567;b\n", {"decimal": "."}, [1234, 567]),
        ('x,y\n"$1,200.50",a\n($3),b\n−4,c\n5-,d\n', {}, [1200.5, -3, -4, -5]),
        ("x,y\n12.3%,a\n0,b\n", {}, [0.123, 0]),
        ("x,y\n-999.0,a\nnd,b\nNone,c\n2,d\n", {"missing": ["-999", "ND"]}, [NAN, NAN, NAN, 2]),
        ("x:y\n1:a\n", {"separator": ":"}, [1]),
        ("made,today\nx,y\n1,a\n", {"header": 2}, [1]),
        ("made by,me,\nx,y,z\n1,a,2\n3,b,4\n", {}, [1, 3]),
        ("# by me, today\nx,y\n1,a\n2,b\n", {}, [1, 2]),
        ("Report,v2\n\nx,y\n1,a\n2,b\n", {}, [1, 2]),
        ("x,y\n\nNA,a\n2,b\n3,b\n", {}, [NAN, 2, 3]),
        ("x\n1\n2\n", {}, [1, 2]),
    ],
)
def test_numbers(content, options, expected):
    assert_array_equal(read(content, **options).numbers("x"), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n567;a\n1.234;b\n", "line 3: '1.234' in 'x' could have a decimal mark.*--decimal"),
        ('x,y\n"1,234",a\n', "line 2: '1,234' in 'x' could have"),
        ("x;y\n1.5;a\n2,5;b\n3.5;c\n", "line 3: '2,5' in 'x' is not a number with a point"),
        ('T\n\nx,y\n1,"a\nb"\n\n \n2 m,c\n', "t, line 8: '2 m' in 'x' is not a number.*--missing"),
        ("x,y\n1,a\ninf,b\n", "line 3: 'inf' in 'x' is not a finite number"),
        ("x,y\n12%,a\n12,b\n", "line 3: '12' in 'x' does not have the %"),
        ('x,y\n1,"a\nb"\n \n2,c,d\n3,e\n4,f\n', "line 5 has 3 cells, where 2 are expected"),
        ("x,y,z\n1,a,b\n2,c\n3,d,e\n", "line 3 has 2 cells"),
        ("x,y\n1,5,a\n2,5,b\n", "line 2 has 3 cells"),
        ('x,y\n1,a\n2,"b\n3,c\n', "line 3: a quote opens"),
        ('x,y\n1,"a\n2,"b"\n', "line 2: a quote opens"),
        ("x,y\n1,a\nx,y\n2,b\n", "line 3 repeats the header"),
        ("x,x\n1,2\n", "the header has 'x' 2 times"),
        ("0,1,2\n0.5,0.1,1\n", "line 1 could be a header or a row.*--header"),
        ("xx,y\n1,2\n", "no column 'x'. Did you mean 'xx'"),
        ("x,y\n", "no rows below its header"),
        ("", "is empty"),
        ("x,é\n1,".encode() + b"\x8d\n", "line 2 is not UTF-8.*--encoding"),
        ("x,y\n1,a\n".encode("utf-16-le"), "is not a table.*--encoding"),
        (b"ARROW1\0\0\xff\xff", "is not a table in a format that qbench reads"),
        (bytes(12) + b"\xc2\xea\x81\x60 and no more", "not a valid SAS file"),
        (gzip.compress(b"x,y\n1,a\n")[:-6], "damaged gzip"),
        (saved("to_excel")({"x": [1]})[:-30], "not a valid workbook"),
        (saved("to_parquet")({"x": [1]})[:-30], "not valid Parquet"),
        (saved("to_excel")({"x": [1.5, "?!"], "y": [1, 2]}), r"row 3: '\?!' in 'x'"),
        ("@relation r\n@attribute x real\n@data\n{0 1}, {2}\n", "line 4 .* weights"),
        ("@relation r\n@attribute x real\n@data\n1\n{1 1}\n", "line 5 does not have one value"),
        ("@relation r\n@attribute x real\n@data\n", "no rows"),
        ("@relation r\n@attribute x real\n@data\nlow\n", "line 4: 'low' in 'x' is not a number"),
        ("@relation r\n@attribute x {a,b}\n@data\na\nB\n", "line 5: 'B' does not fit .* 'x'"),
        ("@relation r\n@attribute x date yyyy\n@data\nsoon\n", "line 4: 'soon' does not fit"),
        (b"$FL2@(#) and no more", "not a valid SPSS file"),
        (b"<stata_dta><header>", "not a valid Stata file"),
        (b"\xd0\xcf\x11\xe0 and no more", "not a valid workbook"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_unclear_files_are_refused(content, message):
    with pytest.raises(QbenchError, match=message):
        read(content).numbers("x")


@pytest.mark.parametrize(
    ("content", "columns", "n_rows"),
    [
        ("1,5.5,a\n2,6.5,a\n3,1.5,b\n", ["1", "2", "3"], 3),
        ("?,5.5,a\n2,6.5,a\n3,1.5,b\n", ["1", "2", "3"], 3),
        ("5,,\n1,4,3\n4,5,6\n7,8,9\n", ["1", "2", "3"], 4),
        ("label,1,5\na,0.2,0.8\na,0.5,0.5\n", ["label", "1", "5"], 2),
        ("p,x\ne,x\np,y\n", ["1", "2"], 3),
        ("1,5;2,5;a\n3,5;4,5;a\n", ["1", "2", "3"], 2),
        ("label,0,1\ncat,0.2,0.8\ndog,0.5,0.5\n", ["label", "0", "1"], 2),
        (",x,y\n0,1.5,a\n1,2.5,b\n", ["Unnamed: 0", "x", "y"], 2),
        ('=a,<b> $c/é,"d ""e"""\n1,5" nail,3\n', ["=a", "<b> $c/é", 'd "e"'], 1),
    ],
)
def test_the_header_is_detected(content, columns, n_rows):
    table = read(content)
    assert (table.columns, table.n_rows) == (columns, n_rows)


@pytest.mark.parametrize(
    ("cells", "labels", "index"),
    [
        (["yes", "No", " YES", "yes", "no"], ["No", "yes"], [1, 0, 1, 1, 0]),
        (["10", "1.0", "2", "1", "-"], ["1", "2", "10"], [2, 0, 1, 0, -1]),
        (["AA", "Aa", "aa", "AaBb", "aabb"], ["AA", "Aa", "aa", "AaBb", "aabb"], [0, 1, 2, 3, 4]),
        (["M", "f", "m", "f", "M"], ["f", "M"], [1, 0, 1, 0, 1]),
        (["3.10", "3.1", "007", "7"], ["3.1", "3.10", "007", "7"], [1, 0, 2, 3]),
        (["1,0", "1", "2,5"], ["1", "2.5"], [0, 0, 1]),
        (["EU", "NA", "APAC", ""], ["APAC", "EU", "NA"], [1, 2, 0, -1]),
        (["YES", "NA", "NO"], ["NO", "YES"], [1, -1, 0]),
        (["+", "-", "?"], ["+", "-"], [0, 1, -1]),
        (
            ["9007199254740993", "9007199254740992"],
            ["9007199254740992", "9007199254740993"],
            [1, 0],
        ),
    ],
)
def test_labels(cells, labels, index):
    found, codes = read("x;y\n" + "".join(f"5;{cell}\n" for cell in cells)).labels("y")
    assert (found, codes.tolist()) == (labels, index)


def test_listed_labels_are_neither_missing_nor_merged():
    table = read("x,y\n1,NA\n2,a\n3,A\n4,long name\n")
    assert table.labels("y")[0] == ["A", "a", "long name"]
    assert table.labels("y", ["a"])[0] == ["a", "long name"]
    assert table.labels("y", ["NA", "a", "A"])[0] == ["A", "a", "long name", "NA"]


def test_an_invalid_cell_does_not_turn_measurements_into_categories():
    rows = [f"{i / 7},{['2', '3', '4', '5more'][i % 4]}\n" for i in range(40)]
    table = read("x,doors\n" + "".join(rows) + "1..5,2\n")
    assert (table.is_numeric("x"), table.is_numeric("doors")) == (True, False)


def test_the_notes_say_how_a_file_was_read():
    content = 'Größen\nx;y\n1,5;"a\nb"\n2;c\n'.encode("utf-16")
    notes = " ".join(read(content).notes)
    for fact in ("semicolons", "UTF-16", "is a comma", "header is on line 2", "from line 3"):
        assert fact in notes


def test_narrow_floats_keep_their_type():
    table = read(saved("to_parquet")({"x": np.float32([0.1]), "y": np.float16([0.1]), "z": [1]}))
    assert [table.numbers(name).dtype for name in "xyz"] == [np.float32, np.float16, np.float64]


def test_one_of_several_sheets_must_be_chosen():
    with pd.ExcelWriter("t.xlsx") as book:
        for name, x in (("Old", 1), ("New", 2)):
            pd.DataFrame({"x": [x], "y": ["a"]}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(QbenchError, match=r"'Old', 'New'.*--sheet"):
        open_table(Path("t.xlsx"))
    assert open_table(Path("t.xlsx"), Reading(sheet="new")).numbers("x") == [2]


def test_a_frame_may_mix_types():
    table = Table.from_frame(pd.DataFrame({"x": [1.5, "2", None], 3: pd.Categorical(list("aba"))}))
    assert_array_equal(table.numbers("x"), [1.5, 2, NAN])
    assert words(table, "3") == list("aba")


@pytest.mark.parametrize("variant", ["clean", "gzip", "xlsx", "Parquet", "ARFF"])
@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_ROWS", 50), ("MAX_COLUMNS", 1), ("MAX_BYTES", 20_000)]
)
def test_limits(variant, limit, value, monkeypatch):
    content = VARIANTS[variant]({"x": [1.5] * 99, "y": [f"{i}" + "a" * 300 for i in range(99)]})
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(QbenchError, match="which is the limit"):
        read(content)


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 1_000), ("MAX_CELLS", 2_000)])
def test_too_many_rows_are_refused_before_they_are_split(limit, value, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    # Neither empty rows nor further lines of a cell count.
    assert read("Title\nx,y\n" + '1,"a\nb"\n\n,\n' * 1_000).n_rows == 1_000
    monkeypatch.delattr("qbench.tables.formats.delimited.arrange")
    with pytest.raises(QbenchError, match=f"more than {value:,}"):
        read("Title\nx,y\n" + "1,a\n" * 1_001)


@pytest.mark.parametrize("option", [{"separator": "::"}, {"encoding": "utf-9"}, {"header": -1}])
def test_bad_options_are_named(option):
    with pytest.raises(QbenchError, match=f"reading.{min(option)}"):
        Reading.parse(option, "reading")
