"""Make a study's final model: the search and the fit that the study tested, on all rows."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench import progress
from qbench.data.encoding import indicator_limit
from qbench.errors import QbenchError
from qbench.files import atomic, read_json
from qbench.own_code import own_code_key, own_files, split_file_form
from qbench.saved.model import SavedModel
from qbench.saved.spec import BACKBONE, CODE, MODELS, ROWS, SPEC, Spec
from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import DatasetPlan
from qbench.study.plan.tasks import RESULTS, CellTask
from qbench.study.results.records import check_format, read_current, write_record
from qbench.study.results.software import installed_versions
from qbench.study.steps.search import search_fold
from qbench.study.steps.split import Fold
from qbench.study.training.checkpoints import clear_checkpoints
from qbench.study.training.estimators import accepts
from qbench.study.training.fitting import WEIGHTS, Trainer


def model_folder(plan: DatasetPlan, model: str) -> Path:
    return RESULTS / plan.study / MODELS / plan.name / model


def model_key(plan: DatasetPlan, model: str, calibrator: str) -> str:
    return make_key(plan.cells[model][0].key, plan.calibrators, calibrator)


def is_saved(plan: DatasetPlan, model: str, calibrator: str) -> bool:
    record = model_folder(plan, model) / SPEC
    check_format(record, read_json(record))
    return read_current(record, model_key(plan, model, calibrator)) is not None


def save_final_model(plan: DatasetPlan, model: str, calibrator: str) -> SavedModel:
    task, folder = plan.cells[model][0], model_folder(plan, model)
    _check_inputs(task)
    trainer = Trainer.from_files(task)
    # The study's test sets are free now, and serve to choose the setting and to fit calibrators.
    tested = [(fold.train, fold.test) for fold in trainer.folds]
    everything = Fold(len(trainer.folds), trainer.data.rows, trainer.data.rows[:0], tested)
    setting = {}
    if task.search:
        trials = search_fold(trainer, everything, [], lambda: clear_checkpoints(task))
        setting = next(trial["setting"] for trial in trials if trial["chosen"])
    rows = _training_rows(trainer, everything, setting)
    clear_checkpoints(task)

    (folder / SPEC).unlink(missing_ok=True)
    estimator, files = _copy_needs(task, folder)
    spec = Spec(
        dataset=plan.name,
        model=model,
        estimator=estimator,
        arguments=trainer.arguments(everything, setting),
        encoding=task.encoding,
        max_indicators=indicator_limit(len(trainer.data.X), trainer.data.columns),
        calibrators=plan.calibrators,
        calibrator=calibrator,
        description=trainer.data.describe(),
        versions=installed_versions(),
    )
    n_rows, n_all = len(rows["y"]), len(everything.train)
    progress.announce(
        f"Fitting it on {'all' if n_rows == n_all else f'{n_rows:,} of the'} {n_all:,} rows."
    )
    saved = SavedModel.fit(spec, rows, folder)
    arrays: dict[str, Any] = rows | {"probe": saved.probe(rows)}
    with atomic(folder / ROWS) as temporary:
        np.savez_compressed(temporary, **arrays)
    files += [folder / ROWS, *saved.save(folder)]
    content = {"spec": spec.model_dump(mode="json")}
    write_record(folder / SPEC, model_key(plan, model, calibrator), content, files)
    return saved


def _check_inputs(task: CellTask) -> None:
    """The final model must be the one that the study judged."""
    data, split = task.split.data, task.split
    for path, key in ((data.record, data.key), (split.record, split.key), (task.record, task.key)):
        if read_current(path, key) is None:
            raise QbenchError(f"{path.absolute()} is gone or has changed. Run the study again.")
    if own_code_key(task.recipe.estimator) != task.own_code:
        raise QbenchError(f"{task.recipe.estimator} has been edited. Run the study again.")


def _training_rows(trainer: Trainer, fold: Fold, setting: dict[str, Any]) -> dict[str, NDArray]:
    data, recipe, splits = trainer.data, trainer.task.recipe, trainer.inner_splits(fold)
    held_out = []
    for j, (train, validation) in enumerate(progress.bar(splits, len(splits), "Held-out fits")):
        fitted = trainer.fit(fold, trainer.sample(fold, train, validation), setting, f"final{j}")
        held_out.append(fitted.predict_validation())
    validation = np.concatenate([rows for _, rows in splits])
    rows = {"held_out_y": data.y[validation], "held_out_proba": np.concatenate(held_out)}

    # A network goes without a refit only for its borrowers' sake, unless its schedule needs one.
    is_plain_network = data.X.ndim > 2 and recipe.params.get("schedule") != "plateau"
    if recipe.refit or is_plain_network:
        train = trainer.limit_rows(fold, fold.train)
    else:
        train = fitted.sample.train
        if accepts(fitted.estimator.fit, "X_val"):
            rows |= {"X_val": data.X[validation], "y_val": data.y[validation]}
    return rows | {"X": data.X[train], "y": data.y[train]}


def _copy_needs(task: CellTask, folder: Path) -> tuple[str, list[Path]]:
    """Copy what fitting needs besides rows. Return the estimator's name there, and the copies."""
    estimator = task.recipe.estimator
    sources = {folder / CODE / name: file for name, file in own_files(estimator).items()}
    (folder / BACKBONE).unlink(missing_ok=True)
    if task.recipe.backbone:
        sources[folder / BACKBONE] = task.folder_of(task.recipe.backbone) / WEIGHTS
    for copy, source in sources.items():
        with atomic(copy) as temporary:
            shutil.copyfile(source, temporary)
    if found := split_file_form(estimator):
        estimator = f"{found[0].name}:{found[1]}"
    return estimator, list(sources)
