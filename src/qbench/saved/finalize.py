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
from qbench.saved.spec import BACKBONE, CODE, NETWORK, ROWS, SPEC, ModelRecord, Spec
from qbench.study.plan.keys import make_key
from qbench.study.plan.tasks import DatasetPlan, JobFiles
from qbench.study.results.cells import gather_evidence
from qbench.study.results.records import Record, ScoresRecord
from qbench.study.results.software import installed_versions
from qbench.study.training.folds import Fold
from qbench.study.training.trainer import Trainer
from qbench.study.training.tuning import search_fold
from qbench.verdicts.judgement import recommend


def model_key(plan: DatasetPlan, model: str, calibrator: str) -> str:
    task, code = plan.cells[model][0], list(plan.saved_model_code)
    # Release 31bdf96 ignored these two options here, so its models for them are not current.
    if task.encoding and (task.encoding.levels == "dataset" or not task.encoding.fit_on_validation):
        code.append(("encoding", "as tested"))
    return make_key(task.key, plan.calibrators, calibrator, *code)


def finalize(plan: DatasetPlan, model: str, files: JobFiles) -> None:
    evidence = gather_evidence(ScoresRecord.read(files[plan.record]), plan.scoring)
    if evidence is None or model not in evidence.assessed:
        raise QbenchError(f"{model} has no result on {plan.name}, so it has no final model.")
    task, folder = plan.cells[model][0], files[plan.model_folder(model) / SPEC].parent
    calibrator = recommend(evidence, [model])["calibrator"]
    if Record.current(folder / SPEC, key := model_key(plan, model, calibrator)):
        return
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
        for name, file in own_files(import_path).items():
            if not copies.setdefault(folder / CODE / name, file).samefile(file):
                raise QbenchError(f"Two of your source files are named {name}. Rename one.")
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
        calibrator=calibrator,
        description=data.describe(),
        versions=installed_versions(),
    )
    for earlier in (SPEC, BACKBONE, NETWORK):
        (folder / earlier).unlink(missing_ok=True)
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
    ModelRecord(key=key, spec=spec).write(folder / SPEC, written)
