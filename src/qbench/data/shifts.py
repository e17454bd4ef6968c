"""Ways to move test data away from the training data. A strength runs from 0 to 1."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from PIL import Image, ImageEnhance, ImageFilter, ImageStat

from qbench.data.cells import Cell, numbers_of
from qbench.data.dataset import Dataset
from qbench.data.images.pixels import Images

# Along the shorter side. Noise on each pixel of a photograph would average out when it is resized.
MAX_GRAINS = 256


def _shifted(image: Image.Image, kind: str, strength: float, rng: Generator) -> Image.Image:
    if kind == "blur":
        return image.filter(ImageFilter.GaussianBlur(0.06 * min(image.size) * strength))
    if kind == "contrast":
        return ImageEnhance.Contrast(image).enhance(1 - 0.9 * strength)
    if kind == "rotation":
        fill = tuple(map(round, ImageStat.Stat(image).median))
        degrees = 60 * strength * rng.choice([-1, 1])
        return image.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=fill)
    assert kind == "noise"
    pixels, grain = np.asarray(image), math.ceil(min(image.size) / MAX_GRAINS)
    rows, columns = (np.arange(side) // grain for side in pixels.shape[:2])
    noise = rng.normal(0, 0.2 * 255 * strength, (rows[-1] + 1, columns[-1] + 1, *pixels.shape[2:]))
    noisy = pixels + noise[rows][:, columns]
    return Image.fromarray(np.rint(noisy.clip(0, 255)).astype(np.uint8))


def shift_images(images: Images, kind: str, strength: float, seed: int) -> Images:
    """An image gets the same random numbers at every strength."""
    return replace(
        images, load=lambda i: _shifted(images.read(i), kind, strength, default_rng([seed, i]))
    )


def made_alike(images: Images, own: Images) -> Images:
    """Give foreign images the own ones' usual size and colour mode, which would give them away."""
    shape = own.usual_shape
    return replace(images, shapes=[shape] * len(images), load=lambda i: images.resized(i, shape))


def shift_rows(data: Dataset, rows: NDArray, kind: str, strength: float, seed: int) -> NDArray:
    """Noise is added to the numeric columns alone. Any value can go missing."""
    X, rng, n_columns = data.X[rows], default_rng(seed), len(data.columns)
    if kind == "missing":
        X[:, :n_columns][rng.random((len(X), n_columns)) < strength / 2] = np.nan
        return X
    is_numeric = [own is None and name not in data.texts for name, own in data.columns.items()]
    all_rows = numbers_of(data.X[data.rows], n_columns)
    spreads = np.ma.masked_invalid(all_rows).std(axis=0).filled(0) * is_numeric
    noisy = X.copy()
    noisy[:, :n_columns] += strength * spreads * rng.normal(size=(len(X), n_columns))
    # Adding has lost the strings.
    for place, cell in np.ndenumerate(X) if X.dtype == object else ():
        if isinstance(cell, Cell):
            noisy[place] = Cell(noisy[place], cell.string)
    return noisy
