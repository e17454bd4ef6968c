"""Convert images of any size, depth and colour mode to one array of bytes."""

import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from qbench.errors import QbenchError, describe
from qbench.tables.limits import check_size

MIN_SIDE = 4
# LeNet5's convolutions need 16 pixels, and were made for 32.
SMALL_SIDE, ENLARGED_SIDE = 16, 32
MAX_SIDE = 128
# EXIF orientations from this one to 8 swap height and width.
SIDEWAYS = 5

Shape = tuple[int, int, int]


def common_shape(shapes: list[Shape]) -> Shape:
    """Choose the most frequent size, within the limits. Use colour if any image has colour."""
    height, width = Counter(shape[:2] for shape in shapes).most_common(1)[0][0]
    enlarged = ENLARGED_SIDE / min(height, width) if min(height, width) < SMALL_SIDE else 1
    factor = min(enlarged, MAX_SIDE / max(height, width))
    height, width = (max(SMALL_SIDE, round(side * factor)) for side in (height, width))
    return height, width, max(shape[2] for shape in shapes)


def stack(path: Path, images: Iterable[Image.Image], count: int, shape: Sequence[int]) -> NDArray:
    height, width, channels = shape
    check_size(path, count * height * width * channels)
    X = np.empty((count, *shape), np.uint8)
    for i, image in enumerate(images):
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert("L" if channels == 1 else "RGB")
        X[i] = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)).reshape(shape)
    return X


def file_shape(path: Path) -> Shape:
    with _opened(path) as image:
        width, height = image.size
        if image.getexif().get(ExifTags.Base.Orientation, 1) in range(SIDEWAYS, 9):
            width, height = height, width
        return _checked(path, (height, width, 1 if Image.getmodebase(image.mode) == "L" else 3))


def load_file(path: Path) -> Image.Image:
    with _opened(path) as image:
        upright = ImageOps.exif_transpose(image)
    # Pillow would clip 16-bit and 32-bit pixels at 255.
    if upright.mode.startswith("I;16"):
        return Image.fromarray(np.round(np.asarray(upright) / 257).astype(np.uint8))
    if upright.mode in ("I", "F"):
        return Image.fromarray(_as_bytes(path, np.asarray(upright)))
    return upright


def load_arrays(path: Path) -> dict[str, NDArray]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            return {name: np.asarray(array) for name, array in arrays.items()}
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise QbenchError(
            f"{path} cannot be read ({describe(error)}). Save it with numpy.savez, from arrays of "
            "numbers or strings: Python objects are never loaded."
        ) from error


def array_images(path: Path, array: NDArray) -> tuple[Iterator[Image.Image], Shape]:
    """Take an array of (n, height, width), with an optional channel axis last or second."""
    pixels = array[..., None] if array.ndim == 3 else array
    if pixels.ndim == 4 and pixels.shape[3] > 4:
        pixels = pixels.transpose(0, 2, 3, 1)
    if pixels.ndim != 4 or pixels.shape[3] not in (1, 3, 4) or not pixels.size:
        raise QbenchError(
            f"{path}: the images have the shape {array.shape}. Save them as (n, height, width), "
            "or with a last axis of 1, 3 or 4 channels."
        )
    _, height, width, channels = pixels.shape
    shape = _checked(path, (height, width, min(channels, 3)))
    pixels = _as_bytes(path, pixels)
    return map(Image.fromarray, pixels[..., 0] if channels == 1 else pixels), shape


def _as_bytes(path: Path, pixels: NDArray) -> NDArray:
    if pixels.dtype == np.uint8:
        return pixels
    advice = "Save the pixels from 0 to 255, or from 0 to 1."
    if pixels.dtype.kind not in "biuf":
        raise QbenchError(f"{path}: the pixels are of type {pixels.dtype}. {advice}")
    low, high = float(pixels.min()), float(pixels.max())
    # Resized images can be slightly outside the range from 0 to 1.
    if pixels.dtype.kind in "bf" and low >= -0.001 and high <= 1.001:
        return np.rint(pixels * np.float32(255)).astype(np.uint8)
    # Small fractions, such as 0 to 3, fit neither scale. Rounding would lose most of their detail.
    if low >= 0 and high <= 255 and (high > 16 or not (pixels % 1).any()):
        return np.rint(pixels).astype(np.uint8)
    raise QbenchError(f"{path}: the pixels run from {low:g} to {high:g}. {advice}")


def _checked(path: Path, shape: Shape) -> Shape:
    if min(shape[:2]) < MIN_SIDE:
        raise QbenchError(
            f"{path}: {shape[0]} × {shape[1]} is too small. Each side needs {MIN_SIDE} pixels."
        )
    return shape


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = (Image.DecompressionBombWarning, Image.DecompressionBombError)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path) as image:
                yield image
    except (OSError, ValueError, SyntaxError, *too_large) as error:
        raise QbenchError(
            f"{path} cannot be read as an image ({describe(error)}). Replace or remove it."
        ) from error
