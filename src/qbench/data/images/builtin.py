"""Readers of the built-in image data sets."""

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import Dataset

SIDE = 32
DIGITS_WHITE = 16


def read_digits() -> Dataset:
    """Enlarge scikit-learn's 8 × 8 digits bilinearly to LeNet5's 32 × 32."""
    # Not above: these are slow to import.
    from scipy.ndimage import zoom
    from sklearn.datasets import load_digits

    digits = load_digits()
    factor = SIDE / digits.images.shape[1]
    large = zoom(digits.images, (1, factor, factor), order=1, mode="nearest", grid_mode=True)
    pixels = np.round(large * 255 / DIGITS_WHITE).astype(np.uint8)
    return Dataset(pixels[..., None], digits.target, [str(name) for name in digits.target_names])


def read_cifar10(batches: list[bytes], classes: list[str]) -> Dataset:
    """Read records of one label byte and three colour planes. The last batch is the test set."""
    record_size = 1 + 3 * SIDE * SIDE
    records = np.frombuffer(b"".join(batches), np.uint8).reshape(-1, record_size)
    pixels = records[:, 1:].reshape(-1, 3, SIDE, SIDE).transpose(0, 2, 3, 1)
    X, y = np.ascontiguousarray(pixels), records[:, 0].astype(np.int64)
    return Dataset(X, y, classes, n_official_test=len(batches[-1]) // record_size)


def read_idx(files: list[bytes], classes: list[str]) -> Dataset:
    """Read MNIST's format: the training images and labels, and then those of the test set."""

    def array(content: bytes) -> NDArray:
        n_axes = content[3]
        shape = np.frombuffer(content, ">u4", n_axes, offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + 4 * n_axes).reshape(shape)

    images, labels, test_images, test_labels = map(array, files)
    X, y = np.concatenate([images, test_images]), np.concatenate([labels, test_labels])
    return Dataset(X[..., None], y.astype(np.int64), classes, n_official_test=len(test_labels))
