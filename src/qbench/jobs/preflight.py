"""Before any job starts: check the study, and find the outputs that cannot be trusted."""

import inspect
from pathlib import Path

from qbench import progress
from qbench.errors import QbenchError, suggest
from qbench.files import read_json
from qbench.study.config import MODEL_CATALOG, read_catalog
from qbench.study.estimators import import_estimator
from qbench.study.locate import is_offline
from qbench.study.plan import Plan
from qbench.study.records import FORMAT, damaged_files, read_current
from qbench.study.tasks import DataTask
from qbench.tracking.destination import is_synced


def records_to_rebuild(plan: Plan) -> list[Path]:
    """List the records that exist but are stale, damaged or provisional."""
    expected = {plan.record(stage): key for stage, key in plan.keys.items()}
    rebuild = [] if is_synced(read_json(plan.record("track"))) else [plan.record("track")]
    for dataset in plan.datasets.values():
        data = dataset.data
        expected |= {data.source_record: data.key, data.record: data.key}
        expected |= {dataset.record: dataset.key} | {s.record: s.key for s in dataset.splits}
        for task in dataset.tasks:
            expected |= {task.search_record: task.key, task.record: task.key}
        if _worth_another_try(data, plan.config.offline):
            rebuild.append(data.source_record)

    rebuild += [path for path, key in expected.items() if path.exists() and _is_unsound(path, key)]
    return [path for path in rebuild if path.exists()]


def _is_unsound(path: Path, key: str) -> bool:
    record = read_json(path)
    if record.get("format", FORMAT) > FORMAT:
        raise QbenchError(
            f"{path} was written by a later qbench. Upgrade, or give the study another `name`: "
            "running on would overwrite its results."
        )
    if damaged := damaged_files(path, record):
        progress.announce(f"Rebuilding {damaged[0]}, which is missing or damaged.")
    return bool(damaged) or record.get("key") != key or record["status"] == "incomplete"


def _worth_another_try(data: DataTask, offline: bool) -> bool:
    """Whether a skipped data set has been supplied since, or may now be downloaded."""
    record = read_json(data.source_record)
    if record.get("status") != "skipped" or data.source.download is None:
        return False
    return data.source.download.find_copy() is not None or (
        record["offline"] and not is_offline(offline)
    )


def check_estimators(plan: Plan) -> None:
    """Refuse an estimator that cannot be imported, or an argument that it does not take.

    Importing is slow, so this passes over finished cells and over what the catalog itself uses.
    """
    vouched: dict[str, set[str]] = {}
    for entry in read_catalog(MODEL_CATALOG).values():
        for layer in (entry, *entry.get("per_dataset", {}).values()):
            names = vouched.setdefault(entry["estimator"], set())
            names.update(layer.get("params", {}), layer.get("space", {}))

    for task in plan.tasks:
        recipe = task.recipe
        given = recipe.params | recipe.space
        known = recipe.estimator in vouched and given.keys() <= vouched[recipe.estimator]
        if not known and read_current(task.record, task.key) is None:
            try:
                _check_estimator(recipe.estimator, given)
            except QbenchError as error:
                raise QbenchError(f"models.{task.model}: {error}") from None


def check_calibrators(plan: Plan) -> None:
    """Try each calibrator that has arguments, since its job comes after all training."""
    for entry in next(iter(plan.datasets.values())).calibrators:
        if entry.params:
            import numpy as np

            from qbench.study.calibration import fit_calibrator

            try:
                fit_calibrator(entry, np.arange(4) % 2, np.linspace(0.2, 0.8, 4), ["a", "b"])
            except (TypeError, ValueError) as error:
                raise QbenchError(f"calibrators.{entry.name}.params: {error}") from None


def _check_estimator(path: str, given: dict[str, object]) -> None:
    estimator = import_estimator(path)
    if not hasattr(estimator, "predict_proba"):
        raise QbenchError(f"{path} has no predict_proba. Only probabilities can be scored.")
    arguments = inspect.signature(estimator).parameters
    if any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values()):
        return
    for name in given:
        if name not in arguments:
            raise QbenchError(f"{path} takes no argument {name!r}. {suggest(name, arguments)}")
