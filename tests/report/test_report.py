import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.calibration import calibration_curve
from support import report_jobs, run_jobs, small_plan

from qbench.files import read_json
from qbench.report.build import gather
from qbench.report.figures.ranks import unseparated_runs
from qbench.report.figures.reliability import reliability
from qbench.report.figures.simplex import simplex_cells
from qbench.study.plan.tasks import IN_PLACE

HOSTILE = "=<script>$\\frac$ & co_|"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    models = [
        {"name": "lr", "title": HOSTILE},
        {"name": "qmc", "max_train_rows": 50, "search": {"trials": 2}},
        "nb",
        {"name": "dt", "skip_above_rows": 10},
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("ref.csv").write_text(
            "dataset,model,metric,value,tolerance,printed,note\n"
            "heart,lr,brier,0.9,0.1,0.123,a slip\n"
        )
        plan = small_plan(models=models, reference="ref.csv", calibrators=["isotonic"])
        run_jobs(plan)
        report_jobs(plan)
        return plan.folder.absolute(), gather(plan, "heart", IN_PLACE)


def raw_metrics(folder):
    return pd.read_csv(folder / "metrics.csv").query("calibrator == 'none'").set_index("model")


def test_the_page_holds_the_verdict_the_scores_the_exceptions_and_the_reference(finished):
    folder, _ = finished
    page, qmc = (folder / "report.html").read_text(), raw_metrics(folder).loc["qmc"]
    assert page.count("<script") == 1
    assert html.escape(HOSTILE) in page
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    assert page.count("<img") == 9

    first_screen = html.unescape(page[: page.index("</section>")])
    sentences = read_json(folder / "verdicts.json")["datasets"]["heart"]["sentences"]
    assert {"best", "class_shares", "calibration", "recalibration", "families"} < set(sentences)
    assert list(sentences)[-1] == "recommendation"
    assert all(sentence in first_screen for sentence in sentences.values())
    assert "Skipped: DT" in first_screen
    assert f"{qmc.ece:.3f} <small>({qmc.ece_floor:.3f}) [{qmc.ece_low:.3f}, " in page
    for text in (
        "QMC: trained on a subsample of 50 rows",
        "QMC: 2 trials of TPE search",
        "Skipped on Heart",
        "var_smoothing",
        "1 miss",
        "<s>0.123</s>",
        "a slip",
    ):
        assert text in page


def test_a_figure_that_does_not_apply_is_a_small_note_and_not_on_the_page(finished):
    folder, _ = finished
    drawn = read_json(folder / "figures/heart.json")["files"]
    assert "heart/corp.png" in drawn
    assert "heart/simplex.png" not in drawn
    with Image.open(folder / "figures/heart/simplex.png") as note:
        assert note.height < 200


def test_exported_tables_keep_the_numbers_and_the_text(finished):
    folder, _ = finished
    metrics, stem = raw_metrics(folder), folder / "tables/heart/scores"
    exported = pd.read_csv(stem.with_suffix(".csv")).set_index("model")
    numbers = ["brier", "brier_low", "ece", "ece_floor"]
    assert exported[numbers].equals(metrics.loc[exported.index, numbers])
    assert exported.loc["lr", "title"] == f"'{HOSTILE}"
    brier = f"{metrics.loc['lr', 'brier']:.3f}"
    markdown, latex = (stem.with_suffix(suffix).read_text() for suffix in (".md", ".tex"))
    assert rf"| =\<script\>\$\\frac\$ \& co\_\| | {brier} " in markdown
    title = r"=\textless{}script\textgreater{}\$\textbackslash{}frac\$ \& co\_\textbar{}"
    assert f"\n{title} & {brier} " in latex


def test_a_reliability_diagram_draws_the_bins_and_their_counts(finished, monkeypatch):
    folder, dataset = finished
    monkeypatch.chdir(folder.parents[1])
    y, proba = dataset.finished[0].predictions()
    panel = reliability(dataset).axes[0]
    outcomes, means = calibration_curve(proba.argmax(axis=1) == y, proba.max(axis=1), n_bins=15)
    drawn = np.array(panel.lines[1].get_data())
    assert drawn == pytest.approx(np.array([means, outcomes]), abs=1e-6)
    assert sum(int(text.get_text()) for text in panel.texts) == 303


def test_simplex_cells_hold_corners_edges_and_every_row():
    proba = np.array([[1, 0, 0], [0.9, 0.05, 0.05], [0, 0, 1], [0.5, 0.5, 0], [0.25, 0.25, 0.5]])
    counts, promised, happened = simplex_cells(np.array([0, 1, 2, 0, 0]), proba)
    assert sorted(counts) == [1, 1, 1, 2]
    assert promised[counts == 2][0] == pytest.approx([0.95, 0.025, 0.025])
    assert happened[counts == 2][0] == pytest.approx([0.5, 0.5, 0])


def test_rank_bars_join_the_longest_runs_without_a_differing_pair():
    differing = ["ac", "ad", "ae", "be", "ce", "de"]
    pairs = [{"model": a, "other": b, "differ": True} for a, b in differing]
    assert unseparated_runs({"mean_ranks": dict.fromkeys("abcde"), "pairs": pairs}) == [
        (0, 1),
        (1, 3),
    ]


# A frame, because headless Chromium's own window cannot be as narrow as a phone.
PROBE = """<iframe src="report.html" onload="probe(this)"></iframe><script>
function probe(frame) {
  const page = frame.contentDocument, found = {overflow: [], orders: []};
  for (const details of page.querySelectorAll("details")) details.open = true;
  for (const width of [375, 1366]) {
    frame.width = width;
    found.overflow.push(page.documentElement.scrollWidth - page.documentElement.clientWidth);
  }
  found.verdictEnds = page.getElementById("verdicts").getBoundingClientRect().bottom;
  found.brokenImages = [...page.images].filter(image => !image.naturalWidth).length;
  const table = page.getElementById("table-heart/recalibration");
  for (const _ of [1, 2]) {
    table.querySelectorAll("button")[3].click();
    found.orders.push([...table.tBodies[0].rows].map(row => row.cells[3].dataset.number));
  }
  document.body.textContent = JSON.stringify(found);
}</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_the_page_fits_and_its_tables_sort(finished):
    shutil.copy(finished[0] / "report.html", "report.html")
    Path("probe.html").write_text(PROBE)
    command = ["chromium", "--headless", "--disable-gpu", "--allow-file-access-from-files"]
    command += ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    # Chromium refuses to start its sandbox as root.
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={Path.cwd()}/profile"]
    command += ["--dump-dom", Path("probe.html").absolute().as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    found = json.loads(re.search("<body>(.*)</body>", dom, re.S)[1])

    assert (found["overflow"], found["brokenImages"]) == ([0, 0], 0)
    assert found["verdictEnds"] < 650
    changes = sorted(pd.read_csv(finished[0] / "metrics.csv")["brier_change"].dropna())
    for order, expected in zip(found["orders"], (changes, changes[::-1]), strict=True):
        assert order[3:] == [None] * 3
        assert list(map(float, order[:3])) == pytest.approx(expected)
