"""A second file, a time split and a baseline: what is tested, and what is refused."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import cohort, cohort_entry, cohort_plan
from numpy.testing import assert_allclose, assert_array_equal
from support import prepare_splits, run_jobs, small_plan

from qbench.api.models import choose_model
from qbench.classical.baseline import ExistingScore
from qbench.data.tabular.times import read_times
from qbench.saved.finalize import finalize
from qbench.saved.model import SavedModel
from qbench.saved.predictions import probability_table, table_rows
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.preparing.checks import check_dataset
from qbench.study.steps.preparing.preprocess import read_dataset
from qbench.study.training.trainer import Trainer
from qbench.support.errors import QbenchError
from qbench.support.files import read_json
from qbench.tables.table import Table, open_table
from qbench.verdicts.judgement import Evidence, compare_baseline
from qbench.verdicts.wording.differences import against_baseline

FEW = {"models": ["lr", "nb", "ensemble"]}


def check(*arguments, **keys):
    return check_dataset(cohort_plan(*arguments, **keys).datasets["cohort"]).dataset


def predictions_of(plan, model):
    task = plan.datasets["cohort"].cells[model][0]
    return pd.read_parquet(task.predictions).query("part == 'test'").sort_values("row")


def verdict_of(plan):
    return read_json(plan.folder / "verdicts.json")["datasets"]["cohort"]


def test_the_model_that_is_handed_over_is_the_one_that_the_second_file_tested():
    second = cohort(150, seed=1)
    second.loc[:9, "sex"] = "unknown"
    plan = cohort_plan(test=second[second.columns[::-1]], study=FEW, costs="1:4")
    metrics, dataset = run_jobs(plan).set_index("model"), plan.datasets["cohort"]
    assert metrics["n_test"].tolist() == [150] * 3
    assert metrics["n_train"].tolist() == [400] * 3
    for model in ("lr", "nb"):
        finalize(dataset, model, IN_PLACE)
        saved = SavedModel.load(dataset.model_folder(model))
        X = table_rows(open_table(dataset.data.source.test_file), saved.spec.description)
        table = probability_table(saved, X, "none")
        assert_allclose(table["p_died"], predictions_of(plan, model)["p_0"], atol=1e-12)
        assert len(saved.training_rows) == 400

        flagged, died = table["p_died"] >= 0.2, second["outcome"] == "died"
        assert table["decision"].tolist() == np.where(flagged, "died", "lived").tolist()
        cost = ((flagged & ~died).sum() + 4 * (~flagged & died).sum()) / 150
        assert metrics.loc[model, "cost_per_row"] == pytest.approx(cost)


def test_a_test_file_is_read_with_the_first_files_types():
    first, second = cohort(), cohort(100, seed=1)
    first["smoker"], second["smoker"] = np.resize(["yes", "no"], 400), np.resize([1, 0], 100)
    prepare_splits(plan := cohort_plan(first, second))
    clean = Trainer(plan.tasks[0], IN_PLACE).data
    assert clean.X[400:402, -1].tolist() == [1, 0]

    messy = second.rename(columns=str.upper).assign(extra=1)
    messy["OUTCOME"] = messy["OUTCOME"].str.title()
    plan = cohort_plan(first, second)
    messy.to_csv("second.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    again = read_dataset(plan.datasets["cohort"].data.source)
    np.testing.assert_equal((again.X, again.y), (clean.X, clean.y))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="marker"), "second.csv has no column 'marker'"),
        (lambda t: t.drop(columns="outcome"), "second.csv has no column 'outcome'"),
        (lambda t: t.replace({"lived": "lost"}), r"line \d+: 'lost' in 'outcome' is not a class"),
        (lambda t: t.assign(outcome=None), "no row with a label"),
        (lambda t: t.assign(age="old"), "'old' in 'age'"),
        (lambda t: cohort(), "the same rows as"),
    ],
)
def test_a_bad_test_file_is_refused(change, message):
    with pytest.raises(QbenchError, match=message):
        check(test=change(cohort(50, seed=1)))


def test_copies_and_shared_groups_in_a_test_file_are_named():
    second = pd.concat([cohort(50, seed=1), cohort().head(7)])
    assert "7 of the 57 test rows have a copy" in check(test=second)["warnings"][-1]
    assert "57 of the 57 test rows have" in check(test=second, group="year")["warnings"][-1]


def test_a_changed_test_file_changes_the_keys_and_a_moved_one_does_not(tmp_path):
    keys = [cohort_plan(test=cohort(50, seed)).tasks[0].key for seed in (1, 2, 1)]
    (tmp_path / "second.csv").rename("moved.csv")
    moved = small_plan(datasets=[cohort_entry() | {"test": "moved.csv"}])
    assert keys[1] != keys[0] == keys[2] == moved.tasks[0].key


def test_a_time_split_keeps_the_order_of_time_in_every_part():
    table = cohort(600)
    table.loc[:4, "year"] = np.nan
    plan = cohort_plan(table, time="year")
    run_jobs(plan)
    parts = pd.read_parquet(plan.tasks[0].split.table)
    years = table["year"][parts["row"]].groupby(parts["part"].to_numpy()).agg(["min", "max"])
    assert years.loc[["train", "validation_0", "test"]].to_numpy().tolist() == [
        [2010, 2016], [2017, 2017], [2018, 2019]
    ]  # fmt: skip
    assert "year" not in Trainer(plan.tasks[0], IN_PLACE).data.columns

    predicted = predictions_of(plan, "lr")
    errors = 2 * (predicted["p_1"] - predicted["y"]) ** 2
    expected = errors.groupby(table["year"][predicted["row"]].to_numpy()).mean()
    periods = verdict_of(plan)["subgroups"]
    assert [each["level"] for each in periods] == ["2018", "2019"]
    assert_allclose([each["scores"]["lr"]["brier"] for each in periods], expected)


def test_a_test_period_without_events_is_named():
    table = cohort()
    table.loc[table["year"] > 2016, "outcome"] = "lived"
    assert "none of the class 'died'" in check(table, time="year")["warnings"][-1]


def test_of_two_times_the_later_is_tested():
    table = cohort().assign(year=np.repeat([2021, 2020], 200))
    prepare_splits(plan := cohort_plan(table, time="year"))
    (fold,) = Trainer(plan.tasks[0], IN_PLACE).folds
    assert_array_equal(fold.test, range(200))


@pytest.mark.parametrize(
    "ordered",
    [
        ["9", "10", "100"],
        ["2023.25", "2023.5", "2024.1"],
        ["2023.09", "2023.10", "2024.01"],
        ["20121220", "20191231", "20200101"],
        ["2023-12-31", "2024-01-02", "2024-01-10"],
        ["31/12/2023", "02/01/2024", "01/02/2024"],
        ["12/31/2023", "1/2/2024", "1/10/2024"],
        ["2024-01-02 9:05", "2024-01-02 10:00", "2024-01-03 01:00"],
        ["2023-12", "2024-2", "2024-10"],
        ["12/2023", "02/2024", "10/2024"],
        ["Dec 2023", "February 2024", "Oct 2024"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["2023Q4", "2024Q1", "2024Q2"],
        ["2023-W52", "2024-W02", "2024-W10"],
    ],
)
def test_times_as_people_write_them(ordered, tmp_path):
    cells = [ordered[2], ordered[0], "", ordered[1], ordered[0]]
    pd.DataFrame({"when": cells, "x": range(5)}).to_csv("t.csv", index=False)
    column = read_times(open_table(tmp_path / "t.csv"), "when")
    assert_array_equal(column.values, [2, 0, np.nan, 1, 0])
    assert column.levels == ordered


def test_times_of_a_frame_and_listed_times():
    frame = pd.DataFrame({"when": pd.to_datetime(["2024-03-01", "2023-01-05"]), "x": ["b", "a"]})
    table = Table.from_frame(frame)
    assert read_times(table, "when").levels == ["2023-01-05", "2024-03-01"]
    assert read_times(table, "x", ["b", "a"]).values.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("years", "message"),
    [
        (["2020"], "one time only, '2020'"),
        (["spring", "autumn"], r"line \d: 'autumn' in 'year' is not a time"),
        (["09.2023", "01.2024"], "As numbers, they would be in the wrong order"),
        (["2023.9", "2023.10"], "As numbers, they would be in the wrong order"),
        (["31122023", "1012024"], "As numbers, they would be in the wrong order"),
        (["122023", "012024"], "As numbers, they would be in the wrong order"),
        (["2024Q1", "2024-03"], "not a time like the others"),
        (["01/02/2024", "03/04/2024"], "could have the day or the month first"),
        (["2024-01-31", "2024-02-01", "2024-02-30"], "'2024-02-30' in 'year' is not a date"),
    ],
)
def test_bad_times_are_refused(years, message):
    with pytest.raises(QbenchError, match=message):
        check(cohort().assign(year=np.resize(years, 400)), time="year")


def test_a_baseline_is_a_model_and_never_a_feature():
    table = cohort()
    plan = cohort_plan(table, baseline="old score", study=FEW | {"calibrators": ["platt"]})
    metrics = run_jobs(plan).set_index(["model", "calibrator"])
    assert "old score" not in Trainer(plan.tasks[0], IN_PLACE).data.columns
    assert predictions_of(plan, "old_score")["p_0"].tolist() == table["old score"].tolist()
    brier = 2 * ((table["old score"] - (table["outcome"] == "died")) ** 2).mean()
    assert metrics.loc[("old_score", "none"), "brier"] == pytest.approx(brier)
    verdict = verdict_of(plan)
    assert verdict["baseline"] == {"model": "old_score", "better": "new", "better_among_all": "new"}
    assert "old_score" not in verdict["ensembles"]["ensemble"]


def test_a_better_baseline_is_kept():
    plan = cohort_plan(cohort().drop(columns="marker"), baseline="true risk")
    run_jobs(plan)
    verdict = verdict_of(plan)
    assert verdict["baseline"]["better"] == "baseline"
    assert verdict["sentences"]["recommendation"].startswith("Keep true risk")
    assert verdict["choice"]["model"] == "lr"


@pytest.mark.parametrize(
    ("among_all", "planned", "differ"),
    [
        ("new", "new", False),
        (None, None, False),
        ("old", "old", False),
        ("new", None, True),
        (None, "new", True),
        ("old", None, True),
        (None, "old", True),
    ],
)
def test_the_baselines_sentence_says_why_it_differs_from_the_ranking(among_all, planned, differ):
    def gap(model, winner):
        mean, pvalue = 0.02 if winner == "old" else -0.02, 0.01 if winner else 0.3
        bounds = dict.fromkeys(["low", "high", "at_least", "at_most"])
        return [{"model": model, "other": "old", "mean": mean, "adjusted_pvalue": pvalue} | bounds]

    evidence = Evidence(
        ["no", "yes"],
        {
            name: {"none": {"scores": {"brier": 0.3, "n_test": 400}, "repeats": []}}
            for name in ("new", "old")
        },
        {"between_models": gap("new", among_all), "baseline": gap("(choice)", planned)},
        400,
        999,
        choice={"model": "new", "calibrators": {"new": "platt"}},
    )
    verdict = {"baseline": compare_baseline(evidence), "untested": {}}
    assert ("the ranking differs" in against_baseline(verdict, evidence, {"old": "Old"})) == differ


def test_a_warning_does_not_say_that_no_model_is_useful_if_the_baseline_is(capsys):
    table = cohort()[["true risk", "outcome"]].assign(noise=np.random.default_rng(1).random(400))
    plan = cohort_plan(table, baseline="true risk")
    run_jobs(plan)
    assert verdict_of(plan)["sentences"]["class_shares"].startswith("Only true risk is shown")
    chosen = choose_model(plan, None, None, None)
    chosen.warn_of_faults()
    assert (chosen.model, "Warning" in capsys.readouterr().err) == ("true_risk", False)
    # A useful baseline need not be shown to beat the new model.
    undecided = replace(chosen.evidence, contrasts=chosen.evidence.contrasts | {"baseline": []})
    replace(chosen, evidence=undecided).warn_of_faults()
    assert "no new model, since only the baseline true_risk is shown" in capsys.readouterr().err


def test_a_baseline_is_mapped_on_training_rows_alone():
    first, second = cohort(), cohort(100, seed=1)
    plan = cohort_plan(first, second, baseline="stage", map_baseline=True)
    run_jobs(plan)
    died = first["outcome"] == "died"
    counts = died.groupby(first["stage"]).agg(["sum", "size"])
    rates = (counts["sum"] + died.mean()) / (counts["size"] + 1)
    assert_allclose(predictions_of(plan, "stage")["p_0"], rates[second["stage"]])


@pytest.mark.parametrize(("column", "value"), [("points", np.nan), ("stage", "2b")])
def test_a_baseline_that_says_nothing_of_any_test_row_is_refused(column, value):
    second = cohort(100, seed=1).assign(**{column: value})
    with pytest.raises(QbenchError, match=r"second.csv: no row has .* nothing to compare with"):
        check(cohort(), second, baseline=column, map_baseline=True)


def test_a_test_file_without_events_gets_a_warning():
    second = cohort(100, seed=1).assign(outcome="lived")
    assert "no row of 'died'" in " ".join(check(cohort(), second)["warnings"])


def test_a_mapped_number_follows_a_logistic_fit():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 2000)
    y = (rng.random(2000) < 1 / (1 + np.exp(-2 * x))).astype(int)
    expected = sm.Logit(y, sm.add_constant(x)).fit(disp=False).predict()
    found = ExistingScore(mapped=True).fit(x[:, None], y)
    assert_allclose(found.predict_proba(x[:, None])[:, 1], expected, atol=0.01)
    assert found.predict_proba(np.array([[np.nan]]))[0, 1] == y.mean()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"baseline": "points"}, "not a probability. Add --map-baseline"),
        ({"baseline": "stage"}, "holds categories.* Add --map-baseline"),
        ({"baseline": "flag"}, "holds decisions.* Add --map-baseline"),
        ({"baseline": "gaps"}, "missing in 1 of 400 rows"),
        ({"baseline": "old score", "positive": "lived"}, "is lower for 'lived'.* --positive"),
        ({"baseline": "outcome"}, "both target and baseline"),
        ({"baseline": "old score", "keep": ["old score"]}, "both baseline and a feature"),
        ({"baseline": "old scor"}, "Did you mean 'old score'"),
        ({"baseline": "old score", "target": "sex3", "positive": None}, "needs two"),
        ({"map_baseline": True}, "needs `baseline`"),
        ({"positive": "dead"}, "no class 'dead'. The classes are 'died', 'lived'"),
        ({"target": "sex3"}, "applies to two classes"),
        ({"time": "year", "test": cohort(9)}, "Give one of them"),
    ],
)
def test_bad_options_are_refused(keys, message):
    table = cohort().assign(flag=[0, 1] * 200, gaps=[np.nan, *np.linspace(0, 1, 399)])
    with pytest.raises(QbenchError, match=message):
        check(table.assign(sex3=np.resize(["a", "b", "c"], 400)), **keys)


@pytest.mark.parametrize(("column", "name"), [("LR", "LR_baseline"), ("点", "baseline")])
def test_a_baselines_name_takes_no_other_models_folder(column, name):
    plan = cohort_plan(cohort().rename(columns={"old score": column}), baseline=column)
    assert list(plan.model_entries) == ["lr", name]
