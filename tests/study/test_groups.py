"""Rows that belong together stay together, and rows that are rightly equal do not."""

import numpy as np
import pandas as pd
import pytest
from pictures import pictures
from support import make_plan, prepare_splits, qbench, read_yaml, run_jobs, small_plan

from qbench.report.methods import describe_protocol
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.records import ScoresRecord
from qbench.study.steps.preparing.checks import check_dataset
from qbench.study.steps.preparing.preprocess import read_dataset
from qbench.study.training.trainer import Trainer
from qbench.study.training.tuning import FoldSearch
from qbench.support.errors import QbenchError

SUBJECT = np.arange(100).repeat(4)


def subjects(noise=0.02, seed=0):
    """Each subject's label is drawn at random, so no model can beat the class shares."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 6))[SUBJECT] + noise * rng.normal(size=(400, 6))
    return pd.DataFrame(X.round(4), columns=list("abcdef")).assign(
        y=rng.integers(2, size=100)[SUBJECT]
    )


def survey(n=600, n_columns=4, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.choice(["low", "mid", "high"], (n, n_columns))).add_prefix("q")
    return table.assign(y=rng.random(n) < 0.1 + 0.3 * (table["q0"] == "high"))


def loans():
    """No row differs from another in just one column, since the instalment follows from all."""
    rng = np.random.default_rng(0)
    amount, rate, term = (
        rng.integers(1, 40, 3000),
        rng.integers(5, 25, 3000),
        rng.integers(3, 6, 3000),
    )
    columns = {"amount": amount, "rate": rate, "term": term, "y": rng.random(3000) < rate / 60}
    return pd.DataFrame(columns).assign(
        instalment=(amount * (1 + rate / 100) ** term / term).round(4)
    )


def plan_of(table, study=None, **entry):
    table.to_csv("t.csv", index=False)
    return small_plan(
        datasets=[{"name": "t", "path": "t.csv", "target": "y"} | entry], **study or {}
    )


def read(table, **entry):
    return read_dataset(plan_of(table, **entry).datasets["t"].data.source)


def splits_of(plan):
    prepare_splits(plan)
    return pd.read_parquet(plan.datasets["t"].all_splits)


def parts_per_case(plan, cases):
    splits = splits_of(plan)
    return splits.groupby(["fold", cases[splits["row"]]])["part"].nunique().max()


def test_near_copies_do_not_pass_for_a_perfect_model():
    models = {"models": ["exact_qmc", "knn"]}
    plan = plan_of(subjects(), models)
    scores = run_jobs(plan)
    # The class shares are the best that any model can do, and luck moves a score by about 0.02.
    assert (scores["brier"] - scores["brier_uncertainty"]).between(-0.04, 0.15).all()
    dataset = plan.datasets["t"]
    said = describe_protocol(dataset, ScoresRecord.read(dataset.record))
    assert "400 rows are near copies" in said
    assert "100 groups" in said

    leaky = plan_of(subjects(), models | {"name": "leaky"}, no_group=True)
    assert run_jobs(leaky)["brier"].max() < 0.3
    (warning,) = check_dataset(leaky.datasets["t"]).dataset["warnings"]
    assert "test rows have a copy, a near copy" in warning


ONCE = subjects()[::4].reset_index(drop=True)
OVERSAMPLED = np.r_[range(100), np.flatnonzero(ONCE["y"])[:30].repeat(3)]
VISIT, DAY = np.tile(range(4), 100), pd.date_range("2020-01-01", periods=400)
SHUFFLED = np.random.default_rng(0).permutation(400)
FLIPPED = subjects()["y"] ^ (SHUFFLED < 20)


@pytest.mark.parametrize(
    ("table", "cases"),
    [
        (ONCE.loc[OVERSAMPLED], OVERSAMPLED),
        (pd.concat([ONCE, ONCE]), np.tile(range(100), 2)),
        (subjects().assign(visit=VISIT, day=DAY[SHUFFLED]).loc[SHUFFLED], SUBJECT[SHUFFLED]),
        (subjects(0).round(1).assign(exported=DAY[VISIT]), SUBJECT),
        (subjects(5).assign(**subjects(0)[["a", "b"]]), SUBJECT),
        (pd.concat([survey(200, 14)] * 2), np.tile(range(200), 2)),
        (subjects(5).assign(patient_id=[f"P{s}" for s in SUBJECT]), SUBJECT),
        (subjects(5).assign(PatientID=SUBJECT // 8), SUBJECT // 8),
        (subjects(5).assign(subject=SUBJECT // 4 + 1), SUBJECT // 4),
        (subjects(5).assign(id=np.r_[range(380), range(20)] + 500), np.r_[range(380), range(20)]),
        (subjects(5).assign(visit_id=np.arange(400) // 2, mrn=SUBJECT), SUBJECT),
        (subjects(5).assign(ID=SUBJECT // 5), SUBJECT // 5),
        (subjects(5).assign(patient_nbr=[*SUBJECT[:-4], *["unknown"] * 4]), SUBJECT),
        (pd.concat([survey(200, 14).assign(wave=k) for k in (1, 2)]), np.tile(range(200), 2)),
        (subjects(5).assign(**subjects(0)[[*"abc"]], y=FLIPPED), SUBJECT),
    ],
    ids=[
        "oversampled", "exported twice", "visits", "exported on four days", "two fixed columns",
        "wide survey twice", "patient_id", "few patients", "bare name", "few repeats", "nested",
        "plain ID", "a word among numbers", "two waves", "some labels change",
    ],
)  # fmt: skip
@pytest.mark.parametrize("holdout_above", [0, 10_000])
def test_a_case_stays_in_one_part_of_every_split(table, cases, holdout_above):
    protocol = {"protocol": {"holdout_above": holdout_above}}
    assert parts_per_case(plan_of(table, protocol), cases) == 1
    assert "--no-group" in read(table).notes[-1]
    assert parts_per_case(plan_of(table, protocol, no_group=True), cases) > 1


def test_an_identifier_groups_also_if_dropped_and_copies_join_a_named_group():
    table = subjects(5).assign(patient_id=SUBJECT)
    assert parts_per_case(plan_of(table, drop=["patient_id"]), SUBJECT) == 1
    renumbered = pd.concat([table, table[:80].assign(patient_id=SUBJECT[:80] + 100)])
    assert (
        parts_per_case(plan_of(renumbered, group="patient_id"), np.r_[SUBJECT, SUBJECT[:80]]) == 1
    )


def test_an_identifier_that_the_groups_cannot_hold_is_counted():
    table = subjects(5).assign(patient_id=SUBJECT, ward=SHUFFLED % 10)
    for entry in ({"group": "ward"}, {"categorical": ["patient_id"]}):
        warnings = check_dataset(plan_of(table, **entry).datasets["t"]).dataset["warnings"]
        assert (
            "test rows have a copy, a near copy or a row with the same identifier" in warnings[-1]
        )
    assert (
        parts_per_case(plan_of(table.assign(ward=np.arange(400) // 2), group="ward"), SUBJECT) == 1
    )

    table.drop(columns="patient_id")[:50].assign(a=0.5).to_csv("late.csv", index=False)
    found = check_dataset(plan_of(table, test="late.csv").datasets["t"]).dataset
    assert "no column 'patient_id'" in " ".join(found["warnings"])
    assert "No test row" not in " ".join(found["notes"])


def test_copied_images_stay_together():
    (X, y), cases = pictures(), np.tile(range(60), 2)
    np.savez("t.npz", X=X[cases], y=y[cases])
    plan = small_plan(datasets=[{"name": "t", "path": "t.npz"}], models=["lenet5"])
    assert parts_per_case(plan, cases) == 1


@pytest.mark.parametrize(
    "table",
    [
        survey(),
        survey(1500, 8),
        pd.get_dummies(survey(1500, 8), dtype=int),
        survey().assign(y=survey()["q0"] == "low"),
        survey().assign(age=np.random.default_rng(0).integers(18, 80, 600)),
        survey().assign(store_id=np.arange(600) % 8, child=np.arange(600) % 3),
        ONCE.loc[np.tile(range(100), 2)] * (np.arange(200) < 100)[:, None],
        survey().assign(child_number=np.arange(600) % 6, has_patient_id=np.arange(600) % 2),
        loans(),
    ],
    ids=[
        "survey",
        "sparse",
        "one-hot",
        "exact label",
        "age",
        "shops",
        "unused accounts",
        "names",
        "loans",
    ],
)
def test_rows_that_are_rightly_equal_are_split_as_without_grouping(table):
    data = read(table)
    assert (data.groups, data.kin) == (None, None)
    assert splits_of(plan_of(table)).equals(splits_of(plan_of(table, no_group=True)))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.concat([survey()] * 2), "every row occurs 2 times.*remove them.*--group"),
        (
            subjects(5).assign(user_id=SUBJECT, item_id=SHUFFLED % 50),
            "'item_id' and 'user_id' all repeat.*--group 'item_id', --group 'user_id'",
        ),
        (subjects(5).assign(patient_id=SUBJECT.clip(50)), "one value has 204 of the 400 rows"),
        (subjects(5).assign(y=SUBJECT % 8, speaker_id=SUBJECT % 8), "most classes have only one"),
    ],
)
def test_an_ambiguous_table_needs_a_choice(table, message):
    table.to_csv("t.csv", index=False)
    qbench("inspect", "t.csv", "--target", "y", error=f"(?s){message}.*--no-group")
    assert "rows" in qbench("inspect", "t.csv", "--target", "y", "--no-group")


def test_a_group_cannot_be_both_named_and_refused():
    with pytest.raises(QbenchError, match="`group` and `no_group` contradict"):
        plan_of(subjects(), group="a", no_group=True)


@pytest.mark.parametrize("with_identifier", [False, True])
def test_a_given_split_stands_and_its_related_rows_are_counted(with_identifier):
    table = subjects(5).assign(patient_id=SUBJECT) if with_identifier else subjects()
    # The last visit of 30 subjects, and all of 20 others.
    is_late = (SUBJECT >= 80) | ((SUBJECT < 30) & (VISIT == 3))
    table[is_late].to_csv("late.csv", index=False)
    for plan_split in (
        lambda: plan_of(table[~is_late], test="late.csv"),
        lambda: plan_of(table.assign(year=2020 + is_late), time="year"),
    ):
        plan = plan_split()
        warnings = check_dataset(plan.datasets["t"]).dataset["warnings"]
        assert sum(w.startswith("30 of the 110 test rows have a copy") for w in warnings) == 1
        splits = splits_of(plan)
        assert (splits["part"] == "test").sum() == 110
        assert splits.query("part != 'test'").groupby("group")["part"].nunique().max() == 1
        assert splits.query("part != 'test'")["group"].nunique() == 80


def test_files_that_each_count_their_rows_share_no_subject():
    subjects(5, seed=1).assign(id=range(400), y=SHUFFLED % 2).to_csv("other.csv", index=False)
    plan = plan_of(subjects(5).assign(id=range(400), y=SHUFFLED % 2), test="other.csv")
    assert check_dataset(plan.datasets["t"]).dataset["notes"][-1].startswith("No test row")


def test_the_published_splits_stand():
    for dataset in make_plan(read_yaml("studies/published.yaml")).datasets.values():
        assert read_dataset(dataset.data.source).groups is None
        assert "identifier in training" in check_dataset(dataset).dataset["notes"][-1]


def events(n_rows, n_events):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=n_rows), "y": rng.permutation(n_rows) < n_events})


@pytest.mark.parametrize(
    ("table", "entry", "method"),
    [
        (events(6383, 129), {}, "nested_cv"),
        (events(6383, 129), {"protocol": {"by_rarest_class": False}}, "holdout"),
        (events(6383, 500), {}, "nested_cv"),
        (events(6383, 501), {}, "holdout"),
        (events(4500, 2000).assign(site=np.arange(4500) % 9), {"group": "site"}, "nested_cv"),
    ],
)
def test_the_protocol_goes_by_the_rarest_class(table, entry, method):
    plan = plan_of(table, {"protocol": {"holdout_above": 1500}}, **entry)
    assert check_dataset(plan.datasets["t"]).method == method


def test_a_search_gets_enough_of_a_rare_class():
    """1% of 1,000 rows would be 10 events."""
    plan = plan_of(events(20_000, 200), {"search": {"max_rows": 1000}})
    prepare_splits(plan)
    trainer = Trainer(plan.tasks[0], IN_PLACE)
    best_fits = FoldSearch(trainer, trainer.folds[0], []).run(lambda: None)
    for fit in best_fits:
        assert trainer.data.y[fit.train].sum() == fit.held_out.y.sum() == 25
    assert len(best_fits) == 2


def test_very_many_groups_are_dealt_into_even_folds():
    table, cases = events(24_000, 240), np.arange(24_000) // 2
    plan = plan_of(table.assign(patient_id=cases))
    assert parts_per_case(plan, cases) == 1
    tested = splits_of(plan).query("part == 'test'")
    assert sorted(tested["row"]) == list(range(24_000))
    assert np.bincount(tested["fold"], table["y"][tested["row"]]) == pytest.approx(120, abs=3)
