"""From new rows or images, in a file or in memory, to a table of probabilities."""

import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.description import Description, is_of_images
from qbench.data.images.backbones.embedding import embed_images, load_backbone
from qbench.data.images.own import open_new_images
from qbench.data.images.pixels import WHITE_16, Images, array_images
from qbench.data.tabular.new_rows import find_columns, read_new_rows
from qbench.saved.model import SavedModel
from qbench.support import progress
from qbench.support.environment import is_offline
from qbench.support.errors import QbenchError
from qbench.tables.reading import Reading
from qbench.tables.table import Table, open_table
from qbench.tables.values.spelling import fold
from qbench.verdicts.assessing.decisions import decide

WARNING = "warning"
AS_TEXT = (
    "Send the values as text, and an empty text for a missing one: to a server as JSON, or read "
    "with pandas.read_csv(file, dtype=str, keep_default_na=False)."
)


def read_input(
    path: Path, description: Description, reading: Reading, copied: list[str]
) -> tuple[NDArray, pd.DataFrame]:
    """Return the array to predict, and the columns that say which row each result belongs to."""
    if is_of_images(description):
        if copied:
            raise QbenchError("--copy applies to tables, and this model takes images.")
        images = open_new_images(path)
        return image_rows(images, description), pd.DataFrame({"image": images.names})
    table = open_table(path, reading)
    labels = pd.DataFrame({"row": range(table.n_rows)})
    for name in copied:
        cells, index = table.spellings(name)
        labels[table.find(name)] = np.array(cells, object)[index]
    return table_rows(table, description), labels


def image_rows(images: Images, description: Description) -> NDArray:
    """The pixels in the training images' shape, or the features from the study's own backbone."""
    images = images.scaled_as_in_training(description.get("white", WHITE_16))
    if (used := description.get("backbone")) is None:
        return images.stack(description["shape"])
    backbone = load_backbone(
        used["name"], used["revision"], is_offline(False), used.get("first_token", False)
    )
    return embed_images(backbone, images, "Computing features")


def table_rows(table: Table, description: Description) -> NDArray:
    X, warnings = read_new_rows(table, description)
    for warning in warnings:
        progress.announce(f"Warning: {warning}")
    return X


def probability_table(model: SavedModel, X: NDArray, calibrator: str) -> pd.DataFrame:
    if model.two_levels:
        for name, gaps in zip(model.two_levels.names, model.two_levels.gaps(X).T, strict=True):
            if gaps.any():
                progress.announce(
                    f"Warning: {name!r} has neither of its two training values in {gaps.sum():,} "
                    f"of {len(X):,} rows, first in data row {gaps.argmax() + 1}. These get the "
                    "mean of the predictions for both values, weighted as in training."
                )
    classes, proba = model.spec.description["classes"], model.predict_proba(X, calibrator)
    table = pd.DataFrame(proba, columns=[f"p_{label}" for label in classes])
    table.insert(0, "predicted", np.array(classes, object)[proba.argmax(axis=1)])
    if (costs := model.spec.costs) and (origin := model.spec.origin):
        decided = decide(proba, costs, origin.positive)
        table.insert(1, "decision", np.array(classes, object)[decided])
    return table


def predict_frame(model: SavedModel, frame: pd.DataFrame, calibrator: str) -> pd.DataFrame:
    """Return what `qbench predict` writes for these rows, with the frame's index."""
    description = model.spec.description
    if not len(frame):
        return probability_table(model, np.empty((0, *description["shape"])), calibrator)
    restored, warnings = restore_lost_levels(model, frame)
    X = table_rows(Table.from_frame(restored), description)
    result = probability_table(model, X, calibrator)
    if warnings.any():
        # A server's client does not see what is printed.
        result[WARNING] = [warning.strip() for warning in warnings]
    return result.set_axis(frame.index)


def restore_lost_levels(model: SavedModel, frame: pd.DataFrame) -> tuple[pd.DataFrame, NDArray]:
    """Put back the categories that pandas has read as missing. Return each row's warning too.

    MLflow's server reads a CSV request with the defaults of `read_csv`, and has no option to change
    them. They turn the text NA into a missing value, and both 3.1 and 3.10 into one number.
    """
    description, table = model.spec.description, Table.from_frame(frame)
    found = find_columns(table, list(description["columns"]))
    restored, warnings = frame.copy(), np.full(len(frame), "", object)
    for i, (name, levels) in enumerate(description["columns"].items()):
        if levels is None:
            continue
        place = table.columns.index(found[name])
        values = frame.iloc[:, place]
        if pd.api.types.is_numeric_dtype(values.infer_objects()):
            _refuse_merged_numbers(table, found[name], levels)
        if (lost := _may_be_lost(values)).any() and (level := _lost_level(model, i, table, lost)):
            restored.isetitem(place, values.astype(object).mask(lost, level))
            warning = f"A missing {name!r} is read as {level!r}, which pandas reads as missing."
            progress.announce(f"Warning: {warning} Training had no missing value there. {AS_TEXT}")
            warnings[lost] += f" {warning} If it is missing, send an empty text, or ? in a CSV."
    return restored, warnings


def predict_images(model: SavedModel, given: Any, calibrator: str) -> pd.DataFrame:
    array, description = np.asarray(given), model.spec.description
    if array.dtype == object:
        array = np.array(array.tolist())
    X = np.empty((0, *description["shape"]))
    if array.size:
        X = image_rows(array_images(Path("the array"), array), description)
    return probability_table(model, X, calibrator)


def typed_labels(classes: list[str]) -> list[Any]:
    """Give labels their type back, if that loses nothing of their spelling.

    >>> typed_labels(["-1", "1"]), typed_labels(["FALSE", "TRUE"]), typed_labels(["007", "8"])
    ([-1, 1], [False, True], ['007', '8'])
    """
    if sorted(label.lower() for label in classes) == ["false", "true"]:
        return [label.lower() == "true" for label in classes]
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in classes):
        return [int(label) for label in classes]
    if all(re.fullmatch(r"-?(0|[1-9][0-9]{0,6})(\.[0-9]{0,7}[1-9])?", label) for label in classes):
        return [float(label) for label in classes]
    return list(classes)


def _refuse_merged_numbers(table: Table, name: str, levels: list[str]) -> None:
    counts = Counter(map(fold, levels))
    cells, index = table.spellings(name)
    for i, cell in enumerate(cells):
        if counts[fold(cell)] > 1:
            alike = " or ".join(repr(level) for level in levels if fold(level) == fold(cell))
            raise QbenchError(
                f"{table.path}, {table.place(int(np.argmax(index == i)))}: {cell} in {name!r} is "
                f"not text, so it may be the category {alike}. {AS_TEXT}"
            )


def _may_be_lost(values: pd.Series) -> NDArray:
    """Mark the missing values, unless the column shows that `read_csv` did not make them."""
    missing = values.isna().to_numpy()
    if not missing.any():
        return missing
    has_none = any(value is None for value in values[missing])
    is_intact = has_none or _read_as_missing(list(map(str, values.dropna().unique())))
    return missing & (not is_intact)


def _lost_level(model: SavedModel, place: int, table: Table, lost: NDArray) -> str | None:
    """Return the one level that a missing value can stand for. Refuse if that is not clear."""
    name, levels = list(model.spec.description["columns"].items())[place]
    candidates = _read_as_missing(levels or [])
    if candidates and (len(candidates) > 1 or np.isnan(model.training_levels[:, place]).any()):
        raise QbenchError(
            f"{table.path}, {table.place(int(lost.argmax()))}: {name!r} may be missing, or be the "
            f"category {' or '.join(map(repr, candidates))}, which pandas reads as missing. "
            f"{AS_TEXT}"
        )
    return candidates[0] if candidates else None


def _read_as_missing(texts: list[str]) -> list[str]:
    csv = io.StringIO(pd.DataFrame({"text": texts}).to_csv())
    is_missing = pd.read_csv(csv, dtype=str)["text"].isna()
    return [text for text, missing in zip(texts, is_missing, strict=True) if missing]
