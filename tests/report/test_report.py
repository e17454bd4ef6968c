import html
import io
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
import yaml
from browser import FOLLOW_ALL, LAPTOP, PHONE, chromium, visit
from PIL import Image
from sklearn.calibration import calibration_curve
from sklearn.metrics import f1_score, precision_score, recall_score
from support import prepare_splits, report_jobs, run_jobs, score_jobs, small_plan

from qbench.report import glossary, methods
from qbench.report.build import figures, gather, report
from qbench.report.contents import MODEL_FIGURES, TABLES, is_filled, table_files
from qbench.report.figures import style
from qbench.report.figures.ranks import unseparated_runs
from qbench.report.figures.reliability import class_reliability, reliability
from qbench.report.figures.simplex import simplex_cells
from qbench.report.page import render
from qbench.report.tables.exports import export
from qbench.report.tables.layout import Column, Table
from qbench.report.views import ModelLook
from qbench.study.config.entries import MODEL_CATALOG
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.logs import FAILURE_MARK, cell_logs
from qbench.study.steps.search import search
from qbench.study.steps.train import train
from qbench.support.files import read_catalog, read_json
from qbench.support.own_code import import_object
from qbench.verdicts import options
from qbench.verdicts.wording.words import listing

HOSTILE = "=<script>$\\frac$ & co_|"
RAW_ON_HEART = "calibrator == 'none' and dataset == 'heart'"
ON_HEART = {"datasets": ["heart"]}
MODELS = [
    # Half of its trials fail.
    {"name": "lr", "title": HOSTILE, "space": {"solver": {"choice": ["lbfgs", "absent"]}}}
    | {
        "search": {"sampler": "grid", "trials": 2},
        "argument_words": {"solver": "how it is fitted"},
    },
    {"name": "qmc", "max_train_rows": 50, "search": {"trials": 2}, **ON_HEART},
    {"name": "nb", "encoding": {"fit_on_validation": False, "binary": "two_columns"}},
    {"name": "biased", "base": "nb", "params": {"priors": [0.001, 0.999], "var_smoothing": 1}}
    | ON_HEART,
    {"name": "dt", "skip_above_rows": 10, **ON_HEART},
    {"name": "rf", **ON_HEART},
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("ref.csv").write_text(
            "dataset,model,metric,value,tolerance,printed,note,fitted_tolerance\n"
            "heart,lr,brier,0.9,0.1,0.123,a slip\nabsent,gone,brier,0.9,0.1,,\n"
            "heart,nb,brier,0.5,0.5,,\nheart,qmc,brier,0.5,0.5,,,true\nheart,qmc,ece,0.5,0.5,,\n"
        )
        study = {"datasets": ["heart", "glass"], "models": MODELS, "calibrators": ["isotonic"]}
        plan = small_plan(**study, reference="ref.csv")
        prepare_splits(plan)
        for task in plan.tasks:
            for rule, log in cell_logs(task).items():
                log.parent.mkdir(parents=True, exist_ok=True)
                failed = (task.model, rule) == ("rf", "search")
                log.write_text(f"{FAILURE_MARK}no `trees`" if failed else "")
            if task.model != "rf":
                search(task, IN_PLACE)
                train(task, IN_PLACE)
        score_jobs(plan)
        figures(plan, "heart", IN_PLACE, ["pdf", "png"])
        figures(plan, "glass", IN_PLACE, ["pdf"])
        report(plan, IN_PLACE, ["pdf"])
        return plan.folder.absolute(), gather(plan, "heart", IN_PLACE)


def raw_metrics(folder):
    return pd.read_csv(folder / "metrics.csv").query(RAW_ON_HEART).set_index("model")


def stored_predictions(folder, model):
    rows = pd.read_parquet(folder / f"cells/heart/{model}/r0/predictions.parquet")
    return rows.query("part == 'test'")


def test_the_page_holds_the_scores_the_exceptions_and_the_reference(finished):
    folder, _ = finished
    page, qmc = (folder / "report.html").read_text(), raw_metrics(folder).loc["qmc"]
    assert page.count("<script") == 1
    assert html.escape(HOSTILE) in page
    assert f"{qmc.ece:.3f} <small>({qmc.ece_floor:.3f}) [{qmc.ece_low:.3f}, " in page
    words = html.unescape(re.sub(r"<(script|style)>.*?</\1>|<[^>]+>", "", page, flags=re.S))
    for text in (
        "QMC: trained on a subsample of 50 rows",
        "NB: 3 trials of racing search",
        "NB: gets two columns for a category with two levels",
        "2 of its 4 trials failed. Read the errors in cells/heart/lr/r0/trials.csv",
        "Skipped on Heart: DT",
        "no trees (log: logs/search/heart/rf/r0.log)",
        "run the same command again",
        "variance added to each column",
        "how it is fitted",
        "Naive Bayes",
        "1 miss, 1 not run, 1 match only within a fitted tolerance, 1 match.",
        "a slip",
        "too few tables to test: 2 data sets cannot separate 2 models",
    ):
        assert text in words
    assert not re.search(r"`|-0\.0+\b|= (True|False)|\braw\b|Nemenyi", words)


def test_a_card_says_why_it_differs_from_the_table(finished):
    dataset = finished[1]
    best, second = (model.name for model in dataset.ranked[:2])
    choice = dataset.verdict["choice"] | {"model": second, "scores": {"brier": 0.4321}}
    choice["calibrators"] = dict.fromkeys(choice["calibrators"], "none")
    choice["folds"] = [{"model": model, "calibrator": "none"} for model in (second, best, best)]
    verdict = dataset.verdict | {"choice": choice, "recommended": {"model": second}}
    evidence = replace(dataset.evidence, choice=choice)
    assert replace(dataset.claims, verdict=verdict, evidence=evidence).reason() == (
        f"NB was chosen without the test rows, and {HOSTILE}'s lead is not significant. Expect "
        f"0.432, not {dataset.ranked[1].scores['brier']:.3f}: it tests the choice too, and 2 of 3 "
        "folds chose another."
    )


def test_two_bounds_on_one_model_are_explained(finished):
    claims = finished[1].claims
    best, second = claims.evidence.ranked[:2]

    def notes(alternative, sentence):
        verdict = claims.verdict | {"alternative": {"model": alternative}}
        verdict |= {"at_most_worse": {second: 0.0039}, "sentences": {"recommendation": sentence}}
        return replace(claims, verdict=verdict).two_bounds()

    assert notes(second, "at most 0.003 worse")[0].startswith("NB is at most 0.004 worse than =")
    assert notes(second, "at most 0.004 worse") == notes(best, "at most 0.003 worse") == []


def test_recall_and_specificity_are_given_for_a_named_class(finished):
    folder, dataset = finished
    row, rows = raw_metrics(folder).loc["biased"], stored_predictions(folder, "biased")
    y, predicted = rows["y"], (rows["p_1"] > rows["p_0"]).astype(int)
    expected = {
        "precision": precision_score(y, predicted),
        "recall": recall_score(y, predicted),
        "specificity": recall_score(y, predicted, pos_label=0),
        "f1": f1_score(y, predicted),
    }
    assert expected["recall"] > expected["specificity"] + 0.2
    assert row["recall"] == row["specificity"]
    assert row["positive_class"] == dataset.classes[1]
    by_class = pd.read_csv(folder / "tables/heart/classes.csv").query("model == 'biased'").iloc[1]
    for name, value in expected.items():
        assert (row[f"{name}_positive"], by_class[name]) == pytest.approx((value, value))
    assert by_class["mean_probability"] == pytest.approx(rows["p_1"].mean())
    headings = (folder / "tables/heart/discrimination.md").read_text().partition("\n")[0]
    assert f"Recall for “{dataset.classes[1]}” |" in headings
    assert "| Mean recall |" in headings
    glass = pd.read_csv(folder / "metrics.csv").query("dataset == 'glass'")
    assert glass[["positive_class", "recall_positive"]].isna().all(axis=None)


def test_every_column_and_built_in_model_and_argument_is_explained():
    scoring = small_plan().config.metrics
    columns = {key for layout in TABLES.values() for key in layout["columns"]}
    unexplained = {key for key in columns if not glossary.explain(scoring, [key])}
    assert unexplained == {"class", "column", "argument", "meaning", "measure"}
    for entry in read_catalog(MODEL_CATALOG).values():
        assert ": " in entry["description"]
        for settings in (entry, *entry.get("per_dataset", {}).values()):
            assert {*settings.get("params", {}), *settings.get("space", {})} <= {
                *glossary.ARGUMENTS,
                *entry.get("argument_words", {}),
            }


@pytest.fixture
def spherical_score(monkeypatch, tmp_path):
    """All that a new built-in score takes: a function, and an entry."""

    def forget():
        options.score_entries.cache_clear()
        options.built_in_metrics.cache_clear()

    def row_spherical(y, proba):
        return proba[np.arange(len(y)), y] / np.linalg.norm(proba, axis=1)

    monkeypatch.setattr("qbench.metrics.proper.row_spherical", row_spherical, raising=False)
    entry = {"title": "Spherical", "function": "qbench.metrics.proper.row_spherical"}
    entry |= {"better": "higher", "interval": "mean", "meaning": "The cosine to the true class."}
    catalog = tmp_path / "catalog.yaml"
    catalog.write_text(options.CATALOG.read_text() + yaml.safe_dump({"spherical": entry}))
    monkeypatch.setattr(options, "CATALOG", catalog)
    forget()
    yield
    forget()


def test_a_new_score_needs_only_its_function_and_its_entry(spherical_score):
    (row,) = run_jobs(plan := small_plan(search={"trials": 1})).itertuples()
    rows = stored_predictions(plan.folder, "lr")
    true = np.where(rows["y"], rows["p_1"], rows["p_0"])
    assert row.spherical == pytest.approx((true / np.hypot(rows["p_0"], rows["p_1"])).mean())
    report_jobs(plan)
    page = (plan.folder / "report.html").read_text()
    table = re.search(r'(?s)id="table-heart/scores".*?</figure>', page)[0]
    assert "Spherical (higher is better)" in table
    assert f"{row.spherical:.3f} <small>[{row.spherical_low:.3f}, " in table
    assert "The cosine to the true class." in table


def test_a_data_set_without_a_finished_model_still_has_its_page():
    run_jobs(plan := small_plan(models=[{"name": "lr", "skip_above_rows": 10}]))
    report_jobs(plan)
    assert "Skipped on Heart: LR" in (plan.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("form", "value", "text"),
    [("+.4f", -1e-9, "0.0000"), (".3f", -0.0, "0.000"), ("+.4f", -1e-4, "-0.0001"),
     (",.0f", 100, "100"), ("p", 1e-5, "<0.001"), ("bound", 0.0101, "0.011")],
)  # fmt: skip
def test_a_number_in_a_table(form, value, text):
    assert Column("x", "X", form).text({"x": value}) == text


@pytest.mark.skipif(not shutil.which("latex"), reason="needs LaTeX")
def test_the_latex_tables_fit_a_plain_article(finished):
    columns = [Column("a", "W" * 50, is_name=True), Column("b", "@ % " * 30, is_name=True)]
    columns += [Column("text", "Text", is_text=True)]
    columns += [Column(f"x{i}", "Heading " * i, interval=True) for i in range(9)]
    rng, rows = np.random.default_rng(0), []
    for length in range(1, 300, 15):
        words = ["".join(rng.choice(list("WMm@ il1-_<~[*éβ"), length)) for _ in range(4)]
        row = {key: -(10.0 ** rng.integers(20)) for c in columns for key in (c.key, *c.aside_keys)}
        model = ModelLook(name="m", title=words.pop(), color="", family="quantum")
        rows.append((model, row | dict(zip(("a", "b", "text"), words, strict=True))))
    export(Table("Two\nlines", columns, rows), *table_files(Path(), "awkward"))

    shutil.copytree(finished[0] / "tables", "tables", dirs_exist_ok=True)
    inputs = [rf"\input{{{path}}}\par" for path in Path("tables").rglob("*.tex")]
    inputs += [r"\begin{table}\centering\input{tables/heart/scores}\caption{Scores}\end{table}"]
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("paper.tex").write_text("\n".join([start, *inputs, r"\end{document}"]))
    ran = subprocess.run(["latex", "-interaction=batchmode", "paper"], capture_output=True)
    log = Path("paper.log").read_text(errors="replace")
    assert (ran.returncode, re.findall("(?m)^(?:Overfull|!|.*too large).*", log)) == (0, [])
    assert len(inputs) > 20
    for name in ("leaderboard", "scores", "risk", "sets"):
        latex = Path(f"tables/heart/{name}.tex").read_text()
        assert (latex.count("toprule"), latex[:8]) == (1, "% Heart.")


def test_a_figure_that_does_not_apply_is_a_small_note_and_not_on_the_page(finished):
    folder, _ = finished
    drawn = read_json(folder / "figures/heart.json")["files"]
    assert "heart/corp.png" in drawn
    assert "heart/simplex.png" not in drawn
    with Image.open(folder / "figures/heart/simplex.png") as note:
        assert note.height < 200


def test_a_format_is_written_on_request_and_never_outlives_its_results():
    run_jobs(plan := small_plan(models=["nb"], search={"trials": 1}))
    figures(plan, "heart", IN_PLACE, ["png"])
    folder = plan.folder / "figures/heart"
    assert {path.suffix for path in folder.glob("corp.*")} == {".svg", ".png"}
    (folder / "risk.png").write_text("the user's own")
    report_jobs(plan)
    assert [path.name for path in folder.rglob("*.p*")] == ["risk.png"]
    assert re.findall(r'href="figures/[^"]*\.p', (plan.folder / "report.html").read_text()) == []


def test_a_table_that_does_not_apply_has_no_files_or_says_what_it_needs(finished):
    tables = finished[0] / "tables"
    assert [path for path in tables.rglob("*.*") if not path.stat().st_size] == []
    assert list(tables.glob("*/decisions.*")) == []
    assert (tables / "glass/risk.md").read_text().endswith("it needs two classes.\n")
    assert [is_filled(tables / name / "risk.csv") for name in ("heart", "glass")] == [True, False]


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
    assert r"=\textless{}script\textgreater{}\$\textbackslash{}frac\$" in latex
    assert r"\& co\_\textbar{}" in latex
    assert brier in latex
    assert "\n| ◆ QMC | " in markdown
    assert "\n$\\diamondsuit$ QMC & " in latex


def test_a_reliability_diagram_draws_the_bins_and_their_counts(finished, monkeypatch):
    folder, dataset = finished
    monkeypatch.chdir(folder.parents[1])
    y, proba, _ = dataset.finished[0].predictions()
    panel = reliability(dataset).axes[0]
    outcomes, means = calibration_curve(proba.argmax(axis=1) == y, proba.max(axis=1), n_bins=15)
    drawn = np.array(panel.lines[1].get_data())
    assert drawn == pytest.approx(np.array([means, outcomes]), abs=1e-6)
    assert sum(int(text.get_text()) for text in panel.texts) == 303


def test_a_models_class_diagram_shows_the_class_that_it_is_biased_on(finished):
    folder, dataset = finished
    rows = stored_predictions(folder, "biased")
    figure = class_reliability(dataset, next(m for m in dataset.finished if m.name == "biased"))
    outcomes, means = calibration_curve(rows["y"], rows["p_1"], n_bins=15)
    drawn = np.array(figure.axes[0].lines[1].get_data())
    assert drawn == pytest.approx(np.array([means, outcomes]), abs=1e-6)
    expected = f"Mean probability {rows['p_1'].mean():.3f}, share of rows {rows['y'].mean():.3f}"
    assert figure.texts[1].get_text().endswith(expected)


def test_a_reused_panel_keeps_nothing_of_the_model_before(finished, monkeypatch):
    folder, dataset = finished
    monkeypatch.chdir(folder.parents[1])

    def picture_of_last(draw, models):
        with style.applied():
            for model in models:
                draw(dataset, dataset.model(model)).savefig(file := io.BytesIO(), format="raw")
        return file.getvalue()

    for entry in MODEL_FIGURES.values():
        draw = import_object(f"qbench.report.figures.{entry['draw']}")
        assert picture_of_last(draw, ["qmc", "nb"]) == picture_of_last(draw, ["nb"])


@pytest.mark.parametrize("title", ["W" * 60, "A small network with one hidden layer"])
def test_long_titles_stay_apart_and_inside_their_figure(finished, title):
    models = [replace(finished[1].finished[0], title=title)] * 5
    with style.applied():
        grids = [style.model_grid("Grid", models, "x", gutter=g)[0] for g in (0.1, 0.35, 0.75)]
        single = class_reliability(finished[1], models[0])
        rows = [(figure, [panel.title for panel in figure.axes]) for figure in grids]
        for figure, texts in (*rows, (single, single.texts[:1])):
            ends = [x for text in texts for x in text.get_window_extent().intervalx]
            assert np.diff([0, *ends, figure.bbox.width]).min() > 0


def test_the_notes_that_few_studies_have(finished):
    centres = {"scores": {"a": {"n_events": 3}}, "combined": {"oe_ratio": ["a"]}}
    shift = {"scores": [{"n_test": 9, "kind": "none", "strength": 0}], "foreign": [{}]}
    warned = SimpleNamespace(title="LR", assessed={"platt": {"warnings": ["It is `flat`."]}})
    dataset = SimpleNamespace(name="d", shift=shift, finished=[warned])
    dataset.evidence = {"centres": centres | {"summary": {"oe_ratio": {}}}}
    plan = {"datasets": {"d": {"data": {"source": {}}, "shift": {"foreign": "digits"}}}}
    context = {"dataset": dataset, "plan": plan, "methods": methods}
    for section, note in {
        "centres": "The typical centre has under 20 events.",
        "shift": "The foreign images are from digits.",
        "recalibration": "LR, in some fold: It is <code>flat</code>.",
    }.items():
        assert note in render("notes.html", {"autoescape": True}, section=section, **context)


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


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_every_link_leads_to_something_in_view_or_to_a_file(finished, browser, size):
    page = visit(browser, finished[0] / "report.html", size)
    assert page.evaluate(FOLLOW_ALL) == []
    files = set(page.eval_on_selector_all("a.file", "all => all.map(a => a.getAttribute('href'))"))
    assert {"metrics.csv", "verdicts.json", "study.yaml", "logs/search/heart/rf/r0.log"} < files
    assert [name for name in files if not (finished[0] / name).exists()] == []
    assert page.locator("figure:not(:has(a[download]))").count() == 0
    assert page.locator("table:not(figure table)").count() == 0
    assert [name for name in files if not (finished[0] / name).stat().st_size] == []
    assert page.locator("footer:visible").count() == 0


def test_a_reader_goes_from_the_verdict_to_its_evidence_and_back(finished, browser):
    folder, dataset = finished
    page, rows = visit(browser, folder / "report.html"), stored_predictions(folder, "biased")
    sentences = read_json(folder / "verdicts.json")["datasets"]["heart"]["sentences"]
    card = page.locator("#verdicts article").first
    assert sentences["recommendation"] in card.inner_text()
    assert "Failed: RF." in card.inner_text()
    worse = [dataset.titles[model] for model in dataset.verdict["worse_than_best"]]
    assert f"Shown to be worse: {listing(worse)}." in card.inner_text()
    card.get_by_role("link", name="Heart").click()
    board = page.locator(".board:visible tbody th a").all_inner_texts()
    titles = {model.name: model.title for model in dataset.models}
    assert board == [titles[m] for m in raw_metrics(folder)["brier"].dropna().sort_values().index]

    claim = page.locator(".claims:visible li", has_text=f"Biased towards “{dataset.classes[1]}”")
    assert f"by {rows['p_1'].mean() - rows['y'].mean():.3f} on average" in claim.inner_text()
    claim.get_by_role("link", name=titles["biased"], exact=True).click()
    picture = page.locator(":target img")
    assert f"Class “{dataset.classes[1]}”" in unquote(picture.get_attribute("src"))
    assert picture.bounding_box()["width"] > 400
    page.go_back()
    assert page.locator(".board:visible").count() == 1
    page.wait_for_function("document.activeElement.matches('.claims a')")


def test_on_a_phone_a_table_sorts_and_scrolls_by_keyboard_and_keeps_its_names(finished, browser):
    page = visit(browser, finished[0] / "report.html", PHONE | {"height": 450})
    page.get_by_role("link", name="Heart").first.press("Enter")
    page.get_by_role("link", name="Recalibration").press("Enter")
    area = page.locator(".scroll:visible").first
    page.wait_for_function("document.title.startsWith('Heart: recalibration')")
    for _ in range(page.locator(".tabs:visible a").count() + 1):  # and then the table
        page.keyboard.press("Tab")
    assert area.evaluate("e => e.matches(':focus') && getComputedStyle(e).outlineWidth") == "3px"
    for key in ("ArrowRight", "ArrowRight", "End"):
        page.keyboard.press(key)
    page.wait_for_function("e => e.scrollLeft && e.scrollTop", arg=area.element_handle())
    frame = area.bounding_box()
    assert area.locator("thead th").last.bounding_box()["y"] == pytest.approx(frame["y"], abs=1)
    assert area.locator("tbody th").last.bounding_box()["x"] == pytest.approx(frame["x"], abs=1)
    assert area.locator("tbody th").last.inner_text().endswith("isotonic")

    metrics = pd.read_csv(finished[0] / "metrics.csv").query("dataset == 'heart'")
    changes = sorted(metrics["brier_change"].dropna())
    for expected in (changes, changes[::-1]):
        page.get_by_role("button", name="Change in Brier").press("Enter")
        order = area.evaluate(
            "e => [...e.querySelectorAll('tbody tr')].map(row => row.cells[2].dataset.number)"
        )
        assert order[4:] == [None] * 4
        assert list(map(float, order[:4])) == pytest.approx(expected)


def test_the_page_alone_shows_its_figures_and_says_which_links_do_not_work(finished, browser):
    page = visit(browser, Path(shutil.copy(finished[0] / "report.html", ".")).absolute())
    page.get_by_text("not in its folder").wait_for()
    page.locator(".leaders").get_by_role("link", name="QMC").click()
    assert page.get_by_role("link", name="PDF").count() == 0
    with page.expect_download() as download:
        page.get_by_role("link", name="SVG").first.click()
    drawn = finished[0] / "figures/heart/models/qmc/reliability.svg"
    assert Path(download.value.path()).read_bytes() == drawn.read_bytes()


def test_a_download_is_named_after_its_data_set(finished, browser):
    page = visit(browser, finished[0] / "report.html")
    for view, text, path, name in (
        ("heart", "LaTeX", "tables/heart/leaderboard.tex", "heart-leaderboard.tex"),
        ("glass", "PDF", "figures/glass/leaderboard.pdf", "glass-leaderboard.pdf"),
        (
            "heart/models/nb",
            "PDF",
            "figures/heart/models/nb/reliability.pdf",
            "heart-nb-reliability.pdf",
        ),
    ):
        page.evaluate(f"location.hash = 'data-{view}'")
        with page.expect_download() as download:
            page.get_by_role("link", name=text).first.click()
        assert download.value.suggested_filename == name
        assert Path(download.value.path()).read_bytes() == (finished[0] / path).read_bytes()
