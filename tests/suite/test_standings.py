import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from qbench.suite import standings as ranking
from qbench.suite import stored
from qbench.suite.against import compare
from qbench.suite.standings import mean_with_interval, places
from qbench.suite.yardsticks import YARDSTICKS


def standings(table):
    return ranking.standings(table, "brier", "catboost")


def duels(table, model, rivals):
    return ranking.duels(ranking.by_table(table, "brier"), model, rivals)


def scores(**briers):
    rest = {"ece": 0.03, "ece_floor": 0.02, "search_cpu_seconds": 10, "n_folds": 5}
    rest |= {"fit_cpu_seconds": 1, "predict_cpu_seconds": 0.5}
    return pd.DataFrame(
        {"dataset": f"t{i}", "model": model, "calibrator": calibrator, "brier": brier} | rest
        for model, own in briers.items()
        for i, brier in enumerate(own)
        for calibrator in ("none", "temperature")
    )


def test_ranks_ratios_and_costs_by_hand():
    found = standings(scores(catboost=[0.2, 0.4, 0.1], a=[0.1, 0.4, 0.4], b=[0.4, 0.8, 0.2]))
    assert found["mean_rank"].to_dict() == {"catboost": 1.5, "a": 5.5 / 3, "b": 8 / 3}
    assert_allclose(found["brier_ratio"], [1, 2 ** (1 / 3), 2])
    assert_allclose(found.loc["a", ["cpu_seconds", "excess_ece"]], [3, 0.01])
    peer = stats.ttest_1samp(np.log([0.5, 1, 4]), 0).confidence_interval()
    assert_allclose(found.loc["a", ["brier_ratio_low", "brier_ratio_high"]], np.exp(peer))


def test_nearly_perfect_scores_tie():
    table = scores(catboost=[1e-9, 0.2], a=[1e-5, 0.2])
    assert standings(table).loc["a", ["mean_rank", "brier_ratio"]].tolist() == [1.5, 1]
    assert duels(table, "a", ["catboost"])["catboost"]["win_rate"] == 0.5


def test_a_table_without_a_score_is_last_and_lost():
    table = scores(catboost=[0.2] * 4, b=[0.3] * 4, a=[0.1, 0.1, 0.1, np.nan])
    found = standings(table).loc["a"]
    assert found[["mean_rank", "brier_ratio", "n_scored"]].tolist() == pytest.approx([1.5, 0.5, 3])
    assert duels(table, "a", ["catboost"])["catboost"]["win_rate"] == 0.75


def test_ten_wins_of_ten_are_significant_after_holms_correction():
    own = np.linspace(0.1, 0.2, 10)
    table = scores(catboost=own + 0.01, b=own - 0.01, c=own, a=own)
    found = duels(table, "a", ["catboost", "b", "c"])
    assert [each["outcome"] for each in found.values()] == ["better", "worse", "no evidence"]
    assert found["b"]["pvalue"] == pytest.approx(3 * 2 / 2**10)


def test_the_interval_of_a_mean_rank_covers_its_truth():
    rng = np.random.default_rng(0)
    ends = [mean_with_interval(pd.Series(rng.integers(1, 23, 12)))[1:] for _ in range(1000)]
    assert np.mean([low <= 11.5 <= high for low, high in ends]) == pytest.approx(0.95, abs=0.02)


def test_the_range_of_a_place_covers_the_true_place():
    rng, n_covered = np.random.default_rng(0), 0
    for _ in range(200):
        errors = pd.DataFrame(rng.normal(np.arange(21) / 4, 1, (30, 21)))
        found = places(errors.rank(axis=1)).loc[10]
        n_covered += found["place_low"] <= 11 <= found["place_high"]
        assert found["place_high"] - found["place_low"] <= 6
    assert n_covered >= 190


@pytest.mark.parametrize(("n_tables", "outcome"), [(9, "too few tables to test"), (10, "worse")])
def test_among_21_rivals_it_takes_ten_tables_to_lose_to_any(n_tables, outcome):
    briers = np.linspace(0.1, 0.2, n_tables)
    rivals = {f"r{i}": briers for i in range(21)}
    found = duels(scores(a=briers + 0.1, **rivals), "a", list(rivals))
    assert {duel["outcome"] for duel in found.values()} == {outcome}


def test_last_place_on_three_tables_is_not_called_no_different():
    tables, old = ["breast", "heart", "glass"], pd.read_csv(stored.SCORES)
    worst = old[old["dataset"].isin(tables) & (old["model"] == "lr")].assign(brier=1.5)
    titles = {name: name for name in [*old["model"], "new:lr"]}
    said = " ".join(
        compare(YARDSTICKS["suite"], old, worst, dict.fromkeys(tables, 300), titles)["sentences"]
    )
    assert "place 22 of 22" in said
    assert "too few tables to test" in said
    assert "significantly" not in said
