"""From new rows or images to a table of probabilities."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.description import Description, is_of_images
from qbench.data.images.backbones.embedding import embed_images, load_backbone
from qbench.data.images.own import open_new_images
from qbench.data.images.pixels import WHITE_16, Images
from qbench.data.tabular.new_rows import read_new_rows
from qbench.saved.model import SavedModel
from qbench.support import progress
from qbench.support.environment import is_offline
from qbench.support.errors import QbenchError
from qbench.tables.reading import Reading
from qbench.tables.table import Table, open_table
from qbench.verdicts.assessing.decisions import decide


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
