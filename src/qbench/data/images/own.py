"""A user's images: an .npz, or one folder per class. Labels are checked as in tables."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.data.groups import with_copies_grouped
from qbench.data.images import pixels
from qbench.data.images.arrays import Array, open_arrays
from qbench.data.images.listing import SUFFIXES, list_files
from qbench.data.images.pixels import Images
from qbench.data.sources.source import Source
from qbench.data.tabular.roles import as_indices, check_classes, read_target
from qbench.support.errors import QbenchError, suggest
from qbench.tables.table import Table
from qbench.tables.values.spelling import ascending

LABEL_NAMES = ("y", "labels", "label", "target", "targets")


def open_own_images(source: Source) -> tuple[Dataset, Images]:
    """Return the labels, as a data set whose `X` is empty, and the images."""
    assert source.file is not None
    return (_open_folders if source.file.is_dir() else _open_npz)(source.file, source)


def with_pixels(data: Dataset, images: Images, source: Source) -> Dataset:
    shape = pixels.within_limits(*images.usual_shape)
    size = f"{shape[0]} × {shape[1]} pixels, {'grey' if shape[2] == 1 else 'in colour'}"
    n_resized = sum(each[:2] != shape[:2] for each in images.shapes)
    which = "All" if n_resized == len(images) else f"{n_resized:,} of them"
    note = f"The images are used at {size}." + (f" {which} were resized." if n_resized else "")
    data = replace(data, X=images.stack(shape), notes=[*data.notes, note])
    return with_copies_grouped(data, str(source.file), source.no_group)


def open_new_images(path: Path) -> Images:
    """Take an .npz, an image file or a folder. None of them needs labels."""
    if path.suffix.lower() == ".npz":
        return pixels.array_images(path, _image_array(path, open_arrays(path)))
    if path.is_dir():
        return pixels.file_images(path, _list_images(path)[0])
    return pixels.file_images(path.parent, [Path(path.name)])


def read_new_labels(path: Path, names: list[str], target: str | None) -> NDArray | None:
    """Return the labels of what `open_new_images` found, if it is laid out as for training."""
    if path.suffix.lower() != ".npz":
        parts = [name.split("/") for name in names]
        return np.array([p[0] for p in parts]) if all(len(p) == 2 for p in parts) else None
    for name, array in open_arrays(path).items():
        is_named = name == target or name.lower() in LABEL_NAMES
        if is_named and isinstance(array, np.ndarray) and array.size == len(names):
            return array.ravel()
    return None


def _open_folders(folder: Path, source: Source) -> tuple[Dataset, Images]:
    images, others = _list_images(folder)
    if nested := [name for name in images if len(name.parts) > 2]:
        # Otherwise train/cat/1.png would get the class "train".
        raise QbenchError(
            f"{folder / nested[0]} is in a folder within a folder. Name the folder that has one "
            "subfolder per class, with the images directly inside the subfolders."
        )
    others += [name for name in images if len(name.parts) == 1]
    images = [name for name in images if len(name.parts) == 2]
    labels = [name.parts[0] for name in images]
    classes = source.classes or ascending(set(labels))
    if unlisted := set(labels) - set(classes):
        label = min(unlisted)
        raise QbenchError(f"{folder / label} is not among the `classes`. {suggest(label, classes)}")
    position = {label: i for i, label in enumerate(classes)}
    y = np.array([position[label] for label in labels], np.int64)
    where = f"{folder}, read as one folder per class,"
    warnings = check_classes(where, classes, y, source.classes)
    if others:
        warnings.append(
            f"Files that are not images in a class's folder are left out: {len(others):,}, such as "
            f"{others[0].as_posix()!r}."
        )

    notes, files = ["Read as one folder of images per class."], pixels.file_images(folder, images)
    if files.are_nearly_black:
        raise QbenchError(
            f"{folder}: most of its 16-bit images would turn black, since {files.white:,} counts "
            "as white. Scale them to the range that matters, and save them with 8 bits."
        )
    data = Dataset(np.empty((len(y), 0)), y, classes, warnings=warnings, notes=notes)
    if files.white < pixels.WHITE_16:
        notes.append(f"The images use {files.white.bit_length()} of their 16 bits.")
        data = replace(data, white=files.white)
    return data, files


def _open_npz(path: Path, source: Source) -> tuple[Dataset, Images]:
    arrays = open_arrays(path)
    array = _image_array(path, arrays)
    n, wanted = len(array), source.target
    fitting = [name for name, each in arrays.items() if each.shape in ((n,), (n, 1))]
    named = [key for key in fitting if (key == wanted if wanted else key.lower() in LABEL_NAMES)]
    what = f"{n:,} labels, named {wanted or 'y'!r} or by `target`"
    name = _the_one(path, arrays, named if named or wanted else fitting, what)
    labels = np.asarray(arrays[name]).ravel()
    table = Table.from_frame(pd.DataFrame({name: labels}), name=str(path))
    target = read_target(table, table.columns[0], source.classes, is_categorical=False)
    classes, y = target.levels or [], as_indices(target.values)
    warnings = table.warnings + check_classes(f"{path}: {name!r}", classes, y, source.classes)
    notes = [f"Read as an .npz, with the labels in {name!r}."]
    data = Dataset(np.empty((len(y), 0)), y, classes, warnings=warnings, notes=notes)
    return data, pixels.array_images(path, array)


def _list_images(folder: Path) -> tuple[list[Path], list[Path]]:
    images, others = list_files(folder)
    if not images:
        raise QbenchError(f"{folder} holds no images. Their names end in {', '.join(SUFFIXES)}.")
    return images, others


def _image_array(path: Path, arrays: dict[str, Array]) -> Array:
    found = [name for name, array in arrays.items() if array.ndim >= 3]
    what = "images, shaped (n, height, width) or with a last axis of channels"
    return arrays[_the_one(path, arrays, found, what)]


def _the_one(path: Path, arrays: dict[str, Array], found: list[str], what: str) -> str:
    if len(found) != 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise QbenchError(f"{path} must hold one array of {what}. It has: {shapes or 'nothing'}.")
    return found[0]
