"""`qbench run` through the real workflow, and the commands that use its folder."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support import ROOT, customers, qbench

from qbench.files import read_json

TABLE = "my 'best' $(data) {x}.csv"
OUT = Path("out dir; $HOME 'é'")
RESULTS = OUT / "results/my_best_data_x"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        customers().to_csv(TABLE, index=False, sep=";", decimal=",")
        shutil.copy(ROOT / "tests/own_model.py", "mine.py")
        options = [
            "--models",
            "lr,mine.py:Centroids",
            "--trials",
            2,
            "--calibrators",
            "temperature",
        ]
        return folder, qbench(
            "run", TABLE, "--target", "churn", "--out", OUT, *options, "--cores", 2
        )


@pytest.fixture
def moved(first_run, tmp_path):
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)


def test_a_run_says_how_it_read_the_table_and_ends_with_the_verdict(first_run):
    folder, output = first_run
    assert "Dropped customer_id: identifier" in output
    assert "Numeric: age, spend, $" in output
    (verdict,) = read_json(folder / RESULTS / "verdicts.json")["datasets"].values()
    assert verdict["sentences"]["best"] in " ".join(output.split())
    assert output.splitlines()[-1] == f"Report:   {folder / RESULTS / 'report.html'}"
    assert pd.read_csv(folder / RESULTS / "metrics.csv")["status"].tolist() == ["ok"] * 4
    assert sorted(path.name for path in folder.iterdir()) == sorted([TABLE, "mine.py", OUT.name])


def test_the_study_that_it_leaves_reruns_an_edited_model_alone(moved):
    study = OUT / "study.yaml"
    assert yaml.safe_load(study.read_text())["datasets"][0]["path"] == f"../{TABLE}"
    records = sorted(RESULTS.glob("cells/*/*/r0/run.json"))
    before = {path.parts[-3]: read_json(path)["finished"] for path in records}
    Path("mine.py").write_text(Path("mine.py").read_text().replace("width=1.0", "width=3.0"))
    qbench("predict", OUT, TABLE, "--model", "centroids", error="has been edited")
    qbench("run", study)
    kept = {path.parts[-3]: read_json(path)["finished"] in before.values() for path in records}
    assert kept == {"centroids": False, "lr": True}


def test_ui_serves_the_runs_on_loopback_and_stops_whole(moved):
    command = [sys.executable, "-m", "qbench", "ui", OUT, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            line = next(line for line in ui.stdout if "http" in line)
            pattern = (
                r"(http://127.0.0.1:\d+)/#/experiments/(\d+)/runs\?workflowType=machine_learning"
            )
            address, experiment = re.search(pattern, line).groups()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            url = f"{address}/api/2.0/mlflow/experiments/get?experiment_id={experiment}"
            with direct.open(url, timeout=60) as answer:
                assert json.load(answer)["experiment"]["name"] == RESULTS.name
        finally:
            os.kill(ui.pid, signal.SIGTERM)
    assert ui.returncode == 0
    with pytest.raises(OSError, match="refused"):
        direct.open(url, timeout=5)
