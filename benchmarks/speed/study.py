"""Whole runs and short commands, beside the same at the last release.

QBENCH_KEEP_STUDY names a new folder in which the runs are made and kept.
"""

import compileall
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import yaml
from scipy.stats import gmean

from benchmarks.speed.runs import ROOT, Timed, qbench, snakemake
from benchmarks.speed.shapes import estimate_error, simulated_table
from benchmarks.speed.timing import Row
from qbench.support.files import read_json

RELEASE = "9804992"
AGAINST = f"release {RELEASE}"
MODELS = ["qmc", "qmc_d", "qmc_sgd", "kqm", "dmkdc", "exact_qmc", "lr", "nb", "svm_linear"]
MODELS += ["svm_rbf", "svm_poly", "dt", "c45", "rf", "boosting", "catboost", "lightgbm", "knn"]
MODELS += ["mlp1", "mlp2"]

# Each side's folder of runs, and its source tree. This tree's side comes first.
Sides = dict[Path, Path]


def rows(scale: float) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(os.environ.get("QBENCH_KEEP_STUDY") or Path(temporary, "runs")).absolute()
        if folder.exists() and any(folder.iterdir()):
            raise FileExistsError(f"QBENCH_KEEP_STUDY must name a new or empty folder: {folder}")
        sides = {folder / "new": ROOT, folder / "release": _export(Path(temporary, "tree"))}
        for side, tree in sides.items():
            side.mkdir(parents=True)
            compileall.compile_dir(tree / "src", quiet=1)
        yield from _small_table(sides, int(600 * max(scale, 0.2)))
        yield from _dry_run(sides, int(100 * max(scale, 0.05)))
        yield from _whole_study(sides, "default" if scale >= 1 else "smoke")


def _small_table(sides: Sides, n_rows: int) -> Iterator[Row]:
    for side in sides:
        table = simulated_table(side / "table.csv", n_rows, 20)
        pd.read_csv(table, nrows=1).drop(columns="y").to_csv(side / "row.csv", index=False)

    def command(*arguments: str) -> Callable[[Path, Path], Timed]:
        return lambda side, tree: qbench(side, *arguments, tree=tree)

    run = command("run", "table.csv", "--target", "y", "--cores", "2", "--out", "out")
    runs = [run(*side) for side in sides.items()]
    results = [side / "out/results/table" for side in sides]
    yield from _compare(f"`qbench run`, {n_rows} × 20", runs, results, min_speedup=2)
    yield Row("Its estimate's largest error", estimate_error(runs[0]), unit="×", limit=2)
    yield _shortest("The same with nothing to do", sides, run, min_speedup=2)
    # The first call also fits the final model.
    predict = command("predict", "out", "row.csv", "--model", "exact_qmc")
    yield _shortest("`qbench predict` of one row", sides, predict, min_speedup=2)
    inspect = command("inspect", "table.csv", "--target", "y")
    yield _shortest("`qbench inspect`", sides, inspect, min_speedup=2)


def _dry_run(sides: Sides, n_datasets: int) -> Iterator[Row]:
    for side in sides:
        tables = [simulated_table(side / f"t{i}.csv", 100 + i, 10) for i in range(n_datasets)]
        datasets = [{"name": path.stem, "path": str(path), "target": "y"} for path in tables]
        study = {"name": "many", "datasets": datasets, "models": MODELS}
        (side / "many.yaml").write_text(yaml.safe_dump(study))

    def run(side: Path, tree: Path) -> Timed:
        return snakemake(side, "--dry-run", "--configfile", side / "many.yaml", tree=tree)

    what = f"A dry run of {n_datasets} data sets × {len(MODELS)} models"
    yield _shortest(what, sides, run, min_speedup=3)


def _whole_study(sides: Sides, name: str) -> Iterator[Row]:
    def run(side: Path, tree: Path) -> Timed:
        options = [] if name == "default" else ["--configfile", tree / f"studies/{name}.yaml"]
        return snakemake(side, *options, tree=tree)

    runs = [run(*side) for side in sides.items()]
    results = [side / "results" / name for side in sides]
    yield from _compare(f"The {name} study, offline", runs, results, min_speedup=1.5, max_share=0.2)
    if "Nothing to be done" not in (again := run(*next(iter(sides.items()))).output):
        raise RuntimeError(f"The finished study ran again:\n{again}")
    yield _shortest("The same with nothing to do", sides, run, min_speedup=2)


def _shortest(
    what: str, sides: Sides, run: Callable[[Path, Path], Timed], min_speedup: float
) -> Row:
    """The sides take turns, so that both see the same load."""
    turns = [[run(*side).seconds for side in sides.items()] for _ in range(4)]
    new, old = map(min, zip(*turns, strict=True))
    return Row(what, new, AGAINST, old, min_speedup=min_speedup)


def _compare(
    what: str,
    runs: list[Timed],
    results: list[Path],
    min_speedup: float,
    max_share: float | None = None,
) -> Iterator[Row]:
    new, old = runs
    yield Row(f"{what}, 2 cores", new.seconds, AGAINST, old.seconds, min_speedup=min_speedup)
    yield Row("Its processor time", new.cpu_seconds, AGAINST, old.cpu_seconds)
    ours, theirs = map(_briers, results)
    means = gmean(ours[theirs.index]), gmean(theirs)
    yield Row("Its geometric mean Brier score", means[0], AGAINST, means[1], "", max_ratio=1.01)
    fits = list(map(_fitting_seconds, results))
    yield Row("Its fits and predictions", fits[0], AGAINST, fits[1])
    other = new.cpu_seconds - fits[0]
    yield Row("Its time outside them", other, AGAINST, old.cpu_seconds - fits[1])
    yield Row("The same as a share", other, "all", new.cpu_seconds, max_ratio=max_share)


def _briers(results: Path) -> pd.Series:
    scores = pd.read_csv(results / "metrics.csv", index_col=["dataset", "model"])
    return scores.query("calibrator == 'none' and status == 'ok'")["brier"]


def _fitting_seconds(results: Path) -> float:
    runs = (read_json(path) for path in results.glob("cells/*/*/r*/run.json"))
    trained = (run for run in runs if run["status"] == "ok" and not run.get("weights"))
    return sum(run["search_cpu_seconds"] + run["finished"] - run["started"] for run in trained)


def _export(tree: Path) -> Path:
    archive = tree.with_suffix(".tar")
    subprocess.run(["git", "-C", ROOT, "archive", "--output", archive, RELEASE], check=True)
    with tarfile.open(archive) as files:
        files.extractall(tree, filter="data")
    return tree
