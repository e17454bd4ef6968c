"""qbench replaces or deletes only the files that it wrote, and that are unchanged."""

import errno
import os
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import customers, qbench, random_predictions, report_jobs, run_jobs, small_plan
from workflows import snakemake, write_study

import qbench as library
from qbench.orchestration.users_files import protect_users_files
from qbench.report.build import report
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.steps.aggregate import aggregate
from qbench.support.errors import QbenchError
from qbench.support.files import WRITTEN, guarded, write_text

RESULTS = Path("results/small")
REFUSED = "did not write, or that have changed"


@pytest.fixture(scope="module", autouse=True)
def _quick_figures():
    def blanks(dataset, with_training):
        names = [f"{dataset.name}/{name}" for name in ("leaderboard", "reliability")]
        return dict.fromkeys([*names, f"{dataset.models[0].place}/corp"], Figure)

    with pytest.MonkeyPatch.context() as patch:
        for module in ("report.build", "audit.folder"):
            patch.setattr(f"qbench.{module}.dataset_drawings", blanks)
        yield


@pytest.fixture(scope="module")
def original(tmp_path_factory, _quick_figures):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("original"))
        run_jobs(plan := small_plan(models=["nb"]))
        report_jobs(plan)
    return folder, plan


@pytest.fixture
def plan(original):
    # As `cp -r` does, without the files' times.
    shutil.copytree(original[0], ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    return original[1]


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def change_a_byte(path):
    path.write_bytes(path.read_bytes()[:-1] + b"7")


def forget_notes():
    """Earlier releases left none."""
    for notes in Path().rglob(f"{WRITTEN}*"):
        notes.unlink()


@pytest.mark.parametrize(
    "name",
    [
        "metrics.csv",
        "verdicts.json",
        "report.html",
        "tables/heart/scores.tex",
        "figures/heart/reliability.svg",
        "figures/heart/models/nb/corp.svg",
    ],
)
def test_an_edit_that_keeps_the_size_stops_a_run_until_the_file_is_moved(plan, name):
    protect_users_files(plan)
    change_a_byte(RESULTS / name)
    with pytest.raises(QbenchError, match=f"{REFUSED}.*\n.*{name}$"):
        protect_users_files(plan)
    (RESULTS / name).rename("mine")
    protect_users_files(plan)


@pytest.mark.parametrize(
    "name", ["figures/heart/models/nb/mine.png", "report.json", "cells/heart/nb/r0/trials.csv"]
)
def test_a_users_file_where_snakemake_deletes_stops_a_run(plan, name):
    put(RESULTS / name, '{"mine": 1}' + " " * 10_000)
    with pytest.raises(QbenchError, match=name):
        protect_users_files(plan)


def test_what_a_kill_or_a_file_browser_leaves_stops_no_run(plan):
    (RESULTS / "aggregate.json").unlink()
    put(RESULTS / "figures/heart.json", '{"form')
    put(RESULTS / "report.html", "")
    put(RESULTS / "figures/heart/models/.DS_Store")
    put(RESULTS / "figures/heart/models/nb/.partial.corp.svg")
    protect_users_files(plan)


def test_a_folder_of_an_earlier_release_runs_again_but_for_its_edited_files(plan):
    forget_notes()
    edited = put(RESULTS / "tables/heart/scores.md")
    with pytest.raises(QbenchError, match=rf"--out:\n  {re.escape(str(edited.absolute()))}$"):
        protect_users_files(plan)
    edited.unlink()
    protect_users_files(plan)
    assert not (RESULTS / "study.1.yaml").exists()


def test_no_command_runs_over_a_users_own_results():
    own = [put(RESULTS / "metrics.csv"), put(RESULTS / "report.html")]
    qbench("run", write_study(), "--out", ".", error=f"{REFUSED}.*\n.*metrics.csv\n.*report.html")
    assert [file.read_text() for file in own] == ["mine", "mine"]
    assert not (RESULTS / "cells").exists()


@pytest.mark.slow
def test_nor_does_snakemake_itself():
    write_study()
    own = put(RESULTS / "metrics.csv")
    assert REFUSED in snakemake(expect=1).output
    assert own.read_text() == "mine"


def test_a_colleague_may_replace_what_qbench_wrote_for_another(plan, monkeypatch):
    notes = {file: file.read_bytes() for file in RESULTS.glob(f"{WRITTEN}*")}
    monkeypatch.setattr(os, "getuid", lambda: 12345)
    with guarded():
        write_text(RESULTS / "metrics.csv", "newer")
    assert {file: file.read_bytes() for file in notes} == notes != {}


def test_the_report_command_keeps_an_edited_page(plan):
    put(RESULTS / "report.html")
    qbench("report", ".", error=REFUSED)
    assert (RESULTS / "report.html").read_text() == "mine"


def test_an_edited_copy_of_the_study_is_kept_once(plan):
    put(RESULTS / "study.yaml")
    protect_users_files(plan)
    protect_users_files(plan)
    aggregate(plan, IN_PLACE)
    assert [file.read_text() for file in RESULTS.glob("study.*.yaml")] == ["mine"]


@pytest.mark.parametrize("is_of_earlier_release", [False, True])
def test_of_a_data_set_that_has_left_only_the_users_files_stay(plan, is_of_earlier_release):
    for kind in ("figures", "tables"):
        shutil.copytree(RESULTS / kind / "heart", RESULTS / kind / "left")
    record = (RESULTS / "figures/heart.json").read_text().replace("heart/", "left/")
    with guarded():
        write_text(RESULTS / "figures/left.json", record)
    if is_of_earlier_release:
        forget_notes()
    names = "figures/mine.png", "figures/paper/a.pdf", "tables/left/scores.tex", "comparison.csv"
    own = {put(RESULTS / name) for name in names}

    protect_users_files(plan)
    aggregate(plan, IN_PLACE)
    report(plan, IN_PLACE)
    assert {file.read_text() for file in own} == {"mine"}
    assert not list(RESULTS.glob("figures/left*"))
    assert [file.name for file in RESULTS.glob("tables/left/[!.]*")] == ["scores.tex"]


@pytest.mark.parametrize("out", ["p.csv", "p.parquet"])
def test_predict_replaces_only_its_unchanged_predictions(no_mlflow, out):
    read, write = (pd.read_csv, "to_csv") if out == "p.csv" else (pd.read_parquet, "to_parquet")
    customers().to_csv("t.csv", index=False)
    run_jobs(small_plan(datasets=[{"name": "t", "path": "t.csv", "target": "Churn"}]))
    for n_rows in (20, 30):
        customers(n_rows, seed=1).to_csv("new.csv", index=False)
        qbench("predict", ".", "new.csv", "--out", out)
        table = read(out)
        assert len(table) == n_rows

    for edited in (table.assign(called="yes"), table.assign(predicted="checked"), table[:5]):
        getattr(edited, write)(out, index=False)
        before = Path(out).read_bytes()
        qbench("predict", ".", "new.csv", "--out", out, error=REFUSED)
        assert Path(out).read_bytes() == before


def test_compare_replaces_only_its_unchanged_files():
    y, proba = random_predictions(0)
    library.compare(y, {"first": proba}, out="out", resamples=99)
    own = put(Path("out/figures/audit/mine.png"))
    library.compare(y, {"second": proba}, out="out", resamples=99)
    assert own.exists()
    assert [path.name for path in Path("out").glob("figures/*/models/*/")] == ["1-second"]

    for name in ("metrics.csv", "tables/audit/scores.md"):
        change_a_byte(Path("out", name))
    before = {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()}
    with pytest.raises(QbenchError, match=f"{REFUSED}.*\n.*metrics.csv\n.*scores.md$"):
        library.compare(y, {"third": proba}, out="out", resamples=99)
    assert {file: file.read_bytes() for file in before} == before


def failing(number, name=None):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number), name)

    return fail


@pytest.mark.parametrize(
    ("output", "is_full", "message"),
    [
        ("", True, "The disk is full"),
        ("OSError: [Errno 28] No space left on device", False, "The disk is full"),
        ("PermissionError: [Errno 13] Permission denied: 'cache/a'", False, "/cache is read-only"),
        ("OSError: [Errno 5] Input/output error", False, "The workflow stopped"),
    ],
)
def test_a_fault_of_the_disk_that_stops_snakemake_is_named(
    plan, monkeypatch, output, is_full, message
):
    put(stand_in := Path("python").absolute(), f'#!/bin/sh\necho "{output}"\nexit 1').chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(stand_in))
    if is_full:
        monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    qbench("report", ".", error=message)


def test_a_read_only_folder_is_named_in_python_too(monkeypatch, tmp_path):
    # Permissions would not stop root.
    monkeypatch.setattr(Path, "mkdir", failing(errno.EROFS, "out"))
    (y, proba), message = random_predictions(0), re.escape(f"{tmp_path} is read-only for you")
    with pytest.raises(QbenchError, match=message):
        library.compare(y, {"first": proba}, out="out", resamples=99)
    with pytest.raises(QbenchError, match=message):
        library.run(customers(), "Churn", out="out")
