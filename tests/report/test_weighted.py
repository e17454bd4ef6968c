"""What the figures, the page and the card make of sampling weights, and the table of sets."""

from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, cohort_plan
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import confusion_matrix
from support import report_jobs, run_jobs

from qbench.report import methods
from qbench.report.build import gather
from qbench.report.card import write_card
from qbench.report.figures import comparisons, reliability, risk
from qbench.report.figures.simplex import simplex_cells
from qbench.report.tables.layout import dataset_tables
from qbench.study.plan.tasks import IN_PLACE


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A case-control sample, split by time."""
    with chdir(folder := tmp_path_factory.mktemp("weighted")):
        table = cohort(600)
        table["stands for"] = np.where(table["outcome"] == "died", 1, 6)
        study = {"models": ["lr", "knn"], "search": {"trials": 1}}
        plan = cohort_plan(table, study=study, weights="stands for", time="year")
        metrics = run_jobs(plan).set_index("model")
        rows = pd.read_parquet(plan.tasks[0].predictions).query("part == 'test'")
        rows = rows.join(table, on="row").assign(died=lambda t: t["outcome"] == "died")
        return folder, plan, gather(plan, "cohort", IN_PLACE), rows, metrics


@pytest.fixture
def study(finished, monkeypatch):
    monkeypatch.chdir(finished[0])
    return finished[1:]


def test_the_figures_show_the_population_and_not_the_sample(study):
    _, dataset, rows, _ = study
    weights, share = rows["stands for"], np.average(rows["died"], weights=rows["stands for"])
    assert share < rows["died"].mean() / 2

    risks, drawn = reliability.corp(dataset).axes[0].lines[1].get_data()
    fit = IsotonicRegression().fit(rows["p_0"], rows["died"], sample_weight=weights)
    assert drawn == pytest.approx(fit.predict(risks))

    lines = {line.get_label(): line for line in risk.decision_curve(dataset).axes[0].lines}
    cuts, benefit = lines[" Flag all rows"].get_data()
    assert benefit == pytest.approx(share - (1 - share) * cuts / (1 - cuts), abs=1e-6)

    mean = np.average(rows["p_0"], weights=weights)
    subtitle = reliability.class_reliability(dataset, dataset.finished[0]).texts[1].get_text()
    assert subtitle.endswith(f"weighted\nMean probability {mean:.3f}, share of rows {share:.3f}")

    predicted = rows["p_1"] > rows["p_0"]
    shares = confusion_matrix(rows["y"], predicted, sample_weight=weights, normalize="true")
    shades = comparisons.confusion_matrices(dataset).axes[0].images[0].get_array()
    assert np.asarray(shades) == pytest.approx(shares, abs=1e-5)


def test_a_simplex_cell_weighs_its_rows():
    proba = np.array([[1, 0, 0], [0.9, 0.05, 0.05]])
    counts, promised, happened = simplex_cells(np.array([0, 1]), proba, np.array([3.0, 1.0]))
    assert counts.tolist() == [2]
    assert [*promised[0], *happened[0]] == pytest.approx([0.975, 0.0125, 0.0125, 0.75, 0.25, 0])


def test_the_page_and_the_card_name_the_column_and_the_resampled_model(study):
    plan, dataset, *_ = study
    assert "weights are from the column “stands for”" in dataset.summary
    notes = methods.notes(dataset)[dataset.anchor]
    assert [note.partition(":")[0] for note in notes if "resample" in note] == ["kNN"]
    for model in ("lr", "knn"):
        card = write_card(plan, "cohort", model, "none", without_rows=False)
        assert "“stands for”" in card
        assert "All scores and tests are weighted" in card
        assert ("weighted resample" in card) == (model == "knn")


def test_the_table_of_sets_has_the_measured_coverage_and_no_guarantee_after_a_time_split(study):
    plan, dataset, _, metrics = study
    table = dataset_tables(dataset)["cohort/sets"]
    for model, row in table.rows:
        for column in table.columns:
            assert row[column.key] == pytest.approx(metrics.loc[model.name, column.key])
    assert len(table.columns) == 6
    report_jobs(plan)
    assert "does not hold here" in (plan.folder / "report.html").read_text()
