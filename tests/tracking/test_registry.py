"""`qbench register`. tests/saved/test_same_rows.py serves a registered model."""

import io
import os
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from cohorts import cohort, cohort_plan
from numpy.testing import assert_allclose
from support import qbench, run_jobs, small_plan
from tracking_support import mlflow_client, runs_by_name, tracked

from qbench.api.handover import card, export, register
from qbench.api.monitoring import update
from qbench.saved.examples import input_example
from qbench.saved.model import SavedModel
from qbench.study.results.destination import tracking_uri
from qbench.tracking.served import Served, signature

import mlflow  # isort: skip  (qbench.tracking turns telemetry off first)

pytestmark = pytest.mark.usefixtures("no_mlflow")


@pytest.fixture(autouse=True)
def _keep_the_import_path(monkeypatch):
    """Loading a logged model puts its copy of qbench first."""
    monkeypatch.setattr(sys, "path", list(sys.path))


def load(uri):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
        return mlflow.pyfunc.load_model(uri)


def uploaded_rows():
    return list(Path("mlartifacts").rglob("training.npz"))


@pytest.mark.slow
def test_a_model_is_one_version_however_often_it_is_registered(plan):
    cell = runs_by_name(tracked(plan))["heart × lr"]
    printed = qbench("register", ".", "--name", "heart risk", "--alias", "champion")
    assert "is now version 1" in printed
    assert "-m 'models:/heart risk@champion'" in printed
    client = mlflow_client()
    first = client.get_model_version_by_alias("heart risk", "champion")
    assert first.run_id == cell.info.run_id
    assert first.description.startswith(card(".").partition("### Data")[0].strip())
    client.update_model_version("heart risk", "1", first.description + "\n\nMy note")

    again = register(".", "heart risk", alias="staging")
    assert (again.version, again.is_new) == (1, False)
    assert client.get_model_version("heart risk", "1").description.endswith("My note")
    other = "register", ".", "--name", "heart risk", "--alias", "champion", "--without-rows"
    assert "version 2" in qbench(*other)
    aliases = client.get_registered_model("heart risk").aliases
    assert {alias: int(number) for alias, number in aliases.items()} == {
        "champion": 2,
        "staging": 1,
    }
    assert register(".", "other").uri == "models:/other/1"


def assert_serves_its_example(uri):
    model = load(uri)
    model.input_example.to_csv("example.csv", index=False)
    expected = pd.read_csv(io.StringIO(qbench("predict", ".", "example.csv", "--out", "-")))
    columns = expected.columns[2:]
    assert_allclose(model.predict(model.input_example)[columns], expected[columns])


def test_only_register_uploads_a_model_and_it_leaves_the_users_run_alone(plan, monkeypatch):
    export(".", "out")
    record, client = tracked(plan), mlflow_client()
    assert client.search_logged_models([record.experiment_id]) == []
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    with mlflow.start_run(experiment_id="0") as users:
        register(".", "heart", alias="best", without_rows=True)
    assert client.get_run(users.info.run_id).outputs.model_outputs == []
    assert len(client.get_run(runs_by_name(record)["heart × lr"].info.run_id).outputs.model_outputs)
    assert uploaded_rows() == []
    assert not [path for path in Path("mlartifacts").rglob("*") if "pkl" in path.suffix]
    assert_serves_its_example("models:/heart@best")


@pytest.mark.slow
def test_a_registered_model_is_served_after_a_move(plan, tmp_path_factory):
    register(".", "heart", alias="best", without_rows=True)
    with chdir(shutil.copytree(first := Path.cwd(), tmp_path_factory.mktemp("moved") / "study")):
        shutil.rmtree(first / "mlartifacts")
        tracked(plan)
        assert_serves_its_example("models:/heart@best")


@pytest.mark.slow
def test_an_upload_of_rows_is_announced_and_named_later_and_a_lost_one_is_repeated(plan, capsys):
    register(".", "heart")
    assert "mlflow.db. It holds the training rows" in capsys.readouterr().err
    uri = mlflow_client().get_model_version("heart", "1").source
    register(".", "heart", without_rows=True)
    assert f"an earlier copy with the training rows: {uri}" in capsys.readouterr().err
    shutil.rmtree("mlartifacts")
    assert register(".", "heart").version == 3
    assert uploaded_rows()


def test_a_relative_address_of_the_docs_makes_no_second_database(plan, monkeypatch):
    folder = Path.cwd()
    monkeypatch.chdir(folder.parent)
    # As a CPU build of PyTorch has it.
    monkeypatch.setattr("qbench.tracking.registry.version", lambda _: "1.2.3+cpu")
    # What `mlflow.set_tracking_uri` leaves for the process that registers.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", relative := f"sqlite:///{folder.name}/mlflow.db")
    done = register(folder.name, "heart")
    assert mlflow.get_tracking_uri() == os.environ["MLFLOW_TRACKING_URI"] == relative
    assert mlflow.pyfunc.load_model(done.uri).input_example is not None
    assert list(folder.rglob("mlflow.db")) == [folder / "mlflow.db"]
    (pins,) = folder.glob("mlartifacts/*/models/*/artifacts/requirements.txt")
    assert "numpy==1.2.3" in pins.read_text().split()


def test_the_signature_and_the_answers_have_the_decision_under_costs():
    run_jobs(cohort_plan(costs="1:1000000", study={"search": {"trials": 1}}))
    model = SavedModel.load(export(".", "out", without_rows=True))
    outputs = signature(model.spec).outputs
    answer = Served(model).predict(input_example(model.spec.description))
    assert outputs.required_input_names() == list(answer)
    assert outputs.input_dict()["decision"].type == outputs.input_dict()["predicted"].type
    assert list(answer["decision"]) == ["died", "died"]


@pytest.mark.parametrize(
    ("name", "alias"), [("a/b", "x"), ("a@b", "x"), ("it's", "x"), ("a", "Latest"), ("a", "v2")]
)
def test_a_name_that_mlflow_could_not_load_is_refused_before_any_work(name, alias):
    error = "--alias takes" if name == "a" else "--name takes"
    qbench("register", ".", "--name", name, "--alias", alias, error=error)


@pytest.mark.slow
def test_an_update_is_registered_beside_the_earlier_version():
    run_jobs(cohort_plan(study={"search": {"trials": 1}}))
    new = cohort(seed=1, north_shift=4)
    assert update(".", new).version == 2
    for version in (1, 2):
        printed = qbench("register", ".", "--name", "risk", "--version", version)
        assert f"is now version {version}" in printed
    second = mlflow_client().get_model_version("risk", "2")
    assert second.tags["qbench.version"] == "2"
    assert "are those of version 1" in second.description
    risks = load("models:/risk/2").predict(new)["p_died"]
    assert risks.mean() == pytest.approx((new["outcome"] == "died").mean(), abs=0.01)


def test_a_model_whose_settings_hold_a_secret_is_not_uploaded(monkeypatch):
    Path("mine.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\n"
        "class Mine(GaussianNB):\n"
        "    def __init__(self, key=''):\n"
        "        super().__init__()\n"
        "        self.key = key\n"
    )
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret := "wJalrXUtnFEMI/K7")
    mine = {"name": "mine", "estimator": "mine.py:Mine", "params": {"key": secret}}
    run_jobs(plan := small_plan(models=[mine]))
    assert runs_by_name(tracked(plan))["heart × mine"].data.params["key"] == "[hidden]"
    qbench("register", ".", "--name", "heart", error="model.json holds a password, token or")
    sent = [Path("mlflow.db"), *Path("mlartifacts").rglob("*.*")]
    assert [file for file in sent if secret.encode() in file.read_bytes()] == []
