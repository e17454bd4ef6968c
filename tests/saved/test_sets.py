import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.special import softmax
from support import qbench, run_jobs, small_plan

from qbench import load

pytestmark = pytest.mark.usefixtures("no_mlflow")
# Not in the order of their text, and one holds the sign that stands between them.
CLASSES = ["z", "rare|odd", "a"]


def rows(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    chances = softmax(np.column_stack([X[:, 0], X[:, 1] - 2, -X[:, 0]]), axis=1)
    y = (rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "kind": np.array(CLASSES)[y]})


def study(n_rows):
    rows(n_rows, 0).to_csv("t.csv", index=False)
    rows(50, 2).to_csv("new.csv", index=False)
    entry = {"name": "t", "path": "t.csv", "target": "kind", "classes": CLASSES}
    run_jobs(small_plan(datasets=[entry], models=["nb"], calibrators=["isotonic"]))
    return load(".")


def sets_in_file(folder, *options):
    printed = qbench("predict", folder, "new.csv", "--out", "-", "--coverage", *options)
    return pd.read_csv(io.StringIO(printed))["set"]


@pytest.mark.parametrize("calibrator", ["none", "isotonic"])
def test_new_rows_are_covered_as_often_as_asked(calibrator):
    model, new = study(1500).model(calibrator=calibrator), rows(5000, 1)
    truth = new["kind"].to_numpy()[:, None] == model.classes_
    narrow, sets = model.predict_set(new, 0.8), model.predict_set(new)
    assert (narrow <= sets).all()
    assert narrow.any(axis=1).all()
    assert [narrow[truth].mean(), sets[truth].mean()] == pytest.approx([0.8, 0.9], abs=0.03)
    is_rare = new["kind"] == CLASSES[1]
    assert sets[truth][is_rare].mean() < 0.7
    assert model.predict_set(new, per_class=True)[truth][is_rare].mean() > 0.85


def test_the_command_and_a_copy_without_rows_give_the_same_sets():
    model = study(300).model()
    sets = pd.DataFrame(model.predict_set(rows(50, 2), 0.85, per_class=True), None, model.classes_)
    spelt = np.array(["z", '"rare|odd"', "a"])
    expected = ["|".join(spelt[row]) for row in sets[CLASSES].to_numpy()]
    assert_array_equal(sets_in_file(".", 0.85, "--per-class"), expected)
    qbench("export", ".", "copy", "--without-rows")
    assert_array_equal(sets_in_file("copy", 0.85, "--per-class"), expected)


def test_the_thresholds_are_computed_once(monkeypatch):
    model = study(100).model(calibrator="isotonic")
    first = model.predict_set(rows(5, 1), 0.8)
    monkeypatch.delattr("qbench.saved.sets.set_thresholds")
    assert_array_equal(model.predict_set(rows(5, 1), 0.8), first)


def test_too_few_rows_for_a_coverage_rule_nothing_out(capsys):
    assert study(100).model().predict_set(rows(5, 1), 0.999).all()
    assert "every set holds" in capsys.readouterr().err


@pytest.mark.parametrize("coverage", [90, 1, 0, "nan"])
def test_a_coverage_that_is_no_share_is_refused(coverage):
    qbench("predict", ".", "new.csv", "--coverage", coverage, error="such as 0.9 for 90%")
