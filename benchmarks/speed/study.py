"""The default study and a small table's.

QBENCH_KEEP_STUDY names a new folder in which the runs are made and kept.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

from benchmarks.speed.runs import ROOT, Timed, qbench, snakemake
from benchmarks.speed.shapes import estimate_error, simulated_table
from benchmarks.speed.timing import Row
from qbench.support.files import read_json


def rows(scale: float) -> Iterator[Row]:
    name = "default" if scale >= 1 else "smoke"
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(os.environ.get("QBENCH_KEEP_STUDY") or Path(temporary, "runs")).absolute()
        if folder.exists() and any(folder.iterdir()):
            raise FileExistsError(f"QBENCH_KEEP_STUDY must name a new or empty folder: {folder}")
        folder.mkdir(parents=True, exist_ok=True)

        table = simulated_table(folder / "table.csv", int(600 * max(scale, 0.2)), 20)
        run = qbench(folder, "run", table, "--target", "y", "--cores", "2", "--out", folder / "t")
        yield from _describe("`qbench run`, 600 × 20", run, folder / "t/results/table")
        yield Row("Its estimate's largest error", estimate_error(run), unit="×", limit=2)

        options = [] if name == "default" else ["--configfile", ROOT / f"studies/{name}.yaml"]
        run = snakemake(folder, *options)
        yield from _describe(f"The {name} study, offline", run, folder / "results" / name)

        idle = [snakemake(folder, *options) for _ in range(3)]
        if not all("Nothing to be done" in run.output for run in idle):
            raise RuntimeError(f"The finished study ran again:\n{idle[0].output}")
        yield Row("A run with nothing to do", min(run.seconds for run in idle), limit=5)


def _describe(what: str, run: Timed, results: Path) -> Iterator[Row]:
    yield Row(f"{what}, 2 cores", run.seconds)
    yield Row("Its processor time", run.cpu_seconds)
    yield Row("Its geometric mean Brier score", gmean(_briers(results)), unit="")
    other = run.cpu_seconds - _fitting_seconds(results)
    yield Row(
        "Its time outside fits and predictions", other, "all", run.cpu_seconds, max_ratio=0.15
    )


def _briers(results: Path) -> pd.Series:
    scores = pd.read_csv(results / "metrics.csv", index_col=["dataset", "model"])
    return scores.query("calibrator == 'none' and status == 'ok'")["brier"]


def _fitting_seconds(results: Path) -> float:
    runs = (read_json(path) for path in results.glob("cells/*/*/r*/run.json"))
    trained = (run for run in runs if run["status"] == "ok" and not run["weights"])
    return sum(run["search_cpu_seconds"] + run["finished"] - run["started"] for run in trained)
