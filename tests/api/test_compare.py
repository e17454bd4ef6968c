"""qbench.compare, and the tables and figures that it shares with a Study."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss
from support import qbench as command
from support import random_predictions

import qbench
from qbench import QbenchError

Y, PROBA = random_predictions(0)
NAMES = np.array(["fox", "NA", "=cat"])
EVENT, BOTH = random_predictions(1, n_classes=2)


def brier(y, proba, **options):
    return qbench.compare(y, {"m": proba}, resamples=99, **options).leaderboard()["brier"][0]


def test_it_gives_the_numbers_of_the_command():
    groups = np.arange(len(Y)) // 2
    models = {"sharp": PROBA, "flat": (PROBA + 1) / 4}
    for name, proba in models.items():
        table = pd.DataFrame(proba).add_prefix("p_").assign(y=Y, g=groups)
        table.to_parquet(f"{name}.parquet")
    options = ["--target", "y", "--group", "g", "--resamples", 99, "--json"]
    rows = json.loads(command("audit", "sharp.parquet", "flat.parquet", *options))
    found = qbench.compare(Y, models, groups=groups, resamples=99)
    numbers = pd.DataFrame(rows).select_dtypes("number")
    pd.testing.assert_frame_equal(found.table("metrics")[list(numbers)], numbers)
    assert found.leaderboard()["against_best"].tolist() == ["best", "worse"]


def test_columns_are_matched_to_their_classes():
    expected = pytest.approx(brier_score_loss(Y, PROBA))
    assert brier(NAMES[Y], PROBA, labels=NAMES) == expected
    assert brier(list(NAMES[Y]), PROBA[:, np.argsort(NAMES)]) == expected
    named = pd.DataFrame(PROBA, columns=NAMES, index=range(200, 0, -1)).add_prefix("p_")
    assert brier(pd.Series(NAMES[Y]), named) == expected
    assert brier(Y, np.log(PROBA), logits=True) == expected
    absent = brier_score_loss(Y[Y != 1], PROBA[Y != 1], labels=range(3))
    assert brier(Y[Y != 1], PROBA[Y != 1]) == pytest.approx(absent)


def test_one_column_belongs_to_the_positive_class():
    expected = pytest.approx(brier_score_loss(EVENT, BOTH[:, 1], scale_by_half=False))
    assert brier(EVENT == 1, BOTH[:, 1]) == expected
    assert brier(EVENT, BOTH[:, 0], positive=0) == expected
    assert brier(np.where(EVENT, "ill", "well"), BOTH[:, 1], positive="ill") == expected


def test_tables_figures_and_the_display_keep_users_text():
    name = "<i>$1</i>"
    found = qbench.compare(NAMES[Y], {name: PROBA}, labels=NAMES, resamples=99)
    assert "&lt;i&gt;$1" in found._repr_html_()
    assert name not in found._repr_html_()
    assert set(found.table("classes")["class"]) == set(NAMES)
    figure = found.figure("reliability")
    assert figure._repr_png_()[0] == Path(figure).read_bytes()
    with pytest.raises(QbenchError, match="Did you mean 'scores'"):
        found.table("score")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [
        (PROBA, "by name"),
        ({"m": PROBA[1:]}, "m: expected probabilities for the 200 rows"),
        ({"m": PROBA[:, 0]}, "2 classes, and there are 3 labels"),
        ({"m": PROBA / 2}, "m, row 1: the probabilities sum to 0.5"),
    ],
)
def test_a_mistake_is_an_exception(probabilities, message):
    with pytest.raises(QbenchError, match=message):
        qbench.compare(Y, probabilities)


def test_costs_reach_the_decisions_in_every_form():
    y, p = np.where(EVENT, "ill", "well"), BOTH[:, 1]
    # A false positive costs 1 and a false negative 3, so the threshold is a quarter.
    expected = np.mean((p > 0.25) * (EVENT == 0) + 3 * (p < 0.25) * EVENT)
    named = pd.DataFrame([[0, 1], [3, 0]], ["well", "ill"], ["well", "ill"])
    for costs in ((1, 3), [[0, 3], [1, 0]], named):
        found = qbench.compare(y, {"m": p}, positive="ill", costs=costs, resamples=99)
        assert found.table("metrics")["cost_per_row"][0] == pytest.approx(expected)
    pd.DataFrame({"y": y, "p": p}).to_parquet("m.parquet")
    options = ["--target", "y", "--positive", "ill", "--resamples", 99, "--json", "--costs"]
    (row,) = json.loads(command("audit", "m.parquet", *options, "1:3"))
    assert row["cost_per_row"] == pytest.approx(expected)
    command("audit", "m.parquet", *options, "0:3", error="above 0")


def test_a_message_speaks_of_the_keywords():
    with pytest.raises(QbenchError, match="the same 'groups'") as raised:
        qbench.compare(Y, {"m": PROBA}, groups=np.zeros(len(Y)))
    assert "--" not in str(raised.value)
    with pytest.raises(QbenchError, match="in Python, with `labels`"):
        qbench.compare(NAMES[Y], {"m": pd.DataFrame(PROBA, columns=list("abc"))})
