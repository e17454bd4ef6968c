"""Convert images of any size, depth and colour mode to one array of bytes."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps

from qbench.data.images.arrays import Array
from qbench.support import progress
from qbench.support.errors import QbenchError, describe
from qbench.tables.limits import check_size

MIN_SIDE = 4
# LeNet5's convolutions need 16 pixels, and were made for 32.
SMALL_SIDE, ENLARGED_SIDE = 16, 32
MAX_SIDE = 128
# EXIF orientations from this one to 8 swap height and width.
SIDEWAYS = 5
MAX_NAMED = 20
WHITE_16 = 65_535
# An image with fewer of the 256 grey levels has lost its content.
FEWEST_LEVELS = 8
# How Pillow names colours of 16 bits each in a file. It reads only their upper 8 bits.
DEEP = re.compile(r"(RGB|A|X);16[BLN]")

MODES = {1: "L", 3: "RGB"}  # by the number of channels

Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Images:
    """Images that are read one at a time, upright and at their own size.

    The `names` are the files' paths within the folder, or positions in an array from 0.
    `peaks` has the brightest value of each 16-bit image, by name. In those, `white` becomes 255.
    """

    path: Path
    names: list[str]
    shapes: list[Shape]
    load: Callable[[int], Image.Image]
    peaks: dict[str, int] = field(default_factory=dict)
    white: int = WHITE_16

    def __len__(self) -> int:
        return len(self.names)

    def read(self, index: int, channels: int = 0) -> Image.Image:
        """Return an image of bytes, laid on white. By default it stays grey or in colour."""
        if (image := self.load(index)).mode.startswith("I;16"):
            # Pillow would clip the pixels at 255.
            scaled = np.round(np.asarray(image) / (self.white / 255))
            image = Image.fromarray(scaled.clip(max=255).astype(np.uint8))
        if image.has_transparency_data:
            paper = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(paper, image.convert("RGBA"))
        return image.convert(MODES[channels or self.shapes[index][2]])

    def resized(self, index: int, shape: Sequence[int]) -> Image.Image:
        height, width, channels = shape
        return self.read(index, channels).resize((width, height), Image.Resampling.BILINEAR)

    @property
    def usual_shape(self) -> Shape:
        """The most frequent size, in colour if any image has colour."""
        height, width = Counter(shape[:2] for shape in self.shapes).most_common(1)[0][0]
        return height, width, max(shape[2] for shape in self.shapes)

    def select(self, rows: NDArray) -> "Images":
        names, shapes = [self.names[i] for i in rows], [self.shapes[i] for i in rows]
        return replace(self, names=names, shapes=shapes, load=lambda i: self.load(rows[i]))

    @property
    def are_nearly_black(self) -> bool:
        """Whether most 16-bit images lose their content as bytes."""
        peaks = list(self.peaks.values())
        return bool(peaks and 0 < np.median(peaks) * 255 / self.white < FEWEST_LEVELS)

    def scaled_as_in_training(self, white: int) -> "Images":
        images = replace(self, white=white)
        if images.are_nearly_black or max(self.peaks.values(), default=0) > white:
            progress.announce(
                f"Warning: the 16-bit images in {self.path} reach {max(self.peaks.values()):,}, "
                f"and this model takes {white:,} for white. Check that they have the training "
                "images' depth."
            )
        return images

    def stack(self, shape: Sequence[int]) -> NDArray:
        check_size(self.path, len(self) * math.prod(shape))
        X = np.empty((len(self), *shape), np.uint8)
        for i in range(len(self)):
            X[i] = np.asarray(self.resized(i, shape)).reshape(shape)
        return X


def within_limits(height: int, width: int, channels: int) -> Shape:
    enlarged = ENLARGED_SIDE / min(height, width) if min(height, width) < SMALL_SIDE else 1
    factor = min(enlarged, MAX_SIDE / max(height, width))
    height, width = (max(SMALL_SIDE, round(side * factor)) for side in (height, width))
    return height, width, channels


def _measure(path: Path) -> tuple[Shape, int | None, bool]:
    """Return the shape, a 16-bit image's brightest value, and whether Pillow keeps all its bits."""
    with _opened(path) as image:
        is_cut = Image.getmodebase(image.mode) == "RGB" and bool(DEEP.search(str(image.tile)))
        width, height = image.size
        if image.getexif().get(ExifTags.Base.Orientation, 1) in range(SIDEWAYS, 9):
            width, height = height, width
        # So that a file that is cut short shows now, and not hours into a job. A JPEG decodes
        # quickly at a small size.
        image.draft(None, (1, 1))
        image.load()
        shape = _checked(path, (height, width, 1 if Image.getmodebase(image.mode) == "L" else 3))
        if is_cut:
            return shape, int(np.asarray(image.convert("RGB")).max()) * 256 + 255, False
        is_deep = image.mode.startswith("I;16")
        return shape, int(np.asarray(image).max()) if is_deep else None, is_deep


def load_file(path: Path) -> Image.Image:
    with _opened(path) as image:
        upright = ImageOps.exif_transpose(image)
    # Pillow would clip 32-bit pixels at 255.
    if upright.mode in ("I", "F"):
        values = np.asarray(upright)
        return Image.fromarray(_to_bytes(path, values.dtype, [values])(values))
    return upright


def file_images(folder: Path, names: list[Path]) -> Images:
    files = [folder / name for name in names]
    measured, faults = [], list[QbenchError]()
    for file in progress.bar(files, len(files), "Checking the images"):
        try:
            measured.append(_measure(file))
        except QbenchError as error:
            faults.append(error)
    if faults:
        more = [f"And {len(faults) - MAX_NAMED:,} more."] * (len(faults) > MAX_NAMED)
        raise QbenchError("\n".join([*map(str, faults[:MAX_NAMED]), *more]))
    texts, (shapes, tops, are_deep) = [n.as_posix() for n in names], zip(*measured, strict=True)
    peaks = {text: top for text, top in zip(texts, tops, strict=True) if top is not None}
    # Cameras and scanners fill 8 to 16 of the bits. One scale for all keeps dark and bright apart.
    white = 2 ** max(8, max(peaks.values()).bit_length()) - 1 if all(are_deep) else WHITE_16
    return Images(folder, texts, list(shapes), lambda i: load_file(files[i]), peaks, white)


def array_images(path: Path, array: Array) -> Images:
    """Take an array of (n, height, width), with an optional channel axis last or second."""
    shape = (*array.shape[1:], 1) if array.ndim == 3 else array.shape[1:]
    axes = (1, 2, 0) if len(shape) == 3 and shape[2] > 4 else (0, 1, 2)
    if len(shape) != 3 or shape[axes[2]] not in (1, 3, 4) or not all(array.shape):
        raise QbenchError(
            f"{path}: the images have the shape {array.shape}. Save them as (n, height, width), "
            "or with a last axis of 1, 3 or 4 channels."
        )
    height, width, channels = (shape[axis] for axis in axes)
    found = _checked(path, (height, width, min(channels, 3)))
    convert = _to_bytes(path, array.dtype, map(array.__getitem__, range(len(array))))

    def read(index: int) -> Image.Image:
        pixels = convert(array[index]).reshape(shape).transpose(axes)
        return Image.fromarray(pixels[..., 0] if channels == 1 else pixels)

    return Images(path, list(map(str, range(len(array)))), [found] * len(array), read)


def _to_bytes(path: Path, dtype: np.dtype, images: Iterable[NDArray]) -> Callable:
    """Return a function that converts one of these images, on a scale that suits them all."""
    if dtype == np.uint8:
        return np.asarray
    advice = "Save the pixels from 0 to 255, or from 0 to 1."
    if dtype.kind not in "biuf":
        raise QbenchError(f"{path}: the pixels are of type {dtype}. {advice}")
    ends = np.array([(each.min(), each.max(), (each != np.round(each)).any()) for each in images])
    low, high = float(ends[:, 0].min()), float(ends[:, 1].max())
    # Resized images can be slightly outside the range from 0 to 1.
    is_unit = dtype.kind in "bf" and low >= -0.001 and high <= 1.001
    # Small fractions, such as 0 to 3, fit neither scale. Rounding would lose most of their detail.
    if not (is_unit or (low >= 0 and high <= 255 and (high > 16 or not ends[:, 2].any()))):
        raise QbenchError(f"{path}: the pixels run from {low:g} to {high:g}. {advice}")
    return lambda pixels: np.rint(pixels * np.float32(255 if is_unit else 1)).astype(np.uint8)


def _checked(path: Path, shape: Shape) -> Shape:
    if min(shape[:2]) < MIN_SIDE:
        raise QbenchError(
            f"{path}: {shape[0]} × {shape[1]} is too small. Each side needs {MIN_SIDE} pixels."
        )
    return shape


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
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
