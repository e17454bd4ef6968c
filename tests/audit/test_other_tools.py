"""Files as caret, tidymodels, PyCaret and `predict_proba` lay them out."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, recall_score
from support import qbench, random_predictions

from qbench.audit.scored_file import Layout, read_scored_table
from qbench.support.errors import QbenchError
from qbench.tables.table import open_table

N = 120
Y, PROBA = random_predictions(0, n=N)
BINARY_Y, BINARY = random_predictions(0, n=N, n_classes=2)
DRINKS = np.array(["coffee", "tea"])
ONCE = pd.DataFrame({"y": DRINKS[BINARY_Y], "coffee": BINARY[:, 0], "tea": BINARY[:, 1]})


@pytest.fixture
def read(tmp_path):
    def read(table, **layout):
        pd.DataFrame(table).to_csv(tmp_path / "m.csv", index=False)
        return read_scored_table(open_table(tmp_path / "m.csv"), Layout(target="y", **layout))

    return read


def audited(columns, *options):
    pd.DataFrame(columns).to_csv("m.csv", index=False)
    output = qbench("audit", "m.csv", "--target", "y", "--json", "--resamples", "99", *options)
    return json.loads(output)[0]


def stacked(number, **columns):
    """The same rows three times, each time with the next value of each of the `columns`."""
    rows = ONCE.assign(**{number: np.arange(N) + 1}) if number else ONCE
    parts = [rows.assign(**{name: v[i] for name, v in columns.items()}) for i in range(3)]
    return pd.concat(parts, ignore_index=True)


def test_repeated_cross_validation_gives_every_number_of_one_repeat():
    repeated = stacked("rowIndex", Resample=["Fold1.Rep1", "Fold1.Rep2", "Fold1.Rep3"])
    once, thrice = audited(ONCE), audited(repeated)
    assert thrice["n_test"] == N
    for name in ("brier", "ece", "debiased_ce"):
        assert thrice[name] == pytest.approx(once[name])
    assert thrice["ece_floor"] == pytest.approx(once["ece_floor"], rel=0.15)
    assert audited(repeated, "--group", "rowIndex")["n_test"] == 3 * N


@pytest.mark.parametrize("number", ["rowIndex", ".row", "row_ids", "Unnamed: 0", "case_id", None])
def test_repeated_rows_are_recognised(read, number):
    table = stacked(number, iteration=[1, 2, 3], mtry=[2, 2, 2])
    table = table.sample(frac=1, random_state=0) if number else table
    rows = read(table).original_rows
    assert len(set(rows)) == len(set(zip(rows, table.index % N, strict=True))) == N


@pytest.mark.parametrize(
    ("number", "setting"), [("rowIndex", "mtry"), (".row", ".config"), (None, "max_iter")]
)
def test_a_tuning_grid_is_not_scored_as_one_model(read, number, setting):
    grid = stacked(number, **{setting: [2, 5, 9]})
    with pytest.raises(QbenchError, match=f"values of '{setting}' .* one file for each model"):
        read(grid)
    if number:
        assert "mixes several models" in read(grid, group=number).warnings[0]


@pytest.mark.parametrize(
    ("table", "sign", "n_groups"),
    [
        (ONCE.assign(patient_id=np.arange(N) // 2), "'patient_id' repeats", N // 2),
        # These may also be stratified folds of sorted rows, each numbered from 0.
        (ONCE.assign(y=np.tile(DRINKS.repeat(15), 4), index=np.arange(N) % 30), "'index'", 30),
        (ONCE.loc[np.arange(N).repeat(4)], "there 4 times", N),
    ],
)
def test_rows_that_may_be_of_one_case_are_grouped(read, table, sign, n_groups):
    file = read(table)
    assert file.original_rows is None
    assert sign in file.notes[-1]
    assert np.bincount(file.groups).tolist() == [len(table) // n_groups] * n_groups
    assert read(table, no_group=True).groups is None


def test_seeds_that_may_hold_the_same_rows_need_a_choice(read):
    table = stacked(None, seed=[1, 2, 3]).sample(frac=1, random_state=0)
    table["tea"] *= 1 - table["seed"] / 100
    table["coffee"] = 1 - table["tea"]
    with pytest.raises(QbenchError, match=r"each 'seed' may hold .*rowIndex.*--no-group"):
        read(table)
    assert len(read(table, no_group=True).y) == 3 * N


@pytest.mark.parametrize(
    "table",
    [
        ONCE.assign(id=[f"Fold{i % 10}" for i in range(N)], rowIndex=range(N)),
        ONCE.assign(index=np.arange(N) % 30),
        ONCE.assign(y=np.tile(DRINKS, N // 2)),
        ONCE.round(1),
    ],
)
def test_different_rows_are_not_taken_for_repeats(read, table):
    file = read(table)
    assert (file.original_rows, file.warnings) == (None, [])


def pycaret(labels=DRINKS, threshold=0.5):
    predicted = (BINARY[:, 1] >= threshold).astype(int)
    return {
        "age": np.linspace(20, 70, N),
        "y": labels[BINARY_Y],
        "prediction_label": labels[predicted],
        "prediction_score": BINARY[np.arange(N), predicted],
    }


@pytest.mark.parametrize("labels", [DRINKS, np.array([0, 1]), np.array([False, True])])
@pytest.mark.parametrize("threshold", [0.5, 0.2])
def test_a_score_may_belong_to_the_predicted_class(read, labels, threshold):
    for options in ({}, {"positive": str(labels[1])}, {"predicted": "prediction_label"}):
        assert read(pycaret(labels, threshold), **options).proba == pytest.approx(BINARY)


def test_a_score_beside_a_predicted_class_may_still_belong_to_one_class(read):
    table = pycaret(np.array([0, 1])) | {"prediction_score": BINARY[:, 1]}
    assert read(table).proba == pytest.approx(BINARY)


def test_a_confidence_is_not_passed_off_as_the_probability_of_one_class(read):
    table = pd.DataFrame(pycaret()).rename(columns={"prediction_label": "said"})
    with pytest.raises(QbenchError, match="--predicted COLUMN") as refusal:
        read(table)
    assert "--positive" not in str(refusal.value)
    expected = brier_score_loss(BINARY_Y, BINARY, scale_by_half=False)
    assert audited(table, "--predicted", "said")["brier"] == pytest.approx(expected)
    for options in ({"positive": "tea"}, {"columns": ["tea=prediction_score"]}):
        assert "never below 0.5" in read(table, **options).warnings[0]
    with pytest.raises(QbenchError, match="raw_score=True"):
        read({"y": Y, "Label": PROBA.argmax(axis=1), "Score": PROBA.max(axis=1)})


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([1, 2, 3], ["0", "1", "2"]),
        ([0, 1, 2], ["V1", "V2", "V3"]),
        (["ash", "red oak", "willow"], ["proba_0", "proba_1", "proba_2"]),
        ([1, 2], ["p0", "p1"]),
        ([-1, 1], ["0", "1"]),
    ],
)
def test_the_advice_for_columns_named_by_position_gives_the_right_numbers(read, labels, names):
    y, proba = (Y, PROBA) if len(labels) == 3 else (BINARY_Y, BINARY)
    table = dict(zip(names, proba.T, strict=True)) | {"y": np.array(labels)[y]}
    with pytest.raises(QbenchError, match="named by position") as refusal:
        read(table)
    options = shlex.split(str(refusal.value).partition("add: ")[2])
    assert read(table, columns=options[1::2]).proba == pytest.approx(proba)


def test_positions_are_not_guessed(read):
    columns = dict(zip("012", PROBA.T, strict=True))
    with pytest.raises(QbenchError, match="Look up the model's order"):
        read(columns | {"y": np.array(["low", "medium", "high"])[Y]})
    # No row has the class 3, so each label has a column of its name.
    with pytest.raises(QbenchError, match="shifted by one"):
        read(pd.DataFrame(columns | {"y": Y + 1})[Y < 2])
    assert read(pd.DataFrame(columns | {"y": Y})[Y > 0]).classes == ["1", "2", "0"]
    with pytest.raises(QbenchError, match="may be a position"):
        read({"y": BINARY_Y + 1, "proba_1": BINARY[:, 1]})
    assert read({"y": BINARY_Y + 1, "proba_1": BINARY[:, 0]}).proba == pytest.approx(BINARY)


def test_numbered_features_do_not_hide_the_named_scores(read):
    assert read(ONCE.assign(topic0=PROBA[:, 0], topic1=1 - PROBA[:, 0])).proba == pytest.approx(
        BINARY
    )


@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], ["3.1", "3.10", "3.2"]])
def test_labels_that_look_alike_stay_apart(labels):
    table = {f"p_{labels[i]}": PROBA[:, i] for i in (2, 0, 1)} | {"y": np.array(labels)[Y]}
    expected = brier_score_loss(Y, PROBA, scale_by_half=False)
    for options in ([], [f"--column={label}=p_{label}" for label in labels]):
        assert audited(table, *options)["brier"] == pytest.approx(expected)


def test_other_scores_are_not_passed_off_as_logits(read):
    def table(values):
        return {"y": Y} | {f"p_{i}": column for i, column in enumerate(values.T)}

    with pytest.raises(QbenchError, match="sum to") as refusal:
        read(table(PROBA**0.5))
    assert "--logits" not in str(refusal.value)
    assert "unusual" in read(table(PROBA**0.5), logits=True).warnings[0]
    assert "unusual" in read({"y": BINARY_Y, "p": np.log(BINARY[:, 1])}, logits=True).warnings[0]
    with pytest.raises(QbenchError, match="holds percentages"):
        read(table(100 * PROBA), logits=True)


@pytest.mark.parametrize(
    ("columns", "options", "positive"),
    [
        (["coffee"], [], 0),
        (["coffee", "tea"], [], 1),
        (["coffee", "tea"], ["--positive=coffee"], 0),
    ],
)
def test_recall_is_that_of_the_class_that_the_user_means(columns, options, positive):
    row = audited(ONCE[["y", *columns]], *options)
    assert row["positive_class"] == DRINKS[positive]
    expected = recall_score(BINARY_Y, BINARY.argmax(axis=1), pos_label=positive)
    assert row["recall_positive"] == pytest.approx(expected)
