"""Register a saved model by name in MLflow's model registry. No other code uploads a model."""

import os
import platform
import re
import tempfile
import warnings
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import mlflow
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model

from qbench.data.images.backbones import weights
from qbench.saved.copies import copy_model, what_it_holds
from qbench.saved.examples import input_example
from qbench.saved.finalize import is_saved
from qbench.saved.kept_rows import MIN_ANONYMOUS_ROWS
from qbench.saved.spec import MEMBERS, NETWORK, SPEC, ModelRecord, Spec
from qbench.study.config.home import PACKAGE
from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.cells import gather_evidence
from qbench.study.results.destination import ID_TAG, Registered, destination
from qbench.study.results.records import ScoresRecord
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.extras import EXTRA_OF_MODEL, EXTRAS
from qbench.support.objects.files import read_header
from qbench.support.objects.trust import pickles_in
from qbench.tracking.failures import explain
from qbench.tracking.pages import updated_description
from qbench.tracking.private import hide_secrets, refuse_secrets
from qbench.tracking.runs import Run, study_runs
from qbench.tracking.served import signature
from qbench.tracking.store import Store, open_store

# qbench's code travels with the model: its name on PyPI belongs to another project.
REQUIRED = (
    "numpy", "scipy", "scikit-learn", "skops", "pandas", "pyarrow", "pydantic", "pyyaml", "pillow",
    "tqdm", "webencodings",
)  # fmt: skip
KERAS = ("keras", "tensorflow")
KEY_TAG, ROWS_TAG, VERSION_TAG = "qbench.key", "holds_training_rows", "qbench.version"
CARD = "model-card.md"
# A description holds 5,000 characters, and the user may add notes.
MAX_DESCRIPTION = 4800
SEE_ARTIFACT = f"\n\nThe whole card is {CARD}, among the source model's artifacts."


class Form(NamedTuple):
    """How the registered copy differs from the saved model.

    `is_unasked` says that the rows are left out by default, so the user has not weighed the rest.
    """

    calibrator: str
    without_rows: bool
    is_unasked: bool = False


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
    """For a process that is qbench's own. Each step can be stopped and repeated."""
    runs, card = study_runs(plan, IN_PLACE), hide_secrets(card)
    with tempfile.TemporaryDirectory() as temporary:
        # With the usual permissions: MLflow keeps them, and its readers must open the folder.
        (copy := Path(temporary, "data", folder.name)).mkdir(parents=True)
        spec = copy_model(folder, copy, form.calibrator, form.without_rows)
        if form.is_unasked:
            _refuse_rare_categories(spec)
        refuse_secrets(copy)
        (card_file := Path(temporary, CARD)).write_text(card, encoding="utf-8")
        try:
            with open_store(plan.config.name, runs) as store:
                source = store.by_key.get(_judged_by(folder, runs))
                model = _find_or_log(store, copy, source.info.run_id if source else None)
                store.client.log_model_artifact(model.model_id, str(card_file))
                number, is_new = _find_or_add_version(store.client, model, name)
                _describe(store.client, name, number, card)
                if alias:
                    store.client.set_registered_model_alias(name, alias, number)
        except QbenchError:
            raise
        except Exception as error:
            cause = explain(error, "register it again")
            raise QbenchError(f"{name} is not registered in {destination()}. {cause}") from None
    return Registered(name, alias, int(number), is_new, destination())


def _refuse_rare_categories(spec: Spec) -> None:
    """Even without its rows, a model has the name of each category. Yes and no name nobody."""
    rare = [
        repr(name)
        for name, (*counts, _) in (spec.level_counts or {}).items()
        if len(counts) > 2 and min(counts) < MIN_ANONYMOUS_ROWS
    ]
    if rare:
        raise QbenchError(
            f"The model holds values that only one or two rows have, as categories of "
            f"{', '.join(rare[:10])}. If they are private, drop those columns. If not, `qbench "
            "register --without-rows` sends the model with its categories."
        )


def _judged_by(folder: Path, runs: list[Run]) -> str:
    """The key of the model's cell. An update has none, nor an ensemble that was weighed again."""
    name, model = folder.parts[-2:]
    for run in runs:
        dataset = run.dataset
        if dataset and run.metrics and (dataset.name, run.tags["model"]) == (name, model):
            evidence = gather_evidence(ScoresRecord.read(dataset.record), dataset.scoring)
            if evidence and is_saved(dataset, model, evidence, folder):
                return run.key
    return ""


def _find_or_log(store: Store, folder: Path, source_run: str | None) -> LoggedModel:
    client, experiment = store.client, store.experiment.experiment_id
    spec = (record := ModelRecord.read(folder / SPEC)).spec
    tags = {ID_TAG: store.study_id, "dataset": spec.dataset, "model": spec.model}
    query = " AND ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
    copies = client.search_logged_models([experiment], query)
    with_rows = [copy.model_uri for copy in copies if copy.tags.get(ROWS_TAG) != "false"]
    if with_rows and not spec.has_rows:
        progress.announce(
            f"Warning: this MLflow has an earlier copy with the training rows: {with_rows[0]}. "
            "Delete it and its files if those who can read this MLflow must not see the rows."
        )
    tags |= {KEY_TAG: record.key, "calibrator": spec.calibrator}
    if spec.updates:
        tags |= {KEY_TAG: make_key(record.key, spec.updates), VERSION_TAG: str(spec.version)}
    tags[ROWS_TAG] = str(spec.has_rows).lower()
    for copy in copies:
        is_same = copy.status == "READY" and tags.items() <= copy.tags.items()
        if is_same and client.list_logged_model_artifacts(copy.model_id):
            return copy

    arguments = spec.arguments | {f"weight.{name}": w for name, w in spec.members.items()}
    params = {"calibrator": spec.calibrator} | {k: str(v) for k, v in arguments.items()}
    name = f"{spec.dataset}-{spec.model}-registered"
    model = client.create_logged_model(experiment, name, source_run, tags, params)
    progress.announce(f"Note: {name} is copied to {destination()}. {what_it_holds(spec)}")
    with tempfile.TemporaryDirectory() as temporary:
        _save_for_serving(folder, packed := Path(temporary, "model"), model)
        client.log_model_artifacts(model.model_id, str(packed))
    if source_run:
        client.log_outputs(source_run, [LoggedModelOutput(model.model_id, step=0)])
    return client.finalize_logged_model(model.model_id, "READY")


def _save_for_serving(folder: Path, out: Path, model: LoggedModel) -> None:
    """`log_model` would use the store, experiment and run that the user's program has chosen."""
    spec = Spec.read(folder)
    backbone = spec.description.get("backbone")
    is_keras = backbone and weights.is_keras(backbone["name"])
    packages = [*REQUIRED, *(KERAS if is_keras or any(folder.rglob(NETWORK)) else ())]
    packages += EXTRAS["backbones"] if backbone and not is_keras else ()
    members = [Spec.read(folder / MEMBERS / name).estimator for name in spec.members]
    for path in (spec.estimator, *members, *(entry.import_path for entry in spec.calibrators)):
        if path in EXTRA_OF_MODEL:
            packages += EXTRAS[EXTRA_OF_MODEL[path]]
        elif not path.startswith("qbench."):
            packages += packages_distributions().get(path.partition(".")[0], [])
    for file in pickles_in(folder):
        names = {name.partition(".")[0] for name in read_header(file).imports} - {"qbench"}
        installed = packages_distributions() if names else {}
        packages += ["cloudpickle", *(p for name in sorted(names) for p in installed.get(name, []))]
    # Without a local label such as +cpu: PyPI has no such version.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in dict.fromkeys(packages)]
    python = f"python={platform.python_version()}"
    with warnings.catch_warnings():
        # About MLflow's own code, and from pandas as MLflow writes the example.
        warnings.filterwarnings("ignore", ".*Any type hint|Operation with range is deprecated")
        mlflow.pyfunc.save_model(
            str(out),
            loader_module="qbench.tracking.served",
            data_path=str(folder),
            code_paths=[str(PACKAGE)],
            conda_env={"dependencies": [python, "pip", {"pip": pins}]},
            mlflow_model=Model(model_id=model.model_id, run_id=model.source_run_id),
            signature=signature(spec),
            input_example=input_example(spec.description),
            # Or MLflow takes the pyproject.toml and uv.lock of the working folder.
            uv_project_path=folder,
        )


def _find_or_add_version(
    client: mlflow.MlflowClient, model: LoggedModel, name: str
) -> tuple[str, bool]:
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    query = f"name = '{name}' AND source_path = '{model.model_uri}'"
    if found := client.search_model_versions(query):
        return str(found[0].version), False
    shown = ("dataset", "model", "calibrator", ROWS_TAG, VERSION_TAG)
    tags = {key: model.tags[key] for key in shown if key in model.tags}
    # A database's registry looks for the logged model in the global store, not in its own.
    with patch.dict(os.environ, MLFLOW_TRACKING_URI=client.tracking_uri):
        added = client.create_model_version(
            name, model.model_uri, model.source_run_id, tags, model_id=model.model_id
        )
    return str(added.version), True


def _describe(client: mlflow.MlflowClient, name: str, number: str, card: str) -> None:
    if len(card) > MAX_DESCRIPTION:
        card = card[: MAX_DESCRIPTION - len(SEE_ARTIFACT)].rpartition("\n\n#")[0] + SEE_ARTIFACT
    stored = client.get_model_version(name, number).description
    if (text := updated_description(stored, card)) != stored:
        client.update_model_version(name, number, text)
