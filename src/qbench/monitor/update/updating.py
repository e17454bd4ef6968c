"""From new labelled rows to the next version of a saved model."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.calibrators import CalibrationWarning
from qbench.data.cells import Cell
from qbench.data.dataset import LEFT_OUT
from qbench.data.description import Description
from qbench.data.rows import Rows
from qbench.grouping.codes import joined
from qbench.monitor.new_data import REPEATED, NewData, copies_among, equal_rows
from qbench.monitor.update.choice import N_FOLDS, choose, cross_validate, recalibrated
from qbench.monitor.update.retraining import retrain, with_new_values
from qbench.saved import versions
from qbench.saved.copies import copy_model
from qbench.saved.model import SavedModel
from qbench.saved.spec import Origin, Update
from qbench.saved.versions import KEEP, METHODS, RETRAIN
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.verdicts.wording.words import counted

FEWEST_EVENTS = 10
# With fewer, not even a difference in every group is significant.
FEWEST_GROUPS = 6
# With fewer, a risk that has risen by half is missed more often than not.
FEW_EVENTS = 50


@dataclass(frozen=True, repr=False)
class Updated:
    """What `update` has found and done.

    Attributes
    ----------
    method : {"keep", "intercept", "slope", "retrain"}
        The simplest way that is not shown to be worse.
    version : int
        The version to use. If the model is kept, there is no new one.
    folder : Path
        That version's files.
    table : DataFrame
        Each way's cross-validated `log_loss` and `brier`, and the adjusted `pvalue` of the claim
        that a less simple way is better.
    sentences : list of str
        The result in words, and its limits.
    """

    method: str
    version: int
    folder: Path
    table: pd.DataFrame
    sentences: list[str]

    def lines(self) -> list[str]:
        """Return the text, with one paragraph or row of the table on each line."""
        shown = self.table.rename(METHODS).set_axis(["Log-loss", "Brier", "Worse? (p)"], axis=1)
        rows = shown.to_string(float_format="{:.4f}".format, na_rep="-").splitlines()
        return [self.sentences[0], "", *(f"  {row}" for row in rows), "", *self.sentences[1:]]

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def update(
    model: SavedModel, calibrator: str, origin: Origin, new: NewData, may_retrain: bool, group: bool
) -> Updated:
    used = [entry for entry in model.spec.calibrators if entry.name == calibrator]
    changes = {"calibrator": calibrator, "calibrators": used, "origin": origin}
    spec = model.spec.model_copy(update=changes)
    _require_labels(new, spec.description)
    model, key = replace(model, spec=spec), new.key(spec.description)
    for done in (each for each in spec.updates if each.rows_key == key):
        said = f"These rows have made version {done.version} already, so nothing changes."
        return _result(done, spec.version, model.folder, [said])
    rows, notes = _fresh_rows(model, new, group)
    proba = model.predict_proba(rows.X, calibrator)

    if may_retrain:
        everything = _joined([model.rows, *model.later_rows, rows])
        everything, description = with_new_values(everything, spec.description)
        places, numbers = np.arange(len(everything))[-len(rows) :], iter(range(1, N_FOLDS + 1))

    def retrained(out: NDArray) -> NDArray:
        progress.step(f"Training {spec.model} again: fold {next(numbers)} of {N_FOLDS}")
        others = everything[np.delete(np.arange(len(everything)), places[out])]
        with progress.collected():
            fitted = retrain(model, others, description, is_final=False)
            return fitted.before_update(everything.X[places[out]], calibrator)

    with warnings.catch_warnings():
        # The notes name a class without rows.
        warnings.simplefilter("ignore", CalibrationWarning)
        found, folds = cross_validate(proba, rows, retrained if may_retrain else None)
        method, trials = choose(found, folds, rows)
        fitted = recalibrated(method, proba, rows)
    counts = np.bincount(rows.y, minlength=proba.shape[1]).tolist()
    done = Update(version=0, method=method, class_counts=counts, rows_key=key, trials=trials)
    if method == KEEP:
        said = f"Keep version {spec.version} of {spec.model}: no update is shown to be better. "
        said += "Nothing is saved, so give these rows again with the next ones."
        return _result(done, spec.version, model.folder, [said, *notes])

    arrays = {"held_out_y": rows.y, "held_out_proba": found[method]}
    if rows.sample_weight is not None:
        arrays["held_out_weight"] = rows.sample_weight
    if method == RETRAIN:
        progress.step(f"Training {spec.model} again on all {len(everything):,} rows")
        write: Callable = retrain(model, everything, description, is_final=True).save
    else:
        # Two such maps in a row are one map of the same kind.
        slope, intercepts = spec.adjustment or (1.0, 0.0)
        intercepts = fitted.slope_ * np.asarray(intercepts) + fitted.intercepts_
        done = done.model_copy(update={"adjustment": (fitted.slope_ * slope, intercepts.tolist())})
        arrays |= _joined([*model.later_rows, rows]).arrays()
        write = partial(copy_model, model.folder, calibrator=calibrator, without_rows=False)
    folder, version = versions.add_version(spec, model.folder, done, arrays, write)
    said = (
        f"Recommended: {METHODS[method].lower()}, the simplest way that is not shown to be worse. "
        f"That is version {version} of {spec.model}, which qbench uses from now on. It holds the "
        f"old and the new rows, in {folder}. For the earlier one, give --version {spec.version}."
    )
    return _result(done, version, folder, [said, *notes])


def _result(done: Update, version: int, folder: Path, sentences: list[str]) -> Updated:
    table = pd.DataFrame({name: dict(trial) for name, trial in done.trials.items()}, dtype=float)
    lead = f"Cross-validated on {counted(sum(done.class_counts), 'new row')}. Lower is better."
    return Updated(done.method, version, folder, table.T, [lead, *sentences])


def _require_labels(new: NewData, description: Description) -> None:
    if new.y is None:
        raise QbenchError("The new rows have no labels. Name their column with --target.")
    if (name := description.get("weights")) and new.sample_weight is None:
        raise QbenchError(
            f"The study has sampling weights, so the new rows need the column {name!r} too. If "
            "they are a simple random sample, fill it with 1."
        )


def _fresh_rows(model: SavedModel, new: NewData, group: bool) -> tuple[Rows, list[str]]:
    """The labelled rows that the model has not seen, and notes on them."""
    assert new.y is not None
    description = model.spec.description
    is_seen, by_chance = equal_rows(new.X, model)
    can_tell = by_chance <= REPEATED or is_seen.mean() > by_chance + REPEATED
    is_seen &= new.is_labelled & can_tell
    used = new.is_labelled & ~is_seen
    left_out = f"Left out, since the model has seen them: {counted(is_seen.sum(), 'row')}."
    counts = np.bincount(new.y[used], minlength=len(description["classes"]))
    if (n_events := counts.sum() - counts.max()) < FEWEST_EVENTS:
        problem = (
            f"An update needs at least {FEWEST_EVENTS} new labelled rows outside the largest "
            f"class, and there are {n_events} among {counts.sum():,}. Collect more rows."
        )
        raise QbenchError(" ".join([problem, *[left_out] * bool(is_seen.any()), *new.notes]))
    groups = np.arange(used.sum())
    if group:
        groups = copies_among(new, used, description) if new.groups is None else new.groups[used]
    if (groups := joined(groups)).max() + 1 < FEWEST_GROUPS:
        raise QbenchError(
            f"The new rows form {counted(groups.max() + 1, 'group')}, and a comparison needs "
            f"{FEWEST_GROUPS}. To update the model for these very groups, as for one new centre, "
            "give --no-group."
        )
    X = new.X[used]
    for i, (name, levels) in enumerate(description["columns"].items()):
        # An unseen category keeps its name, so that training again can learn it, also later.
        if levels is not None and (is_new := (codes := new.values[used, i]) >= len(levels)).any():
            X = X.astype(object)
            for row in np.flatnonzero(is_new):
                X[row, i] = Cell(len(levels), new.levels[name][int(codes[row])])
    weights = None if new.sample_weight is None else new.sample_weight[used]
    absent = [repr(c) for c, n in zip(description["classes"], counts, strict=True) if not n]
    notes = {
        left_out: is_seen.any(),
        "Equal rows are so common that qbench cannot tell which ones the model has seen. The "
        "file must hold only new rows.": not can_tell,
        "Rows without a known label are left out. If one outcome is known sooner, the update is "
        "biased.": (new.y == LEFT_OUT).any(),
        f"No new row has {', '.join(absent)}, so an update makes that less probable.": absent,
        f"With {n_events} rows outside the largest class, only a large change can be "
        "shown.": n_events < FEW_EVENTS,
    }
    said = [*new.notes, *(note for note, applies in notes.items() if applies)]
    return Rows(X, new.y[used], groups, weights), [f"Note: {note}" for note in said]


def _joined(batches: list[Rows]) -> Rows:
    """The batches share no group, and each has weights in its own unit."""
    groups, weights = [np.arange(0)], []
    for rows in batches:
        own = np.arange(len(rows)) if rows.groups is None else joined(rows.groups)
        groups.append(own + groups[-1].max(initial=-1) + 1)
        weights.append(np.ones(len(rows)) if rows.sample_weight is None else rows.sample_weight)
    is_weighted = any(rows.sample_weight is not None for rows in batches)
    return Rows(
        np.concatenate([rows.X for rows in batches]),
        np.concatenate([rows.y for rows in batches]),
        np.concatenate(groups),
        np.concatenate([own / own.mean() for own in weights]) if is_weighted else None,
    )
