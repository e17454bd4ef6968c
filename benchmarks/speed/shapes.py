"""`qbench run` with all default models on tables of awkward shapes, and its estimate of the time.

QBENCH_SHAPES picks some of them, as in "classes,rare".
"""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from benchmarks.speed.runs import Timed, qbench
from benchmarks.speed.timing import Row
from qbench.support.files import read_json

SHAPES = {
    "long": ("100,000 × 20", 100_000, 20, {}),
    "wide": ("1,000 × 2,000", 1000, 2000, {}),
    "classes": ("10,000 × 20, 200 classes", 10_000, 20, {"n_classes": 200}),
    "rare": ("30,000 × 20, one event in 1,000", 30_000, 20, {"event_share": 0.001}),
    "levels": ("20,000 × 20, and 5,000 levels", 20_000, 20, {"n_levels": 5000}),
}
SECONDS = {"s": 1, "min": 60, "h": 3600}


def simulated_table(
    path: Path,
    n_rows: int,
    n_columns: int,
    n_classes: int = 2,
    event_share: float | None = None,
    n_levels: int = 0,
) -> Path:
    """The class `y` depends on ten of the columns, partly through their products and squares."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    terms = np.column_stack([X[:, :6], X[:, 6] * X[:, 7], X[:, 8] ** 2 - 1, np.abs(X[:, 9])])
    logits = terms @ rng.normal(scale=0.6, size=(terms.shape[1], n_classes))
    table = pd.DataFrame(X.round(3)).add_prefix("x")
    if n_levels:
        level = rng.integers(n_levels, size=n_rows)
        table["shop"], logits[:, 0] = [f"s{i}" for i in level], logits[:, 0] + np.sin(level)
    y = (rng.random((n_rows, 1)) > softmax(logits, axis=1).cumsum(axis=1)[:, :-1]).sum(axis=1)
    if event_share:
        score = logits[:, 1] - logits[:, 0] + rng.logistic(size=n_rows)
        y = score > np.quantile(score, 1 - event_share)
    table.assign(y=[f"c{label}" for label in y]).to_csv(path, index=False)
    return path


def estimate_error(run: Timed) -> float:
    """The largest factor between an estimate and the true time left, from a tenth to 80% of it."""
    ratios = [
        float(found[1]) * SECONDS[found[2]] / (run.seconds - moment)
        for moment, line in run.lines
        if (found := re.search(r"about ([\d.]+) (s|min|h) left", line))
        and 0.1 <= moment / run.seconds <= 0.8
    ]
    return max(max(ratios), 1 / min(ratios))


def rows(scale: float) -> Iterator[Row]:
    for name in os.environ.get("QBENCH_SHAPES", ",".join(SHAPES)).split(","):
        title, n_rows, n_columns, options = SHAPES[name]
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(os.environ.get("QBENCH_KEEP_STUDY") or temporary)
            table = simulated_table(
                folder / f"{name}.csv", int(n_rows * scale), n_columns, **options
            )
            run = qbench(folder, "run", table, "--target", "y", "--cores", "2")
            cells = [read_json(path) for path in folder.glob(f"qbench-{name}/**/r0/run.json")]
        n_skipped = sum(cell["status"] == "skipped" for cell in cells)
        yield Row(f"{title}, {n_skipped} models skipped", run.seconds, limit=600)
        peak = max(cell.get("peak_memory_mb", 0) for cell in cells)
        yield Row("The most memory of a model's job", peak, unit="MB", limit=4000)
        yield Row("The estimate's largest error", estimate_error(run), unit="×", limit=2)
