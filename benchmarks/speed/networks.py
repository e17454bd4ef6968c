"""An epoch of LeNet5 on CIFAR-10, beside the same network in plain Keras.

TensorFlow reads its settings on import, and `qbench.neural` changes them. So each side runs in a
process of its own, and this module imports neither at the top.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from numpy.testing import assert_allclose
from numpy.typing import NDArray

from benchmarks.speed.timing import Row, best_seconds
from qbench.data.sources.download import how_to_supply
from qbench.data.sources.source import CATALOG, Source
from qbench.study.steps.preparing.preprocess import read_dataset
from qbench.support.files import read_catalog

N_IMAGES = 50_000
BATCH_SIZE = 128
LEARNING_RATE = 0.003
MAX_SHIFT = 0.1
TURNS = 2

# The seconds, the number of weights, and the epoch's mean loss.
Outcome = tuple[float, int, float]


def rows(scale: float) -> Iterator[Row]:
    X, y = cifar10(max(1000, round(N_IMAGES * scale)))
    sides = (qbench_epoch, keras_epoch)
    turns = [[in_new_process(side, X, y) for side in sides] for _ in range(TURNS)]
    (seconds, n_weights, loss), (baseline, their_weights, their_loss) = np.min(turns, axis=0)
    assert n_weights == their_weights
    # The two draw other starting weights, orders and shifts.
    assert_allclose(loss, their_loss, rtol=0.05)
    what = f"LeNet5, one epoch of {len(y):,} augmented CIFAR-10 images"
    yield Row(what, seconds, "Keras's fit and augmentation layers", baseline, min_speedup=2)


def cifar10(n_images: int) -> tuple[NDArray, NDArray]:
    entry = read_catalog(CATALOG)["cifar10"]
    source = Source(**{field: entry[field] for field in ("format", "classes", "download")})
    assert source.download is not None
    if source.download.find_copy() is None:
        raise SystemExit(f"This group needs CIFAR-10. {how_to_supply(source.download)}")
    data = read_dataset(source)
    return data.X[:n_images], data.y[:n_images]


def in_new_process(side: Callable[[NDArray, NDArray], Outcome], X: NDArray, y: NDArray) -> Outcome:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(side, X, y).result()


def qbench_epoch(X: NDArray, y: NDArray) -> Outcome:
    from qbench.neural import LeNet5

    network = LeNet5(
        epochs=1,
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        max_shift=MAX_SHIFT,
        flip=True,
        random_state=0,
    )
    (seconds,) = best_seconds(lambda: network.fit(X, y), repeats=1)
    return seconds, network.model_.count_params(), network.history_[0]["loss"]


def keras_epoch(X: NDArray, y: NDArray) -> Outcome:
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input(X.shape[1:]),
            layers.RandomTranslation(MAX_SHIFT, MAX_SHIFT, fill_mode="nearest"),
            layers.RandomFlip("horizontal"),
            layers.Rescaling(1 / 255, offset=(-X.mean(axis=0, dtype=np.float64) / 255).tolist()),
            layers.Conv2D(6, 5, activation="tanh"),
            layers.AveragePooling2D(2),
            layers.Conv2D(16, 5, activation="tanh"),
            layers.AveragePooling2D(2),
            layers.Flatten(),
            layers.Dense(120, "tanh"),
            layers.Dense(84, "tanh"),
            layers.Dense(10, "softmax"),
        ]
    )
    optimiser = keras.optimizers.Adam(LEARNING_RATE)
    model.compile(optimiser, "sparse_categorical_crossentropy", metrics=["accuracy"])
    (seconds,) = best_seconds(lambda: model.fit(X, y, BATCH_SIZE, verbose=0), repeats=1)
    n_weights = sum(np.prod(weight.shape) for weight in model.trainable_weights)
    return seconds, n_weights, model.history.history["loss"][0]
