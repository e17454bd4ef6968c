"""From a table to a data set: its label, its groups, and the columns that are used as features."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import Dataset
from qbench.data.encoding import Columns, indicator_limit
from qbench.data.groups import NO_GROUP, can_join, with_copies_grouped
from qbench.data.sources.r_tables import read_r_table
from qbench.data.sources.source import Source
from qbench.data.tabular import subjects
from qbench.data.tabular.columns import Column, read_category, read_feature, spelling_remarks
from qbench.data.tabular.external import add_test_rows, open_test_table
from qbench.data.tabular.identifiers import may_be_identifier, read_identifier, why_useless
from qbench.data.tabular.leaks import leak_warnings
from qbench.data.tabular.parts import join_parts
from qbench.data.tabular.target import as_indices, check_classes, refuse_continuous
from qbench.data.tabular.times import read_times
from qbench.grouping.codes import joined
from qbench.support.errors import QbenchError
from qbench.tables.dates import AmbiguousDatesError
from qbench.tables.table import Table, open_table
from qbench.tables.values.notation import FEW

MAX_BASELINE_LEVELS = 50
HOW_TO_KEEP = "To use it, name it with --keep (in a study, `keep`)."


def source_table(source: Source, parts: dict[str, bytes] | None = None) -> Table:
    """Open the source's file, or the `parts` of its download."""
    if source.download and parts:
        return join_parts(parts, source.download.labels_in, source.reading)
    if source.rdatasets:
        return Table.from_frame(read_r_table(source.rdatasets), source.reading, source.rdatasets)
    assert source.file is not None
    return open_table(source.file, source.reading)


def read_table(source: Source, parts: dict[str, bytes] | None = None) -> Dataset:
    table = source_table(source, parts)
    builder = _Builder(table, source)
    data = developed = with_copies_grouped(builder.build(), str(table.path), source.no_group)
    if source.test:
        data = add_test_rows(developed, open_test_table(source), source, table, builder.identifiers)
    if source.baseline:
        # Up to here it was a feature, so that a test file's is read in the same way.
        name = table.find(source.baseline)
        data, developed = _set_baseline_apart(data, name), developed.without_feature(name)
    del table, builder  # frees memory for the checks
    return replace(data, warnings=leak_warnings(developed) + data.warnings)


def _set_baseline_apart(data: Dataset, name: str) -> Dataset:
    values = data.X[:, list(data.columns).index(name)]
    warnings = list(data.warnings)
    if data.columns[name] is None and (n_missing := np.isnan(values[data.rows]).sum()):
        warnings.append(
            f"The baseline {name!r} is missing in {n_missing:,} of {len(data.rows):,} rows. It "
            "predicts the event rate there, which favours the other models."
        )
    return replace(
        data.without_feature(name),
        baseline=values,
        baseline_column={name: data.columns[name]},
        dropped=data.dropped | {name: "baseline: it is judged as a model of its own."},
        warnings=warnings,
    )


class _Builder:
    """Builds the data set, and collects the dropped columns, the warnings and the notes."""

    def __init__(self, table: Table, source: Source) -> None:
        self.table, self.source = table, source
        self.target = table.find(str(source.target))
        self.group, self.time, self.baseline = (
            table.find(name) if name else None
            for name in (source.group, source.time, source.baseline)
        )
        self.levels = {table.find(name): levels for name, levels in source.levels.items()}
        self.categorical = {*map(table.find, source.categorical), *self.levels}
        self.keep = set(map(table.find, source.keep))
        self.dropped = {table.find(name): "left out on request." for name in source.drop}
        self.warnings = list(table.warnings)
        self.notes = list(table.notes)
        self.identifiers: list[str] = []
        for name, role in ((self.target, "the target"), *((name, "kept") for name in self.keep)):
            if name in self.dropped:
                raise QbenchError(f"{table.path}: {name!r} is both {role} and dropped. Choose one.")
        roles = [("target", self.target), ("group", self.group), ("time", self.time)]
        roles += [
            ("baseline", self.baseline),
            *(("a feature", n) for n in self.keep & {self.baseline}),
        ]
        for (first, one), (second, other) in combinations(roles, 2):
            if one and one == other and (first, second) != ("group", "time"):
                raise QbenchError(f"{table.path}: {one!r} cannot be both {first} and {second}.")
        self.dropped.pop(str(self.baseline), None)
        if self.group and self.group not in self.keep:
            self.dropped[self.group] = "group: it only keeps its rows in one fold."
        if self.time and self.time not in self.keep:
            self.dropped[self.time] = f"time: it only says which rows are tested. {HOW_TO_KEEP}"

    def build(self) -> Dataset:
        target = self._read_target()
        used = ~np.isnan(target.values)
        times = self._read_times(used)
        if times is not None:
            used &= ~np.isnan(times)
        roles = (self.target, self.time, self.baseline, self.group)
        others = [name for name in self.table.columns if name not in roles]
        self.identifiers = subjects.identifiers(self.table, others, used)
        names = [n for n in self.table.columns if n != self.target and n not in self.dropped]
        features = [column for name in names if (column := self._read_feature(name, used))]
        if all(column.name == self.baseline for column in features):
            reasons = "".join(f" {n!r} is dropped as {why}" for n, why in self.dropped.items())
            raise QbenchError(f"{self.table.path} has no column left except the target.{reasons}")
        if self.source.drop_incomplete:
            for column in features:
                used &= ~np.isnan(column.values)
            self.notes.append(f"{used.sum():,} of {len(used):,} rows are complete, and are used.")

        # Unused rows become NaN and are not removed, so each row keeps its position in the source.
        target = replace(target, values=np.where(used, target.values, np.nan))
        if self.source.classes is None:
            target = target.without_unused_levels(used)
        classes, y = target.levels or [], as_indices(target)
        where = f"{self.table.path}: {self.target!r}"
        self.warnings += check_classes(where, classes, y, bool(self.source.classes))
        features = [c if c.name in self.levels else c.without_unused_levels(used) for c in features]
        X = np.column_stack([column.values for column in features])
        X[~used] = np.nan
        columns = {column.name: column.levels for column in features}
        self._warn_of_many_levels(len(X), columns)
        groups, kin = self._read_groups(y, used)
        return Dataset(
            X,
            y,
            classes,
            columns,
            groups=groups,
            kin=kin,
            group=self.group,
            times=times,
            dates={column.name: column.date_order for column in features if column.is_date},
            last_years={column.name: column.last_year for column in features if column.last_year},
            missing=self.source.reading.missing,
            decimal_marks=self.table.decimal_marks,
            value_labels={
                name: labels
                for name, labels in self.table.value_labels.items()
                if name == self.target or columns.get(name)
            },
            ranges={
                column.name: [float(np.nanmin(values)), float(np.nanmax(values))]
                for column, values in zip(features, X.T, strict=True)
                if column.levels is None and not column.is_date and not np.isnan(values).all()
            },
            dropped={n: self.dropped[n] for n in self.table.columns if n in self.dropped},
            warnings=self.warnings,
            notes=self.notes,
        )

    def _read_target(self) -> Column:
        target = read_category(self.table, self.target, self.source.classes)
        labels = self.table.value_labels.get(self.target, {})
        by_code = [labels.get("0", ""), labels.get("1", "")]
        if self.source.classes is None and by_code[::-1] == target.levels:
            # As without their labels, the class with the code 1 comes second.
            target = read_category(self.table, self.target, by_code)
        is_declared = self.table.declared.get(self.target) not in (None, "number")
        if self.source.classes is None and self.target not in self.categorical and not is_declared:
            refuse_continuous(self.table, target)
        unlabelled = np.isnan(target.values)
        if unlabelled.all():
            raise QbenchError(f"{self.table.path}: {self.target!r} is empty. Name another target.")
        if unlabelled.any():
            spellings, index = self.table.spellings(self.target)
            markers = sorted(filter(None, (spellings[i] for i in np.unique(index[unlabelled]))))
            how = f" {markers[0]!r} counts as none, unless `classes` lists it." if markers else ""
            self.warnings.append(
                f"Rows with no label are left out: {unlabelled.sum():,} of {len(unlabelled):,}, "
                f"first on {self.table.place(int(unlabelled.argmax()))}.{how}"
            )
        self._remark_on_spellings(target)
        return target

    def _read_times(self, used: NDArray) -> NDArray | None:
        if self.time is None:
            return None
        times = read_times(self.table, self.time, self.levels.get(self.time))
        if (undated := used & np.isnan(times.values)).any():
            self.warnings.append(
                f"Rows with no {self.time!r} are left out: {undated.sum():,} of {used.sum():,}, "
                f"first on {self.table.place(int(undated.argmax()))}."
            )
        if len(levels := times.without_unused_levels(used).levels or []) < 2:
            found = f"one time only, {levels[0]!r}" if levels else "no time"
            raise QbenchError(
                f"{self.table.path}: {self.time!r} holds {found}, so there are no later rows to "
                "test on. Name another column, or leave out --time (in a study, `time`)."
            )
        self.notes.append(f"{self.time!r} runs from {levels[0]} to {levels[-1]}.")
        return times.values

    def _read_baseline(self, name: str, used: NDArray) -> Column:
        column = (read_category if name in self.categorical else read_feature)(self.table, name)
        n_values = len(np.unique(column.values[used]))
        if column.is_date or n_values < 2 or len(column.levels or ()) > MAX_BASELINE_LEVELS:
            raise QbenchError(
                f"{self.table.path}: the baseline {name!r} is not a score. Name a column of "
                f"numbers without units, or of 2 to {MAX_BASELINE_LEVELS} categories."
            )
        return column

    def _read_feature(self, name: str, used: NDArray) -> Column | None:
        if name == self.baseline:
            return self._read_baseline(name, used)
        if name in self.categorical:
            column = read_category(self.table, name, self.levels.get(name))
            self._remark_on_spellings(column)
            return column
        try:
            column = (read_identifier if name in self.identifiers else read_feature)(
                self.table, name
            )
        except AmbiguousDatesError as error:
            if name in self.keep:
                raise QbenchError(f"{self.table.path}, {error}") from error
            self.dropped[name] = f"ambiguous dates: {error}"
            self.warnings.append(f"{name!r} is dropped. See {error}")
            return None
        except QbenchError as error:
            raise QbenchError(
                f"{error} Or list the column under `categorical`, or leave it out with --drop (in "
                "a study, `drop`)."
            ) from error
        is_text = self.table.declared.get(name) == "text" and len(column.levels or ()) > FEW
        if is_text and self.table.is_numeric(name):
            self.warnings.append(
                f"{name!r} holds digits, but the file declares it as text, so it is read as "
                "categories. To use it as measurements, save it with a numeric type."
            )
        if name not in self.keep and (reason := why_useless(column, used)):
            self.dropped[name] = f"{reason}. {HOW_TO_KEEP}"
            return None
        self._add_notes(column, used)
        return column

    def _remark_on_spellings(self, column: Column) -> None:
        notes, warnings = spelling_remarks(self.table, column)
        self.notes += notes
        self.warnings += warnings

    def _add_notes(self, column: Column, used: NDArray) -> None:
        name = column.name
        self._remark_on_spellings(column)
        if column.is_date:
            order = f", {column.date_order}" if column.date_order else ""
            self.notes.append(f"{name!r} holds dates{order}, and is used as a number of days.")
        if column.holds_amounts and re.search(r"[^-+\d., ]", "".join(column.levels or ())):
            self.warnings.append(
                f"{name!r} is read as categories, since its numbers carry a unit or a sign. "
                "Remove those from the cells to use them as numbers."
            )
        is_time = self.table.holds_times(name)
        if name not in self.keep and not is_time and may_be_identifier(column, used):
            self.warnings.append(
                f"{name!r} holds long whole numbers that never repeat. If it is an identifier, "
                "leave it out with --drop (in a study, `drop`)."
            )

    def _warn_of_many_levels(self, n_rows: int, columns: Columns) -> None:
        limit = indicator_limit(n_rows, columns)
        self.warnings += [
            f"{name!r} has {len(levels):,} categories. Only the {limit} most frequent in each "
            "fit's training rows get a one-hot column. `catboost` and `lightgbm` use all."
            for name, levels in columns.items()
            if levels and len(levels) > limit
        ]

    def _read_groups(self, y: NDArray, used: NDArray) -> tuple[NDArray | None, NDArray | None]:
        """Return the groups, and the kin: those too, and the identifiers that make no group."""
        found = subjects.repeating(self.table, self.identifiers, used)
        free = {n: own for n, own in found.items() if n not in self.keep | self.categorical}
        others: list[str] = []
        if self.group:
            groups, why = subjects.column_groups(self.table, self.group), ""
            for name, own in free.items():
                together = joined(groups, own)
                is_new = len(np.unique(together[used])) < len(np.unique(groups[used]))
                if is_new and can_join(groups[used], together[used]):
                    groups, others = together, [*others, name]
        elif free and not self.source.no_group:
            subjects.refuse_if_ambiguous(self.table, free, y, used)
            (self.group, *others), groups = free, joined(*free.values())
            why = " It is an identifier that repeats, so its rows stay in one fold. "
            why += f"{NO_GROUP} turns this off."
        else:
            return None, joined(*found.values()) if found else None
        if n_alone := int((used & (self.table.labels(self.group)[1] < 0)).sum()):
            self.warnings.append(
                f"Rows with no {self.group!r} are each a group of their own: {n_alone:,} in all."
            )
        partners = "".join(f", together with {name!r}" for name in others)
        n_groups = len(np.unique(groups[used]))
        self.notes.append(f"{self.group!r} forms {n_groups:,} groups{partners}.{why}")
        # An identifier that crosses the groups is what a split can part.
        crossing = [
            own for own in found.values() if joined(own, groups).max() < joined(groups).max()
        ]
        return groups, joined(*crossing) if crossing else groups
