"""A data set as arrays. Nothing in it has been fitted, so all folds and studies share it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.cells import Strings, as_bytes, from_bytes, numbers_of, with_strings
from qbench.data.description import BackboneUsed, Columns, Description
from qbench.support.files import atomic

LEFT_OUT = -1
# For each class. With two classes, 1,500 rows then need 500 events, of which a holdout tests 100.
ROWS_PER_RAREST = 1.5
# The fields that are stored in the description, and not with the arrays.
DETAILS = [n for n in Description.__annotations__ if n not in ("n_rows", "shape", "class_counts")]
OPTIONAL_ARRAYS = ["groups", "kin", "times", "baseline", "test_folds", "sample_weight"]
OPTIONAL_ARRAYS += ["centres", "centre_names"]


@dataclass(frozen=True)
class Dataset:
    """Row i is row i of the source."""

    #: A table as floats, with a category as the index of its level and NaN where a value is
    #: missing; or images as bytes, shape (n, height, width, channels).
    X: NDArray
    y: NDArray  #: indices into `classes`, or LEFT_OUT for a row that takes no part
    classes: list[str]
    columns: Columns = field(default_factory=dict)  #: each with its levels, or None if numeric
    n_official_test: int = 0  #: the last so many rows are a test set that came with the data
    target: str | None = None  #: the column of classes, if the data names it and the study does not
    dropped: dict[str, str] = field(default_factory=dict)  #: the other columns, with the reasons
    warnings: list[str] = field(default_factory=list)  #: what may make the scores misleading
    notes: list[str] = field(default_factory=list)  #: how the source was read

    groups: NDArray | None = None  #: rows with the same integer stay in one fold
    group: str | None = None  #: the column that says so, if any
    kin: NDArray | None = None  #: as `groups`, also for rows that the split may part
    sample_weight: NDArray | None = None
    weights: str | None = None  #: the column that holds it
    times: NDArray | None = None  #: each row's place among the times, if later rows are tested
    centres: NDArray | None = None  #: indices into `centre_names`, if these are tested in turn
    centre_names: NDArray | None = None
    test_folds: NDArray | None = None  #: by row and repeat, the official fold that tests it, or -1
    baseline: NDArray | None = None  #: an existing score, which is no feature, as a column of `X`
    baseline_column: Columns = field(default_factory=dict)

    # New rows are read by the fields from here on.
    backbone: BackboneUsed | None = None  #: the network that made the columns from images
    white: int | None = None  #: the white of 16-bit images, if they use fewer bits
    missing: list[str] = field(default_factory=list)  #: the user's own markers of a missing value
    decimal_marks: list[str] = field(default_factory=list)  #: those that the source showed
    ranges: dict[str, list[float]] = field(default_factory=dict)  #: of the columns of measurements
    #: the columns that were dates, each with its order of day and month, if it had one
    dates: dict[str, str | None] = field(default_factory=dict)
    last_years: dict[str, int] = field(default_factory=dict)  #: the last that two digits can mean
    accepts_swapped_dates: bool = False  #: only warn of new dates that Excel has half converted
    #: for the target and the categories, the label of each code; new rows may hold either
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)  #: columns of free text; `X` has their lengths
    #: The cells that `X` cannot give back: texts, dates, a test file's unseen categories, and the
    #: columns that qbench has dropped. Only `with_texts` and `as_users_frame` put them in `X`.
    strings: Strings = field(default_factory=dict)
    #: in the source's order, the pandas type of each column that a model can get
    types: dict[str, str] = field(default_factory=dict)
    frame_types: dict[str, str] = field(default_factory=dict)  #: those in this model's own frame

    @property
    def rows(self) -> NDArray:
        return np.flatnonzero(self.y != LEFT_OUT)

    def effective_size(self, rows: NDArray) -> int:
        """The number of rows, or less if the rarest class has few cases. A group is one case."""
        cases = pd.Series(rows if self.groups is None else self.groups[rows])
        counts = cases.groupby(self.y[rows]).nunique()
        return min(len(rows), int(ROWS_PER_RAREST * len(counts) * counts.min()))

    def describe(self) -> Description:
        counts = {
            "n_rows": len(self.rows),
            "shape": list(self.X.shape[1:]),
            "class_counts": np.bincount(self.y[self.rows], minlength=len(self.classes)).tolist(),
        }
        own = {name: getattr(self, name) for name in DETAILS}
        details = {n: own[n] for n in own if own[n] or n in Description.__required_keys__}
        return cast(Description, counts | details)

    def without_feature(self, name: str) -> Self:
        kept = [column != name for column in self.columns]
        columns = {other: own for other, own in self.columns.items() if other != name}
        ranges = {other: own for other, own in self.ranges.items() if other != name}
        return replace(self, X=self.X[:, kept], columns=columns, ranges=ranges)

    def with_texts(self) -> Self:
        return self._with_strings(self.texts) if self.texts else self

    def as_users_frame(self, named: set[str]) -> Self:
        """For a model that takes that frame. Of the dropped columns, it gets those `named`."""
        known = self.types or {name: self._usual_type(name) for name in self.columns}
        types = {n: kind for n, kind in known.items() if n in self.columns or n in named}
        return replace(self._with_strings(types), frame_types=types)

    def _with_strings(self, names: Collection[str]) -> Self:
        strings = {name: own for name, own in self.strings.items() if name in names}
        return replace(self, X=with_strings(self.X, self.columns, self.dropped, strings))

    def _usual_type(self, name: str) -> str:
        """For arrays that were stored without their types."""
        if levels := self.columns[name]:
            return "bool" if {*map(str.lower, levels)} <= {"true", "false"} else "str"
        if name in self.dates:
            return "datetime64[us]"
        values = numbers_of(self.X[self.rows, list(self.columns).index(name), None])
        return "float64" if (values % 1).any() else "int64"

    def baseline_alone(self) -> Self:
        assert self.baseline is not None
        return replace(self, X=self.baseline[:, None], columns=self.baseline_column, texts=[])

    def save(self, path: Path) -> None:
        optional = {n: a for n in OPTIONAL_ARRAYS if (a := getattr(self, n)) is not None}
        if self.types:
            optional["as_written"] = as_bytes([self.types, self.strings])
        with atomic(path) as temporary:
            np.savez(temporary, X=self.X, y=self.y, **optional)

    @classmethod
    def load(cls, path: Path, description: Description) -> Self:
        details: dict[str, Any] = {k: v for k, v in description.items() if k in DETAILS}
        with np.load(path) as stored:
            arrays = dict(stored)
        if "as_written" in arrays:
            details["types"], strings = from_bytes(arrays.pop("as_written"))
            details["strings"] = {name: np.array(own, object) for name, own in strings.items()}
        return cls(**arrays, **details)
