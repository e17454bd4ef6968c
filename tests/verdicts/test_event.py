"""`run`, `audit` and `compare` agree on the event and on each column's class, or ask."""

import json

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, cohort_plan
from sklearn.metrics import brier_score_loss, recall_score
from support import qbench as command
from support import random_predictions, run_jobs

import qbench
from qbench import QbenchError
from qbench.api.models import choose_model
from qbench.saved.finalize import finalize, is_saved
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.records import ScoresRecord
from qbench.study.steps.evaluate import evaluate
from qbench.study.steps.preparing.checks import check_dataset
from qbench.verdicts.event import find_event

Y, BOTH = random_predictions(1, n_classes=2)
INDEX = np.random.default_rng(0).permutation(len(Y)) + 1000
y, p = pd.Series(Y, INDEX), pd.Series(BOTH[:, 1], INDEX, name="p")
label = y.map({0: "ok", 1: "fraud"})
BRIER = pytest.approx(brier_score_loss(Y, p, scale_by_half=False))
# With costs of 1:9, the threshold is 0.1.
COST = pytest.approx(np.mean((p >= 0.1) * (Y == 0) + 9 * (p < 0.1) * Y))


def compared(y_true, proba, **options):
    return qbench.compare(y_true, {"m": proba}, resamples=99, **options).table("metrics").iloc[0]


def audited(columns, *options, error=None):
    pd.DataFrame(columns).to_csv("m.csv", index=False)
    options = ("--target", "y", "--json", "--resamples", 99, *options)
    printed = command("audit", "m.csv", *options, error=error)
    return None if error else json.loads(printed)[0]


@pytest.mark.parametrize(
    ("other", "event", "is_guess"),
    [
        ("0", "1", False), ("-1", "1", False), ("FALSE", "TRUE", False), ("N", "Y", False),
        ("No cancer", "Cancer", True), ("not_spam", "spam", True), ("HER2-", "HER2+", False),
        ("nonsmoker", "Smoker", True), ("no-recurrence", "recurrence", True),
        ("tested_negative", "tested_positive", False), ("0 - No", "1 - Yes", False),
        ("No", "Mild", False), ("Survived", "Died", True), ("Survived", "Did not survive", True),
        ("survived", "not survived", True), ("No finding", "Effusion", True),
        ("normal", "abnormal", True), ("ok", "fraud", True),
    ],
)  # fmt: skip
def test_the_labels_show_the_event_in_either_order(other, event, is_guess):
    assert find_event([other, event])[1:] == (1, is_guess)
    assert find_event([event, other])[1:] == (0, is_guess)


@pytest.mark.parametrize("classes", [["1", "2"], ["F", "M"], ["north", "south"], ["cat", "dog"]])
def test_other_labels_leave_a_guess(classes):
    assert find_event(classes)[1:] == (1, True)


def test_a_named_event_wins_in_any_spelling():
    assert [find_event(["yes", "no"], named).place for named in ("NO", "True")] == [1, 0]
    assert find_event(["0", "1"], "0.0")[1:] == (0, False)


@pytest.mark.parametrize(
    ("other", "event"), [(1, 2), ("No cancer", "Cancer"), ("Survived", "Died")]
)
def test_run_audit_and_compare_agree(other, event):
    names = np.array([other, event])
    columns = {f"p_{event}": p, f"p_{other}": 1 - p}
    rows = [compared(names[Y], pd.DataFrame(columns)), audited({"y": names[Y]} | columns)]
    for row in rows:
        assert row["recall_positive"] == pytest.approx(recall_score(Y, p > 0.5))
    table = cohort(80).replace({"outcome": {"died": str(event), "lived": str(other)}})
    rows.append(run_jobs(cohort_plan(table, positive=None, study={"models": ["nb"]})).iloc[0])
    assert [str(row["positive_class"]) for row in rows] == [str(event)] * 3


def test_costs_are_for_cancer_whichever_columns_there_are():
    labels = {"y": np.where(Y, "Cancer", "No cancer")}
    sick, well = {"p_Cancer": p}, {"p_No cancer": 1 - p}
    assert audited(labels | sick, "--costs", "1:9")["cost_per_row"] == COST
    for columns in (sick | well, well, {"score": p}):
        row = audited(labels | columns, "--costs", "1:9", "--positive", "Cancer")
        assert row["cost_per_row"] == COST
    audited(labels | well, "--costs", "1:9", error="--positive")


@pytest.mark.parametrize(
    ("other", "event"), [("1", "2"), ("Survived", "Died"), ("Show", "No-show")]
)
def test_costs_and_a_baseline_never_rest_on_a_guess(other, event):
    labels, columns = np.where(Y, event, other), {f"p_{other}": 1 - p, f"p_{event}": p}
    ask = "the labels do not say whether .* --positive"
    audited({"y": labels} | columns, "--costs", "1:9", error=ask)
    with pytest.raises(QbenchError, match=ask):
        compared(labels, pd.DataFrame(columns), costs=(1, 9))
    named = {other: {event: 1}, event: {other: 9}}
    assert compared(labels, pd.DataFrame(columns), costs=named)["cost_per_row"] == COST
    table = cohort().replace({"outcome": {"died": event, "lived": other}})
    for option in ({"costs": "1:9"}, {"baseline": "old score"}):
        with pytest.raises(QbenchError, match=ask):
            check_dataset(cohort_plan(table, positive=None, **option).datasets["cohort"])
        check_dataset(cohort_plan(table, positive=event, **option).datasets["cohort"])


def test_a_confidence_can_have_costs_and_an_event():
    names = np.array(["Survived", "Died"])
    columns = {"y": names[Y], "said": names[BOTH.argmax(axis=1)], "score": BOTH.max(axis=1)}
    options = "--predicted", "said", "--costs", "1:9", "--positive", "Died"
    assert audited(columns, *options)["cost_per_row"] == COST


def test_an_earlier_study_keeps_its_event_until_it_is_run_again():
    table = cohort(80).replace({"outcome": {"died": "HER2+", "lived": "HER2-"}})
    plan = cohort_plan(table, positive=None, costs="1:9", study={"models": ["nb"]})
    run_jobs(plan)
    now = plan.datasets["cohort"]
    evaluate(stored := now.model_copy(update={"default_positive": "HER2-"}), IN_PLACE)
    assert ScoresRecord.read(now.record).costs == [[0, 1], [9, 0]]
    finalize(stored, "nb", IN_PLACE)

    def keeps_model():
        evidence = choose_model(plan, None, "nb", None).evidence
        return is_saved(now, "nb", evidence, now.model_folder("nb"))

    assert keeps_model()
    evaluate(now, IN_PLACE)
    assert ScoresRecord.read(now.record).costs == [[0, 9], [1, 0]]
    assert not keeps_model()


@pytest.mark.parametrize(
    ("y_true", "proba", "options"),
    [
        (y, pd.DataFrame({1: p, 0: 1 - p}), {}),
        (y, pd.DataFrame(BOTH)[[1, 0]], {}),
        (y + 1, pd.DataFrame({2: p, 1: 1 - p}), {}),
        (y + 1, pd.DataFrame(BOTH), {"labels": [1, 2]}),
        (y == 1, pd.DataFrame({True: p, False: 1 - p}), {}),
        (label, pd.DataFrame({"fraud": p, "ok": 1 - p}), {"labels": ["fraud", "ok"]}),
        (label, pd.DataFrame({"a": p, "b": 1 - p}), {"labels": ["fraud", "ok"]}),
        (label, p.rename("fraud"), {}),
        (label, (1 - p).rename("p_ok"), {"positive": "fraud", "labels": ["ok", "fraud"]}),
        (label, p, {"positive": "fraud"}),
        (y, p, {}),
        (y, p.rename(None), {}),
        (y, pd.DataFrame(p.to_numpy()), {}),
        (y, (1 - p).rename("p_0"), {}),
    ],
)
def test_compare_reads_the_names_of_columns(y_true, proba, options):
    assert compared(y_true, proba, **options)["brier"] == BRIER


@pytest.mark.parametrize(
    ("y_true", "proba", "options", "message"),
    [
        (label, pd.DataFrame({"fraud": p, "ok": 1 - p}), {"labels": ["ok", "fraud"]}, "named for"),
        (
            label,
            pd.DataFrame({"rf_fraud": p, "rf_ok": 1 - p}),
            {"labels": ["ok", "fraud"]},
            "named",
        ),
        (y, pd.DataFrame({1: p, 0: 1 - p}), {"labels": [0, 1]}, "named for"),
        (label, p, {}, "Name its class with `positive`"),
        (y + 1, BOTH[:, 1], {}, "Name its class with `positive`"),
        (np.where(Y, "Cancer", "No cancer"), p, {}, "Name its class with `positive`"),
        (np.where(Y, "No-show", "Show"), p, {}, "Name its class with `positive`"),
        (y, (1 - p).rename("p_negative"), {}, "not clear which class"),
        (label, (1 - p).rename("not_fraud"), {"positive": "fraud"}, "is not the score of 'fraud'"),
        (label, pd.DataFrame({1: p, 0: 1 - p}), {}, "named by position.* `labels`"),
        (y, pd.DataFrame(BOTH)[0], {}, "lower for '1'"),
        (y, p.sort_index(), {}, "m has another order of the index than y_true"),
        (y, p.set_axis(INDEX + 1), {}, "m has another index than y_true"),
        (y.set_axis(INDEX - 1000), pd.DataFrame(BOTH), {}, "another order"),
        (Y, p, {"groups": y.sort_index()}, "index than groups"),
    ],
)
def test_compare_refuses_what_it_would_have_to_guess(y_true, proba, options, message):
    with pytest.raises(QbenchError, match=message):
        compared(y_true, proba, **options)
