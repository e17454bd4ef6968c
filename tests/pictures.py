"""Small sets of images, and a tiny backbone for them."""

from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 8


def pictures(n=60, seed=0):
    """Each of three classes is brighter in a channel of its own."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    X = rng.integers(0, 150, (n, SIDE, SIDE, 3)) + 20 * np.eye(3, dtype=int)[y][:, None, None]
    return X.astype(np.uint8), y


def write_folders(folder, X, y):
    for number, (pixels, label) in enumerate(zip(X, y, strict=True)):
        Path(folder, f"c{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(Path(folder, f"c{label}", f"{number:03}.png"))


def write_backbone(path="tiny.keras", scale=1 / 255):
    """Its features are `quarter_means`, so the tests can work them out with NumPy."""
    import qbench.neural  # noqa: F401

    import keras  # isort: skip

    layers = [keras.layers.Rescaling(scale), keras.layers.AveragePooling2D(SIDE // 2)]
    keras.Sequential([keras.Input((SIDE, SIDE, 3)), *layers, keras.layers.Flatten()]).save(path)
    return path


def quarter_means(X):
    return X.reshape(len(X), 2, SIDE // 2, 2, SIDE // 2, 3).mean(axis=(2, 4)).reshape(-1, 12) / 255
