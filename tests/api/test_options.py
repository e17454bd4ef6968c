"""The options of a validation reach the study, from Python and from the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss
from support import qbench as command

import qbench
from qbench import QbenchError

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
