"""Estimator objects as models."""

import pickle
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC
from support import qbench as command

import qbench
from qbench.api.estimators import as_entries, store_objects
from qbench.support.objects.factory import Factory
from qbench.support.objects.pickling import fingerprint
from qbench.support.own_code import import_object

CELL = Path(__file__).with_name("notebook_cell.py")


def in_notebook(source=None, name="<cell 1>"):
    """Run the cell as a notebook does, and return its globals."""
    exec(compile(source or CELL.read_text(), name, "exec"), cell := {"__name__": "__main__"})
    return cell


def table(n=90):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    return frame.assign(y=(2 * frame["a"] + rng.logistic(size=n) > 0).astype(int))


def test_a_cell_that_is_run_again_keeps_its_fingerprint():
    moved = in_notebook("\n\n# a comment\n" + CELL.read_text(), "<cell 7>")["model"]
    pickle.dumps(moved[-1].get_params())
    assert fingerprint(moved) == fingerprint(in_notebook()["model"])


@pytest.mark.slow
def test_a_restart_keeps_the_fingerprint(monkeypatch):
    code = f"{CELL.read_text()}\nimport qbench.support.objects.pickling as p\n"
    code += "print(p.fingerprint(model).fingerprint)"
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        printed = subprocess.check_output([sys.executable, "-c", code], text=True)
        assert printed.strip() == fingerprint(in_notebook()["model"]).fingerprint


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("C=0.5", "C=0.25"),
        ("SCALE = 2", "SCALE = 3"),
        ("SCALE = 2", "SCALE = 2.0"),
        ("X * SCALE", "X / SCALE"),
        ("np.tanh", "np.sinh"),
        ("[0.0, 0.0]", "[0.0, 1e-300]"),
        ('"none", ', '"nothing", '),
        ("shift=0", "shift=1"),
        ("floor = 0.01", "floor = 0.02"),
        ("1 - 2 * self.floor", "1 - 2.0 * self.floor"),
    ],
)
def test_any_change_gives_another_fingerprint(old, new):
    source = CELL.read_text()
    assert old in source
    changed = in_notebook(source.replace(old, new))["model"]
    assert fingerprint(changed).fingerprint != fingerprint(in_notebook()["model"]).fingerprint


def test_loading_leaves_the_notebooks_class_alone():
    cell = in_notebook()
    fit, entries = cell["Floored"].fit, as_entries([cell["model"]], "table")
    with ExitStack() as undo:
        store_objects(entries, Path(), undo)
    assert type(import_object(entries[0]["estimator"])()[-1]) is not cell["Floored"]
    assert cell["Floored"].fit is fit


def test_a_module_beside_the_script_travels_with_the_object(monkeypatch):
    Path("code").mkdir()
    shutil.copy(CELL, "code/beside.py")
    monkeypatch.syspath_prepend("code")
    entries = as_entries({"mine": __import__("beside").model}, "table")
    with ExitStack() as undo:
        store_objects(entries, Path(), undo)
    del sys.modules["beside"]
    shutil.rmtree("code")
    rows = table()
    model = import_object(entries[0]["estimator"])().fit(rows[["a", "b"]], rows["y"])
    assert model.predict_proba(rows[["a", "b"]]).min() >= 0.01


def test_unset_seeds_are_set_and_others_stay():
    forests = [
        (n, RandomForestClassifier(random_state=s))
        for n, s in zip("abc", (None, 7, None), strict=True)
    ]
    folded = LogisticRegressionCV(cv=KFold(shuffle=True), random_state=5)
    factory = Factory(VotingClassifier([*forests, ("d", folded)]))
    made = factory(random_state=100, b__max_depth=2).get_params()
    seeds = [made[f"{name}__random_state"] for name in "abcd"] + [made["d__cv"].random_state]
    assert (seeds, made["b__max_depth"]) == ([100, 7, 101, 5, 102], 2)
    assert folded.cv.random_state is None
    assert "random_state" not in Factory(forests[1][1]).argument_names
    assert Factory(CountVectorizer())(ngram_range=[1, 2]).ngram_range == (1, 2)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([1, None, "a", (2, 3)], {"choice": [1, None, "a", [2, 3]]}),
        (np.array([1, 2]), {"choice": [1, 2]}),
        ({"int": (1, 4)}, {"int": [1, 4]}),
        (stats.uniform(1, 2), {"float": [1, 3], "log": False}),
        (stats.loguniform(0.01, 10), {"float": [0.01, 10], "log": True}),
        (stats.randint(1, 5), {"int": [1, 4]}),
        (optuna.distributions.IntDistribution(1, 8, log=True), {"int": [1, 8], "log": True}),
        (optuna.distributions.IntDistribution(1, 7, step=3), {"choice": [1, 4, 7]}),
        (optuna.distributions.FloatDistribution(0, 0.3, step=0.1), {"choice": [0, 0.1, 0.2, 0.3]}),
        (optuna.distributions.FloatDistribution(1, 2), {"float": [1, 2], "log": False}),
        (optuna.distributions.CategoricalDistribution(["a", "b"]), {"choice": ["a", "b"]}),
    ],
)
def test_the_forms_of_a_space(given, expected):
    (entry,) = as_entries({"m": (GaussianNB(), {"x": given})}, "table")
    assert entry["space"] == {"x": expected}


def test_names_of_listed_models():
    entries = as_entries([GaussianNB(), "lr", GaussianNB, ("rf", {"max_depth": [2]})], "table")
    names = [entry if isinstance(entry, str) else entry["name"] for entry in entries]
    assert names == ["GaussianNB", "lr", "GaussianNB_2", "rf"]


def imports_inside(X):
    import support

    return X, support


@cache
def cached(X):
    return X


def after(function):
    return make_pipeline(FunctionTransformer(function), GaussianNB())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearSVC(), "LinearSVC has no predict_proba"),
        (3, "expected a name, or a classifier"),
        (FrozenEstimator(GaussianNB().fit([[0], [1]], [0, 1])), "may have seen the test rows"),
        ((after(None), {"gaussiannb__smoothing": [1]}), "Did you mean 'gaussiannb__var_smoothing'"),
        ((after(None), {"gaussiannb__var_smoothing": [-1]}), "cannot be set up"),
        ((after(None), {"gaussiannb": [GaussianNB()]}), "no GaussianNB"),
        ((GaussianNB(), {"var_smoothing": (1, 2)}), "expected a list of values"),
        ((GaussianNB(), {"var_smoothing": stats.norm()}), "got norm"),
        (after(lambda X, lock=threading.Lock(): X), "cannot be stored for the jobs"),  # noqa: B008
        (after(imports_inside), "imports your module 'support'"),
        (after(cached), "cached cannot be stored"),
    ],
)
def test_a_faulty_model_is_refused_and_leaves_nothing(model, message):
    with pytest.raises(qbench.QbenchError, match=f"(?s)models.mine.*{message}"):
        qbench.run(table(), "y", models={"mine": model}, out="out")
    assert not list(Path().iterdir())


def test_only_a_changed_object_gets_new_cells(monkeypatch):
    keys = []

    def note(config, plan, *_):
        keys.append({task.model: task.key for task in plan.tasks})
        raise InterruptedError

    monkeypatch.setattr("qbench.api.running.run_workflow", note)
    for scale, out in ((2, "out"), (2, "elsewhere"), (3, "out")):
        (cell := in_notebook())["SCALE"] = scale
        with pytest.raises(InterruptedError):
            qbench.run(table(), "y", models=[cell["model"], GaussianNB(), "lr"], out=out)
    with pytest.raises(InterruptedError):
        qbench.run("out/study.yaml")
    assert keys[0] == keys[1]
    assert [model for model in keys[0] if keys[0][model] != keys[2][model]] == ["Pipeline"]
    assert keys[2] == keys[3]


def test_a_study_of_objects_and_its_trust(in_process, monkeypatch, tmp_path):
    rows, plain = table(), make_pipeline(StandardScaler(), LogisticRegression(C=0.3))
    models = {"our model": in_notebook()["model"], "plain": plain}
    study = qbench.run(rows, "y", models=models, calibrators="none", importance=False, out="out")
    assert not hasattr(plain[-1], "coef_")
    expected = plain.fit(rows[["a", "b"]], rows["y"]).predict_proba(rows[["a", "b"]])
    np.testing.assert_allclose(study.model("plain").predict_proba(rows), expected, atol=1e-6)
    proba = (model := study.model("our_model")).predict_proba(rows)
    study.export("export", model="our_model")
    with pytest.raises(qbench.QbenchError, match="cannot do without its training rows"):
        study.export("bare", model="plain", without_rows=True)
    rows.to_csv("new.csv", index=False)

    def as_another_user(name):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / name))

    as_another_user("reader")
    with monkeypatch.context() as patch:
        patch.setattr("qbench.support.objects.files.pickle", None)
        foreign = qbench.load("out")
        assert len(foreign.leaderboard()) == 2
        assert len(foreign.predictions("our_model")) == len(rows)
        assert "Floored" in foreign.card(model="our_model")
        for call in (foreign.model, lambda: foreign.monitor(rows), lambda: qbench.run("out")):
            with pytest.raises(qbench.QbenchError, match="--trust"):
                call()
        command("predict", "export", "new.csv", error="--trust")
        shutil.rmtree(study.folder / "models/y/plain")
        command("predict", "out", "new.csv", "--model", "plain", error="--trust")
    command("predict", "export", "new.csv", "--trust")
    np.testing.assert_allclose(pd.read_csv("new-predictions.csv")["p_1"], proba[:, 1])
    command("predict", "export", "new.csv")
    # The same size, so that only its hash tells.
    file = Path("export/estimator.pkl")
    file.write_bytes(file.read_bytes().replace(b"tanh", b"sinh"))
    command("predict", "export", "new.csv", error="--trust")

    as_another_user("colleague")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(rows), proba)
    as_another_user("third")
    assert qbench.load("out", trust=True).model("plain").name == "plain"
