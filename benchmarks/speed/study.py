"""The default study beside the same study at the last release, and a run with nothing to do.

QBENCH_KEEP_STUDY names a new folder in which the current tree's run is made and kept.
"""

import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.speed.runs import ROOT, snakemake
from benchmarks.speed.timing import Row

BASELINE = "31bdf96"
CELL = ["dataset", "model", "calibrator"]
# What the two runs must share exactly for their times to compare.
SAME_WORK = ["status", "n_test", "n_train", "n_trials"]


def rows(scale: float) -> Iterator[Row]:
    name = "default" if scale >= 1 else "smoke"
    with tempfile.TemporaryDirectory() as temporary:
        old_tree, old_folder = _export(BASELINE, Path(temporary, "tree")), Path(temporary, "old")
        folder = Path(os.environ.get("QBENCH_KEEP_STUDY") or Path(temporary, "new")).absolute()
        if folder.exists() and any(folder.iterdir()):
            raise FileExistsError(f"QBENCH_KEEP_STUDY must name a new or empty folder: {folder}")

        old = snakemake(old_tree, old_folder, *_options(old_tree, name))
        new = snakemake(ROOT, folder, *_options(ROOT, name))
        what, against = f"The {name} study, offline, 2 cores", f"revision {BASELINE}"
        yield Row(what, new.seconds, against, old.seconds, min_speedup=1)
        yield Row("Its processor time", new.cpu_seconds, against, old.cpu_seconds)
        change = _largest_brier_change(_metrics(old_folder, name), _metrics(folder, name))
        yield Row(f"Largest difference from {against} in a Brier score", change, unit="")

        idle = [snakemake(ROOT, folder, *_options(ROOT, name)) for _ in range(3)]
        if not all("Nothing to be done" in run.output for run in idle):
            raise RuntimeError(f"The finished study ran again:\n{idle[0].output}")
        yield Row("A run with nothing to do", min(run.seconds for run in idle), limit=5)


def _export(revision: str, tree: Path) -> Path:
    archive = tree.with_suffix(".tar")
    subprocess.run(["git", "-C", ROOT, "archive", "--output", archive, revision], check=True)
    with tarfile.open(archive) as files:
        files.extractall(tree, filter="data")
    return tree


def _options(tree: Path, study: str) -> list[str | Path]:
    return [] if study == "default" else ["--configfile", tree / "studies" / f"{study}.yaml"]


def _metrics(folder: Path, study: str) -> pd.DataFrame:
    return pd.read_csv(folder / "results" / study / "metrics.csv", index_col=CELL).sort_index()


def _largest_brier_change(old: pd.DataFrame, new: pd.DataFrame) -> float:
    pd.testing.assert_frame_equal(old[SAME_WORK], new[SAME_WORK], obj="metrics.csv")
    is_scored = new["status"] == "ok"
    return float((new["brier"] - old["brier"])[is_scored].abs().max(skipna=False))
