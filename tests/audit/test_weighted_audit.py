"""Sampling weights, from a file or an array to the verdict."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from support import qbench, random_predictions

from qbench import compare, metrics
from qbench.support.errors import QbenchError
from qbench.verdicts.assessing.assessment import Predictions, assess
from qbench.verdicts.assessing.subgroups import Subgroups
from qbench.verdicts.assessing.under_shift import score_shifted
from qbench.verdicts.losses import ScoredRows
from qbench.verdicts.options import Metric, Scoring
from qbench.verdicts.scoring import score

N = 400
Y, PROBA = random_predictions(0, N, 2)
P, WEIGHTS = PROBA[:, 1], np.random.default_rng(1).lognormal(size=N) * np.where(Y, 1, 3)
BRIER = sk.brier_score_loss(Y, P, sample_weight=WEIGHTS, scale_by_half=False)
OPTIONS = Scoring(n_bins=15, ece_closed="right", log_loss_clip=None, n_resamples=99)


def compared(weights, rows=slice(None), **more):
    models = {"true": P[rows], "sharp": P[rows].round().clip(0.01, 0.99)}
    return compare(Y[rows], models, weights=weights, costs=(1, 3), resamples=99, **more)


def saved(name="model.csv", **columns):
    pd.DataFrame({"y": Y, "risk": P, "w": WEIGHTS} | columns).to_csv(name, index=False)
    return name


def audited(*files, column="w", error=None):
    options = "--target", "y", "--weights", column, "--json", "--resamples", "99"
    return qbench("audit", *files, *options, error=error)


def test_an_audit_has_the_weighted_scores():
    (row,) = json.loads(audited(saved(), "--costs", "1:3"))
    flagged, given = P >= 0.25, {"sample_weight": WEIGHTS}
    share = np.average(Y, weights=WEIGHTS)
    expected = {
        "n_test": N,
        "n_effective": WEIGHTS.sum() ** 2 / (WEIGHTS @ WEIGHTS),
        "brier": BRIER,
        "brier_uncertainty": 2 * share * (1 - share),
        "auc_positive": sk.roc_auc_score(Y, P, **given),
        "oe_ratio": WEIGHTS @ Y / (WEIGHTS @ P),
        "confidence_gap": np.average(PROBA.max(axis=1) - (P.round() == Y), weights=WEIGHTS),
        "ppv": sk.precision_score(Y, flagged, **given),
        "sensitivity_at_threshold": sk.recall_score(Y, flagged, **given),
        "cost_per_row": np.average(np.where(Y, 3 * ~flagged, flagged), weights=WEIGHTS),
        "cost_without_model": min(3 * share, 1 - share),
        "smooth_ece": metrics.smooth_ece(Y, P, **given),
        "debiased_ce": metrics.debiased_ce(Y, P, **given),
        "skce": metrics.skce(Y, P, **given),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    for name in (key.removesuffix("_low") for key in row if key.endswith("_low") and row[key]):
        assert row[f"{name}_low"] <= row[name] <= row[f"{name}_high"]


@pytest.mark.parametrize("groups", [None, np.arange(N) // 2])
def test_the_unit_of_the_weights_changes_nothing(groups):
    one, other = (compared(unit * pd.Series(WEIGHTS), groups=groups) for unit in (1, 1000))
    pd.testing.assert_frame_equal(one.table("metrics"), other.table("metrics"), rtol=1e-6)
    assert str(one) == str(other)
    assert "effective" in str(one)


def test_equal_weights_are_none_and_a_weight_of_zero_leaves_the_row_out():
    kept = np.arange(N) % 4 > 0
    one, other = compared(7 * kept), compared(None, kept)
    pd.testing.assert_frame_equal(one.table("metrics"), other.table("metrics"), check_exact=True)
    assert one.table("metrics")["n_effective"].isna().all()


def test_few_effective_rows_are_a_small_sample():
    verdict = compared(WEIGHTS).verdicts["audit"]
    assert verdict["small_sample"]
    assert not compared(None).verdicts["audit"]["small_sample"]
    assert verdict["n_errors"] == (P.round() != Y).sum()


@pytest.mark.parametrize(
    ("weights", "column", "error"),
    [
        (np.append(WEIGHTS[1:], -1), "w", "is not a weight"),
        (np.append(WEIGHTS[1:], np.nan), "w", "have no weight"),
        (np.eye(N)[0], "w", "above 0 in 2 labelled rows"),
        (WEIGHTS[::-1], "w", "has other weights than"),
        (WEIGHTS, "y", "a column of its own"),
        (WEIGHTS, "absent", "absent"),
    ],
)
def test_bad_weights_are_refused(weights, column, error):
    audited(saved(), saved("other.csv", w=weights), column=column, error=error)


def test_weights_must_match_the_rows():
    with pytest.raises(QbenchError, match="weights needs one value for each row"):
        compared(WEIGHTS[1:])
    with pytest.raises(QbenchError, match="weights has another order"):
        compare(pd.Series(Y), {"a": P}, weights=pd.Series(WEIGHTS)[::-1])


def test_a_metric_of_ones_own_is_weighted_or_refused(tmp_path):
    (path := tmp_path / "mine.py").write_text(
        "import numpy as np\n"
        "def by_row(y, p): return p[:, 1]\n"
        "def whole(y, p, sample_weight=None): return np.average(p[:, 1], weights=sample_weight)\n"
        "def deaf(y, p, **ignored): return p[:, 1].mean()\n"
    )

    def scored(name, weights, **more):
        extra = [Metric(name="mine", function=f"{path}:{name}", **more)]
        rows = Predictions(Y, PROBA, sample_weight=weights)
        return score(rows, OPTIONS.model_copy(update={"extra": extra}))["mine"]

    mean = pytest.approx(np.average(P, weights=WEIGHTS))
    assert scored("by_row", WEIGHTS, interval="mean") == mean
    assert scored("whole", WEIGHTS) == mean
    assert scored("deaf", None) == P.mean()
    with pytest.raises(QbenchError, match="mine does not take them"):
        scored("deaf", WEIGHTS)


def test_subgroups_shifts_and_class_shares_are_weighted():
    levels = np.where(np.arange(N) < 40, "few", np.where(Y & (np.arange(N) > 250), "one", "many"))
    weights = np.where(levels == "one", 1, WEIGHTS)
    subgroups = Subgroups([pd.DataFrame({"site": pd.Categorical(levels)})], None, None)
    subgroups.add("m", [Predictions(Y, PROBA, 0, sample_weight=weights)], ["0", "1"], OPTIONS)
    for found in subgroups.found:
        own, scores = levels == found["level"], found["scores"]["m"]
        assert scores["n_test"] >= 40
        assert scores["brier"] == pytest.approx(np.average(2 * (Y - P)[own] ** 2, 0, weights[own]))
        assert ("miscalibration_pvalue" in scores) == (found["level"] == "many")

    shifted = score_shifted(Predictions(Y, PROBA, sample_weight=WEIGHTS / WEIGHTS.mean()), OPTIONS)
    assert shifted["brier"] == pytest.approx(BRIER)
    assert shifted["ece"] == pytest.approx(metrics.ece(Y, P, sample_weight=WEIGHTS))
    share = np.average(Y, weights=WEIGHTS)
    shares = ScoredRows(Y, np.zeros(N, int), np.arange(N), WEIGHTS).class_shares(2)
    assert shares[:, 1] == pytest.approx(np.full(N, share))


@pytest.mark.parametrize(
    "weights", [np.append(1e12, np.ones(N - 1)), np.append(1e-12, np.ones(N - 1)), WEIGHTS**8]
)
@pytest.mark.parametrize("proba", [PROBA, np.eye(2)[Y], np.full((N, 2), 0.5)])
def test_extreme_weights_give_finite_scores(weights, proba):
    rows = Predictions(Y, proba, 0, costs=[[0, 1], [3, 0]])
    found = assess([replace(rows, sample_weight=weights)], OPTIONS)
    json.dumps(found["diagrams"], allow_nan=False)
    assert 0 <= found["scores"]["brier_low"] <= found["scores"]["brier_high"] <= 2
    assert 0 <= found["scores"]["calibration_pvalue"] <= 1
    json.dumps(found["scores"], allow_nan=False)
