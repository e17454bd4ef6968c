"""How time and memory grow with ten times the rows, and the DAG with ten times the cells.

Each measurement has a fresh process, so that its peak memory is its own. Times are processor
times, without the imports.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from benchmarks.speed.runs import ROOT, snakemake
from benchmarks.speed.timing import Row
from qbench.study.config.entries import MODEL_CATALOG
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.start import plan_run
from qbench.support.files import read_catalog
from qbench.support.own_code import import_object

FACTOR = 10
# Room for the noise of one timing, and for a sort's logarithm.
MAX_GROWTH = 1.5 * FACTOR
N_COLUMNS, N_CLASSES = 20, 3
MODEL_ROWS, STUDY_ROWS = 5_000, 25_000
# Fixed, since a model that keeps its training rows must compare each with each predicted row.
PREDICTED_ROWS = 2_000
N_DATASETS, N_MODELS = 10, 20
LARGE_ROWS, LARGE_COLUMNS, LARGE_CLASSES = 60_000, 50, 26

# Sets up, and returns the work to time.
Setup = Callable[[], Callable[[], object]]


def rows(scale: float) -> Iterator[Row]:
    sizes = _both_sizes(MODEL_ROWS * scale, least=200)
    for name, entry in read_catalog(MODEL_CATALOG).items():
        if entry.get("family") == "quantum" and entry.get("input", "table") == "table":
            measured = [_measure(partial(_model, name, n_rows)) for n_rows in sizes]
            yield from _compare(entry["title"], sizes, measured)
    yield from _large_exact_qmc(max(2000, round(LARGE_ROWS * scale)))
    yield from _stages(_both_sizes(STUDY_ROWS * scale, least=500))
    yield _dag(_both_sizes(N_DATASETS * scale, least=1))


def _both_sizes(small: float, least: int) -> list[int]:
    return [factor * max(least, round(small)) for factor in (1, FACTOR)]


def _compare(what: str, sizes: list[int], measured: list[tuple[float, int]]) -> Iterator[Row]:
    what, against = f"{what}, {sizes[1]:,} rows", f"{sizes[0]:,} rows"
    (small_seconds, small_mb), (seconds, mb) = measured
    yield Row(f"{what}: time", seconds, against, small_seconds, max_ratio=MAX_GROWTH)
    yield Row(f"{what}: peak memory", mb, against, small_mb, unit="MB", max_ratio=FACTOR)


def _measure(setup: Setup) -> tuple[float, int]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_seconds_and_megabytes, setup).result()


def _seconds_and_megabytes(setup: Setup) -> tuple[float, int]:
    from qbench.study.results.software import peak_memory_mb

    work = setup()
    started = time.process_time()
    work()
    return time.process_time() - started, peak_memory_mb()


def _table(
    n_rows: int, n_columns: int = N_COLUMNS, n_classes: int = N_CLASSES
) -> tuple[NDArray, NDArray]:
    rng = np.random.default_rng(0)
    centres, y = rng.normal(0, 0.3, (n_classes, n_columns)), rng.integers(n_classes, size=n_rows)
    return centres[y] + rng.normal(size=(n_rows, n_columns)), y


def _model(name: str, n_rows: int, *shape: int) -> Callable[[], object]:
    entry = read_catalog(MODEL_CATALOG)[name]
    model = import_object(entry["estimator"])(**entry.get("params", {}))
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    X, y = _table(n_rows + PREDICTED_ROWS, *shape)
    X = X.astype(entry.get("encoding", {}).get("dtype", "float64"))
    return lambda: model.fit(X[:n_rows], y[:n_rows]).predict_proba(X[n_rows:])


def _large_exact_qmc(n_rows: int) -> Iterator[Row]:
    seconds, mb = _measure(partial(_model, "exact_qmc", n_rows, LARGE_COLUMNS, LARGE_CLASSES))
    what = f"ExactQMC, {n_rows:,} × {LARGE_COLUMNS}, {LARGE_CLASSES} classes"
    yield Row(f"{what}: time", seconds, limit=120)
    yield Row(f"{what}: peak memory", mb, unit="MB", limit=2000)


def _stages(sizes: list[int]) -> Iterator[Row]:
    scored, reported = [], []
    for n_rows in sizes:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            _measure(partial(_training, n_rows))
            scored.append(_measure(_evaluation))
            reported.append(_measure(_report))
    yield from _compare("`evaluate`", sizes, scored)
    yield from _compare("The report", sizes, reported)


def _plan() -> Plan:
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    config["datasets"] = [{"name": "table", "path": "table.parquet", "target": "y"}]
    config["models"] = [{"name": name, "space": {}} for name in ("lr", "nb")]
    config["protocol"]["holdout_above"] = 0
    return plan_run(config)[0]


def _training(n_rows: int) -> Callable[[], object]:
    import pandas as pd

    from qbench.study.steps import search, train
    from qbench.study.steps.preparing import preprocess, split

    X, y = _table(n_rows)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet("table.parquet")
    dataset = _plan().datasets["table"]

    def run_jobs() -> None:
        preprocess.preprocess(dataset.data, IN_PLACE)
        split.split(dataset.splits[0], IN_PLACE)
        for task in dataset.tasks:
            search.search(task, IN_PLACE)
            train.train(task, IN_PLACE)

    return run_jobs


def _evaluation() -> Callable[[], object]:
    from qbench.study.steps.evaluate import evaluate

    return partial(evaluate, _plan().datasets["table"], IN_PLACE)


def _report() -> Callable[[], object]:
    from qbench.report.build import figures, report
    from qbench.study.steps.aggregate import aggregate

    plan = _plan()
    aggregate(plan, IN_PLACE)
    return lambda: (figures(plan, "table", IN_PLACE), report(plan, IN_PLACE))


def _dag(sizes: list[int]) -> Row:
    seconds = []
    for n_datasets in sizes:
        study: dict[str, Any] = {
            "datasets": [{"name": f"data{i}", "base": "heart"} for i in range(n_datasets)],
            "models": [{"name": f"model{i}", "base": "lr"} for i in range(N_MODELS)],
        }
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "study.yaml")
            file.write_text(yaml.safe_dump(study))
            run = snakemake(Path(folder), "--configfile", file, "--dry-run")
        seconds.append(run.cpu_seconds)
    small, large = (f"{n_datasets} data sets × {N_MODELS} models" for n_datasets in sizes)
    return Row(f"A dry run of {large}", seconds[1], small, seconds[0], max_ratio=MAX_GROWTH)
