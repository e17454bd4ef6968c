"""The options of a validation reach the study, from Python and from the command line."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fixtures.record_public_names import describe_config
from sklearn.metrics import brier_score_loss
from support import ROOT
from support import qbench as command

import qbench
from qbench import QbenchError
from qbench.api.options import RunOptions
from qbench.study.config.entries import Config, DatasetEntry, ModelEntry
from qbench.study.config.settings import Calibrator
from qbench.support.keywords import fields

QUICK = {"models": "nb", "trials": 1, "calibrators": []}


def cohort(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    columns = {"x": x, "sex": rng.choice(["f", "m"], n), "year": rng.integers(2001, 2006, n)}
    columns |= {"old": 1 / (1 + np.exp(-x)), "well": pd.array(rng.logistic(2 * x) < 0, "boolean")}
    return pd.DataFrame(columns, [f"{seed}-{i}" for i in range(n)])


DEVELOPMENT, TEST = cohort(120, 0), cohort(70, 1)
# Rows without a label keep their places.
DEVELOPMENT.iloc[-1, -1] = TEST.iloc[0, -1] = None


def test_a_test_frame_gives_its_rows_and_index_to_the_predictions(in_process):
    options = {"test": TEST, "baseline": "old", "positive": False}
    study = qbench.run(DEVELOPMENT, "well", **options, **QUICK)
    rows, labelled = study.predictions("old"), TEST[1:]
    assert rows.index.equals(labelled.index)
    assert rows["row"].tolist() == list(range(1, len(TEST)))
    assert rows["y_true"].tolist() == labelled["well"].tolist()
    expected = brier_score_loss(
        ~labelled["well"].astype(bool), labelled["old"], scale_by_half=False
    )
    assert study.leaderboard().set_index("model").loc["old", "brier"] == pytest.approx(expected)
    assert "old" not in study.model("nb").feature_names_in_


def test_a_model_without_a_data_set_is_not_named_as_running(monkeypatch, capsys):
    def stop(*_):
        raise QbenchError("planned")

    monkeypatch.setattr("qbench.api.running.run_workflow", stop)
    Path("a.yaml").write_text("{name: a, datasets: [heart], models: [lenet5, lr]}")
    with pytest.raises(QbenchError, match="planned"):
        qbench.run("a.yaml")
    printed = "".join(capsys.readouterr())
    assert "no data set suits them: lenet5." in printed
    assert "Running lr in" in printed


def test_keywords_and_flags_give_the_same_study(monkeypatch):
    def stop(config, plan, *_):
        plans.append(plan)
        raise QbenchError("planned")

    plans = []
    monkeypatch.setattr("qbench.api.running.run_workflow", stop)
    DEVELOPMENT.to_csv("a.csv", index=False)
    options = {"time": "year", "baseline": "old", "map_baseline": True, "positive": False}
    with pytest.raises(QbenchError, match="planned"):
        qbench.run("a.csv", "well", subgroups=["sex"], costs=(1, 2.5), **options)
    flags = "--time year --baseline old --map-baseline --positive False --subgroups sex"
    for more in ([], ["--no-importance"]):
        arguments = ["a.csv", "--target", "well", "--costs", "1:2.5", *flags.split(), *more]
        command("run", *arguments, error="planned")
    command("run", "qbench-a/study.1.yaml", error="planned")
    assert plans[0] == plans[1] == plans[3]
    entry = plans[0].dataset_entries["a"]
    assert (entry.time, entry.baseline, entry.subgroups) == ("year", "old", ["sex"])
    assert (entry.positive, entry.map_baseline, entry.costs) == ("False", True, [1, 2.5])
    assert [plan.datasets["a"].importance for plan in plans[1:3]] == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": TEST.drop(columns="x")}, "^the test frame has no column 'x'"),
        ({"test": TEST.assign(well="maybe")}, "^the test frame, row 1: 'maybe'"),
        ({"test": "absent.csv"}, "There is no file absent.csv"),
        ({"test": TEST, "time": "year"}, "Give one of them"),
        ({"baseline": "x"}, "not a probability"),
        ({"positive": "ill"}, "no class 'ill'"),
        ({"costs": (0, 1)}, "above 0"),
        ({"costs": np.eye(2)}, "must cost more"),
        ({"subgroups": "sexx"}, "no column 'sexx'"),
    ],
)
def test_a_bad_option_is_refused_before_any_job(in_process, options, message):
    with pytest.raises(QbenchError, match=message):
        qbench.run(DEVELOPMENT, "well", **options, **QUICK)
    assert not list(Path().iterdir())


def test_inspect_checks_the_options_too():
    DEVELOPMENT.to_csv("a.csv", index=False)
    assert "The event is 'False'" in " ".join(
        command("inspect", "a.csv", "--target", "well", "--positive", "false").split()
    )
    command("inspect", "a.csv", "--target", "well", "--baseline", "x", error="--map-baseline")
    assert list(Path().iterdir()) == [Path("a.csv")]


def test_each_option_has_a_key_that_a_study_knows():
    known = describe_config(Config, DatasetEntry, ModelEntry, Calibrator)
    keys = {field.key for field in fields(RunOptions)} - {None}
    assert {"seed", "search.trials", "datasets.group", "datasets.reading.sheet"} <= keys
    assert keys <= known.keys()


ONE_MORE_OPTION = """
import inspect
from typing import Annotated
from qbench.api.options import RunOptions, Switch
from qbench.support.keywords import Option

declaration = Annotated[Switch, Option("Only whole rows.", block="datasets")]
RunOptions.__annotations__["drop_incomplete"] = declaration

import qbench, qbench.api.running
from fixtures.record_public_names import describe_config
from support import ROOT
from support import qbench as command

def stop(*arguments, **_):
    plan = next(each for each in arguments if hasattr(each, "datasets"))
    raise qbench.QbenchError(f"It is {plan.dataset_entries['a'].drop_incomplete}")

qbench.api.running.run_workflow = stop
assert "drop_incomplete" in inspect.signature(qbench.run).parameters
assert "drop_incomplete : bool, optional\\n    Only whole rows." in qbench.run.__doc__
assert "--drop-incomplete Only whole rows." in " ".join(command("run", "--help").split())
command("init")
assert "drop_incomplete" in open("study.yaml").read()
command("run", "a.csv", "--target", "well", error="It is False")
command("run", "a.csv", "--target", "well", "--drop-incomplete", error="It is True")
command("run", "smoke", "--drop-incomplete", error="--drop-incomplete applies to a data file")
qbench.run("a.csv", "well", drop_incomplete=True)
"""


def test_a_new_option_is_one_declaration():
    DEVELOPMENT.to_csv("a.csv", index=False)
    # In its own process, since the options are read on import.
    code = f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n{ONE_MORE_OPTION}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.endswith("QbenchError: It is True\n"), done.stderr


def test_a_wrong_keyword_is_answered_with_the_right_one():
    with pytest.raises(
        TypeError, match=r"run\(\) takes no keyword 'trails'. Did you mean 'trials'"
    ):
        qbench.run(DEVELOPMENT, "well", trails=3)
