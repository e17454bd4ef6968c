"""Readers of the built-in image data sets."""

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.data.sources.download import read_download
from qbench.data.sources.source import Source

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


def read_built_in(source: Source) -> Dataset:
    if source.download is None or source.classes is None:
        return read_digits()
    files = list(read_download(source.download).values())
    if source.format == "cifar10":
        # Records of one label byte and three colour planes. The last batch is the test set.
        records = np.frombuffer(b"".join(files), np.uint8).reshape(-1, 1 + 3 * SIDE * SIDE)
        X = np.ascontiguousarray(records[:, 1:].reshape(-1, 3, SIDE, SIDE).transpose(0, 2, 3, 1))
        y, n_test = records[:, 0], len(files[-1]) // records.shape[1]
    else:
        images, labels, test_images, test_labels = map(_read_idx, files)
        X = np.concatenate([images, test_images])[..., None]
        y, n_test = np.concatenate([labels, test_labels]), len(test_labels)
    return Dataset(X, y.astype(np.int64), source.classes, n_official_test=n_test)


def _read_idx(content: bytes) -> NDArray:
    """MNIST's format."""
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)
