"""Which runs and models of an experiment belong to this study. It touches no others."""

from collections.abc import Iterator

from mlflow import MlflowClient
from mlflow.entities import Run as StoredRun
from mlflow.entities import ViewType

from qbench.tracking.destination import is_own_database, named_experiment
from qbench.tracking.identity import ID_TAG, folder_id
from qbench.tracking.runs import Run
from qbench.tracking.writer import KEY_TAG, is_deleted

OWNER_TAG = "qbench.owner"
ROUNDING_MILLISECONDS = 2


def study_id(client: MlflowClient, experiment: str, study: str) -> str:
    """In an experiment that the user names, the studies of one folder need an id each."""
    return _owner(client, experiment) + f"-{study}" * (named_experiment() not in ("", study))


def _owner(client: MlflowClient, experiment: str) -> str:
    """A folder's own database remembers the id, so a copy of both goes on with the copied runs."""
    # In any case, so that the id's file follows a move before the folder is copied.
    own = folder_id()
    if not is_own_database():
        return own
    if not (owner := client.get_experiment(experiment).tags.get(OWNER_TAG)):
        client.set_experiment_tag(experiment, OWNER_TAG, own)
    return owner or own


def claim_runs(
    client: MlflowClient, experiment: str, study: str, wanted: list[Run], model_keys: list[str]
) -> list[StoredRun]:
    """Return the study's runs. What release 31bdf96 logged for it has no id, and gets it now."""
    stored = list(all_runs(client, experiment))
    adopted = [run for run in stored if KEY_TAG in run.data.tags and ID_TAG not in run.data.tags]
    if named_experiment() or not is_own_database():
        adopted = _logged_from(wanted, adopted)
    # The runs come last: they are the proof, which a sync needs again if it is stopped here.
    if any(not is_deleted(run) for run in adopted):
        for key in model_keys:
            for model in client.search_logged_models([experiment], f"tags.`{KEY_TAG}` = '{key}'"):
                if ID_TAG not in model.tags:
                    client.set_logged_model_tags(model.model_id, {ID_TAG: study})
    for run in adopted:
        if not is_deleted(run):
            client.set_tag(run.info.run_id, ID_TAG, study)
    return adopted + [run for run in stored if run.data.tags.get(ID_TAG) == study]


def _logged_from(wanted: list[Run], stored: list[StoredRun]) -> list[StoredRun]:
    """The same data and settings give anyone the same keys, so the time of training must match.

    Runs without training go by their keys alone, if another run proves that the study was here.
    """
    runs = {member.key: member for run in wanted for member in (run, *run.children)}
    proven, untrained = [], []
    for old in stored:
        run = runs.get(old.data.tags[KEY_TAG])
        if run and not run.metrics:
            untrained.append(old)
        elif run and _has_times_of(run, old):
            proven.append(old)
    return untrained + proven if proven else []


def _has_times_of(run: Run, stored: StoredRun) -> bool:
    """One is enough: the release gave a fold another end, and an untuned cell another start."""
    start = run.started or 0
    pairs = (start, stored.info.start_time), (start + run.seconds, stored.info.end_time or 0)
    return any(abs(1000 * ours - theirs) <= ROUNDING_MILLISECONDS for ours, theirs in pairs)


def all_runs(client: MlflowClient, experiment: str) -> Iterator[StoredRun]:
    token = None
    while True:
        page = client.search_runs([experiment], "", ViewType.ALL, 1000, page_token=token)
        yield from page
        if not (token := page.token):
            return
