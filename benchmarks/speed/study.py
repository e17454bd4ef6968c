"""The default study and a small table's, beside the same at the last release.

QBENCH_KEEP_STUDY names a new folder in which the runs are made and kept.
"""

import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

from benchmarks.speed.runs import ROOT, Timed, qbench, snakemake
from benchmarks.speed.shapes import estimate_error, simulated_table
from benchmarks.speed.timing import Row
from qbench.support.files import read_json

BASELINE = "31bdf96"


def rows(scale: float) -> Iterator[Row]:
    name = "default" if scale >= 1 else "smoke"
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(os.environ.get("QBENCH_KEEP_STUDY") or Path(temporary, "runs")).absolute()
        if folder.exists() and any(folder.iterdir()):
            raise FileExistsError(f"QBENCH_KEEP_STUDY must name a new or empty folder: {folder}")
        folder.mkdir(parents=True, exist_ok=True)
        trees = {"new": ROOT, "old": _export(BASELINE, Path(temporary, "tree"))}

        table = simulated_table(folder / "table.csv", int(600 * max(scale, 0.2)), 20)
        options = "run", table, "--target", "y", "--cores", "2", "--out"
        runs = [qbench(tree, folder, *options, side) for side, tree in trees.items()]
        yield from _compare("`qbench run`, 600 × 20", *runs, folder, "table")
        yield Row("Its estimate's largest error", estimate_error(runs[0]), unit="×", limit=2)

        runs = [
            snakemake(tree, folder / side, *_options(tree, name)) for side, tree in trees.items()
        ]
        yield from _compare(f"The {name} study, offline", *runs, folder, name)

        idle = [snakemake(ROOT, folder / "new", *_options(ROOT, name)) for _ in range(3)]
        if not all("Nothing to be done" in run.output for run in idle):
            raise RuntimeError(f"The finished study ran again:\n{idle[0].output}")
        yield Row("A run with nothing to do", min(run.seconds for run in idle), limit=5)


def _compare(what: str, new: Timed, old: Timed, folder: Path, study: str) -> Iterator[Row]:
    against = f"revision {BASELINE}"
    yield Row(f"{what}, 2 cores", new.seconds, against, old.seconds, max_ratio=0.5)
    yield Row("Its processor time", new.cpu_seconds, against, old.cpu_seconds)
    ours, theirs = (_briers(folder / side / "results" / study) for side in ("new", "old"))
    means = gmean(ours[theirs.index]), gmean(theirs)
    yield Row("Its geometric mean Brier score", means[0], against, means[1], "", max_ratio=1.01)
    other = new.cpu_seconds - _fitting_seconds(folder / "new/results" / study)
    yield Row(
        "Its time outside fits and predictions", other, "all", new.cpu_seconds, max_ratio=0.15
    )


def _briers(results: Path) -> pd.Series:
    scores = pd.read_csv(results / "metrics.csv", index_col=["dataset", "model"])
    return scores.query("calibrator == 'none' and status == 'ok'")["brier"]


def _fitting_seconds(results: Path) -> float:
    runs = (read_json(path) for path in results.glob("cells/*/*/r*/run.json"))
    trained = (run for run in runs if run["status"] == "ok" and "weights" not in run)
    return sum(run["search_cpu_seconds"] + run["finished"] - run["started"] for run in trained)


def _export(revision: str, tree: Path) -> Path:
    archive = tree.with_suffix(".tar")
    subprocess.run(["git", "-C", ROOT, "archive", "--output", archive, revision], check=True)
    with tarfile.open(archive) as files:
        files.extractall(tree, filter="data")
    return tree


def _options(tree: Path, study: str) -> list[str | Path]:
    return [] if study == "default" else ["--configfile", tree / "studies" / f"{study}.yaml"]
