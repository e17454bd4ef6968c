"""Which Python `./run` chooses, with stand-ins for the Pythons and for uv."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet
from support import ROOT

# It has no Python of its own until it has installed one.
UV = """echo "$@" >>uv.log
case "$1 $2" in
    "python find") [ -e installed ] ;;
    "python install") [ ! -e no_internet ] && : >installed ;;
esac"""
PYTHON = """exec {real} -ISc "import sys
sys.version_info, sys.executable = (3, {minor}, 0), 'python-3.{minor}'
$2" """


def run(pythons):
    """`pythons` maps each program's path to its minor version. Return the outcome."""
    scripts = {path: PYTHON.format(real=sys.executable, minor=n) for path, n in pythons.items()}
    for path, script in (scripts | {"bin/uv": UV}).items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(f"#!/bin/sh\n{script}\n")
        Path(path).chmod(0o755)
    for name in ("bash", "cat", "dirname", "echo"):
        Path("bin", name).symlink_to(shutil.which(name))
    for name in ("run", ".python-version"):
        shutil.copy(ROOT / name, name)
    variables = {"PATH": str(Path("bin").absolute())}
    return subprocess.run(["./run", "echo", "ran"], env=variables, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("pythons", "chosen"),
    [
        ({"bin/python3": 13, "bin/python3.11": 11}, "python-3.11"),
        ({"bin/python3": 14, "bin/python3.13": 13}, "python-3.13"),
        ({".venv/bin/python": 12, "bin/python3.11": 11}, "python-3.12"),
        ({".venv/bin/python": 14, "bin/python3": 12}, "python-3.12"),
        ({"bin/python3": 14, "bin/python": 10}, "3.11"),
    ],
)
def test_a_supported_python_is_picked_or_else_fetched(pythons, chosen):
    assert run(pythons).stdout == "ran\n"
    assert f"--python {chosen} --frozen" in Path("uv.log").read_text()
    assert Path("installed").exists() == (chosen == "3.11")


def test_without_a_python_or_internet_the_versions_are_named():
    Path("no_internet").touch()
    outcome = run({"bin/python3": 14})
    assert (outcome.returncode, outcome.stdout) == (1, "")
    assert "Install Python 3.11, 3.12 or 3.13" in outcome.stderr


def test_the_stated_pythons_are_those_with_locked_wheels():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    stated = SpecifierSet(project["requires-python"])
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    for minor in filter(lambda minor: f"3.{minor}" in stated, range(8, 30)):
        for name in ("h5py", "tensorflow"):
            wheels = [w["url"] for p in packages if p["name"] == name for w in p["wheels"]]
            assert any(f"-cp3{minor}-manylinux" in url for url in wheels), (name, minor)
