"""Register a saved model by name in MLflow's model registry."""

import re
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import LoggedModel
from mlflow.exceptions import MlflowException

from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import write_text
from qbench.tracking.credentials import hide_credentials_in_log
from qbench.tracking.descriptions import updated_description
from qbench.tracking.destination import destination
from qbench.tracking.failures import explain
from qbench.tracking.identity import ID_TAG
from qbench.tracking.models import ROWS_TAG, Form, log_form, logged_copies, selected, source_cell
from qbench.tracking.ownership import study_id
from qbench.tracking.runs import study_runs
from qbench.tracking.store import open_experiment
from qbench.tracking.sync import LOCK
from qbench.tracking.writer import KEY_TAG

CARD = "model-card.md"
# A description holds 5,000 characters, and the user may add notes.
MAX_DESCRIPTION = 4800
SEE_ARTIFACT = f"\n\nThe whole card is {CARD}, among the source model's artifacts."


@dataclass(frozen=True)
class Registered:
    """A version of a model in MLflow's registry.

    Attributes
    ----------
    name, alias : str
        As they were asked for. `alias` may be None.
    version : int
        MLflow's number for it.
    is_new : bool
        False if this model was registered under this name before.
    tracking_uri : str
        The store, without any password.
    """

    name: str
    alias: str | None
    version: int
    is_new: bool
    tracking_uri: str

    @property
    def uri(self) -> str:
        """What `mlflow.pyfunc.load_model` and `mlflow models serve` take."""
        return f"models:/{self.name}" + (f"@{self.alias}" if self.alias else f"/{self.version}")

    @property
    def serve_command(self) -> str:
        """The shell command that serves the model on this machine."""
        serve = f"mlflow models serve --env-manager local --port 5001 -m {shlex.quote(self.uri)}"
        return f"MLFLOW_TRACKING_URI={shlex.quote(self.tracking_uri)} {serve}"


def check_names(name: str, alias: str | None) -> None:
    """MLflow takes names that its own models:/ addresses cannot hold, such as one with an @."""
    if not re.fullmatch(r"\w([\w. -]{0,253}\w)?", name):
        raise QbenchError(
            f"--name takes letters and digits, and _ . - or spaces between them; got {name!r}."
        )
    if alias is not None and not re.fullmatch(r"(?i)(?!(latest|v\d+)$)[\w-]{1,255}", alias):
        raise QbenchError(
            f"--alias takes letters, digits, _ and -, as in champion; got {alias!r}. MLflow keeps "
            "`latest` and names such as v1 for itself."
        )


def register_model(
    plan: Plan, folder: Path, form: Form, name: str, alias: str | None, card: str
) -> Registered:
    """Each step can be stopped and repeated."""
    cell = source_cell(folder, study_runs(plan, IN_PLACE), IN_PLACE)
    hide_credentials_in_log()
    try:
        with FileLock(LOCK):
            client, experiment = open_experiment(plan.config.name)
            study = study_id(client, experiment, plan.config.name)
            query = f"tags.`{KEY_TAG}` = '{cell and cell.key}' AND tags.{ID_TAG} = '{study}'"
            source = next((r.info.run_id for r in client.search_runs([experiment], query)), None)
            model = log_form(client, experiment, study, folder, source, form)
            version, is_new = _find_or_add_version(client, model, name)
            _attach_card(client, model, name, version, card)
            if alias:
                client.set_registered_model_alias(name, alias, version)
            copies = logged_copies(client, experiment, study, folder)
    except QbenchError:
        raise
    except Exception as error:
        cause = explain(error, "register it again")
        raise QbenchError(f"{name} is not registered in {destination()}. {cause}") from None
    with_rows = [copy.model_uri for copy in copies if copy.tags.get(ROWS_TAG) != "false"]
    if form.without_rows and with_rows:
        progress.announce(
            f"Warning: this MLflow has an earlier copy with the training rows: {with_rows[0]}. "
            "Delete it and its files if those who can read this MLflow must not see the rows."
        )
    return Registered(name, alias, int(version), is_new, destination())


def _find_or_add_version(client: MlflowClient, model: LoggedModel, name: str) -> tuple[str, bool]:
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    query = f"name = '{name}' AND source_path = '{model.model_uri}'"
    if found := client.search_model_versions(query):
        return str(found[0].version), False
    tags = {key: model.tags[key] for key in ("dataset", "model", "calibrator", ROWS_TAG)}
    with selected(client, model.experiment_id):
        added = client.create_model_version(
            name, model.model_uri, model.source_run_id, tags, model_id=model.model_id
        )
    return str(added.version), True


def _attach_card(
    client: MlflowClient, model: LoggedModel, name: str, version: str, card: str
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_text(Path(folder, CARD), card)
        client.log_model_artifact(model.model_id, str(Path(folder, CARD)))
    if len(card) > MAX_DESCRIPTION:
        card = card[: MAX_DESCRIPTION - len(SEE_ARTIFACT)].rpartition("\n\n#")[0] + SEE_ARTIFACT
    stored = client.get_model_version(name, version).description
    if (text := updated_description(stored, card)) != stored:
        client.update_model_version(name, version, text)
