"""A column of free text, from the study to new rows."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reviews import TELLING, reviews
from support import qbench, report_jobs, run_jobs, small_plan, unpacked

from qbench.saved.examples import input_example
from qbench.saved.model import SavedModel
from qbench.saved.predictions import predict_frame
from qbench.support.files import read_json

pytestmark = pytest.mark.usefixtures("no_mlflow")
RARE = [words[-1] for words in TELLING]


def study(models, table=None, **entry):
    (reviews() if table is None else table).to_csv("t.csv", index=False)
    dataset = {"name": "t", "path": "t.csv", "target": "liked", **entry}
    plan = small_plan(datasets=[dataset], models=[{"name": m, "space": {}} for m in models])
    return plan, run_jobs(plan).set_index("model")["brier"]


def files_with_words():
    files = (path for path in Path("results").rglob("*") if path.is_file())
    spellings = [word.encode(code) for word in RARE for code in ("utf-8", "utf-32-le")]
    return {f.name for f in files if any(word in unpacked(f.read_bytes()) for word in spellings)}


def test_text_is_used_from_the_study_to_new_rows_and_its_words_stay_with_the_rows():
    plan, brier = study(["lr"], importance=True, shift={"strengths": [1.0]})
    assert brier["lr"] < 0.6 * 0.25 * 2
    ranked = read_json(plan.datasets["t"].importance_record)["columns"]
    assert (next(iter(ranked)), len(ranked)) == ("review", 3)
    shifted = {s["kind"]: s["brier"] for s in read_json(plan.datasets["t"].shift_record)["scores"]}
    assert shifted["missing"] > 1.5 * shifted["noise"]

    (new := reviews(60, seed=1)).to_csv("new.csv", index=False)
    predicted = pd.read_csv(io.StringIO(qbench("predict", ".", "new.csv", "--out", "-")))
    assert (predicted["predicted"] == new["liked"]).mean() > 0.8
    assert files_with_words() == {"training.npz", "model.skops"}
    qbench("export", ".", "copy", "--without-rows", error="may hold words from 'review'")

    # Fitted again from its rows, and one row at a time.
    folder = shutil.copytree(plan.datasets["t"].model_folder("lr"), Path("lost"))
    (folder / "model.skops").unlink()
    model = SavedModel.load(folder)
    alone = [predict_frame(model, new[i : i + 1], "none")["p_yes"].item() for i in range(3)]
    assert_allclose(alone, predicted["p_yes"][:3], atol=1e-6)
    example = input_example(model.spec.description)
    assert np.isfinite(predict_frame(model, example, "none")["p_yes"]).all()

    new.assign(review=new["review"] + " quokka" * 5).to_csv("new.csv", index=False)
    printed = qbench("monitor", ".", "new.csv", "--json")
    assert json.loads(printed)["drifted"] == ["review"]
    assert "median length from" in printed
    assert not any(word in printed for word in RARE)


def test_a_table_of_text_alone_is_tested_on_a_file_whose_copies_are_counted():
    table = reviews()[["review", "liked"]]
    pd.concat([reviews(40, seed=1), table[1:11]]).to_csv("test.csv", index=False)
    plan, brier = study(["lr", "boosting"], table, test="test.csv")
    assert (brier < 0.35).all()
    described = read_json(plan.datasets["t"].splits[0].record)["dataset"]
    assert any("10 of" in each for each in described["warnings"]), described["warnings"]


@pytest.mark.slow
def test_each_kind_of_model_gains_from_text_and_the_report_shows_no_word():
    models = ["lr", "svm_rbf", "boosting", "exact_qmc", "c45", "lightgbm", "catboost"]
    plan, brier = study(models, reviews(300))
    assert (brier < 0.35).all(), brier
    report_jobs(plan)
    assert not files_with_words()


@pytest.mark.slow
def test_a_registered_model_takes_texts_and_its_own_input_example():
    import mlflow

    study(["lr"])
    qbench("register", ".", "--name", "reviews")
    (folder,) = {file.parent for file in Path().rglob("MLmodel")}
    served, new = mlflow.pyfunc.load_model(str(folder)), reviews(60, seed=1)
    assert (served.predict(new)["predicted"] == new["liked"]).mean() > 0.8
    assert len(served.predict(served.input_example)) == 2
    assert not any(word.encode() in db.read_bytes() for db in Path().rglob("*.db") for word in RARE)
