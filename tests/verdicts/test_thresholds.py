"""The table by threshold, behind the report's threshold tool."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import confusion_matrix

from qbench.metrics.weights import normalised
from qbench.verdicts.assessing import decisions
from qbench.verdicts.assessing.assessment import Predictions, assess
from qbench.verdicts.options import Scoring
from qbench.verdicts.wording.page import useful_thresholds

SCORING = Scoring(n_bins=15, ece_closed="right", log_loss_clip=None, n_resamples=99)
RATES = ("sensitivity_at_threshold", "specificity_at_threshold", "ppv", "npv")


def sample(seed, n=300, design="plain", mean=-1.0, **keys):
    """Calibrated risks of class 0. Rows of a group are alike; a weighted sample favours events."""
    rng, size = np.random.default_rng(seed), 5 if design == "groups" else 1
    risks = expit(rng.normal(mean, 1.5, n // size)).repeat(size)
    chances = np.where(rng.random(n) < 0.7, rng.random(n // size).repeat(size), rng.random(n))
    events, groups, weights = chances < risks, np.arange(n) // size if size > 1 else None, None
    if design == "weights":
        kept = rng.random(n) < np.where(events, 1, 0.4)
        events, risks = events[kept], risks[kept]
        weights = normalised(np.where(events, 1, 2.5))
    proba = np.column_stack([risks, 1 - risks])
    return Predictions(1 - events, proba, 0, groups, 0, sample_weight=weights, **keys)


@pytest.mark.parametrize("design", ["plain", "groups", "weights"])
def test_the_table_counts_as_scikit_learn_does_and_agrees_with_the_scores(design):
    costs = [[0, 6.3], [1, 0]]
    repeats = [sample(seed, design=design, costs=costs) for seed in (0, 1)]
    table = pd.DataFrame(decisions.by_threshold(repeats)).set_index("threshold")
    scores = assess(repeats, SCORING)["scores"]
    own = table.loc[round(1 / 7.3, 8)]
    for key in (name + end for name in RATES for end in ("", "_low", "_high")):
        assert own[key] == pytest.approx(scores[key])

    for cut in (0.05, 0.5, 0.8):
        pairs = [((r.y == 0, r.proba[:, 0] >= cut), r.sample_weight) for r in repeats]
        _, fp, fn, tp = np.mean([confusion_matrix(*pair).ravel() for pair, _ in pairs], axis=0)
        assert table.loc[cut, ["n_flagged", "n_missed"]].tolist() == [tp + fp, fn]
        shares = [confusion_matrix(*pair, sample_weight=w, normalize="all") for pair, w in pairs]
        tn, fp, fn, tp = np.mean(shares, axis=0).ravel()
        odds, keys = cut / (1 - cut), ["share_flagged", "share_missed"]
        expected = [tp + fp, fn, tp - fp * odds, tp + fn - (tn + fp) * odds]
        found = table.loc[cut, [*keys, "net_benefit", "net_benefit_of_all"]]
        assert found.tolist() == pytest.approx(expected)


def test_a_rare_event_gets_finer_thresholds_and_a_rate_without_rows_is_empty():
    table = decisions.by_threshold([sample(0, 2000, mean=-6)])
    assert {0.001, 0.0015, 0.005, 0.015} <= set(table["threshold"])
    assert (table["n_flagged"][-1], table["ppv"][-1], table["net_benefit"][-1]) == (0, None, 0)


@pytest.mark.slow
@pytest.mark.parametrize("design", ["plain", "groups", "weights"])
def test_the_interval_of_the_net_benefit_covers_the_true_one(design):
    risks = expit(np.random.default_rng(0).normal(-1, 1.5, 2_000_000))
    for cut in (0.05, 0.3, 0.9):
        true = np.mean((risks >= cut) * (risks - cut) / (1 - cut))
        found = [decisions._at(cut, sample(seed, design=design)) for seed in range(600)]
        covered = np.mean([f["net_benefit_low"] <= true <= f["net_benefit_high"] for f in found])
        # Three standard errors below 95%.
        assert covered > 0.923


@pytest.mark.parametrize(
    ("benefits", "words"),
    [
        ([0.3, 0.25, 0.1, 0.0, -1], "at thresholds from 0.2 to 0.3."),
        ([0.35, 0.2, 0.1, 0.1, 0], "at thresholds from 0.3 to 0.4, and at some others."),
        ([0.3, 0.2, 0.0, 0.0, -1], "at no threshold."),
    ],
)
def test_the_sentence_names_the_thresholds_at_which_the_model_beats_both_rules(benefits, words):
    columns = {"threshold": [0.1, 0.2, 0.3, 0.4, 0.5], "net_benefit": benefits}
    rows = pd.DataFrame(columns | {"net_benefit_of_all": [0.3, 0.2, 0.05, -0.1, -0.3]})
    assert useful_thresholds("A", rows.to_dict("records")).endswith(words)
