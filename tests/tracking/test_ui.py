import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from browser import chromium
from playwright.sync_api import expect
from support import qbench, report_jobs, run_jobs, small_plan
from tracking_support import NOTE, mlflow_client, runs_by_name, tracked

from qbench.study.results.records import TrackRecord
from qbench.support.files import read_json, write_json
from qbench.tracking.server import _answers
from qbench.tracking.store import ID_FILE

# MLflow draws only the columns that are in view.
WIDE = {"width": 1920, "height": 1080}


def column(page, name):
    cells = page.locator(f'.ag-row [col-id="{name}"]').all()
    cells.sort(key=lambda cell: cell.bounding_box()["y"])
    # A run's colour comes before its name.
    return [cell.inner_text().splitlines()[-1] for cell in cells]


@pytest.mark.slow
def test_the_printed_address_opens_on_the_sorted_scores_and_leads_to_the_report():
    plan = small_plan(models=["dt", "lr", "nb"])
    table = run_jobs(plan).sort_values("brier")
    report_jobs(plan)
    command = [sys.executable, "-m", "qbench", "ui", "--no-browser"]
    with chromium() as browser, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            address = next(line for line in ui.stdout if "http" in line).split()[-1]
            assert address.startswith("http://127.0.0.1:")
            assert str((plan.folder / "report.html").absolute()) in next(ui.stdout)
            assert "Model training" in next(ui.stdout)

            context = browser.new_context(viewport=WIDE)
            context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
            context.set_default_timeout(90_000)
            page = context.new_page()
            page.goto(address)
            page.locator('.ag-row [col-id="tags.`verdict`"]').first.wait_for()
            assert column(page, "attributes.`Run Name`") == [f"heart × {m}" for m in table["model"]]
            for score in ("brier", "log_loss", "accuracy", "ece"):
                shown = list(map(float, column(page, f"metrics.`{score}`")))
                assert shown == pytest.approx(table[score].tolist())

            with context.expect_page() as opened:
                page.get_by_role("link", name="The report").first.click()
            report = opened.value.frame_locator("iframe").locator("body")
            expect(report).to_contain_text("Heart", timeout=90_000)

            # MLflow's frame is sandboxed, and its address cannot change.
            report.get_by_role("link", name="Decisions", exact=True).click()
            expect(report.get_by_role("heading", name="Heart: decisions")).to_be_visible()
            report.get_by_label("a missed event").fill("4")
            expect(report.locator("[name=threshold]")).to_have_text("0.2")
            report.get_by_role("link", name="Leaderboard", exact=True).click()
            report.locator(".board").get_by_role("link", name="NB", exact=True).click()
            expect(report.get_by_role("heading", name="NB on Heart")).to_be_visible()
            expect(report.locator(".view:visible")).to_have_count(1)
            expect(report.locator("img:visible").first).not_to_have_js_property("naturalWidth", 0)
            expect(report.locator("footer:visible")).to_contain_text("Downloads do not work")
        finally:
            ui.terminate()
    assert ui.returncode == 0
    assert not _answers(urlsplit(address).port)


@pytest.mark.slow
def test_a_copy_on_another_machine_is_tracked_and_served_from_its_own_files(plan, tmp_path_factory):
    before = runs_by_name(tracked(plan))
    cell = before["heart × lr"].info.run_id
    mlflow_client().set_tag(cell, NOTE, "My note")
    write_json(ID_FILE, read_json(ID_FILE) | {"host": "another-machine"})
    copy = tmp_path_factory.mktemp("elsewhere") / "my copy"
    # As a download does, this gives each file a new time.
    shutil.copytree(".", copy, copy_function=shutil.copyfile)
    shutil.rmtree("mlartifacts")
    original = Path("mlflow.db").read_bytes()

    assert f"up to date in sqlite:///{copy}/mlflow.db" in qbench("track", copy)
    command = [sys.executable, "-m", "qbench", "ui", str(copy), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            address = next(line for line in ui.stdout if "http" in line).split()[-1]
            asked = {"run_uuid": cell, "path": "verdict.md"}
            reply = requests.get(f"{address.partition('#')[0]}get-artifact", asked, timeout=60)
            assert reply.content.decode().startswith("### heart × lr")
        finally:
            ui.terminate()
    assert Path("mlflow.db").read_bytes() == original
    assert not Path("mlartifacts").exists()
    with chdir(copy):
        after = runs_by_name(TrackRecord.read(plan.record("track")))
    assert {run.info.run_id for run in after.values()} == {r.info.run_id for r in before.values()}
    assert after["heart × lr"].data.tags[NOTE] == "My note"
