"""Log a study's saved models, so that `mlflow.pyfunc.load_model` serves them."""

import os
import platform
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import packages_distributions, version
from pathlib import Path

import mlflow
from mlflow import MlflowClient

from qbench.saved.spec import MEMBERS, NETWORK, SPEC, ModelRecord, Spec
from qbench.study.config.home import PACKAGE

KEY_TAG = "qbench.key"
# qbench's code travels with the model: its name on PyPI belongs to another project.
REQUIRED = (
    "numpy", "scipy", "scikit-learn", "skops", "pandas", "pyarrow", "pydantic", "pyyaml", "pillow",
    "openpyxl", "tqdm",
)  # fmt: skip


def log_saved_model(client: MlflowClient, experiment: str, folder: Path) -> str | None:
    """Return the model's URI. One that is there already is not logged again."""
    if (record := ModelRecord.find(folder / SPEC)) is None:
        return None
    found = client.search_logged_models([experiment], f"tags.`{KEY_TAG}` = '{record.key}'")
    ready = [model.model_uri for model in found if model.status == "READY"]
    return ready[0] if ready else _log(client, experiment, folder, record.key)


def _log(client: MlflowClient, experiment: str, folder: Path, key: str) -> str:
    spec = Spec.read(folder)
    packages = [*REQUIRED, *(("keras", "tensorflow") if any(folder.rglob(NETWORK)) else ())]
    members = [Spec.read(folder / MEMBERS / name).estimator for name in spec.members]
    arguments = spec.arguments | {f"weight.{name}": w for name, w in spec.members.items()}
    for path in (spec.estimator, *members, *(entry.import_path for entry in spec.calibrators)):
        if not path.startswith("qbench."):
            packages += packages_distributions().get(path.partition(".")[0], [])
    pins = [f"{name}=={version(name)}" for name in dict.fromkeys(packages)]
    python = f"python={platform.python_version()}"
    with _selected(client, experiment):
        logged = mlflow.pyfunc.log_model(
            name=f"{spec.dataset}-{spec.model}",
            loader_module="qbench.tracking.served",
            data_path=str(folder),
            code_paths=[str(PACKAGE)],
            conda_env={"dependencies": [python, "pip", {"pip": pins}]},
            params={"calibrator": spec.calibrator} | {k: str(v) for k, v in arguments.items()},
            tags={KEY_TAG: key, "dataset": spec.dataset, "model": spec.model},
        )
    return logged.model_uri


@contextmanager
def _selected(client: MlflowClient, experiment: str) -> Iterator[None]:
    """`log_model` takes no client, and MLflow's own setters would outlast the call."""
    chosen = {"MLFLOW_TRACKING_URI": client.tracking_uri, "MLFLOW_EXPERIMENT_ID": experiment}
    before = {name: os.environ[name] for name in chosen if name in os.environ}
    os.environ.update(chosen)
    try:
        with warnings.catch_warnings():
            # About MLflow's own code, as it imports it.
            warnings.filterwarnings("ignore", ".*Any type hint")
            yield
    finally:
        for name in chosen:
            os.environ.pop(name, None)
        os.environ.update(before)
