"""Leaving out one centre at a time, and the learning curve."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, cohort_plan
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from support import report_jobs, run_jobs

from qbench.data.dataset import Dataset
from qbench.metrics.regression.random_effects import random_effects
from qbench.report.card import write_card
from qbench.report.methods import are_small
from qbench.saved.finalize import finalize
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps import evaluate
from qbench.study.steps.preparing.checks import check_dataset
from qbench.study.steps.preparing.preprocess import read_dataset
from qbench.study.steps.preparing.split import draw_folds
from qbench.study.steps.refitting.learning_curve import nested_parts
from qbench.study.training.choice import choose
from qbench.study.training.folds import merge_small_folds
from qbench.support.errors import QbenchError
from qbench.support.files import read_json
from qbench.verdicts.assessing.assessment import Predictions
from qbench.verdicts.assessing.centres import by_centre
from qbench.verdicts.options import COMPARED
from qbench.verdicts.wording.beyond import more_data, new_centre


def at_sites(n_sites, n=400):
    return cohort(n).assign(site=[f"s{i % n_sites}" for i in range(n)])


def drawn(table, **keys):
    plan = cohort_plan(table, centres="site", **keys).datasets["cohort"]
    data = read_dataset(plan.data.source)
    return data, draw_folds(data, plan.splits[0])[1], check_dataset(plan).dataset["warnings"]


@pytest.mark.parametrize(("n_sites", "n_folds"), [(2, 2), (6, 6), (30, 20)])
def test_each_centre_is_tested_whole_and_never_trained_on(n_sites, n_folds):
    table = at_sites(n_sites)
    table.loc[:4, "site"] = None
    data, folds, warnings = drawn(table)
    site = table["site"].to_numpy()
    assert "site" not in {*data.columns, *data.types}
    assert len(folds) == n_folds
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(5, 400))
    assert "left out: 5 of 400" in warnings[0]
    assert any("several at a time" in each for each in warnings) == (n_sites > n_folds)
    for fold in folds:
        assert len(fold.train) + len(fold.test) == 395
        assert not {*site[fold.train]} & {*site[fold.test]}
        for train, validation in fold.inner:
            assert bool({*site[train]} & {*site[validation]}) == (n_sites == 2)


def test_a_group_that_spans_centres_is_never_on_both_sides():
    table = at_sites(6).assign(person=np.r_[np.arange(40) // 2, 40:400])
    _, folds, warnings = drawn(table, group="person")
    person = table["person"].to_numpy()
    assert "span centres" in warnings[-1]
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(400))
    for fold in folds:
        for train, held_out in [(fold.train, fold.test), *fold.inner]:
            assert not {*person[train]} & {*person[held_out]}


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"site": "one"}, {}, "fewer than two centres"),
        ({"site": np.arange(400) // 2}, {}, "use --group"),
        ({"site": lambda table: table["outcome"]}, {}, "cannot be split by centre"),
        ({}, {"group": "year"}, "check --group"),
        ({}, {"time": "year"}, "`time` and `centres` both"),
        ({}, {"keep": ["site"]}, "both centres and a feature"),
    ],
)
def test_centres_that_cannot_be_left_out_are_refused(columns, keys, message):
    with pytest.raises(QbenchError, match=message):
        drawn(at_sites(3).assign(**columns), **keys)


def test_a_tiny_centre_is_no_fold_of_its_own_in_the_tests():
    folds = np.repeat(range(4), [50, 2, 30, 60])
    assert np.bincount(merge_small_folds(folds)).tolist() == [50, 32, 60]


def scored(sizes, shifts, copies=1, control_weight=None):
    rng, site = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    z = rng.normal(-1, 1, len(site))
    y = (rng.random(len(z)) < expit(z + np.array(shifts)[site])).astype(int)
    rows = np.repeat(range(len(y)), copies)
    weights = control_weight and np.where(y, 1.0, control_weight)
    proba = expit(np.column_stack([-z, z]) - np.log(control_weight or 1) * np.array([-1, 1]))
    given = Predictions(y[rows], proba[rows], 0, rows if copies > 1 else None, 1, None, weights)
    return by_centre([given], pd.Series(site[rows]), 0.3)


def test_a_centre_without_events_counts_against_the_model_and_a_tiny_one_not_at_all():
    found = scored([300, 300, 300, 100, 3], [0, 0, 0, -50, 0])
    assert found["combined"]["oe_ratio"] == ["0", "1", "2", "3"]
    assert found["combined"]["auc_positive"] == ["0", "1", "2"]
    assert found["summary"]["oe_ratio"]["new_low"] < 0.1
    assert "from 3 to 4 centres that are large enough" in new_centre(found)
    assert "too few centres" in new_centre(scored([300, 300, 3], [0, 0, 0]))


def test_a_primary_net_benefit_has_its_range_and_small_centres_a_note():
    found = scored([600] * 4, [0] * 4)
    high = found["summary"]["net_benefit"]["new_high"]
    assert f"to {high:.4f} (95%" in new_centre(found, "net_benefit")
    assert "net benefit" not in new_centre(found)
    assert not are_small(found)
    assert are_small(scored([40] * 6, [0] * 6))


def test_copies_in_a_group_add_no_precision_and_weights_undo_a_sample_of_controls():
    once, copied = (scored([400] * 5, [0] * 5, copies)["summary"] for copies in (1, 4))
    assert copied["auc_positive"] == pytest.approx(once["auc_positive"], abs=0.01)
    weighted = scored([400] * 5, [0] * 5, control_weight=200)["summary"]["oe_ratio"]
    assert 0.8 < weighted["low"] < 1 < weighted["high"] < 1.25


def test_each_centre_is_scored_with_what_was_chosen_without_it(monkeypatch):
    picks = cycle(["nb", "lr"])
    monkeypatch.setattr(evaluate, "choose", lambda folds: (next(picks), choose(folds)[1]))
    table = cohort(600, north_shift=1.5)
    table.loc[:149, "site"], table.loc[150, "site"] = "=east <b>", "tiny"
    study = {"models": ["lr", "nb"], "search": {"trials": 1}}
    run_jobs(plan := cohort_plan(table, study=study, centres="site", costs="1:3"))
    verdict = read_json(plan.folder / "verdicts.json")["datasets"]["cohort"]
    found, cells = verdict["choice"]["centres"], plan.datasets["cohort"].cells
    assert len({pick["model"] for pick in verdict["choice"]["folds"]}) == 2
    for pick in verdict["choice"]["folds"]:
        own = pd.read_parquet(cells[pick["model"]][0].predictions)
        own = own[(own["part"] == "test") & (own["fold"] == pick["fold"])].join(table, on="row")
        (name,), events, risks = own["site"].unique(), own["outcome"] == "died", own["p_0"]
        scores, flagged = found["scores"][name], risks >= 0.25
        assert scores["oe_ratio"] == pytest.approx(events.sum() / risks.sum())
        assert scores["net_benefit"] == pytest.approx(
            (flagged * np.where(events, 1, -1 / 3)).mean()
        )
        if name != "tiny":
            assert scores["auc_positive"] == pytest.approx(roc_auc_score(events, risks))
    assert found["scores"]["north"]["oe_ratio_low"] > 1

    large = pd.DataFrame(found["scores"]).drop(columns="tiny")
    for key, there, back in (("auc_positive", logit, expit), ("oe_ratio", np.log, np.exp)):
        value, low, _ = there(large.loc[[key, f"{key}_low", f"{key}_high"]].to_numpy())
        expected = random_effects(value, ((value - low) / 1.959964) ** 2)
        assert found["summary"][key]["new_low"] == pytest.approx(back(expected["new_low"]), 1e-5)
    assert verdict["sentences"]["centres"].startswith("At a new centre, expect an AUROC of 0.")
    finalize(plan.datasets["cohort"], "lr", IN_PLACE)
    with np.load(plan.datasets["cohort"].model_folder("lr") / "training.npz") as final:
        assert len(final["y"]) == 600


@pytest.mark.slow
@pytest.mark.parametrize("target", ["outcome", "stage"])
def test_the_report_with_weights_groups_text_and_repeats(target):
    rng = np.random.default_rng(0)
    words = [" ".join(rng.choice(["red", "pain", "calm", "dry", "weak"], 6)) for _ in range(400)]
    table = at_sites(4).assign(w=rng.uniform(1, 3, 400), person=np.arange(400) % 200, note=words)
    table["site"] = table["site"].replace("s0", "=east <b>")
    keys = {"weights": "w", "group": "person", "text": ["note"], "learning_curve": True}
    if target == "stage":
        keys |= {"target": "stage", "positive": None}
        table["age"] += rng.normal(0, 5, 400)
    else:
        keys["baseline"] = "old score"
    study = {"models": ["lr", "nb", "ensemble"], "calibrators": ["platt"]}
    study |= {"protocol": {"repeats": 2}, "search": {"trials": 1}}
    run_jobs(plan := cohort_plan(table, study=study, centres="site", **keys))
    report_jobs(plan)
    tables, page = plan.folder / "tables/cohort", (plan.folder / "report.html").read_text()
    assert pd.read_csv(tables / "centres.csv")["n_test"].tolist() == [100] * 4
    assert len(pd.read_csv(tables / "centres_summary.csv")) == (4 if target == "outcome" else 2)
    assert pd.read_csv(tables / "learning_curve.csv")["n_train"].tolist()[-2:] == [150, 300]
    for text in ("=east &lt;b&gt;", "figure-cohort/centres", "figure-cohort/learning_curve"):
        assert text in page
    assert "from other centres than the training rows, so the guarantee" in page
    assert "centres that it was not" in write_card(plan, "cohort", "lr", "none", without_rows=False)


def test_the_parts_of_a_learning_curve_are_nested_apart_and_of_whole_groups():
    groups = np.random.default_rng(0).integers(300, size=1000)
    data = Dataset(np.zeros((1000, 1)), (groups % 10 == 0).astype(int), ["a", "b"], groups=groups)
    rows, larger = np.arange(100, 1000), None
    for share in (1 / 2, 1 / 4, 1 / 8):
        parts = nested_parts(data, rows, share, seed=1)
        assert not {*groups[parts[0]]} & {*groups[parts[1]]}
        for own, outer in zip(parts, larger or [rows, rows], strict=True):
            assert {*own} == {*rows[np.isin(groups[rows], groups[own])]} < {*outer}
            assert len(own) == pytest.approx(900 * share, abs=8)
            assert data.y[own].sum() == pytest.approx(data.y[rows].sum() * share, abs=4)
        larger = parts


def test_a_learning_curve_ends_at_the_tested_model_and_finds_that_rows_are_lacking():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 40)).round(3)).add_prefix("x")
    table["outcome"] = np.where(rng.random(600) < expit(table.sum(axis=1) / 2), "died", "lived")
    metrics = run_jobs(plan := cohort_plan(table, learning_curve=True))
    found = read_json(plan.datasets["cohort"].learning_curve_record)
    points = pd.DataFrame(found["points"])
    assert points["n_train"].tolist() == pytest.approx([37.5, 75, 150, 300], abs=0.5)
    assert points["score"].iloc[-1] == pytest.approx(metrics["brier"][0])
    assert points["score"].is_monotonic_decreasing
    assert points["gain"][2] == pytest.approx(points["score"][2] - points["score"][3])
    assert 0 < points["gain_low"][2] < points["gain"][2] < points["gain_high"][2]
    assert points["lead"][3] == pytest.approx(metrics["brier_uncertainty"][0] - metrics["brier"][0])
    assert more_data("LR", COMPARED["brier"], found["points"]).startswith(
        "More data was still helping: from 150 to 300 training rows"
    )
    assert 0.1 < found["differences"]["mean"] < found["differences"]["high"]
    assert cohort_plan(table).datasets["cohort"].key == plan.datasets["cohort"].key


@pytest.mark.parametrize(("n_neighbors", "sizes"), [(60, [80, 160, 320]), (200, [])])
def test_a_learning_curve_of_one_split_leaves_out_what_cannot_be_fitted(n_neighbors, sizes):
    knn = {"name": "k", "estimator": "sklearn.neighbors.KNeighborsClassifier"}
    study = {"models": [knn | {"params": {"n_neighbors": n_neighbors}}]}
    study["protocol"] = {"holdout_above": 0, "test_size": 0.2}
    run_jobs(plan := cohort_plan(study=study, learning_curve=True))
    found = read_json(plan.datasets["cohort"].learning_curve_record)
    assert [point["n_train"] for point in found.get("points", [])] == sizes
    assert ("failed on half" in found["reason"]) == (not sizes)
