import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from support import qbench, random_predictions

from qbench.support.files import read_json
from qbench.verdicts.options import FIRST_COLUMNS

NAMES = np.array(["willow", "ash", "oak"])
Y, PROBA = random_predictions(0, n=90)
BINARY_Y, BINARY = random_predictions(0, n=90, n_classes=2)


def save(columns, name="model.csv"):
    table = pd.DataFrame(columns)
    table.to_parquet(name) if name.endswith("parquet") else table.to_csv(name, index=False)
    return name


def trees(pattern="p_{}", values=PROBA, **others):
    scores = {pattern.format(name): column for name, column in zip(NAMES, values.T, strict=True)}
    return {"y": NAMES[Y]} | scores | others


def audited(*arguments):
    return json.loads(qbench("audit", *arguments, "--target", "y", "--json", "--resamples", "99"))


def brier(y, proba):
    return sk.brier_score_loss(y, proba, scale_by_half=False)


@pytest.mark.parametrize("pattern", ["{}", "p_{}", "P({})", ".pred_{}", "{} Probability"])
def test_columns_are_matched_to_labels_by_name(pattern):
    others = {"id": range(90), "fold": 0, "weight": 0.5, "predicted": NAMES[PROBA.argmax(axis=1)]}
    (row,) = audited(save(trees(pattern, **others)))
    assert list(row) == FIRST_COLUMNS
    assert (row["brier"], row["log_loss"]) == pytest.approx(
        (brier(Y, PROBA), sk.log_loss(Y, PROBA))
    )
    assert row["recall_classes"] == 3
    assert list(Path().iterdir()) == [Path("model.csv")]


@pytest.mark.parametrize(
    ("labels", "name", "belongs_to", "options"),
    [
        ([0, 1], "score", 1, []),
        ([-1, 1], "p", 1, []),
        ([-1, 1], "p_-1", 0, []),
        ([False, True], "output", 1, []),
        (["No", "Yes"], "prob_no", 0, []),
        (["HER2-", "HER2+"], "p_HER2-", 0, []),
        ([0, 1], "p0", 0, []),
        (["spam", "ham"], "p_spam", 0, []),
        (["spam", "ham"], "score", 0, ["--positive", "Spam"]),
        (["<=50K", ">50K"], "a=b", 0, ["--column", "<=50K=a=b"]),
    ],
)
def test_a_single_column(labels, name, belongs_to, options):
    file = save({"id": range(90), "y": np.array(labels)[BINARY_Y], name: BINARY[:, belongs_to]})
    assert audited(file, *options)[0]["brier"] == pytest.approx(brier(BINARY_Y, BINARY))


def test_logits_float32_and_rounded_values():
    expected = brier(Y, PROBA)
    logits = save(trees("logit_{}", np.log(PROBA) + 3))
    assert audited(logits, "--logits")[0]["brier"] == pytest.approx(expected)
    narrow = save(trees(values=PROBA.astype(np.float32)), "model.parquet")
    assert audited(narrow)[0]["brier"] == pytest.approx(expected, abs=1e-6)
    assert audited(save(trees(values=PROBA.round(3))))[0]["brier"] == pytest.approx(
        expected, abs=1e-3
    )
    single = save({"y": BINARY_Y, "z": np.log(BINARY[:, 1] / BINARY[:, 0])})
    assert audited(single, "--logits")[0]["brier"] == pytest.approx(brier(BINARY_Y, BINARY))


def test_a_class_without_rows_keeps_its_column_and_a_row_without_a_label_is_left_out():
    labels = np.where(Y == 2, None, NAMES[Y])
    (row,) = audited(
        save(trees(values=PROBA.round(3), p_max=PROBA.max(axis=1) * 100) | {"y": labels})
    )
    kept = Y != 2
    assert row["n_test"] == kept.sum()
    assert row["brier"] == pytest.approx(
        ((PROBA - np.eye(3)[Y])[kept] ** 2).sum(axis=1).mean(), abs=1e-3
    )


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (trees(values=np.log(PROBA)), [], "line 2: .* is no probability. Declare logits"),
        (trees(values=100 * PROBA), [], "divide percentages"),
        (trees(), ["--logits"], "holds probabilities already"),
        ({"y": BINARY_Y, "p": BINARY[:, 1]}, ["--logits"], "holds probabilities already"),
        (
            {"y": BINARY_Y, "y_0": 1 - BINARY_Y, "y_1": BINARY_Y, "out": BINARY[:, 1]},
            [],
            "not clear",
        ),
        (
            {"y": BINARY_Y, "x0": BINARY[:, 1], "x1": BINARY[:, 0], "p": BINARY[:, 1]},
            [],
            "not clear",
        ),
        (
            {"y": BINARY_Y, "logit": 9 * BINARY[:, 1], "weight": 0.5},
            [],
            "'logit' is no probability",
        ),
        ({"y": BINARY_Y, "pred": BINARY_Y, "score": BINARY.max(axis=1)}, [], "never below 0.5"),
        ({"y": np.array(["a", "b"])[BINARY_Y], "proba": BINARY[:, 1]}, [], "--positive"),
        ({"y": BINARY_Y, "p_neg": BINARY[:, 0]}, [], "--positive"),
        ({"y": BINARY_Y, "p_died": BINARY[:, 0]}, [], "lower for '1' than for '0'"),
        (trees() | {"y": ["oak.", *NAMES[Y[1:]]]}, [], "rows labelled 'oak.'"),
        (trees(site=1), ["--group", "site"], "same 'site'"),
        (trees(values=0.9 * PROBA), [], "line 2: the probabilities sum to 0.9,"),
        (trees(p_oak=np.where(np.arange(90) == 4, np.nan, PROBA[:, 2])), [], "line 6: .* is empty"),
        (trees() | {"y": Y}, [], "no set of columns whose names match"),
        (trees("a_{}") | trees("b_{}"), [], "several sets of columns"),
        (trees("{}", np.log(PROBA), weight=0.5), ["--logits"], "'weight' may be the logit"),
        (trees(), ["--column", "ash=p_ash", "--column", "oak=p_oak"], "'willow', with no column"),
        ({"y": NAMES[BINARY_Y], "score": BINARY[:, 1]}, [], "--positive"),
        ({"y": BINARY_Y, "model_0": BINARY[:, 1]}, [], "--positive"),
        ({"y": BINARY_Y, "p": BINARY[:, 1]}, ["--positive", "2"], "no row has '2'"),
        ({"label": BINARY_Y, "p": BINARY[:, 1]}, [], "no column 'y'"),
    ],
)
def test_an_unclear_file_is_refused(columns, options, message):
    qbench("audit", save(columns), "--target", "y", *options, error=message)
    assert not Path("qbench-audit").exists()


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (np.arange(80), "has 80 rows"),
        (np.arange(90)[::-1], "another label"),
        (np.argsort(np.argsort(Y, stable=True)), "other values of 'id'"),
    ],
)
def test_files_must_have_the_same_rows(order, message):
    table = pd.DataFrame(trees(id=range(90)))
    if "id" in message:
        # The same labels in the same order, on other rows.
        order = np.lexsort([-np.arange(90), Y])[order]
    qbench("audit", save(table), save(table.iloc[order], "b.csv"), "--target", "y", error=message)


def test_groups_widen_the_interval():
    table = pd.DataFrame(trees(patient=range(90))).loc[np.arange(90).repeat(9)]
    (alone,), (grouped,) = audited(save(table), "--no-group"), audited("model.csv")
    assert [grouped] == audited("model.csv", "--group", "patient")
    widths = [row["brier_high"] - row["brier_low"] for row in (alone, grouped)]
    assert widths[1] / widths[0] == pytest.approx(3, rel=0.15)


def test_two_files_are_compared_in_a_report_without_the_heavy_libraries():
    good, poor = save(trees()), save(trees(values=PROBA[::-1]), "=poor <b>.parquet")
    code = (
        "import atexit, sys; from qbench.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    command = [sys.executable, "-c", code, "audit", good, poor, "--target", "y"]
    output = subprocess.check_output(command, text=True)
    assert "model has the best test score" in output
    assert "matplotlib" in output.split()
    assert not {"tensorflow", "keras", "mlflow"} & set(output.split())

    folder = Path("qbench-audit")
    verdict = read_json(folder / "verdicts.json")["datasets"]["audit"]
    assert verdict["worse_than_best"] == list(verdict["miscalibrated"]) == ["=poor <b>"]
    assert pd.read_csv(folder / "metrics.csv")["model"].tolist() == ["model", "'=poor <b>"]
    assert (folder / "figures/audit/simplex.pdf").exists()
    page = (folder / "report.html").read_text()
    assert re.search("Shown to be worse:</b>\\s+<a [^>]+>=poor &lt;b&gt;</a>", page)
    assert (folder / "figures/audit/models/2--poor-b-/classes.svg").exists()


def test_other_peoples_files_are_not_overwritten():
    Path("metrics.csv").write_text("mine")
    qbench("audit", save(trees()), "--target", "y", "--out", ".", error="Name another --out")
    assert Path("metrics.csv").read_text() == "mine"
