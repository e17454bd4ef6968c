"""The shift job: predict shifted and foreign inputs with the models that the study tested.

No model and no calibrator learns from such an input.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.images.backbones.embedding import embed_images, load_backbone
from qbench.data.images.own import open_new_images
from qbench.data.images.pixels import Images
from qbench.data.shifts import made_alike, shift_images, shift_rows
from qbench.metrics.inputs import resampled_groups
from qbench.metrics.predictions import Predictions
from qbench.metrics.weights import normalised
from qbench.metrics.weights import part as weights_of
from qbench.study.config.settings import SHIFTS, Shift
from qbench.study.plan.keys import derive_seed, make_key, step_version
from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.cells import CellResult, read_cell
from qbench.study.results.predictions import FoldPredictions, Part
from qbench.study.results.records import Record, ShiftRecord
from qbench.study.steps.preparing.preprocess import open_images
from qbench.study.training.calibration import recalibrate
from qbench.study.training.folds import Fold, subsample
from qbench.study.training.trainer import Trainer
from qbench.support import progress
from qbench.support.errors import describe
from qbench.support.files import atomic
from qbench.verdicts.assessing.under_shift import score_foreign, score_shifted
from qbench.verdicts.options import RAW
from qbench.verdicts.scoring import without_nan

# Two of the conditions, which are a kind of shift and its strength.
CLEAN, FOREIGN = ("clean", 0.0), ("foreign", 1.0)
NO_LABEL = -1
# A network that was trained on a GPU may predict on a CPU here.
LARGEST_CHANGE = 0.01
REFUSES = (
    "it refuses the changed rows. A pipeline that gets your own frame needs an imputer for the "
    "shift `missing`."
)


class _Outputs(NamedTuple):
    """Of one fold's model, for all of the fold's inputs."""

    proba: NDArray
    by_inner_fit: list[NDArray]
    density: NDArray | float = np.nan


def shift(plan: DatasetPlan, files: JobFiles) -> None:
    cells = {m: read_cell(tasks, files) for m, tasks in plan.cells.items() if m != plan.baseline}
    # An ensemble comes after its members.
    order = sorted(cells, key=lambda model: model not in plan.trained_models)
    finished = {model: cells[model] for model in order if cells[model].status == "ok"}
    path, table = files[plan.shift_record], files[plan.shift_table]
    if not finished:
        table.touch()
        return Record(key=plan.shift_key, status="skipped", reason="No model finished.").write(path)

    job = _Job(plan, files, finished)
    predictions = job.predict()
    with atomic(table) as temporary:
        predictions.to_parquet(temporary, index=False)
    scores, foreign = job.score(predictions)
    warnings = list(dict.fromkeys(job.warnings))
    record = ShiftRecord(key=plan.shift_key, scores=scores, foreign=foreign, warnings=warnings)
    record.write(path, [table])


class _Job:
    def __init__(self, plan: DatasetPlan, files: JobFiles, cells: dict[str, CellResult]) -> None:
        assert plan.shift is not None
        self._plan, self._files, self._cells = plan, files, cells
        self._seed, self.warnings = derive_seed(plan.splits[0].seed, "shift"), list[str]()
        self._folds: list[list[Fold]] = []
        self._unable = set[str]()
        for task in max((cell.tasks for cell in cells.values()), key=len):
            trainer = Trainer(task, files)
            self._folds.append(trainer.folds)
        self._data = trainer.data_for(cell.tasks[0] for cell in cells.values())
        tested = (np.sort(np.concatenate([f.test for f in folds])) for folds in self._folds)
        y, limit = self._data.y, plan.shift.max_rows
        self._samples = [subsample(rows, y, limit, self._seed) for rows in tested]
        self._rows = np.unique(np.concatenate(self._samples))
        self._inputs = dict(self._shifted_inputs(plan.shift))

    def _shifted_inputs(self, asked: Shift) -> Iterator[tuple[tuple[str, float], NDArray]]:
        """For each condition, in the form that the models take."""
        plan, data, rows, seed = self._plan, self._data, self._rows, self._seed
        source, foreign = plan.data.source, plan.foreign
        conditions = list(product(asked.kinds or SHIFTS[source.kind], asked.strengths))
        yield CLEAN, data.X[rows]
        if source.kind == "table":
            yield from ((each, shift_rows(data, rows, *each, seed)) for each in conditions)
            return
        own = open_images(source)[1].select(rows)
        for kind, strength in conditions:
            images, label = shift_images(own, kind, strength, seed), f"{kind} {strength:g}"
            yield (kind, strength), self._as_input(images, label, rows.tolist(), kind, strength)
        if foreign is None:
            return
        download = foreign.needs_download and Record.read(self._files[foreign.download_record])
        if download and download.reason:
            self.warnings.append(f"There are no foreign images: {download.reason}")
            return
        other = foreign.source
        images = open_new_images(other.file) if other.file else open_images(other)[1]
        chosen = np.random.default_rng(seed).permutation(len(images))[: asked.max_rows]
        alike = made_alike(images.select(np.sort(chosen)), own)
        yield FOREIGN, self._as_input(alike, "foreign", foreign.key, len(chosen), rows.tolist())

    def _as_input(self, images: Images, label: str, *made_from: object) -> NDArray:
        """A backbone's features are kept, so that a change of the models computes none."""
        if (used := self._data.backbone) is None:
            return images.stack(self._data.X.shape[1:])
        revision, first_token = used["revision"], used.get("first_token", False)
        key = make_key(revision, first_token, self._seed, made_from, step_version("shift"))
        backbone = load_backbone(used["name"], revision, offline=True, first_token=first_token)
        cache = self._files[self._plan.data.record].with_name("shifted") / key
        return embed_images(backbone, images, f"{self._plan.name}, {label}", cache)

    def predict(self) -> pd.DataFrame:
        folds = ((repeat, fold) for repeat, own in enumerate(self._folds) for fold in own)
        table = pd.concat([part for each in folds for part in self._predict_fold(*each)])
        return table[~table["model"].isin(self._unable)].reset_index(drop=True)

    def _predict_fold(self, repeat: int, fold: Fold) -> Iterator[pd.DataFrame]:
        labels, X = self._inputs_of(repeat, fold)
        outputs: dict[str, _Outputs] = {}
        for model, cell in self._cells.items():
            if repeat >= len(cell.runs) or not len(X) or model in self._unable:
                continue
            stored = cell.folds(repeat)[fold.index]
            if cell.tasks[repeat].recipe.is_ensemble:
                weights = cell.runs[repeat].folds[fold.index].setting
                if lacking := self._unable & weights.keys():
                    self._leave_out(model, f"it needs {min(lacking)}.")
                    continue
                outputs[model] = _average(outputs, weights, len(stored.by_inner_fit))
            else:
                try:
                    outputs[model] = self._predict(cell, repeat, fold, X)
                except ValueError as error:
                    if self._unable | {model} >= self._cells.keys() & {*self._plan.trained_models}:
                        raise
                    # Only the log gets the error, which may quote a row.
                    progress.step(f"{model}: {describe(error)}")
                    self._leave_out(model, REFUSES)
                    continue
            head = {"model": model, "calibrator": RAW, "repeat": repeat, "fold": fold.index}
            yield from self._recalibrate(pd.DataFrame({**head, **labels}), outputs[model], stored)
            progress.step(f"{cell.tasks[repeat].label}: shift in fold {fold.index + 1}")

    def _leave_out(self, model: str, why: str) -> None:
        self._unable.add(model)
        self.warnings.append(f"{model} is not scored under shift: {why}")

    def _inputs_of(self, repeat: int, fold: Fold) -> tuple[pd.DataFrame, NDArray]:
        """A fold predicts its own test rows, and its share of the foreign images."""
        rows, labels, parts = np.intersect1d(self._samples[repeat], fold.test), [], []
        for (kind, strength), X in self._inputs.items():
            places, own = np.searchsorted(self._rows, rows), {"row": rows, "y": self._data.y[rows]}
            if (kind, strength) == FOREIGN:
                places = np.arange(len(X))[fold.index :: len(self._folds[repeat])]
                own = {"row": places, "y": np.full(len(places), NO_LABEL)}
            labels.append(pd.DataFrame({"kind": kind, "strength": strength, **own}))
            parts.append(X[places])
        return pd.concat(labels, ignore_index=True), np.concatenate(parts)

    def _predict(self, cell: CellResult, repeat: int, fold: Fold, X: NDArray) -> _Outputs:
        task, run = cell.tasks[repeat], cell.runs[repeat]
        setting = run.folds[fold.index].setting
        trainer = Trainer(task, self._files, run.max_rows)
        last, *inner_fits = trainer.tested_fits(fold, setting, self._files.find(task.weights))
        proba = last.predict(X)
        has_inner = cell.has_inner_fits(repeat) and self._plan.calibrators
        by_fit = [fit.predict(X) for fit in inner_fits if has_inner] or [proba]
        return _Outputs(proba, by_fit, last.model.log_density(X))

    def _recalibrate(
        self, labels: pd.DataFrame, outputs: _Outputs, stored: FoldPredictions
    ) -> Iterator[pd.DataFrame]:
        clean = labels[labels["kind"] == CLEAN[0]]
        before = stored.test.proba[pd.Index(stored.test.rows).get_indexer(clean["row"])]
        if np.abs(outputs.proba[clean.index] - before).max(initial=0) > LARGEST_CHANGE:
            self.warnings.append(
                f"{labels['model'][0]} does not give its stored predictions again, so its scores "
                "under shift are of another fit. Give it a `random_state`, or train it again."
            )
        variants, moved = {RAW: outputs.proba}, replace(stored, by_inner_fit=outputs.by_inner_fit)
        for entry in self._plan.calibrators:
            variants[entry.name] = recalibrate(entry, moved, self._data.classes)[0]
        for name, proba in variants.items():
            columns = {f"p_{k}": column for k, column in enumerate(proba.T)}
            yield labels.assign(calibrator=name, log_density=outputs.density, **columns)

    def score(self, predictions: pd.DataFrame) -> tuple[list[dict], list[dict]]:
        """Score each repeat on its pooled rows, and average."""
        shifted, foreign, groups = [], [], self._data.groups
        for repeat, own in predictions.groupby("repeat"):
            rows = self._samples[repeat]
            units = resampled_groups(None if groups is None else groups[rows], len(rows))
            weights = normalised(weights_of(self._data.sample_weight, rows))
            same = partial(Predictions, seed=self._seed, groups=units, sample_weight=weights)
            for (model, calibrator), variant in own.groupby(["model", "calibrator"], sort=False):
                names = {"model": model, "calibrator": calibrator}
                parts = {
                    condition: part.sort_values("row")
                    for condition, part in variant.groupby(["kind", "strength"], sort=False)
                }
                if (others := parts.pop(FOREIGN, None)) is not None and calibrator == RAW:
                    _, y, proba, _ = Part.whole(both := pd.concat([parts[CLEAN], others]))
                    density = both["log_density"].to_numpy()
                    known = None if np.isnan(density).any() else density
                    foreign.append({"model": model} | score_foreign(y != NO_LABEL, proba, known))
                for (kind, strength), part in parts.items():
                    tested = same(self._data.y[rows], Part.whole(part).proba)
                    scores = score_shifted(tested, self._plan.scoring)
                    shifted.append(names | {"kind": kind, "strength": strength} | scores)
        keys = ["model", "calibrator", "kind", "strength"]
        return _mean_over_repeats(shifted, keys), _mean_over_repeats(foreign, keys[:1])


def _average(outputs: dict[str, _Outputs], weights: dict[str, float], n_fits: int) -> _Outputs:
    """An ensemble's. A member with a single fit goes into each of its `n_fits` inner fits."""
    members = [outputs[name] for name in weights]
    inner = [[m.by_inner_fit[j % len(m.by_inner_fit)] for m in members] for j in range(n_fits)]
    proba, *by_fit = np.average([[m.proba for m in members], *inner], 1, list(weights.values()))
    return _Outputs(proba, by_fit)


def _mean_over_repeats(rows: list[dict[str, Any]], keys: list[str]) -> list[dict[str, Any]]:
    if not rows:
        return []
    means = pd.DataFrame(rows).groupby(keys, sort=False).mean(skipna=False)
    names = means.index.to_frame().to_dict("records")
    scores = map(without_nan, means.to_dict("records"))
    return [own | row for own, row in zip(names, scores, strict=True)]
