"""The finalize job: the search and the fit that the study tested, on all rows."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from qbench import progress
from qbench.errors import QbenchError
from qbench.files import atomic
from qbench.own_code import own_files, split_file_form
from qbench.saved.model import SavedModel
from qbench.saved.spec import BACKBONE, CODE, ROWS, SPEC, ModelRecord, Spec
from qbench.study.plan.keys import make_key
from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.cells import gather_evidence
from qbench.study.results.records import ScoresRecord
from qbench.study.results.software import installed_versions
from qbench.study.training.folds import Fold
from qbench.study.training.trainer import Trainer
from qbench.study.training.tuning import search_fold
from qbench.verdicts.judgement import recommend


def model_key(plan: DatasetPlan, model: str, calibrator: str) -> str:
    return make_key(plan.cells[model][0].key, plan.calibrators, calibrator, *plan.saved_model_code)


def finalize(plan: DatasetPlan, model: str, files: JobFiles) -> None:
    evidence = gather_evidence(ScoresRecord.read(files[plan.record]), plan.scoring)
    if evidence is None or model not in evidence.assessed:
        raise QbenchError(f"{model} has no result on {plan.name}, so it has no final model.")
    task, folder = plan.cells[model][0], files[plan.model_folder(model)]
    trainer = Trainer(task, files)
    data = trainer.data
    # The study's test sets are free now, and serve to choose the setting and to fit calibrators.
    tested = [(fold.train, fold.test) for fold in trainer.folds]
    fold, setting = Fold(len(trainer.folds), data.rows, data.rows[:0], tested), {}
    if task.search:
        setting = search_fold(trainer, fold, [], trainer.clear_checkpoints)["setting"]
    trained = trainer.train_fold(fold, setting)
    trainer.clear_checkpoints()
    share = "all" if len(trained.train) == len(fold.train) else f"{len(trained.train):,} of the"
    progress.announce(f"Note: it is fitted on {share} {len(fold.train):,} rows.")

    copies = {folder / BACKBONE: files[task.backbone.weights]} if task.backbone else {}

    def take_along(import_path: str) -> str:
        """Note a user's own files to be copied. Return the name by which the copy is imported."""
        copies.update({folder / CODE / name: file for name, file in own_files(import_path).items()})
        found = split_file_form(import_path)
        return f"{found[0].name}:{found[1]}" if found else import_path

    spec = Spec(
        dataset=plan.name,
        model=model,
        estimator=take_along(task.recipe.estimator),
        arguments=trainer.arguments(fold, setting),
        encoding=task.encoding,
        max_indicators=trainer.max_indicators,
        calibrators=[
            entry.model_copy(update={"estimator": entry.estimator and take_along(entry.estimator)})
            for entry in plan.calibrators
        ],
        calibrator=recommend(evidence, [model])["calibrator"],
        description=data.describe(),
        versions=installed_versions(),
    )
    for copy, source in copies.items():
        with atomic(copy) as temporary:
            shutil.copyfile(source, temporary)

    rows: dict[str, Any] = trainer.rows(fold, trained.train, trained.validation)
    validation, proba = map(np.concatenate, zip(*trained.held_out, strict=True))
    rows |= {"held_out_y": data.y[validation], "held_out_proba": proba}
    saved = SavedModel.calibrate(spec, trained.model, rows, folder)
    with atomic(folder / ROWS) as temporary:
        np.savez_compressed(temporary, **rows, probe=saved.probe(rows))
    written: list[Path] = [*copies, folder / ROWS, *saved.save(folder)]
    key = model_key(plan, model, spec.calibrator)
    ModelRecord(key=key, spec=spec).write(folder / SPEC, written)
