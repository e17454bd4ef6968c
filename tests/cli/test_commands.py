"""The commands up to the point where a workflow would start."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from snakemake.utils import update_config
from support import ROOT, customers, qbench, small_plan

from qbench.api.studies import with_defaults
from qbench.study.config.home import DEFAULTS
from qbench.support.files import rooted
from qbench.support.own_code import own_files


@pytest.fixture
def launched(monkeypatch):
    """What `qbench run` would hand to Snakemake."""
    calls = []

    def record(config, plan, options, *_):
        calls.append({"plan": plan, "options": options, "folder": rooted()})
        return 0

    monkeypatch.setattr("qbench.api.running.run_workflow", record)
    customers().to_csv("churn.csv", index=False)
    return calls


def test_help_imports_nothing_heavy():
    code = "import sys, qbench.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typer" in loaded
    assert not {"numpy", "pydantic", "snakemake", "yaml"} & set(loaded)


def test_the_version_is_the_projects():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert qbench("--version") == f"qbench {version}\n"


def test_labels_are_printed_whole_in_an_ascii_locale():
    rows = [f"{i * i % 41},{'Zoë' if i % 2 else '肺'}" for i in range(40)]
    Path("a.csv").write_text("\n".join(["x,y", *rows]), encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [Path(sys.executable).with_name("qbench"), "inspect", "a.csv", "--target", "y"]
    printed = subprocess.check_output(command, env=os.environ | ascii_only).decode()
    assert "Zoë (20)" in printed
    assert "肺 (20)" in printed


def test_inspect_imports_neither_scikit_learn_nor_snakemake():
    customers().to_csv("churn.csv", index=False)
    command = ["-X", "importtime", "-m", "qbench", "inspect", "churn.csv", "--target", "Churn"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert {"pandas", "sklearn", "scipy", "snakemake"} & set(done.stderr.split()) == {"pandas"}


@pytest.mark.parametrize("value", [1, None, [], {}, {"trials": {}}, {"trials": {"a": 1}, "b": {}}])
def test_a_study_is_merged_with_the_defaults_as_snakemake_does_it(value):
    study = dict.fromkeys(["search", "seed", "models", "unknown"], value)
    expected = yaml.safe_load(DEFAULTS.read_text())
    update_config(expected, study)
    assert json.dumps(with_defaults(study)) == json.dumps(expected)


def test_inspect():
    table = customers()
    table.to_parquet("churn.parquet")
    options = ["--target", "CHURN", "--drop", 'age,"spend, $"']
    found = json.loads(qbench("inspect", "churn.parquet", *options, "--json"))
    assert (found["n_rows"], found["classes"]) == (120, table["Churn"].value_counts().to_dict())
    assert (found["numeric"], found["categorical"]) == ([], ["plan"])
    assert set(found["dropped"]) == {"customer_id", "age", "spend, $"}
    assert "Categorical: plan" in qbench("inspect", "churn.parquet", *options)


def test_list_names_what_a_study_can_use():
    listed, defaults = (
        qbench("list").replace(",", " ").split(),
        yaml.safe_load(DEFAULTS.read_text()),
    )
    assert {*defaults["datasets"], *defaults["models"], "dirichlet", "smoke", "slurm"} <= set(
        listed
    )


def test_the_starter_runs_as_it_is_and_with_its_examples_uncommented(launched):
    qbench("init")
    qbench("init", error="study.yaml exists")
    qbench("run", "study.yaml")
    assert (list(launched[0]["plan"].datasets), launched[0]["folder"]) == (["heart"], Path.cwd())

    extra = dict.fromkeys(["closing_date", "postcode", "region", "household"], range(120))
    extra |= {"Churn": ["yes", "no"] * 60, "branch": ["north", "south", "west"] * 40}
    customers().assign(**extra).to_csv("churn.csv", index=False, sep=";", decimal=",")
    Path("study.yaml").write_text(Path("study.yaml").read_text().replace("\n  # ", "\n  "))
    qbench("run", "study.yaml")
    assert "extra_trees" in launched[1]["plan"].datasets["churn"].cells


def test_options_reach_the_study_and_snakemake(launched):
    options = ["--models", "nb, sklearn.tree.ExtraTreeClassifier", "--trials", 4, "--repeats", 2]
    qbench("run", "churn.csv", "--target", "Churn", *options, "--profile", "slurm", "--cores", 3)
    (call,) = launched
    assert call["options"] == ["--profile", str(ROOT / "profiles/slurm"), "--cores", "3"]
    assert [task.model for task in call["plan"].tasks] == ["nb"] * 2 + ["extratreeclassifier"] * 2
    assert call["plan"].tasks[0].search.trials == 4

    written = Path("qbench-churn/study.yaml")
    written.write_text(written.read_text() + "# my note\n")
    assert "study.1.yaml" in qbench("run", "churn.csv", "--target", "Churn")
    assert "my note" in written.with_name("study.1.yaml").read_text()
    qbench("run", "churn.csv", "--target", "plan", error="another file or target")


def test_the_checks_keep_what_they_have_read(launched, monkeypatch):
    """So neither a job nor the next run parses the file again."""
    qbench("run", "churn.csv", "--target", "Churn")
    assert (launched[0]["folder"] / launched[0]["plan"].datasets["churn"].data.arrays).exists()
    monkeypatch.setattr("qbench.study.steps.preparing.checks.read_dataset", None)
    assert "120 rows" in qbench("run", "churn.csv", "--target", "Churn", "--seed", 1)


def test_a_studys_paths_start_from_its_own_folder(launched):
    Path("project").mkdir()
    shutil.move("churn.csv", "project")
    shutil.copy(ROOT / "tests/own_model.py", "project/beside.py")
    study = {
        "datasets": [{"name": "c", "path": "churn.csv", "target": "Churn"}],
        "models": [{"name": "a", "estimator": "beside.Centroids"}],
    }
    Path("project/s.yaml").write_text(yaml.safe_dump(study))
    qbench("run", "project/s.yaml", "--out", "elsewhere")
    qbench("run", "smoke", "--models", "qmc_d,lenet5_qmdm")
    (task,), bundled = launched[0]["plan"].tasks, launched[1]["plan"]
    assert task.recipe.estimator == "../project/beside.py:Centroids"
    assert [t.recipe.params["epochs"] for t in bundled.tasks] == [5, 3, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.csv"], "There is no file nothing.csv"),
        (["churn.csv"], "with --target"),
        (["churn.csv", "--target", "Chrun"], "Did you mean 'Churn'"),
        (["churn.csv", "--target", "age"], "continuous"),
        (["churn.csv", "--target", "Churn", "--group", "plan"], "too few groups"),
        (["churn.csv", "--target", "Churn", "--models", "forest"], "unknown name 'forest'"),
        (["churn.csv", "--target", "Churn", "--models", "gone.py:A"], "there is no file"),
        (["churn.csv", "--target", "Churn", "--cores", "many"], "--cores takes"),
        (["churn.csv", "--target", "Churn", "--profile", "pbs"], "no folder pbs"),
        (["churn.csv", "--target", "Churn", "--decimal", "x"], "--decimal: "),
        (["churn.csv", "--target", "Churn", "--out", "churn.csv"], "is a file"),
        (["smoke", "--target", "y"], "applies to a data file"),
    ],
)
def test_a_mistake_is_met_before_anything_is_written(launched, arguments, message):
    qbench("run", *arguments, error=message)
    assert (launched, list(Path().iterdir())) == ([], [Path("churn.csv")])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"estimator": "mine.py:Centroid"}, "Did you mean 'Centroids'"),
        ({"estimator": "broken.py:A"}, "ZeroDivisionError.*broken.py, line 2"),
        ({"estimator": "mine.py"}, "such as mine.py:MyClassifier"),
        ({"estimator": "mine.py:OpenEnded", "params": {"max_dept": 3}}, "Did you mean 'max_depth'"),
        ({"estimator": "sklearn.linear_model.SGDClassifier"}, "no predict_proba"),
        (
            {"base": "rf", "space": {"max_depth": {"int": [0, 5]}}},
            "cannot be set up with max_depth=0",
        ),
        ({"base": "knn", "space": {"weights": {"choice": ["uniform", "far"]}}}, "weights='far'"),
    ],
)
def test_a_faulty_model_is_reported_before_the_run(launched, entry, message):
    shutil.copy(ROOT / "tests/own_model.py", "mine.py")
    Path("broken.py").write_text("one = 1\none / 0\n")
    Path("s.yaml").write_text(
        yaml.safe_dump({"datasets": ["heart"], "models": [{"name": "m"} | entry]})
    )
    qbench("run", "s.yaml", error=f"models.m.*{message}")
    assert not launched


def test_an_own_models_key_covers_the_files_that_it_imports():
    Path("lib/parts").mkdir(parents=True)
    sources = {
        "m.py": "import numpy, helper\nfrom parts import head",
        "helper.py": "import m",
        "parts/head.py": "from . import tail",
        "parts/tail.py": "",
        "unused.py": "",
    }
    for name, text in sources.items():
        Path("lib", name).write_text(text)
    assert set(own_files("lib/m.py:A")) == set(sources) - {"unused.py"}

    def keys():
        return [
            t.key for t in small_plan(models=["lr", {"name": "m", "estimator": "lib/m.py:A"}]).tasks
        ]

    before = keys()
    Path("lib/parts/tail.py").write_text("size = 2")
    assert [old == new for old, new in zip(before, keys(), strict=True)] == [True, False]
