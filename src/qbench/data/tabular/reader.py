"""From a table to a data set: its label, its groups, and the columns that are used as features.

Each step adds what the user should know to the table's notes and warnings.
"""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from qbench.data.dataset import LEFT_OUT, Dataset
from qbench.data.encoding import indicator_limit
from qbench.data.groups import with_copies_grouped
from qbench.data.sources.openml import read_test_folds
from qbench.data.sources.source import Source
from qbench.data.sources.tables import open_source, target_of
from qbench.data.tabular import identifiers, roles
from qbench.data.tabular.columns import (
    Column,
    read_category,
    read_feature,
    read_strings,
    read_text,
    remark_on_spellings,
)
from qbench.data.tabular.external import add_test_rows
from qbench.data.tabular.identifiers import OWN_STRINGS, PHRASES, may_be_identifier
from qbench.data.tabular.leaks import leak_warnings
from qbench.support.errors import QbenchError
from qbench.tables.dates import AmbiguousDatesError
from qbench.tables.table import Table
from qbench.tables.values.notation import FEW

MAX_BASELINE_LEVELS = 50
HOW_TO_KEEP = "To use it, name it with --keep (in a study, `keep`)."
HOW_TO_USE_TEXT = "To use its words, name it with --text (in a study, `text`)."
HOW_TO_DROP = "leave it out with --drop (in a study, `drop`)."
ROLES = ("target", "group", "time", "baseline", "weights", "centres")
NO_FEATURE = {
    "group": "it only keeps its rows in one fold.",
    "time": f"it only says which rows are tested. {HOW_TO_KEEP}",
    "weights": "it only says how much each row counts.",
    "centres": "it only says which rows are tested together.",
}


def read_table(source: Source) -> Dataset:
    table, is_target_named = open_source(source), source.target
    source = _with_exact_names(source.model_copy(update={"target": target_of(source)}), table)
    data, id_names = _build(table, source)
    if source.openml:
        folds = read_test_folds(source.openml, len(data.y)) if source.openml.task else None
        data = replace(data, test_folds=folds, target=None if is_target_named else source.target)
    data = developed = with_copies_grouped(data, str(table.path), source.no_group)
    if source.test:
        data = add_test_rows(developed, table, source, id_names)
    if name := source.baseline:
        # Up to here it was a feature, so that a test file's is read in the same way.
        data, developed = _set_baseline_apart(data, name), developed.without_feature(name)
    del table  # frees memory for the checks
    return replace(data, warnings=leak_warnings(developed) + data.warnings)


def _by_role(source: Source) -> dict[str, str]:
    return {role: name for role in ROLES if (name := getattr(source, role))}


def _with_exact_names(source: Source, table: Table) -> Source:
    """Spell each column as the table does. Those with `levels` become `categorical` too."""
    single = {role: table.find(name) for role, name in _by_role(source).items()}
    levels = {table.find(name): listed for name, listed in source.levels.items()}
    fields = ("categorical", "keep", "drop", "text")
    lists = {field: list(map(table.find, getattr(source, field))) for field in fields}
    lists["categorical"] += levels
    # OpenML states each column's type, and has left out the identifiers of its rows. So digits in
    # a column of text are codes, and a category is a feature even if named like an id.
    for name, kind in table.declared.items() if source.openml else ():
        is_free = name not in (*single.values(), *lists["drop"])
        if is_free and kind == "untyped" and table.is_numeric(name):
            lists["categorical"].append(name)
        elif is_free and kind == "category" and len(table.labels(name)[0]) > 1:
            lists["keep"].append(name)
    return source.model_copy(update={**single, **lists, "levels": levels})


def _dropped_on_request(table: Table, source: Source) -> dict[str, str]:
    """Return the columns that the settings make no feature, with the reasons."""
    for name, role in ((source.target, "the target"), *((name, "kept") for name in source.keep)):
        if name in source.drop:
            raise QbenchError(f"{table.path}: {name!r} is both {role} and dropped. Choose one.")
    uses = list(_by_role(source).items())
    no_features = source.baseline, source.weights, source.centres
    uses += [("a feature", name) for name in source.keep if name in no_features]
    for (first, name), (second, other) in combinations(uses, 2):
        if name == other and (first, second) not in (("group", "time"), ("group", "centres")):
            raise QbenchError(f"{table.path}: {name!r} cannot be both {first} and {second}.")
    uses += [("dropped", name) for name in source.drop]
    for role, name in uses + [("categorical", name) for name in source.categorical]:
        if name in source.text:
            raise QbenchError(f"{table.path}: {name!r} cannot be both text and {role}.")
    dropped = {name: "left out on request." for name in source.drop if name != source.baseline}
    unkept = ((role, name) for role, name in uses if name not in source.keep)
    return dropped | {n: f"{role}: {NO_FEATURE[role]}" for role, n in unkept if role in NO_FEATURE}


def _build(table: Table, source: Source) -> tuple[Dataset, list[str]]:
    """Return the data set, and the names of the table's identifiers."""
    dropped, label = _dropped_on_request(table, source), str(source.target)
    is_declared = table.declared.get(label) not in (None, "number") or label in source.categorical
    target = roles.read_target(table, label, source.classes, is_declared)
    remark_on_spellings(table, target)
    used, times, weights, centres = ~np.isnan(target.values), None, None, None
    if name := source.time:
        times = roles.read_order(table, name, source.levels.get(name), used)
        used &= ~np.isnan(times)
    if name := source.centres:
        centres = roles.read_centres(table, name, source.levels.get(name), used)
        used &= ~np.isnan(centres.values)
    if name := source.weights:
        weights = roles.read_weights(table, name, used)
        table.notes += [roles.describe_weights(name, weights[used])] if used.any() else []
        used &= weights > 0
    taken = {*_by_role(source).values(), *source.text}
    others = [name for name in table.columns if name not in taken]
    id_names = identifiers.find_identifiers(table, others, used)
    wanted = [name for name in table.columns if name != label and name not in dropped]
    read = {name: _read_feature(table, source, name, name in id_names, used) for name in wanted}
    dropped |= {name: why for name, why in read.items() if isinstance(why, str)}
    features = [column for column in read.values() if isinstance(column, Column)]
    if all(column.name == source.baseline for column in features):
        reasons = "".join(f" {n!r} is dropped as {why}" for n, why in dropped.items())
        raise QbenchError(f"{table.path} has no column left except the target.{reasons}")
    if source.drop_incomplete:
        used &= ~np.any([np.isnan(column.values) for column in features], axis=0)
        table.notes.append(f"{used.sum():,} of {len(used):,} rows are complete, and are used.")

    # Unused rows become NaN and are not removed, so each row keeps its position in the source.
    target = target if source.classes else target.without_unused_levels(used)
    classes, y = target.levels or [], np.where(used, roles.as_indices(target.values), LEFT_OUT)
    table.warnings += roles.check_classes(f"{table.path}: {label!r}", classes, y, source.classes)
    features = [c if c.name in source.levels else c.without_unused_levels(used) for c in features]
    X = np.column_stack([column.values for column in features])
    X[~used] = np.nan
    columns = {column.name: column.levels for column in features}
    limit = indicator_limit(len(X), columns)
    table.warnings += [
        f"{name!r} has {len(levels):,} categories. Only the {limit} most frequent in each "
        "fit's training rows get a one-hot column. `catboost` and `lightgbm` use all."
        for name, levels in columns.items()
        if levels and len(levels) > limit
    ]
    group, groups, kin = roles.read_subjects(table, source, id_names, y)
    # A pipeline that names a column gets it, unless the settings keep it from all models.
    hidden = {label, source.centres, source.weights, source.baseline, *source.drop}
    types = {name: table.pandas_type(name) for name in table.columns if name not in hidden}
    coded = {label, *(name for name, levels in columns.items() if levels)}
    written = {*dropped, *(column.name for column in features if column.is_text or column.is_date)}
    centres = centres and centres.without_unused_levels(used)
    data = Dataset(
        X,
        y,
        classes,
        columns,
        groups=groups,
        kin=kin,
        group=group,
        times=times,
        centres=None if centres is None else roles.as_indices(centres.values),
        centre_names=None if centres is None else np.array(centres.levels),
        sample_weight=weights,
        weights=source.weights,
        texts=[column.name for column in features if column.is_text],
        types=types,
        strings={n: read_strings(table, n, used) for n in types if n in written},
        dates={column.name: column.date_order for column in features if column.is_date},
        last_years={column.name: column.last_year for column in features if column.last_year},
        missing=source.reading.missing,
        decimal_marks=table.decimal_marks,
        value_labels={name: own for name, own in table.value_labels.items() if name in coded},
        ranges={
            column.name: [float(np.nanmin(values)), float(np.nanmax(values))]
            for column, values in zip(features, X.T, strict=True)
            if column.levels is None and column.name not in written and not np.isnan(values).all()
        },
        dropped={name: dropped[name] for name in table.columns if name in dropped},
        warnings=table.warnings,
        notes=table.notes,
    )
    return data, id_names


def _read_feature(
    table: Table, source: Source, name: str, is_identifier: bool, used: NDArray
) -> Column | str:
    """Return the column, or the reason to drop it."""
    if name == source.baseline:
        return _read_baseline(table, name, name in source.categorical, used)
    if name in source.text:
        return read_text(table, name)
    if name in source.categorical:
        remark_on_spellings(table, column := read_category(table, name, source.levels.get(name)))
        return column
    try:
        column = (identifiers.read_identifier if is_identifier else read_feature)(table, name)
    except AmbiguousDatesError as error:
        if name in source.keep:
            raise
        reason = str(error).removeprefix(f"{table.path}, ")
        table.warnings.append(f"{name!r} is dropped. See {reason}")
        return f"ambiguous dates: {reason}"
    except QbenchError as error:
        advice = f"Or list the column under `categorical`, or {HOW_TO_DROP}"
        raise QbenchError(f"{error} {advice}") from error
    is_text = table.declared.get(name) == "text" and len(column.levels or ()) > FEW
    if is_text and table.is_numeric(name):
        table.warnings.append(
            f"{name!r} holds digits, but the file declares it as text, so it is read as "
            "categories. To use it as measurements, save it with a numeric type."
        )
    why = identifiers.why_useless(column, used)
    # The scores of a published table are known for the columns that it has always had.
    if why in (PHRASES, OWN_STRINGS) and source.path:
        if (found := identifiers.what_strings_are(column, used)) == "text":
            return read_text(table, name)
        why = {"category": None, None: OWN_STRINGS}.get(found, f"identifier: it holds {found}")
    if why and name not in source.keep:
        has_words = why == PHRASES or any(" " in level for level in (column.levels or [])[:20])
        is_wordy = has_words and len(column.levels or ()) > FEW
        return f"{why}. {HOW_TO_KEEP}" + f" {HOW_TO_USE_TEXT}" * is_wordy
    remark_on_spellings(table, column)
    if column.is_date:
        order = f", {column.date_order}" if column.date_order else ""
        table.notes.append(f"{name!r} holds dates{order}, and is used as a number of days.")
    has_units = column.holds_amounts and re.search(r"[^-+\d., ]", "".join(column.levels or ()))
    if has_units and table.declared.get(name) != "category":
        table.warnings.append(
            f"{name!r} is read as categories, since its numbers carry a unit or a sign. "
            "Remove those from the cells to use them as numbers."
        )
    if name not in source.keep and not table.holds_times(name) and may_be_identifier(column, used):
        table.warnings.append(
            f"{name!r} holds long whole numbers that never repeat. If it is an identifier, "
            + HOW_TO_DROP
        )
    return column


def _read_baseline(table: Table, name: str, is_categorical: bool, used: NDArray) -> Column:
    column = (read_category if is_categorical else read_feature)(table, name)
    n_values = len(np.unique(column.values[used]))
    if column.is_date or n_values < 2 or len(column.levels or ()) > MAX_BASELINE_LEVELS:
        raise QbenchError(
            f"{table.path}: the baseline {name!r} is not a score. Name a column of numbers "
            f"without units, or of 2 to {MAX_BASELINE_LEVELS} categories."
        )
    return column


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
