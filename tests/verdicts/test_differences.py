"""Paired differences in several scores, and the score that a verdict rests on."""

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, cohort_plan
from difference_rates import DESIGNS, rates
from rates import N_SIMULATIONS, assert_at_most
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import log_loss, roc_auc_score
from support import report_jobs, run_jobs, score_jobs

import qbench
from qbench.report.build import gather
from qbench.report.tables.layout import dataset_tables
from qbench.report.thresholds import threshold_tool
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.preparing.checks import check_dataset
from qbench.support.errors import QbenchError
from qbench.support.files import read_json


def rare_events(n=1500, seed=0):
    """The old score ranks worse, and the new one is a little too high."""
    rng = np.random.default_rng(seed)
    z, noise = rng.normal(size=(2, n))
    y = (rng.random(n) < expit(z - 3.6)).astype(int)
    return y, {"old": expit(0.3 * z + 0.4 * noise - 3.3), "new": expit(z - 2.7)}


def compared(y, models, **options):
    found = qbench.compare(y, models, resamples=99, **options)
    gaps = found.verdicts["audit"]["contrasts"]["differences"]
    return found, {gap["score"]: gap for gap in gaps}


def delong(y, first, second):
    """The difference and its standard error, from all pairs as in DeLong et al. (1988)."""
    wins = [np.sign(s[y == 1, None] - s[y == 0]) / 2 for s in (first, second)]
    pairs = wins[0] - wins[1]
    variance = sum(pairs.mean(axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1))
    return pairs.mean(), variance**0.5


def verdict_of(plan):
    return read_json(plan.folder / "verdicts.json")["datasets"]["cohort"]


def test_the_differences_are_delongs_and_students():
    y, models = rare_events()
    models = {name: risks.round(3).clip(0.001) for name, risks in models.items()}
    _, gaps = compared(y, models, costs=(1, 19))
    first, second = (models[gaps["auc"][key]] for key in ("model", "other"))
    mean, error = delong(y, first, second)
    # The degrees of freedom are about the number of events.
    margin = error * stats.t.isf(0.025, y.sum())
    assert gaps["auc"]["mean"] == pytest.approx(mean)
    assert gaps["auc"]["high"] - mean == pytest.approx(margin, rel=0.005)

    by_row = [-np.log(np.where(y, p, 1 - p)) for p in (first, second)]
    expected = stats.ttest_rel(*by_row).confidence_interval()
    assert (gaps["log_loss"]["low"], gaps["log_loss"]["high"]) == pytest.approx(expected)
    benefits = [((p >= 0.05) * (y - (1 - y) / 19)).mean() for p in (first, second)]
    assert gaps["net_benefit"]["threshold"] == 0.05
    assert gaps["net_benefit"]["mean"] == pytest.approx(benefits[0] - benefits[1])


def test_weights_reach_the_differences_and_copies_add_no_evidence():
    y, models = rare_events()
    weights = np.random.default_rng(1).uniform(1, 5, len(y))
    _, gaps = compared(y, models, weights=weights)
    for name, score in (("auc", roc_auc_score), ("log_loss", log_loss)):
        pair = (models[gaps[name][key]] for key in ("model", "other"))
        first, second = (score(y, risks, sample_weight=weights) for risks in pair)
        assert gaps[name]["mean"] == pytest.approx(first - second)
    assert gaps["net_benefit"]["threshold"] == float(f"{np.average(y, weights=weights):.2g}")

    rows = np.arange(len(y)).repeat(3)
    copies = {name: risks[rows] for name, risks in models.items()}
    _, copied = compared(y[rows], copies, weights=weights[rows], groups=rows)
    for name, gap in gaps.items():
        widths = [each["high"] - each["low"] for each in (gap, copied[name])]
        assert widths[1] == pytest.approx(widths[0], rel=0.02)


def test_a_tie_in_brier_score_does_not_hide_a_difference_in_auroc():
    y, models = rare_events()
    by_brier, by_auroc = (compared(y, models, primary=name)[0] for name in ("brier", "auc"))
    verdict = by_brier.verdicts["audit"]
    assert (verdict["best"], verdict["tied_with_best"]) == ("old", ["new"])
    assert "new, better in AUROC +0." in verdict["sentences"]["differences"]

    verdict = by_auroc.verdicts["audit"]
    assert (verdict["best"], verdict["worse_than_best"]) == ("new", ["old"])
    area = roc_auc_score(y, models["new"])
    assert verdict["sentences"]["recommendation"].startswith(
        f"Use new, and expect an AUROC of {area:.3f}"
    )
    assert "(AUROC 0.500)" in verdict["sentences"]["class_shares"]
    assert by_auroc.leaderboard()["model"].tolist() == ["new", "old"]
    briers = (found.table("metrics").filter(regex="^brier_over") for found in (by_brier, by_auroc))
    pd.testing.assert_frame_equal(*briers)
    behind = by_auroc.table("metrics").set_index("model").loc["old", "behind_best"]
    assert behind == pytest.approx(area - roc_auc_score(y, models["old"]))


def test_the_model_is_chosen_by_the_primary_score_and_a_later_change_is_named():
    """A strongly penalised model ranks well, and is far too moderate."""
    shy = {"name": "shy", "estimator": "sklearn.linear_model.LogisticRegression"}
    study = {"models": [shy | {"params": {"C": 1e-4}}, "dt"]}
    run_jobs(first := cohort_plan(study=study, baseline="old score"))
    verdict = verdict_of(first)
    assert (verdict["choice"]["model"], "primary" in verdict["sentences"]) == ("dt", False)
    assert "The new model minus the baseline: log-loss" in verdict["sentences"]["differences"]

    second = cohort_plan(study=study | {"metrics": {"primary": "auc"}}, baseline="old score")
    assert [task.key for task in second.tasks] == [task.key for task in first.tasks]
    metrics, verdict = score_jobs(second).set_index("model"), verdict_of(second)
    assert {fold["model"] for fold in verdict["choice"]["folds"]} == {"shy"}
    assert (verdict["best"], verdict["baseline"]["better"]) == ("shy", "new")
    gain = metrics.loc["shy", "auc"] - metrics.loc["old_score", "auc"]
    assert metrics.loc["shy", "auc_difference"] == pytest.approx(gain)
    assert f"the AUROC changes by +{gain:.3f}" in verdict["sentences"]["baseline"]
    assert "first ran with the Brier score" in verdict["sentences"]["primary"]


@pytest.mark.parametrize(
    ("primary", "outcome", "message"),
    [
        ("auc", ["a", "b", "c"], "applies to two classes, and there are 3"),
        ("net_benefit", ["yes", "no"], "needs a threshold. Give --costs"),
        ("auc", ["yes"] * 4 + ["no"] * 396, "needs 5 test cases of each class, and one has 4"),
        ("accuracy", ["yes", "no"], "metrics.primary"),
    ],
)
def test_a_score_that_cannot_apply_is_refused_before_training(primary, outcome, message):
    table, study = (
        cohort().assign(outcome=np.resize(outcome, 400)),
        {"metrics": {"primary": primary}},
    )
    with pytest.raises(QbenchError, match=message):
        check_dataset(cohort_plan(table, study=study, positive=None).datasets["cohort"])


def test_a_baseline_that_wins_only_with_its_calibrator_is_recommended_with_it():
    table = cohort(600)
    table["old score"] = expit(logit(table["true risk"]) + 2.5).round(4)
    study = {"calibrators": ["platt"]}
    keys = {"baseline": "old score", "importance": True}
    metrics = run_jobs(plan := cohort_plan(table.drop(columns="marker"), study=study, **keys))
    verdict = verdict_of(plan)
    assert verdict["baseline"]["better"] == "new"
    assert verdict["recommended"] == {"model": "old_score", "calibrator": "platt"}
    advice = verdict["sentences"]["recommendation"]
    assert advice.startswith("Keep old score with the platt calibrator")

    # Nothing on the page may seem to speak for another model.
    said, brier = verdict["sentences"], verdict["choice"]["scores"]["brier"]
    assert "The new model is " in said["baseline"]
    assert said["baseline"].endswith(f"and has a Brier score of {brier:.3f}.")
    assert "minus the baseline without a calibrator:" in said["differences"]
    assert said["class_shares"].endswith("That is without calibrators.")
    dataset = gather(plan, "cohort", IN_PLACE)
    raw = metrics.set_index(["model", "calibrator"]).loc[("old_score", "none"), "brier"]
    assert f"not {raw:.3f}: the table is without calibrators" in dataset.claims.reason()
    tables = dataset_tables(dataset)
    tool = threshold_tool(dataset, tables["cohort/thresholds"])
    assert tool["models"][0]["title"] == "old score with the platt calibrator"
    assert {model.name for model, _ in tables["cohort/importance"].rows} == {"lr"}
    report_jobs(plan)
    assert "uses the baseline" in (plan.folder / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("design", ["500 rows, 12 events", "case-control, weighted"])
def test_false_alarms_are_rare(design):
    found = rates(DESIGNS[design], N_SIMULATIONS, np.random.default_rng(0))
    for rate in found["false alarms"]:
        assert_at_most(rate)
