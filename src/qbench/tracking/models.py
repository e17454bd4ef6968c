"""Log a study's saved models, so that `mlflow.pyfunc.load_model` serves them."""

import os
import platform
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import packages_distributions, version
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput

from qbench.data.images.backbones import weights
from qbench.saved.copies import copy_model, refuse_rare_categories, what_it_holds
from qbench.saved.examples import input_example
from qbench.saved.finalize import is_saved
from qbench.saved.spec import MEMBERS, NETWORK, SPEC, ModelRecord, Spec
from qbench.study.config.home import PACKAGE
from qbench.study.plan.tasks import JobFiles
from qbench.study.results.cells import gather_evidence
from qbench.study.results.records import ScoresRecord
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.extras import BOOSTERS, EXTRAS
from qbench.tracking.destination import destination, is_own_database
from qbench.tracking.identity import ID_TAG
from qbench.tracking.runs import Run
from qbench.tracking.served import signature
from qbench.tracking.writer import KEY_TAG

# qbench's code travels with the model: its name on PyPI belongs to another project.
REQUIRED = (
    "numpy", "scipy", "scikit-learn", "skops", "pandas", "pyarrow", "pydantic", "pyyaml", "pillow",
    "tqdm",
)  # fmt: skip
ROWS_TAG = "holds_training_rows"


@dataclass(frozen=True)
class Form:
    """How a logged copy differs from the saved model. Only a registered one has a `calibrator`."""

    calibrator: str | None
    without_rows: bool

    @staticmethod
    def of(model: LoggedModel) -> "Form":
        return Form(model.tags.get("calibrator"), model.tags.get(ROWS_TAG) == "false")


def source_cell(folder: Path, runs: list[Run], files: JobFiles) -> Run | None:
    """The run that judged a saved model. There is none if its cell has changed since."""
    name, model = folder.parts[-2:]
    for run in runs:
        dataset = run.dataset
        if dataset and run.metrics and (dataset.name, run.tags["model"]) == (name, model):
            evidence = gather_evidence(ScoresRecord.read(files[dataset.record]), dataset.scoring)
            return run if evidence and is_saved(dataset, model, evidence, folder) else None
    return None


def logged_copies(
    client: MlflowClient, experiment: str, study: str, folder: Path
) -> list[LoggedModel]:
    """The saved model in each form that is logged. The whole ones come first."""
    tags = {KEY_TAG: ModelRecord.read(folder / SPEC).key, ID_TAG: study}
    query = " AND ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
    found = client.search_logged_models([experiment], query)
    return sorted(found, key=lambda each: each.status != "READY")


def log_saved_model(
    client: MlflowClient, experiment: str, study: str, folder: Path, source_run: str | None
) -> str | None:
    """Return the model's URI. One that is there already, with its files, is not logged again.

    A registered form counts, so the rows do not follow a model that was registered without them.
    Only the folder's own database gets rows from here.
    """
    if ModelRecord.find(folder / SPEC) is None:
        return None
    is_own = is_own_database()
    copies = {Form.of(c): c for c in reversed(logged_copies(client, experiment, study, folder))}
    forms = [f for f, copy in copies.items() if is_own or f.without_rows or _is_whole(client, copy)]
    forms.sort(key=lambda form: (form.calibrator is not None, form.without_rows))
    remedy = ""
    try:
        if not (is_own or forms):
            refuse_rare_categories(folder)
        remedy = (
            " `qbench register` offers what can do without them, and sends them if you give "
            "--with-rows."
        )
        logged = [
            log_form(client, experiment, study, folder, source_run, form)
            for form in forms or [Form(None, without_rows=not is_own)]
        ]
    except QbenchError as error:
        progress.announce(
            f"Note: the model {folder.name} is not copied to {destination()}. {error}{remedy}"
        )
        return None
    return logged[0].model_uri


def _is_whole(client: MlflowClient, model: LoggedModel) -> bool:
    return model.status == "READY" and bool(client.list_logged_model_artifacts(model.model_id))


def log_form(
    client: MlflowClient,
    experiment: str,
    study: str,
    folder: Path,
    source_run: str | None,
    form: Form,
) -> LoggedModel:
    """The signature has inputs only if the form is a registered one."""
    copies = logged_copies(client, experiment, study, folder)
    model = next((each for each in copies if Form.of(each) == form), None)
    if model is None or not _is_whole(client, model):
        is_ready = model is not None and model.status == "READY"
        with _in_form(folder, form) as source:
            model = model or _create(client, experiment, study, source, source_run, form)
            if is_ready:
                # Until all of its files are back.
                client.finalize_logged_model(model.model_id, "FAILED")
            _upload(client, model, source, is_registered=form.calibrator is not None)
        if is_ready:
            progress.announce(
                f"Note: MLflow had lost the files of {model.name}. They are restored."
            )
    # A source run cannot be set later, but any run can name the model as its output.
    if source_run:
        outputs = client.get_run(source_run).outputs
        if not outputs or model.model_id not in [each.model_id for each in outputs.model_outputs]:
            client.log_outputs(source_run, [LoggedModelOutput(model.model_id, step=0)])
    return model


@contextmanager
def _in_form(folder: Path, form: Form) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as temporary:
        # With the usual permissions: MLflow keeps them, and its readers must open the folder.
        (copy := Path(temporary, folder.name)).mkdir()
        copy_model(folder, copy, form.calibrator or Spec.read(folder).calibrator, form.without_rows)
        yield copy


def _create(
    client: MlflowClient,
    experiment: str,
    study: str,
    folder: Path,
    source_run: str | None,
    form: Form,
) -> LoggedModel:
    spec, key = Spec.read(folder), ModelRecord.read(folder / SPEC).key
    arguments = spec.arguments | {f"weight.{name}": w for name, w in spec.members.items()}
    tags = {KEY_TAG: key, ID_TAG: study, "dataset": spec.dataset, "model": spec.model}
    tags[ROWS_TAG] = str(spec.has_rows).lower()
    return client.create_logged_model(
        experiment,
        f"{spec.dataset}-{spec.model}" + ("-registered" if form.calibrator else ""),
        source_run,
        tags=tags | ({"calibrator": form.calibrator} if form.calibrator else {}),
        params={"calibrator": spec.calibrator} | {k: str(v) for k, v in arguments.items()},
    )


def _upload(client: MlflowClient, model: LoggedModel, folder: Path, is_registered: bool) -> None:
    spec = Spec.read(folder)
    packages = [*REQUIRED, *(("keras", "tensorflow") if any(folder.rglob(NETWORK)) else ())]
    if used := spec.description.get("backbone"):
        packages += (
            ("keras", "tensorflow") if weights.is_keras(used["name"]) else EXTRAS["backbones"]
        )
    members = [Spec.read(folder / MEMBERS / name).estimator for name in spec.members]
    for path in (spec.estimator, *members, *(entry.import_path for entry in spec.calibrators)):
        if path in BOOSTERS:
            packages += EXTRAS["boosters"]
        elif not path.startswith("qbench."):
            packages += packages_distributions().get(path.partition(".")[0], [])
    # Without a local label such as +cpu: PyPI has no such version.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in dict.fromkeys(packages)]
    python = f"python={platform.python_version()}"
    progress.announce(f"Note: {model.name} is copied to {destination()}. {what_it_holds(spec)}")
    with selected(client, model.experiment_id):
        mlflow.pyfunc.log_model(
            name=model.name,
            model_id=model.model_id,
            loader_module="qbench.tracking.served",
            data_path=str(folder),
            signature=signature(spec, with_inputs=is_registered),
            input_example=input_example(spec.description) if is_registered else None,
            code_paths=[str(PACKAGE)],
            conda_env={"dependencies": [python, "pip", {"pip": pins}]},
        )


@contextmanager
def selected(client: MlflowClient, experiment: str) -> Iterator[None]:
    """`log_model` takes no client, and MLflow's own setters would outlast the call."""
    chosen = {"MLFLOW_TRACKING_URI": client.tracking_uri, "MLFLOW_EXPERIMENT_ID": experiment}
    # Or MLflow uploads the pyproject.toml and uv.lock of the working folder.
    chosen["MLFLOW_UV_AUTO_DETECT"] = "false"
    before = {name: os.environ[name] for name in chosen if name in os.environ}
    os.environ.update(chosen)
    # What the user's program gave to `set_tracking_uri` counts more than the variable.
    if is_overridden := (users_uri := mlflow.get_tracking_uri()) != client.tracking_uri:
        mlflow.set_tracking_uri(client.tracking_uri)
    try:
        with warnings.catch_warnings():
            # About MLflow's own code, as it imports it.
            warnings.filterwarnings("ignore", ".*Any type hint")
            # From pandas, as MLflow writes an input example.
            warnings.filterwarnings("ignore", "Operation with range is deprecated")
            # An example serves to check a signature's inputs, if it declares any.
            warnings.filterwarnings("ignore", ".*An input example was not provided")
            yield
    finally:
        if is_overridden:
            mlflow.set_tracking_uri(users_uri)
        for name in chosen:
            os.environ.pop(name, None)
        os.environ.update(before)
