"""The card's table of the data. It is passed on, so it shows nothing that few rows have."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import Dataset

FEWEST = 10
MAX_CLASSES, MAX_LEVELS = 6, 8
# So many groups are persons, whose rows count once. Fewer are centres.
MANY_GROUPS = 50
TOO_FEW = "too few rows"


@dataclass(frozen=True)
class DataTable:
    data: Dataset

    @property
    def parts(self) -> dict[str, NDArray]:
        """The rows under each heading."""
        data, rows = self.data, self.data.rows
        classes = data.classes if len(data.classes) <= MAX_CLASSES else []
        return {"All": rows} | {f"“{c}”": rows[data.y[rows] == k] for k, c in enumerate(classes)}

    def lines(self) -> Iterator[list[str]]:
        """A column, its missing values, what the line shows, and that for each of the parts."""
        data, parts = self.data, self.parts.values()
        for (name, levels), values in zip(data.columns.items(), data.X.T, strict=True):
            is_known = ~np.isnan(values)
            known = [rows[is_known[rows]] for rows in parts]
            n_missing = len(data.rows) - len(known[0])
            start = [name, f"{n_missing:,} ({n_missing / len(data.rows):.1%})"]
            if levels is None:
                what = "median length" if name in data.texts else "median"
                cells = (self._quartiles(values, rows, name in data.dates) for rows in known)
                yield [*start, f"{what} (quartiles)", *cells]
                continue
            counts = np.bincount(values[known[0]].astype(int), minlength=len(levels))
            common = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
            named = [k for k in common if self._is_common(known[0][values[known[0]] == k])]
            kinds = {f"“{levels[k]}”": values == k for k in named}
            if counts[named].sum() < counts.sum():
                kinds["other categories"] = ~np.isin(values, named)
            for what, is_kind in kinds.items():
                yield [*start, what, *(self._share(rows[is_kind[rows]], rows) for rows in known)]
                start = ["", ""]

    @cached_property
    def _persons(self) -> NDArray | None:
        groups = self.data.groups
        return groups if groups is not None and len(np.unique(groups)) >= MANY_GROUPS else None

    def _is_common(self, rows: NDArray) -> bool:
        return len(rows if self._persons is None else np.unique(self._persons[rows])) >= FEWEST

    def _share(self, rows: NDArray, among: NDArray) -> str:
        return f"{len(rows) / len(among):.0%}" if self._is_common(rows) else TOO_FEW

    def _quartiles(self, values: NDArray, rows: NDArray, is_date: bool) -> str:
        if not self._is_common(rows):
            return TOO_FEW
        found = np.quantile(values[rows], [0.5, 0.25, 0.75])
        if is_date:
            return "{} ({} to {})".format(*(str(np.datetime64(int(x), "D"))[:7] for x in found))
        return "{:,.12g} ({:,.12g} to {:,.12g})".format(*(float(f"{x:.4g}") for x in found))
