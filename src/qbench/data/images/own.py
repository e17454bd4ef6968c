"""A user's images: an .npz, or one folder per class. Labels are checked as in tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.dataset import LEFT_OUT, Dataset
from qbench.data.description import Description
from qbench.data.images import pixels
from qbench.data.images.listing import SUFFIXES, list_files
from qbench.data.sources.source import Source
from qbench.data.tabular.columns import read_category
from qbench.data.tabular.leaks import duplicate_warnings
from qbench.data.tabular.target import as_indices, check_classes, refuse_continuous
from qbench.errors import QbenchError, suggest
from qbench.tables.formats.typed import read_frame
from qbench.tables.reading import Reading
from qbench.tables.table import Table
from qbench.tables.values.spelling import ascending

LABEL_NAMES = ("y", "labels", "label", "target", "targets")


def read_own_images(source: Source) -> Dataset:
    assert source.file is not None
    data = (_read_folders if source.file.is_dir() else _read_npz)(source.file, source)
    data.warnings.extend(duplicate_warnings(data))
    return data


def read_new_images(path: Path, description: Description) -> tuple[NDArray, list[str]]:
    """Return an .npz, an image file or a folder's images in the described data set's shape.

    The names are the files' paths within the folder, or positions in the .npz from 0.
    """
    shape = description["shape"]
    if path.suffix.lower() == ".npz":
        array = _image_array(path, pixels.load_arrays(path))
        X = pixels.stack(path, pixels.array_images(path, array)[0], len(array), shape)
        return X, [str(i) for i in range(len(X))]
    folder, names = (path, _list_images(path)[0]) if path.is_dir() else (path.parent, [path.name])
    files = [folder / name for name in names]
    for file in files:
        pixels.file_shape(file)
    X = pixels.stack(path, map(pixels.load_file, files), len(files), shape)
    return X, [file.relative_to(folder).as_posix() for file in files]


def read_new_labels(path: Path, names: list[str], target: str | None) -> NDArray | None:
    """Return the labels of what `read_new_images` read, if it is laid out as for training."""
    if path.suffix.lower() != ".npz":
        parts = [name.split("/") for name in names]
        return np.array([p[0] for p in parts]) if all(len(p) == 2 for p in parts) else None
    for name, array in pixels.load_arrays(path).items():
        if (name == target or name.lower() in LABEL_NAMES) and array.size == len(names):
            return array.ravel()
    return None


def _read_folders(folder: Path, source: Source) -> Dataset:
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
    warnings = check_classes(where, classes, y, bool(source.classes))
    if others:
        warnings.append(
            f"Files that are not images in a class's folder are left out: {len(others):,}, such as "
            f"{others[0].as_posix()!r}."
        )

    files = [folder / name for name in images]
    shapes = [pixels.file_shape(file) for file in files]
    shape = pixels.common_shape(shapes)
    X = pixels.stack(folder, map(pixels.load_file, files), len(files), shape)
    notes = ["Read as one folder of images per class.", _shape_note(shapes, shape)]
    return Dataset(X, y, classes, warnings=warnings, notes=notes)


def _read_npz(path: Path, source: Source) -> Dataset:
    arrays = pixels.load_arrays(path)
    array = _image_array(path, arrays)
    name = _label_name(path, arrays, len(array), source.target)
    table = Table(path, read_frame(path, pd.DataFrame({name: arrays[name].ravel()})), Reading())
    target = read_category(table, table.columns[0], source.classes)
    if source.classes is None:
        refuse_continuous(table, target)
    classes, y = target.levels or [], as_indices(target)
    warnings = check_classes(f"{path}: {name!r}", classes, y, bool(source.classes))
    if n_unlabelled := (y == LEFT_OUT).sum():
        warnings.append(f"Images with no label are left out: {n_unlabelled:,} of {len(y):,}.")

    images, found = pixels.array_images(path, array)
    shape = pixels.common_shape([found])
    notes = [f"Read as an .npz, with the labels in {name!r}.", _shape_note([found], shape)]
    X = pixels.stack(path, images, len(array), shape)
    return Dataset(X, y, classes, warnings=warnings, notes=notes)


def _list_images(folder: Path) -> tuple[list[Path], list[Path]]:
    images, others = list_files(folder)
    if not images:
        raise QbenchError(f"{folder} holds no images. Their names end in {', '.join(SUFFIXES)}.")
    return images, others


def _image_array(path: Path, arrays: dict[str, NDArray]) -> NDArray:
    found = [array for array in arrays.values() if array.ndim >= 3]
    if len(found) != 1:
        raise QbenchError(
            f"{path} must hold one array of images, shaped (n, height, width) or with a last axis "
            f"of channels. It has: {_shapes(arrays)}."
        )
    return found[0]


def _label_name(path: Path, arrays: dict[str, NDArray], count: int, wanted: str | None) -> str:
    candidates = [name for name, array in arrays.items() if array.shape in ((count,), (count, 1))]
    named = [name for name in candidates if name.lower() in LABEL_NAMES]
    found = [name for name in candidates if name == wanted] if wanted else named or candidates
    if len(found) != 1:
        raise QbenchError(
            f"{path} must hold one array of {count:,} labels, named {wanted or 'y'!r} or by "
            f"`target`. It has: {_shapes(arrays)}."
        )
    return found[0]


def _shapes(arrays: dict[str, NDArray]) -> str:
    return ", ".join(f"{name} {array.shape}" for name, array in arrays.items()) or "nothing"


def _shape_note(found: list[pixels.Shape], shape: pixels.Shape) -> str:
    size = f"{shape[0]} × {shape[1]} pixels, {'grey' if shape[2] == 1 else 'in colour'}"
    n_resized = sum(each[:2] != shape[:2] for each in found)
    which = "All" if n_resized == len(found) else f"{n_resized:,} of them"
    return f"The images are used at {size}." + (f" {which} were resized." if n_resized else "")
