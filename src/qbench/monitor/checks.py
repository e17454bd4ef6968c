"""Run the three checks on a saved model: its columns, its predictions, and its scores."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.data.cells import numbers_of
from qbench.data.dataset import LEFT_OUT
from qbench.data.description import Description
from qbench.metrics.comparison import LEVEL
from qbench.monitor import words
from qbench.monitor.columns import Change, Sample, compare_columns
from qbench.monitor.labelled import check_labelled
from qbench.monitor.new_data import REPEATED, NewData, equal_rows
from qbench.monitor.predictions import check_predictions
from qbench.monitor.result import Monitoring
from qbench.saved.model import SavedModel
from qbench.saved.spec import Origin, group_size
from qbench.verdicts.options import RAW
from qbench.verdicts.wording.words import counted

# With fewer rows on either side, even a large move is often missed.
FEW = 30


def check(model: SavedModel, calibrator: str, origin: Origin, new: NewData) -> Monitoring:
    description, classes = model.spec.description, model.spec.description["classes"]
    # Only the rows with the most columns and strings serve all members.
    own = (each.rows for each in model.members or [model])
    rows = max(own, key=lambda rows: (rows.X.shape[1:], rows.X.dtype == object, len(rows)))
    training = Sample.drawn(rows.X, origin.group_size, rows.groups, rows.sample_weight)
    size = origin.group_size if new.groups is None else group_size(new.groups)
    proba = model.predict_proba(new.X, calibrator)
    sample, values, predicted = (
        Sample.drawn(each, size, new.groups, new.sample_weight)
        for each in (new.X, new.values, proba)
    )
    columns = _check_columns(description, training, values, new.levels)
    predictions = check_predictions(model, calibrator, training, sample, predicted.values)
    is_seen, by_chance = equal_rows(new.X, model)
    is_seen &= is_seen.mean() > by_chance + REPEATED
    if model.spec.updates:
        origin = origin.model_copy(update={"miscalibrated": []})
        # Where equal rows are common, only the whole file shows that it made an update.
        if new.key(description) in {update.rows_key for update in model.spec.updates}:
            is_seen |= new.is_labelled
    labelled, notes = check_labelled(new, ~is_seen, proba, description, origin, calibrator)

    unit = "row" if columns else "image"
    how = "with no calibrator" if calibrator == RAW else f"calibrated by {calibrator}"
    event = classes[origin.positive] if len(classes) == 2 else None
    sentences = {
        "rows": f"{counted(len(new.X), f'new {unit}')} against the "
        f"{len(rows):,} that {model.spec.title} was made on, {how}.",
        "columns": words.describe_columns(columns, _can_be_tested(training, sample)),
        "predictions": words.describe_predictions(predictions, event),
        "labelled": (
            words.describe_labelled(labelled, event) if labelled else _why_unscored(new, origin)
        ),
    }
    return Monitoring(
        drifted=[column["name"] for column in columns if column["drifted"]],
        model=model.spec.model,
        calibrator=calibrator,
        version=model.spec.version,
        n_rows=len(new.X),
        n_training_rows=len(rows),
        columns=columns,
        predictions=predictions,
        labelled=labelled,
        sentences=sentences,
        notes=new.notes
        + _notes(training, rows.sample_weight is not None, new, is_seen, origin)
        + notes,
    )


def _can_be_tested(training: Sample, new: Sample) -> bool:
    """Whether a column would be named if all of its new values lay above all of the old."""
    has_groups = training.groups is not None or new.groups is not None
    n_old, n_new = (
        math.ceil(len(each.values) / (1 if has_groups else each.group_size))
        for each in (training, new)
    )
    n_ways = math.comb(n_old + min(n_new, FEW), min(n_new, FEW))
    return n_ways * LEVEL >= 2 * training.values.shape[1]


def _check_columns(
    description: Description, before: Sample, now: Sample, levels: dict[str, list[str]]
) -> list[dict[str, Any]]:
    known = description["columns"]
    before = replace(before, values=numbers_of(before.values, len(known)))
    found, columns = compare_columns(before, now, [name in levels for name in known]), []
    for i, (name, changes) in enumerate(zip(known, found, strict=True)):
        kind = "date" if name in description["dates"] else "number"
        kind = "text" if name in description.get("texts", ()) else kind
        samples = before.values[:, i], now.values[:, i]
        own = levels.get(name, [])
        entry = _column("category" if own else kind, changes, *samples, own, len(known[name] or ()))
        columns.append({"name": name} | entry)
    return sorted(columns, key=lambda column: (not column["drifted"], -column["size"]))


def _column(
    kind: str, changes: list[Change], old: NDArray, new: NDArray, levels: list[str], n_known: int
) -> dict[str, Any]:
    ranked = sorted(changes, key=lambda change: -change.size)
    shown = [change for change in ranked if change.is_shown] or ranked[:1]
    parts = [words.describe_change(change, kind, levels) for change in shown]
    before, now = _summary(old, kind), _summary(new, kind)
    if any(change.kind == "at_most" for change in shown) and before["median"] != now["median"]:
        parts.insert(0, words.describe_medians(before["median"], now["median"], kind))
    unseen = np.bincount(new[new >= n_known].astype(int) - n_known) if levels else np.zeros(0)
    new_levels = [levels[n_known + i] for i in np.argsort(-unseen, kind="stable")]
    if new_levels:
        parts.append(words.describe_unseen(new_levels, unseen.sum() / len(new)))
    for summary in (before, now) if kind == "date" else ():
        summary |= {
            k: words.as_date(v) for k, v in summary.items() if k != "missing" and v is not None
        }
    size = shown[0].size if shown else 0.0
    return {
        "kind": kind,
        "drifted": any(change.is_shown for change in changes),
        "size": size,
        "magnitude": words.size_in_words(size),
        "change": "; ".join(parts) or "none",
        "pvalue": min((change.pvalue for change in changes), default=1.0),
        "before": before,
        "now": now,
        "new_levels": new_levels,
    }


def _summary(values: NDArray, kind: str) -> dict[str, Any]:
    filled = values[~np.isnan(values)]
    summary: dict[str, Any] = {"missing": (len(values) - len(filled)) / len(values)}
    if kind != "category":
        quantiles = np.quantile(filled, [0.1, 0.5, 0.9]).tolist() if len(filled) else [None] * 3
        summary |= zip(("p10", "median", "p90"), quantiles, strict=True)
    return summary


def _why_unscored(new: NewData, origin: Origin) -> str:
    if new.y is not None and (new.y == LEFT_OUT).all():
        return "No row has a known label, so calibration is not checked."
    if new.y is not None:
        return "All labelled rows are training rows, so calibration is not checked."
    if new.X.ndim > 2:
        return "To check calibration, give one folder for each class, or an .npz with labels `y`."
    if origin.target:
        return f"To check calibration, add the column {origin.target!r}, filled in where known."
    return "To check calibration, name the column of true classes with --target."


def _notes(
    training: Sample, is_weighted: bool, new: NewData, is_seen: NDArray, origin: Origin
) -> list[str]:
    grouped = f"The tests use all rows, and allow for rows of one {origin.group!r} being alike."
    if new.groups is None:
        grouped += " The new rows lack that column, and are taken to have groups as large."
    weighted = "The new rows are drawn and scored by their own weights."
    if new.sample_weight is None:
        weighted = "The new rows have no weights, and count as a simple random sample."
    n_drawn = len(training.values)
    notes = {
        grouped: origin.group_size > 1 and origin.group,
        f"The study has sampling weights, so the tests use {n_drawn:,} training rows that are "
        f"drawn by them. {weighted}": is_weighted,
        "With so few rows, even a large move may not be shown.": min(n_drawn, len(new.X)) < FEW,
        f"{is_seen.mean():.0%} of the new rows equal a training row. They are not scored, since "
        "the model has seen their labels. Their predictions may seem to have moved.": is_seen.any(),
    }
    return [note for note, applies in notes.items() if applies]
