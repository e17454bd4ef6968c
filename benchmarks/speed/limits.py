"""How near to a time limit `qbench run` ends, with all default models."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.speed.runs import qbench
from benchmarks.speed.shapes import simulated_table
from benchmarks.speed.timing import Row

# Rows, and seconds.
CASES = ((300, 60), (20_000, 120), (500_000, 240))


def rows(scale: float) -> Iterator[Row]:
    for n_rows, limit in CASES:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            table = simulated_table(folder / "t.csv", max(int(n_rows * scale), 300), 20)
            options = "--target", "y", "--cores", "2", "--time-limit", f"{limit}s"
            run = qbench(folder, "run", table, *options)
            scores = pd.read_csv(folder / "qbench-t/results/t/metrics.csv")
        n_models = len(scores.query("status == 'ok' and calibrator == 'none'"))
        what = f"{n_rows:,} × 20, {n_models} models scored"
        yield Row(what, run.seconds, "the limit", limit, max_ratio=1.15)
