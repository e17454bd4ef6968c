import re
import subprocess
import sys
from importlib.metadata import version

import yaml
from packaging.requirements import Requirement
from support import ROOT, small_plan

from qbench.orchestration.conda import environment_file


def test_the_snakefile_imports_nothing_heavy():
    rules = "".join(path.read_text() for path in (ROOT / "workflow/rules").iterdir())
    modules = ", ".join(["qbench.orchestration.handlers", *re.findall(r"from (qbench\S*)", rules)])
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pydantic" in loaded
    assert not {"numpy", "pandas", "sklearn", "keras", "mlflow", "matplotlib"} & set(loaded)


def test_a_conda_environment_has_the_locked_versions_of_the_extras_that_are_needed(monkeypatch):
    monkeypatch.setenv("QBENCH_EXTRAS", "explain")
    plan = small_plan(datasets=["heart", "digits"], models=["lightgbm", "lenet5"])
    *_, pip = yaml.safe_load(environment_file(plan, in_s3=False).read_text())["dependencies"]
    wanted = [Requirement(line) for line in pip["pip"]]
    pins = {r.name: r.specifier for r in wanted if not r.marker or r.marker.evaluate()}
    assert {"numpy", "lightgbm", "tensorflow", "shap"} <= pins.keys()
    assert not {"torch", "pennylane", "boto3", "snakemake"} & pins.keys()
    assert [name for name, pin in pins.items() if version(name) not in pin] == []
