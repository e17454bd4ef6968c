"""A built-in model is its class and its entry. No other file knows of it."""

import io
import sys
from types import ModuleType

import pandas as pd
from sklearn.naive_bayes import GaussianNB
from support import customers, qbench, report_jobs, run_jobs, small_plan

from qbench.study.config.entries import MODEL_CATALOG
from qbench.support.files import read_catalog

MODULE = "qbench.classical.blurred"
ENTRY = {
    "title": "Blurred",
    "description": "Naive Bayes: with wider normal curves.",
    "estimator": f"{MODULE}.Blurred",
    "space": {"blur": {"float": [0.01, 1]}},
    "argument_words": {"blur": "how much wider the curves are"},
}


class Blurred(GaussianNB):
    __module__ = MODULE
    keeps_training_rows = False

    def __init__(self, blur=0.1):
        super().__init__(var_smoothing=blur)
        self.blur = blur


def test_it_is_listed_searched_explained_and_handed_over(monkeypatch, no_mlflow):
    monkeypatch.setitem(sys.modules, MODULE, module := ModuleType(MODULE))
    module.Blurred = Blurred
    monkeypatch.setitem(read_catalog(MODEL_CATALOG), "blurred", ENTRY)
    assert "Blurred" in qbench("list")

    customers().to_csv("t.csv", index=False)
    table = {"name": "t", "path": "t.csv", "target": "Churn"}
    plan = small_plan(datasets=[table], models=["blurred"])
    assert set(run_jobs(plan)["status"]) == {"ok"}
    report_jobs(plan)
    assert "how much wider the curves are" in (plan.folder / "report.html").read_text()
    qbench("export", ".", "out", "--without-rows")
    assert len(pd.read_csv(io.StringIO(qbench("predict", "out", "t.csv", "--out", "-")))) == 120
