import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, make_plan, overlay, qbench, read_yaml, report_jobs, run_jobs

import qbench as package
from benchmarks.findings import rebuild
from qbench.study.steps import against
from qbench.study.steps.preparing.checks import check_dataset
from qbench.study.yardsticks import suite
from qbench.suite import stored
from qbench.support.errors import QbenchError
from qbench.support.files import read_json

SUITE, QUICK = read_yaml("studies/suite.yaml"), read_yaml("studies/suite-quick.yaml")


def plan_of(**changes):
    study = SUITE | {"datasets": ["titanic"], "models": ["lr"], "against": "suite"}
    return make_plan(overlay(overlay(read_yaml("config.yaml"), study), changes))


def test_the_stored_scores_are_those_of_the_whole_suite_and_of_this_code():
    plan, origin, scores = make_plan(SUITE), stored.Origin.read(), pd.read_csv(stored.SCORES)
    assert list(plan.datasets) == list(origin.hashes)
    cells = set(zip(scores["dataset"], scores["model"], strict=True))
    assert cells == {(task.dataset, task.model) for task in plan.tasks}
    assert scores["brier"].notna().all()
    assert origin.settings == suite.deciding_settings(plan)
    assert origin.versions == suite.deciding_versions()
    assert origin.cells == rebuild.cell_keys(plan), "Run: python -m benchmarks.findings.rebuild"
    assert stored.SCORES.stat().st_size + stored.ORIGIN.stat().st_size < 5e6


def test_a_changed_model_is_rebuilt_alone_and_the_other_scores_stay(monkeypatch):
    origin, before = stored.Origin.read(), pd.read_csv(stored.SCORES)
    for name in ("SCORES", "ORIGIN"):
        monkeypatch.setattr(stored, name, Path(shutil.copy(getattr(stored, name), ".")))
    assert rebuild.changed_part(SUITE, origin) is None
    changed = {"name": "nb", "per_dataset": {"titanic": {"params": {"var_smoothing": 5}}}}
    settings = SUITE | {"models": [changed if m == "nb" else m for m in SUITE["models"]]}
    part = make_plan(rebuild.changed_part(settings, origin))
    assert [task.label for task in part.tasks] == ["titanic × nb"]

    run_jobs(part)
    rebuild.store_scores(part.folder, make_plan(settings))
    differing = before.compare(pd.read_csv(stored.SCORES)).index
    assert {*map(tuple, before.loc[differing, ["dataset", "model"]].values)} == {("titanic", "nb")}
    assert rebuild.changed_part(settings, stored.Origin.read()) is None


def test_a_changed_table_is_rebuilt_with_its_ensemble():
    origin = stored.Origin.read()
    del origin.cells["titanic"]
    part = make_plan(rebuild.changed_part(SUITE, origin))
    assert (list(part.datasets), len(part.tasks)) == (["titanic"], len(SUITE["models"]))


def test_the_quick_suite_differs_only_in_its_tables_and_downloads_none():
    assert QUICK | {"name": "suite", "datasets": SUITE["datasets"]} == SUITE
    assert set(QUICK["datasets"]) < set(SUITE["datasets"])
    assert not any(d.data.needs_download for d in make_plan(QUICK).datasets.values())


@pytest.mark.slow
def test_each_table_that_needs_no_download_has_its_stored_hashes_and_no_leak():
    origin = stored.Origin.read()
    for name, dataset in make_plan(SUITE).datasets.items():
        if not dataset.data.needs_download:
            record = check_dataset(dataset)
            assert record.hashes == origin.hashes[name]
            # A hawk's size does tell its species.
            assert name == "hawks" or "may leak" not in " ".join(record.dataset["warnings"])


@pytest.mark.slow
def test_a_stored_model_that_is_trained_again_ties_with_itself():
    skipped = {"name": "small", "base": "nb", "skip_above_rows": 1400}
    skipped["datasets"] = ["titanic", "wilms_tumor"]
    plan = plan_of(datasets=["titanic", "wilms_tumor", "wells", "sonar"], models=["lr", skipped])
    run_jobs(plan)
    found = read_json(plan.folder / "verdicts.json")["against"]
    groups = found["groups"]
    assert [own["datasets"] for own in groups.values()] == [["titanic", "wilms_tumor", "wells"]]
    ranked = groups["development"]["standings"]
    for key in ("brier_ratio", "excess_ece", "excess_ece_scaled"):
        assert ranked["new:lr"][key] == pytest.approx(ranked["lr"][key], abs=1e-4)
    assert "It has no score on 2 of them." in " ".join(groups["development"]["sentences"])
    by_size = pd.DataFrame(groups["development"]["by_size"]).query("model == 'new:small'")
    # It has a score only on titanic, which is the one small table.
    assert set(by_size.dropna(subset="ratio")["size"]) == {"under 2,500 rows"}
    assert "could not be had: sonar" in found["notes"][0]
    json.loads((plan.folder / "verdicts.json").read_text(), parse_constant=pytest.fail)

    report_jobs(plan)
    table = pd.read_csv(plan.folder / "tables/against_development.csv")
    assert len(table) == len(SUITE["models"]) + 2
    assert 'id="figure-against_development"' in (plan.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"protocol": {"max_train_rows": None}}, "`protocol.max_train_rows` is None"),
        ({"metrics": {"n_bins": 10}}, "`metrics.n_bins` is 10"),
        ({"calibrators": []}, "must have temperature"),
        ({"datasets": ["glass_with_id"]}, "glass_with_id is not a table of the suite"),
        ({"datasets": [{"name": "titanic", "drop": ["age"]}]}, "hash of the data of titanic"),
        *(
            ({"datasets": [{"name": "titanic", "protocol": own}]}, "hash of the splits of titanic")
            for own in ({"split_seed": 1}, {"validation_seed": 1}, {"max_train_rows": 500})
        ),
    ],
)
def test_other_settings_data_or_splits_are_refused(changes, cause):
    against.check_comparable(plan_of())
    with pytest.raises(QbenchError, match=cause):
        against.check_comparable(plan_of(**changes))


def test_another_version_is_refused(monkeypatch):
    raised = suite.deciding_versions() | {"brier": 99}
    monkeypatch.setattr(suite, "deciding_versions", lambda: raised)
    with pytest.raises(QbenchError, match="of brier, and this qbench has version 99"):
        against.check_comparable(plan_of())


def test_edited_scores_are_refused(monkeypatch):
    Path("scores.csv").write_text(stored.SCORES.read_text().replace("0.2", "0.3"))
    monkeypatch.setattr(stored, "SCORES", Path("scores.csv"))
    with pytest.raises(QbenchError, match="damaged or edited"):
        plan_of()


def test_a_table_that_turns_out_to_differ_gets_no_comparison():
    plan = plan_of(datasets=[{"name": "titanic", "drop": ["age"]}], models=["nb"])
    run_jobs(plan)
    found = read_json(plan.folder / "verdicts.json")["against"]
    assert (found["groups"], found["is_refused"]) == ({}, True)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["suite", "--against", "suite"], "needs your models"),
        (["suite", "--models", "lr", "--against", "quick"], "takes suite or tabarena"),
        ([ROOT / "README.md", "--target", "a", "--against", "suite"], "its own tables"),
    ],
)
def test_a_wrong_command_is_refused(arguments, error):
    qbench("run", *arguments, error=error)
    assert not Path("results").exists()


@pytest.mark.slow
def test_a_study_of_ones_own_trains_only_its_model():
    shutil.copy(ROOT / "tests/own_model.py", "mine.py")
    Path("mine.yaml").write_text("datasets: [titanic, wilms_tumor]")
    printed = qbench("run", "mine.yaml", "--models", "mine.py:Centroids", "--against", "suite")
    assert "On 2 development tables, Centroids takes place" in printed
    assert {path.name for path in Path("results/suite/cells").glob("*/*")} == {"centroids"}
    study = package.load(".")
    assert len(study.table("against_development")) == len(SUITE["models"]) + 1
    assert not study.against["is_refused"]
