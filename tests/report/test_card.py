"""The model card, read as a Markdown renderer shows it."""

import html
import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, cohort_plan
from markdown_it import MarkdownIt
from sklearn.metrics import roc_auc_score
from support import customers, qbench, run_jobs, small_plan

from qbench.report.card import write_card

HOSTILE = "# <img src=x> [a](b) *c* | $d$ &amp;"
MODELS = [
    "lr",
    {"name": "biased", "base": "nb", "title": HOSTILE, "space": {}}
    | {"params": {"priors": [0.001, 0.999], "var_smoothing": 1}},
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("card")):
        table = customers(200).rename(columns={"age": HOSTILE})
        table.loc[0, "Churn"] = None
        table.to_csv("t.csv", index=False)
        datasets = [{"name": "t", "path": "t.csv", "target": "Churn"}]
        plan = small_plan(datasets=datasets, models=MODELS, search={"trials": 1})
        return folder, plan, run_jobs(plan).set_index("model")


def rendered(text):
    return MarkdownIt().enable("table").render(text)


def in_words(text):
    return " ".join(html.unescape(re.sub("<.*?>", "", rendered(text))).split())


def test_the_scores_are_those_of_the_test_predictions(finished):
    folder, plan, metrics = finished
    rows = pd.read_parquet(folder / plan.folder / "cells/t/lr/r0/predictions.parquet")
    rows = rows.query("part == 'test'")
    proba, y = rows.filter(regex="^p_").to_numpy(), rows["y"].to_numpy()
    brier = ((proba - np.eye(2)[y]) ** 2).sum(axis=1).mean()
    low, high = metrics.loc["lr", ["brier_low", "brier_high"]]
    words = in_words(qbench("card", folder))
    assert f"This model {brier:.3f} [{low:.3f}, {high:.3f}]" in words
    assert f"{roc_auc_score(y, proba[:, 1]):.3f}" in words
    assert f"“=left <b>” ({(y == 0).sum()} rows)" in words
    assert "199 rows of 3 columns" in words
    assert "2 outer and 2 inner folds" in words
    assert "worse than" not in words
    assert not (folder / plan.folder / "models").exists()


def test_a_bad_model_has_its_faults_named_and_users_text_stays_text(finished):
    text = qbench("card", finished[0], "--model", "biased")
    words = in_words(text)
    for fault in ("is not shown to beat the class shares", "worse than LR", "are miscalibrated"):
        assert fault in words.partition("Limits")[2]
    assert f"It reads “{HOSTILE}”, “spend, $” and “plan”." in words
    assert f"Limits {HOSTILE} is not shown" in words
    own_tags = {"h2", "h3", "p", "strong", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", rendered(text))) == own_tags


def test_the_card_of_a_model_without_rows_quotes_no_warning(finished):
    with chdir(finished[0]):
        whole, bare = (write_card(finished[1], "t", "lr", "none", flag) for flag in (False, True))
    for sentence in ("Rows with no label are left out", "hold the training rows"):
        assert sentence in whole
        assert sentence not in bare
    assert "Reading the data gave warnings" in bare


@pytest.mark.parametrize("split", ["test", "time"])
def test_the_limits_say_how_far_the_model_was_tested(split):
    keys = {"test": cohort(150, seed=1)} if split == "test" else {"time": "year"}
    run_jobs(cohort_plan(study={"search": {"trials": 1}}, **keys))
    text = qbench("card", ".")
    assert ("one separate file" if split == "test" else "later rows of the same source") in text
    assert "tested only on rows" not in text


def test_an_edited_card_is_not_overwritten(finished):
    write = "card", finished[0], "--out", "card.md"
    qbench(*write)
    Path("card.md").write_text(edited := Path("card.md").read_text() + "Intended use: triage.")
    qbench(*write, error="card.md exists, and has another text")
    assert Path("card.md").read_text() == edited
