"""The finalize job: the fit that the study tested, on all rows. There is no new search."""

import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.data.description import for_all
from qbench.saved.fits import save_fit
from qbench.saved.model import fit_calibrators
from qbench.saved.spec import (
    BACKBONE,
    CODE,
    INNER,
    MEMBERS,
    NETWORK,
    PICKLED,
    SPEC,
    VERSIONS,
    ModelRecord,
    Origin,
    Spec,
)
from qbench.study.config.settings import Calibrator
from qbench.study.migration.keys import saved_model_keys
from qbench.study.plan.keys import make_key
from qbench.study.plan.tasks import CellTask, DatasetPlan, JobFiles
from qbench.study.results.cells import CellResult, gather_evidence, read_cell
from qbench.study.results.predictions import Part
from qbench.study.results.records import ScoresRecord
from qbench.study.results.software import installed_versions
from qbench.study.training.fitting import Arrays, Fitted
from qbench.study.training.trainer import Trainer
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import atomic, free_name
from qbench.support.own_code import is_stored, own_files, split_file_form
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.options import RAW, built_in_metrics

EARLIER_MODELS = "earlier-models"


def model_key(plan: DatasetPlan, model: str, evidence: Evidence) -> str:
    calibration, stakes = (plan.calibrators, evidence.chosen(model)[1]), (plan.positive, plan.costs)
    return make_key(plan.cells[model][0].key, calibration, stakes, _parts(plan, model, evidence))


def _parts(plan: DatasetPlan, model: str, evidence: Evidence) -> list[Any]:
    """What a final model depends on besides its settings: code, weights, and cuts for time."""
    weights = [evidence.ensembles[model]] if model in evidence.ensembles else []
    cuts = [key for name, key in evidence.cuts.items() if name == model or weights]
    return [*plan.saved_model_code, *weights, *cuts]


def is_saved(plan: DatasetPlan, model: str, evidence: Evidence, folder: Path) -> bool:
    record = ModelRecord.find(folder / SPEC)
    if record is None or record.damaged(folder / SPEC):
        return False
    return is_current(record, plan, model, evidence)


def is_current(record: ModelRecord, plan: DatasetPlan, model: str, evidence: Evidence) -> bool:
    origin = record.spec.origin
    if record.spec.costs and origin and origin.positive != evidence.positive:
        return False  # the study has been scored again, and its decisions are for the other class
    calibrators = evidence.chosen(model)[1], record.spec.calibrator
    earlier = saved_model_keys(plan, model, *calibrators, _parts(plan, model, evidence))
    return record.key in (model_key(plan, model, evidence), *earlier)


@dataclass(frozen=True)
class _Final:
    """A model before it is saved. `fits` has its own fit with its rows, then any inner ones."""

    spec: Spec
    held_out: Part
    fits: list[tuple[Fitted | None, Arrays]]
    members: list["_Final"]
    backbone: Path | None = None
    groups: NDArray | None = None


def finalize(plan: DatasetPlan, model: str, files: JobFiles) -> None:
    scored = ScoresRecord.read(files[plan.record])
    evidence = gather_evidence(scored, plan.scoring)
    if evidence is None or model not in evidence.assessed:
        raise QbenchError(f"{model} has no result on {plan.name}, so it has no final model.")
    folder = files[plan.model_folder(model) / SPEC].parent
    if is_saved(plan, model, evidence, folder):
        return
    if weights := evidence.ensembles.get(model):
        members = [_train(plan, name, files) for name in weights]
        final = _combine(plan.cells[model][0], members, weights)
    else:
        final = _train(plan, model, files)
    own = {"origin": Origin.of(plan, model, evidence, files), "costs": scored.costs}
    final = replace(final, spec=final.spec.model_copy(update=own))
    key = model_key(plan, model, evidence)
    _keep_earlier(folder, key)
    keys = {"key": key, "data_key": plan.data.key}
    _save(final, folder, keys, plan.calibrators, evidence.chosen(model)[1])


def _keep_earlier(folder: Path, key: str) -> None:
    """The study cannot make a model of other data or settings again, and it may be in use."""
    records = map(ModelRecord.find, [folder / SPEC, *folder.glob(f"{VERSIONS}/*/{SPEC}")])
    if any(record and record.key != key for record in records):
        kept = free_name(folder.parents[2].joinpath(EARLIER_MODELS, *folder.parts[-2:]))
        kept.parent.mkdir(parents=True, exist_ok=True)
        folder.rename(kept)
        folder.mkdir()
        progress.announce(f"Note: the earlier model is kept, with its training rows, in {kept}")


def _best_fold(cell: CellResult) -> int:
    """Of the folds' chosen settings, find the one with the best inner score."""
    if (search := cell.tasks[0].search) is None:
        return 0
    # A time limit may have left no trial.
    if (trials := cell.trials(0)).empty or not trials["chosen"].any():
        return 0
    values = trials.query("chosen").set_index("fold")["value"]
    is_higher = built_in_metrics()[search.objective].better == "higher"
    return int(values.idxmax() if is_higher else values.idxmin())


def _train(plan: DatasetPlan, model: str, files: JobFiles) -> _Final:
    task = plan.cells[model][0]
    if (cell := read_cell([task], files)).status != "ok":
        raise QbenchError(f"{task.label} has no result any more. Run the study again.")
    trainer, index = Trainer(task, files, cell.runs[0].max_rows), _best_fold(cell)
    data, setting = trainer.data, cell.runs[0].folds[index].setting
    # The fold's number gives the seed under which the setting was tuned.
    fold = trainer.final_fold(index)
    trained = trainer.train_fold(fold, setting)
    trainer.clear_checkpoints()
    n_rows = len(trained.last.train)
    share = "all" if n_rows == len(fold.train) else f"{n_rows:,} of the"

    # The calibrators are applied as the study applied them.
    inner = trained.others if plan.calibrators and cell.has_inner_fits(0) else []
    note = f"Note: {model} is fitted on {share} {len(fold.train):,} rows"
    note += " of the first file, as it was tested." if len(fold.test) else "."
    if inner:
        fits_used = "a fit" if len(inner) == 1 else f"{len(inner)} fits"
        note += f" Its calibrators apply to {fits_used} on {len(inner[0].train):,} of them."
    progress.announce(note)
    spec = Spec(
        dataset=plan.name,
        model=model,
        estimator=task.recipe.estimator,
        arguments=trainer.arguments(fold, setting),
        encoding=trainer.encoding,
        max_indicators=trainer.max_indicators,
        calibrators=[],
        calibrator=RAW,
        description=data.describe(),
        versions=installed_versions(),
        n_inner_fits=len(inner),
    )
    fits = [
        (fit.model, trainer.raw_sample(fold, fit.train, fit.held_out.rows).arrays())
        for fit in (trained.last, *inner)
    ]
    backbone = files[task.backbone.weights] if task.backbone else None
    return _Final(spec, trained.held_out, list(fits), [], backbone, data.groups)


def _combine(task: CellTask, members: list[_Final], weights: dict[str, float]) -> _Final:
    # A member that is not refitted has predicted only the first inner split.
    sizes = {len(member.held_out.y) for member in members}
    parts = [member.held_out.first(min(sizes)) for member in members]
    proba = np.average([part.proba for part in parts], axis=0, weights=list(weights.values()))
    held_out = parts[0]._replace(proba=proba)
    n_inner = max(member.spec.n_inner_fits for member in members) if len(sizes) == 1 else 1
    own = {
        "model": task.model,
        "estimator": task.recipe.estimator,
        "arguments": task.recipe.params,
        "encoding": None,
        "description": for_all([member.spec.description for member in members]),
        "members": weights,
        "n_inner_fits": n_inner,
    }
    spec = members[0].spec.model_copy(update=own)
    return _Final(spec, held_out, [(None, {})], members, groups=members[0].groups)


def _save(
    final: _Final, folder: Path, keys: dict[str, Any], calibrators: list[Calibrator], default: str
) -> list[Path]:
    copies = {folder / BACKBONE: final.backbone} if final.backbone else {}

    def take_along(import_path: str) -> str:
        """Note a user's own files to be copied. Return the name by which the copy is imported."""
        for name, file in own_files(import_path).items():
            if not copies.setdefault(folder / CODE / name, file).samefile(file):
                raise QbenchError(f"Two of your source files are named {name}. Rename one.")
        found = split_file_form(import_path)
        return f"{found[0].name}:{found[1]}" if found else import_path

    entries = [
        entry.model_copy(update={"estimator": entry.estimator and take_along(entry.estimator)})
        for entry in calibrators
    ]
    changes = {"estimator": take_along(final.spec.estimator), "calibrators": entries}
    spec = final.spec.model_copy(update=changes | {"calibrator": default})
    for earlier in (SPEC, BACKBONE, NETWORK, PICKLED):
        (folder / earlier).unlink(missing_ok=True)
    for earlier in (INNER, MEMBERS):
        shutil.rmtree(folder / earlier, ignore_errors=True)
    for copy, source in copies.items():
        with atomic(copy) as temporary:
            shutil.copyfile(source, temporary)

    (fitted, rows), *inner = final.fits
    rows = rows | {"held_out_y": final.held_out.y, "held_out_proba": final.held_out.proba}
    if final.groups is not None:
        rows["held_out_groups"] = final.groups[final.held_out.rows]
    if final.held_out.sample_weight is not None:
        rows["held_out_weight"] = final.held_out.sample_weight
    save = partial(save_fit, as_pickle=is_stored(spec.estimator))
    written = [*copies, *save(folder, fitted, rows, fit_calibrators(spec, rows, folder))]
    for j, fit in enumerate(inner):
        written += save(folder / INNER / str(j), *fit, {})
    for member in final.members:
        written += _save(member, folder / MEMBERS / member.spec.model, keys, [], RAW)
    ModelRecord(**keys, spec=spec).write(folder / SPEC, written)
    return [*written, folder / SPEC]
