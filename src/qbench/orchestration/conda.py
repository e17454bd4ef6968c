"""The environment for `snakemake --sdm conda`, with the versions of uv.lock."""

import os
import sys
from pathlib import Path

import yaml

from qbench.data.images.backbones.weights import is_keras
from qbench.orchestration.locks import FOLDER
from qbench.study.config.home import HOME
from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.support.extras import EXTRA_OF_MODEL, EXTRAS, NETWORKS
from qbench.support.files import write_text

BASE = HOME / "envs/cpu.yaml"


def environment_file(plan: Plan, in_s3: bool) -> Path:
    """Join the files of envs/ that the study needs, and those that QBENCH_EXTRAS names."""
    extras = {*os.environ.get("QBENCH_EXTRAS", "").split(), *["s3"] * in_s3}
    for path in plan.import_paths:
        extras.add("networks" if path.startswith(NETWORKS) else EXTRA_OF_MODEL.get(path, ""))
    for source in (dataset.data.source for dataset in plan.datasets.values()):
        extras |= {"suite"} if source.rdatasets else set()
        if source.backbone:
            extras.add("networks" if is_keras(source.backbone) else "backbones")
    names = {"gpu" if name == "cuda" else name for name in extras & {*EXTRAS, "cuda", "jax"}}
    parts = [yaml.safe_load(BASE.with_stem(name).read_bytes()) for name in ("cpu", *names)]
    pins = sorted({pin for part in parts for pin in part["dependencies"][-1]["pip"]})
    # Some versions in the lock depend on Python's.
    python = "python={}.{}".format(*sys.version_info)
    content = parts[0] | {"dependencies": [python, "pip", {"pip": pins}]}
    if not (file := FOLDER / f"environment-{make_key(content)}.yaml").exists():
        write_text(file, yaml.safe_dump(content))
    return file.absolute()
