"""Fit a saved model again on more rows, with the settings that it has."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qbench.data.cells import numbers_of, strings_of
from qbench.data.description import Description
from qbench.data.rows import Rows
from qbench.monitor.update.choice import N_FOLDS, draw_folds
from qbench.saved.copies import copy_files
from qbench.saved.fits import StoredFit, save_fit
from qbench.saved.model import SavedModel, fit_calibrators
from qbench.saved.spec import BACKBONE, CODE, INNER, MEMBERS, SPEC, ModelRecord
from qbench.study.training.fitting import Arrays, Fitted, Sample
from qbench.study.training.folds import subsample
from qbench.support.own_code import is_stored


@dataclass(frozen=True)
class Retrained(SavedModel):
    """It is in memory, and `folder` is the earlier version's. `fits` has its own fit first."""

    fits: list[tuple[Fitted | None, Arrays]]
    held_out: Arrays

    @cached_property
    def inner_fits(self) -> list[Fitted | None]:
        return [fitted for fitted, _ in self.fits[1:]]

    @cached_property
    def training_rows(self) -> NDArray:
        if self.members:
            return max((member.training_rows for member in self.members), key=len)
        return numbers_of(self.fits[0][1]["X"], len(self.spec.description["columns"]))

    def save(self, out: Path) -> list[Path]:
        record = ModelRecord.read(self.folder / SPEC)
        unchanged = [name for name in record.files if Path(name).parts[0] in (CODE, BACKBONE)]
        save = partial(save_fit, as_pickle=is_stored(self.spec.estimator))
        written = copy_files(self.folder, out, unchanged)
        written += save(out, self.fitted, self.fits[0][1] | self.held_out, self.calibrators)
        for j, fit in enumerate(self.fits[1:]):
            written += save(out / INNER / str(j), *fit, {})
        for member in self.members:
            assert isinstance(member, Retrained)
            written += member.save(out / MEMBERS / member.spec.model)
        record.spec = self.spec
        record.write(out / SPEC, written)
        return [*written, out / SPEC]


def retrain(model: SavedModel, rows: Rows, description: Description, is_final: bool) -> Retrained:
    """`description` is that of `rows`. The inner fits serve a calibrator, and the final model."""
    assert rows.groups is not None
    stops_early = any(each.has_validation_rows for each in model.members or [model])
    n_splits = 1 if stops_early else model.spec.n_inner_fits or N_FOLDS
    folds = draw_folds(rows.y, rows.groups, n_splits if n_splits > 1 else N_FOLDS)
    is_needed = is_final or stops_early or model.spec.calibrators
    held = [np.flatnonzero(folds == j) for j in range(n_splits if is_needed else 0)]
    return _fit(model, rows, description, [each for each in held if len(each)])


def _fit(model: SavedModel, rows: Rows, description: Description, held: list[NDArray]) -> Retrained:
    counts = np.bincount(rows.y, minlength=len(description["classes"])).tolist()
    changes = {"n_rows": len(rows), "class_counts": counts, "n_official_test": 0}
    changes |= {"columns": description["columns"], "ranges": description["ranges"]}
    spec = model.spec.model_copy(update={"description": model.spec.description | changes})
    members = [_fit(member, rows, description, held) for member in model.members]
    fits: list[tuple[Fitted | None, Arrays]] = [(None, {})]
    if not members:
        before, described = Sample.from_arrays(model.stored_arrays()), model.spec.description
        n_had = described["n_rows"] - described["n_official_test"]
        is_limited = len(before.train) + len(before.validation) < n_had
        everyone, nobody = np.arange(len(rows)), np.arange(0)

        def fit(left_out: NDArray, validation: NDArray) -> tuple[Fitted, Arrays]:
            limit = len(before.train) if is_limited else None
            train = subsample(np.delete(everyone, left_out), rows.y, limit, 0)
            arrays = Sample(rows[train], rows[validation]).arrays()
            return StoredFit(spec, model.folder, model.folder).fit_again(arrays), arrays

        if len(before.validation):
            fits = [fit(held[0], held[0])]
        else:
            fits = [fit(left_out, nobody) for left_out in (nobody, *held)]
    spec = spec.model_copy(update={"n_inner_fits": len(held) if members else len(fits) - 1})
    new = Retrained(spec, model.folder, fits[0][0], members, {}, fits, {})
    if not held:
        return new
    proba = np.concatenate([new.predict_by_fit(rows.X[own], j) for j, own in enumerate(held)])
    tested = rows[np.concatenate(held)]
    parts = {"y": tested.y, "proba": proba, "groups": tested.groups, "weight": tested.sample_weight}
    held_out = {f"held_out_{name}": own for name, own in parts.items() if own is not None}
    calibrators = fit_calibrators(spec, held_out, model.folder)
    return replace(new, calibrators=calibrators, held_out=held_out)


def with_new_values(rows: Rows, description: Description) -> tuple[Rows, Description]:
    """Give each unseen category a code of its own, and widen the ranges."""
    X, columns, ranges = rows.X.copy(), dict(description["columns"]), dict(description["ranges"])
    for i, (name, levels) in enumerate(description["columns"].items()):
        values = numbers_of(X[:, [i]])[:, 0]
        if levels is not None and (is_new := values == len(levels)).any():
            names, codes = np.unique(strings_of(X[is_new, i]), return_inverse=True)
            X[is_new, i], columns[name] = codes + float(len(levels)), [*levels, *names]
        elif name in ranges:
            values = np.append(values, ranges[name])
            ranges[name] = [float(np.nanmin(values)), float(np.nanmax(values))]
    if not (description.get("texts") or description.get("frame_types")):
        X = numbers_of(X)
    return replace(rows, X=X), {**description, "columns": columns, "ranges": ranges}
