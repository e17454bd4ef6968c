"""Hand over a study's final model. The workflow fits and saves it when it is first asked for."""

from qbench import progress
from qbench.api.launch import save_model, track
from qbench.errors import QbenchError
from qbench.own_code import own_code_hashes
from qbench.saved.finalize import is_saved
from qbench.saved.model import SavedModel
from qbench.saved.spec import SPEC
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import DatasetPlan
from qbench.study.results.records import Record
from qbench.verdicts.judgement import Evidence


def save_final_model(plan: Plan, dataset: DatasetPlan, model: str, evidence: Evidence) -> bool:
    """Return whether it had to be fitted."""
    folder = dataset.model_folder(model)
    if is_saved(dataset, model, evidence, folder):
        return False
    for name in (model, *evidence.ensembles.get(model, ())):
        _check_unchanged(dataset, name)
    progress.announce(f"Fitting {model} on all of the study's rows. This happens once.")
    save_model(plan, folder / SPEC)
    progress.announce(f"Saved, with its training rows, in {folder.absolute()}")
    return True


def final_model(plan: Plan, dataset: DatasetPlan, model: str, evidence: Evidence) -> SavedModel:
    folder = dataset.model_folder(model)
    if save_final_model(plan, dataset, model, evidence):
        try:
            if uri := (record := track(plan)).models.get(str(folder)):
                progress.announce(f"Logged as {uri} in {record.destination}")
        except QbenchError as error:
            progress.announce(f"Warning: it is not logged to MLflow. {error}")
    return SavedModel.load(folder)


def _check_unchanged(dataset: DatasetPlan, model: str) -> None:
    """The final model must be the one that the study judged."""
    task = dataset.cells[model][0]
    for step in (dataset.data, task.split, task):
        if not Record.current(step.record, step.key):
            raise QbenchError(f"{step.record.absolute()} is gone or changed. Run the study again.")
    for path in (task.recipe.estimator, *(entry.import_path for entry in dataset.calibrators)):
        if not {*own_code_hashes(path)} <= {*task.own_code, *dataset.saved_model_code}:
            raise QbenchError(f"{path} has been edited. Run the study again.")
