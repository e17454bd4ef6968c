import os
import re
import shutil
import socket
from html import escape
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pytest
from fault_drill import mlflow_runs
from support import customers, qbench, run_jobs, score_jobs, small_plan
from tracking_support import NOTE, mlflow_client, runs_by_name, skip_last_cell, tracked

from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.destination import is_synced
from qbench.study.results.logs import cell_logs
from qbench.study.results.records import Record, TrackRecord
from qbench.support.files import read_json, write_json
from qbench.tracking.pages import as_text, updated_description
from qbench.tracking.sync import track

from mlflow import MlflowClient  # isort: skip  (qbench.tracking turns telemetry off first)


def test_a_cell_is_a_run_with_a_child_per_trained_model():
    run_jobs(plan := small_plan(models=["lr", {"name": "kqm", "params": {"epochs": 4}}]))
    runs, client = runs_by_name(tracked(plan)), mlflow_client()
    assert len(runs) == 1 + 2 * (1 + 2)
    cell, child = runs["heart × kqm"], runs["heart × kqm, repeat 0, fold 1"]
    row = pd.read_csv(plan.folder / "metrics.csv").iloc[1]
    assert cell.data.metrics["brier"] == pytest.approx(row["brier"])
    assert (cell.data.params["epochs"], cell.data.params["search.trials"]) == ("4", "3")
    artifacts = {Path(file.path).name for file in client.list_artifacts(cell.info.run_id, "r0")}
    assert artifacts == {"predictions.parquet", "run.json", "search.json", "trials.csv"}

    assert child.data.tags["mlflow.parentRunId"] == cell.info.run_id
    chosen = read_json(plan.tasks[1].search_record)["chosen"][1]
    assert child.data.params["n_prototypes"] == str(chosen["n_prototypes"])
    trials = sorted(
        client.get_metric_history(child.info.run_id, "trial/log_loss"), key=lambda m: m.step
    )
    expected = pd.read_csv(plan.tasks[1].trials).query("fold == 1")["value"].tolist()
    assert [point.value for point in trials] == pytest.approx([*expected, min(expected)])
    assert child.data.metrics["trial/log_loss"] == pytest.approx(min(expected))
    fold = read_json(plan.tasks[1].record)["folds"][1]
    milliseconds = 1000 * (fold["fit_seconds"] + fold["predict_seconds"])
    assert child.info.end_time - child.info.start_time == pytest.approx(milliseconds, abs=1)
    assert len(client.get_metric_history(child.info.run_id, "epoch/loss")) == 4

    before = mlflow_runs(Path())
    assert is_synced(record := tracked(plan))
    assert mlflow_runs(Path()) == before
    Path("mlflow.db").unlink()
    assert not is_synced(record)


def test_a_models_run_has_its_choices_verdict_figures_and_predictions(plan):
    figure = plan.folder / "figures/heart/models/lr/reliability.svg"
    figure.parent.mkdir(parents=True)
    figure.write_text("<svg/>")
    figure.with_name("unlisted.svg").touch()
    Record(key=plan.keys["report"]).write(plan.folder / "figures/heart.json", [figure])
    run, client = runs_by_name(tracked(plan))["heart × lr"], mlflow_client()

    chosen = read_json(plan.tasks[0].search_record)["chosen"]
    assert all(str(setting["C"]) in run.data.params["chosen.C"] for setting in chosen)
    row = pd.read_csv(plan.folder / "metrics.csv").iloc[0]
    assert run.data.metrics["miscalibration_pvalue"] == row["miscalibration_pvalue"]
    assert (run.data.tags["verdict"] == "best score") == (row["brier_over_best"] == 0)
    assert f"{row['brier']:.3f}" in run.data.tags[NOTE]
    assert [each.dataset.name for each in run.inputs.dataset_inputs] == ["heart"]

    names = {file.path for file in client.list_artifacts(run.info.run_id)}
    assert names == {"r0", "predictions_preview.csv", "reliability.svg", "verdict.md"}
    preview = pd.read_csv(client.download_artifacts(run.info.run_id, "predictions_preview.csv"))
    stored = pd.read_parquet(plan.tasks[0].predictions).query("part == 'test'").sort_values("row")
    last_class = read_json(plan.tasks[0].record)["classes"][1]
    assert preview[f"p_{last_class}"].tolist() == pytest.approx(stored["p_1"].tolist())
    assert (preview["label"] == preview["predicted"]).mean() == pytest.approx(row["accuracy"])


def test_the_descriptions_have_the_warnings_what_failed_and_the_way_back():
    customers(60).assign(leak=lambda table: table["Churn"]).to_csv("t.csv", index=False)
    models = ["lr", "nb", {"name": "dt", "limits": {"rows": 10}}]
    run_jobs(
        plan := small_plan(
            datasets=[{"name": "t", "path": "t.csv", "target": "Churn"}], models=models
        )
    )
    plan.tasks[1].record.unlink()
    (log := cell_logs(plan.tasks[1])["train"]).parent.mkdir(parents=True)
    log.write_text("Traceback\nFailed: no luck\n")
    score_jobs(plan)
    runs, client = runs_by_name(record := tracked(plan)), mlflow_client()

    study, lr = (runs[name].data.tags[NOTE] for name in ("small: report", "t × lr"))
    for text in (study, lr):
        assert text.startswith(f"[All models](#/experiments/{record.experiment_id}/runs?")
        assert "**Warning:** The data are too small" in text
        assert "may leak" in text
    assert "**Failed:** nb\n  - **Skipped:** dt" in study
    assert f"{read_json(plan.tasks[0].search_record)['chosen'][0]['C']:.3g}" in lr
    heading = Path(client.download_artifacts(runs["t × lr"].info.run_id, "verdict.md")).read_text()
    assert heading.startswith("### t × lr\n")
    copy = client.download_artifacts(runs["t × nb"].info.run_id, "train-r0.log")
    assert Path(copy).read_text() == log.read_text()


def test_no_secret_of_the_environment_reaches_a_run(monkeypatch):
    names = "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "MYSQL_PWD"
    for name in (*names, "SNAKEMAKE_STORAGE_S3_SECRET_KEY"):
        monkeypatch.setenv(name, secret := f"s3/cr_t&{name[-3:]}{len(name)}<MARK>")
    monkeypatch.setenv("MAX_TOKEN", "12345678")
    run_jobs(plan := small_plan(models=["lr", "nb"], search={"trials": 1}))
    plan.tasks[1].record.unlink()
    (log := cell_logs(plan.tasks[1])["train"]).parent.mkdir(parents=True)
    log.write_text(
        f"{[os.environ[name] for name in names]}\nFailed: {secret} is refused at 0.12345678\n"
    )
    score_jobs(plan)
    (page := plan.folder / "report.html").write_text(f"{escape(secret)} {quote(secret, safe='')}")
    (figure := plan.folder / "figure.svg").write_text(escape(secret))
    Record(key=plan.keys["report"]).write(plan.record("report"), [page, figure])
    failed = runs_by_name(tracked(plan))["heart × nb"]
    assert "[hidden] is refused at 0.12345678" in failed.data.tags["reason"]
    sent = [Path("mlflow.db"), *Path("mlartifacts").rglob("*.*")]
    assert [file for file in sent if re.search(rb"cr.{1,6}t.{2,40}MARK", file.read_bytes())] == []


def test_a_taken_port_is_refused_before_anything_is_copied(plan):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        qbench("ui", "--port", taken.getsockname()[1], error="is taken")
    assert not Path("mlflow.db").exists()


def test_a_verdict_follows_the_other_models_and_a_users_note_stays():
    weak = {"name": "nb", "params": {"var_smoothing": 100}}
    run_jobs(plan := small_plan(models=[weak]))
    before, client = runs_by_name(tracked(plan))["heart × nb"], mlflow_client()
    assert before.data.tags["verdict"] == "best score"
    client.set_tag(before.info.run_id, NOTE, before.data.tags[NOTE] + "\n\nMy note")

    row = run_jobs(plan := small_plan(models=[weak, "lr"])).iloc[0]
    after = runs_by_name(tracked(plan))["heart × nb"]
    assert after.info.run_id == before.info.run_id
    assert after.data.tags["verdict"] == "worse than the best"
    pvalues = [run.data.metrics["miscalibration_pvalue"] for run in (before, after)]
    assert pvalues[0] != pvalues[1] == row["miscalibration_pvalue"]
    assert "worse than lr" in after.data.tags[NOTE]
    assert after.data.tags[NOTE].endswith("My note")


def test_an_edited_result_is_named_and_takes_no_verdict_away(plan):
    def descriptions(record):
        return {name: run.data.tags.get(NOTE) for name, run in runs_by_name(record).items()}

    before = descriptions(first := tracked(plan))
    with (plan.folder / "metrics.csv").open("a") as file:
        file.write("my note\n")
    track(plan, IN_PLACE)
    record = TrackRecord.read(plan.record("track"))
    assert record.status == "incomplete"
    assert "metrics.csv is missing or has been edited" in record.reason
    assert descriptions(first) == before


def test_a_description_leaves_users_words_as_they_are():
    for note in ("My note", "Edited " + updated_description(None, "old")):
        assert updated_description(note, "new") == note
    assert not set("<[*`\n") & set(as_text("<b>[a](b)\n*c* `d`"))


def test_a_skipped_cell_is_neither_finished_nor_first(plan):
    skip_last_cell(plan := small_plan(models=["lr", "nb"]))
    name, run = runs_by_name(tracked(plan)).popitem()
    assert (name, run.info.status) == ("heart × nb", "KILLED")
    assert "Too few rows." in run.data.tags[NOTE]


def test_a_deleted_run_is_logged_again_and_its_folds_follow(plan):
    record, client = tracked(plan), mlflow_client()
    before = runs_by_name(record)
    assert is_synced(record)
    client.delete_run(deleted := before["heart × lr"].info.run_id)
    assert not is_synced(record)
    after = runs_by_name(tracked(plan))
    assert after.keys() == before.keys()
    cell, fold = after["heart × lr"], after["heart × lr, repeat 0, fold 0"]
    assert cell.data.metrics == before["heart × lr"].data.metrics
    assert fold.data.tags["mlflow.parentRunId"] == cell.info.run_id != deleted

    client.restore_run(deleted)
    assert runs_by_name(tracked(plan)).keys() - after.keys() == {"heart × lr (superseded)"}


@pytest.mark.parametrize("as_on_a_server", [False, True])
def test_a_sync_that_is_cut_off_anywhere_ends_like_a_clean_one(plan, monkeypatch, as_on_a_server):
    tracked(plan)
    clean = mlflow_runs(Path())
    monkeypatch.chdir(shutil.copytree(".", "again", ignore=shutil.ignore_patterns("ml*", "again")))

    def break_after(method):
        original = getattr(MlflowClient, method)

        def broken(*arguments, **keywords):
            original(*arguments, **keywords)
            raise ConnectionError

        return broken

    methods = ["log_inputs", "log_artifact", "set_terminated"]
    if as_on_a_server:
        monkeypatch.setattr("qbench.tracking.sync.insert_runs", lambda *_: None)
        methods = ["create_run", "log_batch", "set_terminated", *methods[:2], "create_run"]
    for method in (*methods, "set_experiment_tag"):
        with monkeypatch.context() as patch:
            patch.setattr(MlflowClient, method, break_after(method))
            assert not is_synced(tracked(plan))
    assert is_synced(tracked(plan))
    assert mlflow_runs(Path()) == clean


def test_runs_of_changed_cells_are_marked_superseded(plan):
    tracked(plan)
    changed = small_plan(models=[{"name": "lr", "params": {"C": 1}}])
    run_jobs(changed)
    runs = runs_by_name(tracked(changed))
    old = {name for name, run in runs.items() if run.data.tags["superseded"] == "true"}
    assert (len(runs), len(old)) == (8, 4)
    assert {"heart × lr (superseded)", "small: report (superseded)"} <= old
    assert all(runs[name].data.tags.get("recommended") != "true" for name in old)

    client, old_cell = mlflow_client(), runs["heart × lr (superseded)"].info.run_id
    for tag in ("superseded", "status"):
        client.delete_tag(old_cell, tag)
    assert runs_by_name(tracked(changed))["heart × lr (superseded)"].data.tags["superseded"]
    client.delete_run(old_cell)
    assert old & runs_by_name(tracked(changed)).keys() == {"small: report (superseded)"}


def test_artifacts_follow_a_moved_folder(plan, monkeypatch, tmp_path_factory):
    record = tracked(plan)
    moved = tmp_path_factory.mktemp("moved") / "with space"
    Path.cwd().rename(moved)
    monkeypatch.chdir(moved)
    assert not is_synced(record)
    run = runs_by_name(tracked(plan))["heart × lr"]
    assert len(mlflow_client().list_artifacts(run.info.run_id, "r0")) == 4


def test_a_value_in_an_earlier_releases_report_is_not_copied(plan):
    scores = read_json(path := plan.datasets["heart"].record)
    scores["dataset"]["warnings"] = ["'age' is dropped. See 'Ann Lee' in 'age'."]
    write_json(path, scores)
    (page := plan.folder / "report.html").write_text("See &#39;Ann Lee&#39; in &#39;age&#39;.")
    Record(key=plan.keys["report"]).write(plan.record("report"), [page])
    sent = mlflow_client().download_artifacts(tracked(plan).last_run_id, "report.html")
    assert Path(sent).read_text() == "See [hidden] in &#39;age&#39;."
