"""The track job: bring MLflow up to date with the result files, however often it is stopped."""

from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient

from qbench.saved.spec import SPEC, ModelRecord
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import JobFiles
from qbench.study.results.records import Record, TrackRecord
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.tracking.credentials import hide_credentials_in_log
from qbench.tracking.descriptions import (
    DESCRIPTION_TAG,
    NO_REPORT,
    SHARED_EXPERIMENT,
    describe_experiment,
    updated_description,
)
from qbench.tracking.destination import database_stamp, destination, named_experiment
from qbench.tracking.failures import explain
from qbench.tracking.ownership import claim_runs, study_id
from qbench.tracking.pages import VIEW_TAG, runs_page, saved_view, study_artifact_page
from qbench.tracking.private import hider
from qbench.tracking.published import REPORT
from qbench.tracking.runs import Run, study_runs
from qbench.tracking.store import open_experiment
from qbench.tracking.writer import Writer

LOCK = Path("mlflow.db.lock")
RESTORED = {
    "runs": "Note: runs that had been deleted in MLflow are restored ({}).",
    "files": "Note: files that MLflow lost are restored ({}), but not those of superseded runs.",
}


def track(plan: Plan, files: JobFiles, saved_models: list[Path]) -> None:
    """An MLflow that is out of order does not fail the study: the next run tries again."""
    runs = study_runs(plan, files)
    if REPORT not in runs[-1].artifacts:
        progress.announce(f"Warning: MLflow gets no report. {NO_REPORT}")
    record = TrackRecord(
        key=plan.keys["track"], destination=destination(), experiment=named_experiment()
    )
    hide_credentials_in_log()
    try:
        _refuse_changed_results(plan, files)
        with FileLock(LOCK):
            client, experiment = open_experiment(plan.config.name)
            record.study_id = study = study_id(client, experiment, plan.config.name)
            model_keys = [m.key for f in saved_models if (m := ModelRecord.find(f / SPEC))]
            own_runs = claim_runs(client, experiment, study, runs, model_keys)
            ids = _sync(Writer(client, experiment, study, own_runs, hider(plan, files)), runs)
            record.experiment_id, record.last_run_id = experiment, ids[runs[-1].key]
            _set_first_page(client, experiment, record)
            for folder in saved_models:
                # Here, since most runs have no saved model and its imports take a second.
                from qbench.tracking.models import log_saved_model, source_cell

                cell = source_cell(folder, runs, files)
                source_run = ids[cell.key] if cell else None
                if uri := log_saved_model(client, experiment, study, folder, source_run):
                    record.models[str(plan.folder.joinpath(*folder.parts[-3:]))] = uri
            record.database_stamp = database_stamp()
    except Exception as error:
        record.status, record.reason = "incomplete", explain(error)
        progress.announce(f"Warning: MLflow at {destination()} is not up to date. {record.reason}")
    record.write(files[plan.record("track")])


def _refuse_changed_results(plan: Plan, files: JobFiles) -> None:
    """Or the runs would lose the verdicts that they have."""
    path = plan.record("aggregate")
    record = Record.find(found) if (found := files.find(path)) else None
    if record and record.key == plan.keys["aggregate"] and (changed := record.damaged(path, files)):
        raise QbenchError(
            f"{changed[0]} is missing or has been edited. Move an edited file away, and run "
            "`qbench report`."
        )


def _sync(writer: Writer, runs: list[Run]) -> dict[str, str]:
    """Return the runs' ids by their keys."""
    ids = {}
    for number, run in enumerate(runs, 1):
        ids[run.key] = writer.write(run)
        progress.step(f"MLflow: run {number} of {len(runs)}")
    writer.mark_superseded({member.key for run in runs for member in (run, *run.children)})
    for kind, count in writer.restored.items():
        if count:
            progress.announce(RESTORED[kind].format(count))
    return ids


def _set_first_page(client: MlflowClient, experiment: str, record: TrackRecord) -> None:
    stored = client.get_experiment(experiment).tags
    view = VIEW_TAG + record.study_id
    is_shared = any(name.startswith(VIEW_TAG) and name != view for name in stored)
    # There is one description for all, so its links would lead others to this study's report.
    own_text = describe_experiment(study_artifact_page(record, REPORT), runs_page(record))
    text = SHARED_EXPERIMENT if is_shared else own_text
    wanted = {
        view: saved_view(record.study_id, is_shared),
        DESCRIPTION_TAG: updated_description(stored.get(DESCRIPTION_TAG), text),
    }
    for name, value in wanted.items():
        if stored.get(name) != value:
            client.set_experiment_tag(experiment, name, value)
