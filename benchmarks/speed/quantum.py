"""The trained classifiers against the same models in Keras, and QMC against its arithmetic."""

import itertools
import math
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import keras
import numpy as np
import yaml
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.utils import gen_batches

from benchmarks.speed.keras_classifiers import KerasTwin, fit_twin
from benchmarks.speed.timing import Row, best_seconds
from qbench.data.encoding import Encoder
from qbench.estimator.adam import Weights
from qbench.quantum import KQM, QMC, QMCD, QMCSGD
from qbench.quantum.base import BLOCK_ROWS
from qbench.quantum.fourier import PANEL_COLUMNS
from qbench.quantum.qmc import CHUNK_ROWS
from qbench.quantum.training import TrainedClassifier
from qbench.study.start import plan_run
from qbench.study.steps.preparing.preprocess import read_dataset
from qbench.study.steps.preparing.split import draw_folds

ROOT = Path(__file__).parents[2]
MODELS = {"qmc_d": ("QMC-D", QMCD), "qmc_sgd": ("QMC-SGD", QMCSGD), "kqm": ("KQM", KQM)}
SPEEDUPS = {"heart": 30, "adult": 5}
TRIAL_EPOCHS = 3
N_ROWS, N_COLUMNS, N_COMPONENTS, N_CLASSES = 1_000_000, 100, 512, 2


def rows(scale: float) -> Iterator[Row]:
    for dataset, name in itertools.product(SPEEDUPS, MODELS):
        yield against_keras(dataset, name, scale)
    yield from against_arithmetic(max(round(N_ROWS * scale), 20_000))


def published_fit(dataset: str, name: str) -> tuple[TrainedClassifier, dict]:
    """Return a model of the published study, and the arguments of its fit."""
    config = yaml.safe_load((ROOT / "studies/published.yaml").read_text())
    plan = plan_run(yaml.safe_load((ROOT / "config.yaml").read_text()) | config)[0]
    task = next(task for task in plan.tasks if (task.dataset, task.model) == (dataset, name))
    table = read_dataset(task.split.data.source)
    train, validation = draw_folds(table, task.split)[1][0].inner[0]
    encoder = Encoder(table.columns, split_binary=False, dtype="float32")
    encoder.fit(table.X[train], table.X[table.rows])
    model = MODELS[name][1](random_state=0, **task.recipe.params)
    data = {"X": encoder.transform(table.X[train]), "y": table.y[train]}
    if model.patience is not None:
        data |= {"X_val": encoder.transform(table.X[validation]), "y_val": table.y[validation]}
    return model, data


def against_keras(dataset: str, name: str, scale: float) -> Row:
    """Keras's time includes tracing, which each new model needs, but not TensorFlow's start-up."""
    model, data = published_fit(dataset, name)
    model.set_params(epochs=math.ceil(model.epochs * scale))
    start = clone(model).set_params(epochs=0).fit(**data).weights_
    # Keras runs as many epochs as our model ran before it stopped early.
    epochs = len(model.fit(**data).history_)
    check_same_loss(model, data)
    options = fastest_options(model, start, data, epochs)
    ours, theirs = best_seconds(
        lambda: model.fit(**data), lambda: fit_twin(model, start, data, epochs, options), repeats=2
    )
    return Row(
        f"{MODELS[name][0]} `fit`, {dataset.title()}, {epochs} epochs",
        ours,
        "Keras, " + ", ".join(f"`{key}={value}`" for key, value in options.items()),
        theirs,
        min_speedup=SPEEDUPS[dataset],
    )


def check_same_loss(model: TrainedClassifier, data: dict) -> None:
    X, y = data["X"][:1000], data["y"][:1000]
    theirs = keras.losses.SparseCategoricalCrossentropy()(y, KerasTwin(model, model.weights_)(X))
    assert_allclose(model._loss_and_gradients(model.weights_, X, y)[0], theirs, atol=1e-5)


def fastest_options(model: TrainedClassifier, start: Weights, data: dict, epochs: int) -> dict:
    """Run each way to compile for a few epochs, and project its time to the whole fit."""

    def projected_seconds(options: dict) -> float:
        times = [time.perf_counter()]
        clock = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: times.append(time.perf_counter())
        )
        twin = fit_twin(model, start, data, TRIAL_EPOCHS, options, [clock])
        assert int(twin.optimizer.iterations) == TRIAL_EPOCHS * steps_per_epoch
        first, *later = np.diff(times)
        return first + (epochs - 1) * min(later)

    steps_per_epoch = math.ceil(len(data["y"]) / model.batch_size)
    candidates = [
        {"jit_compile": jit, "steps_per_execution": steps}
        for jit in (False, True)
        for steps in sorted({min(32, steps_per_epoch), steps_per_epoch})
    ]
    return min(candidates, key=projected_seconds)


def against_arithmetic(n_rows: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, N_COLUMNS), np.float32)
    y = rng.integers(N_CLASSES, size=n_rows)
    W = rng.standard_normal((N_COLUMNS, N_COMPONENTS), np.float32) * (2 / N_COLUMNS) ** 0.5
    panels = rng.standard_normal((N_COMPONENTS, N_CLASSES * PANEL_COLUMNS), np.float32)
    model = QMC(n_components=N_COMPONENTS, random_state=0)

    def bare(product: Callable[[np.ndarray], np.ndarray]) -> None:
        for block in gen_batches(n_rows, BLOCK_ROWS):
            angles = X[block] @ W
            product(np.cos(angles, out=angles))

    def upper_products(cosines: np.ndarray) -> None:
        # Like QMC, this skips the panels below the diagonal of each class's symmetric matrix.
        for panel in gen_batches(N_COMPONENTS, PANEL_COLUMNS):
            cosines[:, : panel.stop] @ panels[: panel.stop]

    size = f"{n_rows:,} × {N_COLUMNS}, D = {N_COMPONENTS}, {N_CLASSES} classes"
    # Memory levels off only above one chunk of rows.
    flat = 1.1 if n_rows // 10 >= CHUNK_ROWS else None
    for method, call, product in [
        ("fit", lambda n: model.fit(X[:n], y[:n]), lambda z: z.T @ z),
        ("predict_proba", lambda n: model.predict_proba(X[:n]), upper_products),
    ]:
        ours, theirs = best_seconds(partial(call, n_rows), partial(bare, product), repeats=2)
        against = "its float32 products and cosines"
        yield Row(f"QMC `{method}`, {size}", ours, against, theirs, max_ratio=1.5)
        tenth, whole = (extra_megabytes(partial(call, n)) for n in (n_rows // 10, n_rows))
        what = f"QMC `{method}`, memory besides input and output"
        yield Row(what, whole, "a tenth of the rows", tenth, unit="MB", max_ratio=flat)


def extra_megabytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    output = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - getattr(output, "nbytes", 0)) / 1e6
