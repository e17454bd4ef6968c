"""Kill a study again and again with SIGKILL, and check that it ends as a clean run does.

./run python benchmarks/fault_drill.py [--kills 20] [--seed 0] [--study studies/smoke.yaml]
"""

import argparse
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
EARLIEST_KILL = 1.0


def start(folder: Path, study: Path, *options: str) -> subprocess.Popen:
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--cores", "2"]
    command += ["--directory", folder, "--configfile", study, *options]
    environment = os.environ | {"QBENCH_OFFLINE": "1", "MLFLOW_TRACKING_URI": ""}
    with (folder / "console.log").open("w") as log:
        return subprocess.Popen(
            command, env=environment, stdout=log, stderr=log, start_new_session=True
        )


def finish(run: subprocess.Popen, folder: Path) -> None:
    if run.wait() != 0:
        raise RuntimeError((folder / "console.log").read_text())


def scores(folder: Path) -> str:
    """Return metrics.csv without its timings."""
    table = pd.read_csv(next(folder.glob("results/*/metrics.csv")), dtype=str)
    return table.filter(regex="(?<!_seconds)$").to_csv(index=False)


def mlflow_runs(folder: Path) -> list[tuple]:
    """Return every run's name and state, with each of its metric points, params and artifacts."""
    queries = [
        "SELECT name, status, lifecycle_stage FROM runs",
        "SELECT name, key, value FROM runs JOIN params USING (run_uuid)",
        "SELECT name, key, step, iif(key LIKE '%seconds', 0, value) "
        "FROM runs JOIN metrics USING (run_uuid)",
    ]
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        rows = [row for query in queries for row in database.execute(query)]
        for name, run_id in database.execute("SELECT name, run_uuid FROM runs").fetchall():
            rows += [(name, f.name) for f in folder.glob(f"mlartifacts/*/{run_id}/**/*.*")]
    return sorted(rows, key=repr)


def drill(workspace: Path, study: Path, n_kills: int, seed: int) -> bool:
    """Return whether every study that was killed on its way ended like the clean one."""
    clean, started = workspace / "clean", time.monotonic()
    finish(start(clean, study), clean)
    latest_kill = max((time.monotonic() - started) / 2, 2 * EARLIEST_KILL)
    rng, kills, alike = random.Random(seed), 0, []

    # A study that gets through before the kills are used up is followed by a fresh one.
    while kills < n_kills:
        folder = workspace / f"killed-{len(alike)}"
        run = start(folder, study)
        while kills < n_kills:
            delay = rng.uniform(EARLIEST_KILL, latest_kill)
            try:
                run.wait(delay)
                break
            except subprocess.TimeoutExpired:
                os.killpg(run.pid, signal.SIGKILL)
                run.wait()
            kills += 1
            n_done = len(list(folder.glob("results/*/cells/*/*/*/run.json")))
            print(f"kill {kills} of {n_kills}: after {delay:.1f} s, with {n_done} cells done")
            run = start(folder, study)
        finish(run, folder)
        same = scores(folder) == scores(clean), mlflow_runs(folder) == mlflow_runs(clean)
        print(f"study finished: same metrics {same[0]}, same MLflow runs {same[1]}")
        alike.append(all(same))
    return all(alike)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--study", type=Path, default=ROOT / "studies/smoke.yaml")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as workspace:
        passed = drill(Path(workspace), arguments.study.absolute(), arguments.kills, arguments.seed)
    sys.exit(0 if passed else "A killed study ended differently from the clean one.")
