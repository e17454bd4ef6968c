import re
import subprocess
import sys
import tomllib

import pytest
from support import ROOT, read_yaml


def test_the_snakefile_imports_nothing_heavy():
    rules = "".join(path.read_text() for path in (ROOT / "workflow/rules").iterdir())
    modules = ", ".join(["qbench.orchestration.handlers", *re.findall(r"from (qbench\S*)", rules)])
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pydantic" in loaded
    assert not {"numpy", "pandas", "sklearn", "keras", "mlflow", "matplotlib"} & set(loaded)


@pytest.mark.parametrize("name", ["cpu", "gpu", "backbones"])
def test_a_conda_environment_lists_every_dependency_of_the_jobs(name):
    *conda, pip = read_yaml(f"envs/{name}.yaml")["dependencies"]
    listed = {re.sub(r"-base|\[and-cuda\]", "", line) for line in conda + pip["pip"]}
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {line for line in required if not line.startswith("snakemake")} <= listed
