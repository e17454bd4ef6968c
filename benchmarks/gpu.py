"""Run the default study's networks on CIFAR-10: on a GPU, on it with a kill, and on the CPU.

KERAS_BACKEND=jax python benchmarks/gpu.py FOLDER

It needs a JAX that sees the GPU, and CIFAR-10 in QBENCH_DATA. FOLDER must be new.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

MODELS = ["lenet5", "lenet5_qmdm"]
STUDY = {"name": "pair", "datasets": ["cifar10"], "models": MODELS, "offline": True}
RESULTS = Path("results/pair")
CELLS = RESULTS / "cells/cifar10"
SHOWN = ["accuracy", "brier", "ece", "ece_floor", "fit_seconds"]
KILLED_AT = "epoch 10 of 25"


def start(name: str, **variables: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "qbench", "run", "pair.yaml", "--out", name]
    environment = os.environ | {"MLFLOW_TRACKING_URI": ""} | variables
    return subprocess.Popen(command, env=environment, start_new_session=True)


def kill_in_training(name: str) -> None:
    run, log = start(name), name / RESULTS / "logs/train/cifar10/lenet5/r0.log"
    while not (log.exists() and KILLED_AT in log.read_text()):
        assert run.poll() is None, f"The run ended before {KILLED_AT}."
        time.sleep(0.2)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()


def scores(name: str, device: str, **variables: str) -> pd.DataFrame:
    assert start(name, **variables).wait() == 0
    for model in MODELS:
        record = json.loads((name / CELLS / model / "r0/run.json").read_text())
        assert record["device"] == device, f"{model} ran on the {record['device']}."
    table = pd.read_csv(name / RESULTS / "metrics.csv", index_col=["calibrator", "model"])
    return table.loc["none", SHOWN]


def predictions(name: str, model: str) -> pd.DataFrame:
    return pd.read_parquet(name / CELLS / model / "r0/predictions.parquet")


def main(folder: Path) -> None:
    folder.mkdir()
    os.chdir(folder)
    Path("pair.yaml").write_text(json.dumps(STUDY))
    gpu = scores("gpu", "gpu")
    kill_in_training("killed")
    scores("killed", "gpu")
    for model in MODELS:
        pd.testing.assert_frame_equal(
            predictions("gpu", model), predictions("killed", model), check_exact=True
        )
    print("The killed run has the same predictions, bit for bit.")
    cpu = scores("cpu", "cpu", JAX_PLATFORMS="cpu")
    print(pd.concat({"GPU": gpu, "CPU": cpu}).round(3))
    print("Times as fast on the GPU:", (cpu.fit_seconds / gpu.fit_seconds).round(1).to_dict())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
