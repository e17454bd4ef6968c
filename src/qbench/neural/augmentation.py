"""Random shifts and flips. They are drawn in NumPy, so that an epoch can be replayed."""

import numpy as np
from numpy.typing import NDArray


def augment(images: NDArray, max_shift: float, flip: bool, rng: np.random.Generator) -> NDArray:
    """Shift each image by up to `max_shift` of its size, and mirror half of them if `flip`."""
    n, height, width, _ = images.shape
    down, right = rng.uniform(-max_shift, max_shift, (2, n)) * [[height], [width]]
    mirrored = rng.random(size=(n,)) < (0.5 if flip else 0)
    return shift_images(images, down, right, mirrored)


def shift_images(images: NDArray, down: NDArray, right: NDArray, mirrored: NDArray) -> NDArray:
    """Move images, shape (n, height, width, channels), by fractional pixels, then mirror some.

    Interpolation is bilinear, and edge pixels are repeated. Each axis takes one matrix product.
    The result is float32.
    """
    n, height, width, channels = images.shape
    vertical, horizontal = _shift_matrices(down, height), _shift_matrices(right, width)
    horizontal[mirrored] = horizontal[mirrored, ::-1]
    # One plane per channel, as NumPy is slow to copy along a short last axis.
    planes = images.transpose(0, 3, 1, 2).astype(np.float32, order="C")
    lines = planes.reshape(n, channels * height, width)
    # Write into the same memory: allocating an array of this size costs more than the product.
    np.matmul((vertical[:, None] @ planes).reshape(lines.shape), horizontal.mT, out=lines)
    return np.stack([planes[:, channel] for channel in range(channels)], axis=-1)


def _shift_matrices(shifts: NDArray, size: int) -> NDArray[np.float32]:
    """Return the weight of each source pixel in each target pixel, shape (n, size, size)."""
    pixels = np.arange(size, dtype=np.float32)
    sources = (pixels - shifts[:, None].astype(np.float32)).clip(0, size - 1)
    return np.maximum(1 - np.abs(sources[:, :, None] - pixels), 0)
