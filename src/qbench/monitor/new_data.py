"""Read new rows as `qbench predict` does, and with them their labels and groups."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.cells import numbers_of, strings_of
from qbench.data.dataset import LEFT_OUT, Dataset
from qbench.data.description import Description, is_of_images
from qbench.data.groups import find_copies
from qbench.data.images.own import open_new_images, read_new_labels
from qbench.data.tabular.new_rows import level_codes
from qbench.data.tabular.roles import column_groups, read_weights
from qbench.grouping.codes import joined
from qbench.monitor.words import SHOWN
from qbench.saved.model import SavedModel
from qbench.saved.predictions import image_rows, table_rows
from qbench.support.errors import QbenchError
from qbench.tables.reading import Reading
from qbench.tables.table import Table, open_table
from qbench.verdicts.wording.words import listing

# If so much more of the file repeats training rows than they repeat each other, it is not fresh.
REPEATED = 0.2


@dataclass(frozen=True)
class NewData:
    """`X` is what the model takes, where all unseen categories of a column share one code.

    In `values` each has its own, which indexes the column's `levels`. `y` is as in `Dataset`.
    """

    X: NDArray
    values: NDArray
    levels: dict[str, list[str]] = field(default_factory=dict)
    y: NDArray | None = None
    groups: NDArray | None = None
    notes: list[str] = field(default_factory=list)
    sample_weight: NDArray | None = None

    @property
    def is_labelled(self) -> NDArray:
        """A row with the weight 0 counts as one without a label."""
        has_label = np.zeros(len(self.X), bool) if self.y is None else self.y != LEFT_OUT
        return has_label if self.sample_weight is None else has_label & (self.sample_weight > 0)

    def key(self, description: Description) -> str:
        """Of the labelled rows, without the categories, whose codes can change with a version."""
        is_number = [levels is None for levels in description["columns"].values()]
        parts = self.values[:, is_number] if is_number else self.X, self.y, self.sample_weight
        content = b"".join(part[self.is_labelled].tobytes() for part in parts if part is not None)
        return hashlib.sha256(content).hexdigest()[:16]


def read_new_data(
    source: Path | pd.DataFrame,
    description: Description,
    reading: Reading,
    target: str | None,
    group: str | None,
    *,
    needs_target: bool,
) -> NewData:
    notes: list[str] = []
    if isinstance(source, Path) and is_of_images(description):
        images = open_new_images(source)
        X, labels = image_rows(images, description), read_new_labels(source, images.names, target)
        if labels is None and needs_target:
            raise QbenchError(f"{source} holds no labels named {target!r}. Leave out --target.")
        if labels is None:
            return NewData(X, X)
        table = Table.from_frame(pd.DataFrame({"label": labels}))
        return NewData(X, X, y=_labels(table, "label", description, notes), notes=notes)

    read: Callable = open_table if isinstance(source, Path) else Table.from_frame
    table = read(source, reading)
    X = table_rows(table, description)
    table = table.read_like(description["missing"], description["decimal_marks"])
    values, levels = numbers_of(X, len(description["columns"])).copy(), {}
    for i, (column, known) in enumerate(description["columns"].items()):
        if known is not None:
            values[:, i], unseen = _number_unseen(table, column, known, values[:, i])
            levels[column] = known + unseen
    y = None
    if target and (needs_target or table.has(target)):
        y = _labels(table, table.find(target), description, notes)
    groups = column_groups(table, group) if group and table.has(group) else None
    name = description.get("weights")
    weights = read_weights(table, name) if name and table.has(name) else None
    return NewData(X, values, levels, y, groups, notes, weights)


def copies_among(new: NewData, used: NDArray, description: Description) -> NDArray:
    """The groups of these labelled rows if no column names them, as a study finds them."""
    assert new.y is not None
    y, classes, columns = new.y[used], description["classes"], description["columns"]
    rows = Dataset(new.values[used], y, classes, columns, dates=description["dates"])
    return joined(np.arange(len(y)), *find_copies(rows)[0].values())


def equal_rows(X: NDArray, model: SavedModel) -> tuple[NDArray, float]:
    """Mark the rows that equal one that the model has seen. Also return the share of those that
    equal each other, which is how often a fresh row does so by chance."""
    description = model.spec.description
    own = max((each.rows for each in model.members or [model]), key=len)
    old = pd.concat([_fingerprints(rows.X, description) for rows in (own, *model.later_rows)])
    is_seen = _fingerprints(X, description).isin(old).to_numpy(copy=True)
    return is_seen, old.duplicated(keep=False).mean()


def _fingerprints(X: NDArray, description: Description) -> pd.Series:
    names = list(description["columns"])
    texts = [strings_of(X[:, names.index(name)]) for name in description.get("texts", ())]
    rows = zip(numbers_of(X, len(names)), *texts, strict=True)
    return pd.Series([hash((numbers.tobytes(), *own)) for numbers, *own in rows])


def _number_unseen(
    table: Table, name: str, known: list[str], codes: NDArray
) -> tuple[NDArray, list[str]]:
    """Give each unseen value its own code after the known ones. Return these values too."""
    codes, is_unseen = codes.copy(), codes == len(known)
    if not is_unseen.any():
        return codes, []
    labels, index = table.labels(name, known)
    found, position = np.unique(index[is_unseen], return_inverse=True)
    codes[is_unseen] += position
    return codes, [labels[i] for i in found]


def _labels(table: Table, name: str, description: Description, notes: list[str]) -> NDArray:
    classes = description["classes"]
    codes = level_codes(table, name, classes, [], description.get("value_labels", {}).get(name))
    if unseen := _number_unseen(table, name, classes, codes)[1]:
        notes.append(
            f"{name!r} has labels that training did not see, in {(codes == len(classes)).sum():,} "
            f"of {len(codes):,} rows: {listing(map(repr, unseen), SHOWN)}. The model cannot "
            "predict them. These rows are left out of the scores, which are therefore too good. "
            f"Correct them if they mean a known class ({listing(map(repr, classes), SHOWN)}), or "
            "else train again."
        )
    return np.where(codes < len(classes), codes, LEFT_OUT).astype(np.int64)
