"""Use what a release stored, as its user would."""

import io
import json
import os
import subprocess
import sys
import tarfile
from contextlib import redirect_stdout
from importlib.metadata import entry_points
from unittest.mock import patch

import pandas as pd
from pandas.testing import assert_frame_equal

# Another processor may change the last digits, and several models compute in float32.
TOLERANCE = 1e-5


def unpack(file, folder, for_serving=False):
    """Most files are the logged models' copies of qbench, which only serving needs."""
    with tarfile.open(file) as archive:
        members = (m for m in archive if for_serving or "/artifacts/code/" not in m.name)
        # The files keep their times, which Snakemake compares.
        archive.extractall(folder, members, filter="data")
    return folder / "project"


def qbench(*arguments):
    """Run the command in this process, which imports the libraries only once. Return its output."""
    (command,) = entry_points(group="console_scripts", name="qbench")
    output = io.StringIO()
    with patch.object(sys, "argv", ["qbench", *map(str, arguments)]), redirect_stdout(output):
        try:
            status = command.load()()
        except SystemExit as end:
            status = end.code
    assert not status
    return output.getvalue()


def run(folder, module, *arguments, **variables):
    command = [sys.executable, "-m", module, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def read_json(file):
    return json.loads(file.read_text(encoding="utf-8"))


def predict(*arguments):
    return pd.read_csv(io.StringIO(qbench("predict", *arguments, "--out", "-")))


def assert_same_table(table, file, without=None):
    """The table has the columns and values of the CSV file. It may have further columns."""
    old = pd.read_csv(file)
    old = old.drop(columns=old.filter(regex=without).columns) if without else old
    assert_frame_equal(table[old.columns], old, rtol=0, atol=TOLERANCE)


def fingerprints(project, *patterns):
    """The bytes and the time of each file. Training again could give the same bytes."""
    found = {}
    for pattern in patterns:
        files = [f for f in project.glob(pattern) if f.is_file() and f.suffix != ".pyc"]
        assert files, pattern
        found |= {f.relative_to(project): (f.read_bytes(), f.stat().st_mtime_ns) for f in files}
    return found


def assert_untouched(project, stored, *patterns):
    before, after = fingerprints(stored, *patterns), fingerprints(project, *patterns)
    assert [str(file) for file in before if after.get(file) != before[file]] == []


def mlflow_client(project):
    # Not above: MLflow reads its telemetry setting when it is imported.
    from mlflow import MlflowClient

    return MlflowClient(f"sqlite:///{project / 'mlflow.db'}")
