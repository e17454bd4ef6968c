"""Run the real workflow in a test's folder."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import yaml
from support import ROOT, SMALL, overlay

TIMEOUT_SECONDS = 600


@dataclass
class Outcome:
    code: int
    output: str

    @property
    def jobs(self):
        """The search and train jobs that ran, or that a dry run would run."""
        return set(re.findall(r"^Job \d+: ((?:Search|Train) .*), repeat", self.output, re.M))

    @property
    def idle(self):
        return self.code == 0 and "Nothing to be done" in self.output


def write_study(**changes):
    Path("study.yaml").write_text(yaml.safe_dump(overlay(SMALL, changes), sort_keys=False))
    return Path("study.yaml").absolute()


def start(*options, study="study.yaml", cores=2, snakefile=ROOT / "Snakefile", **variables):
    command = [sys.executable, "-m", "snakemake", "--snakefile", snakefile]
    command += ["--configfile", study] * bool(study) + ["--cores", str(cores), *options]
    return start_command(command, **variables)


def start_command(command, **variables):
    # This tree's package, even if another checkout is the installed one.
    paths = os.pathsep.join(str(ROOT / name) for name in ("tests", "src"))
    environment = os.environ | {"PYTHONPATH": paths} | variables
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A shell's background jobs ignore Ctrl-C, and would pass that on.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command, env=environment, start_new_session=True, preexec_fn=heed_ctrl_c, **piped
    )


def snakemake(*options, expect=0, **keywords):
    with start(*options, **keywords) as run:
        try:
            output, _ = run.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            # A Snakemake that waits for a cluster ignores gentler signals.
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
    assert run.returncode == expect, output
    return Outcome(run.returncode, output)


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout


def has_test_cluster():
    """Never a real cluster, whose queue the jobs would wait in and whose hours they would spend."""
    return shutil.which("scontrol") and "qbench-test" in slurm("scontrol", "show", "config")


def wait_for_a_fit(run):
    """Wait until a model of faulty.py is fitting. Return the processes that the run has started."""
    while not Path("fits").exists():
        assert run.poll() is None
        time.sleep(0.1)
    return psutil.Process(run.pid).children(recursive=True)


def read_metrics(study="small"):
    return pd.read_csv(f"results/{study}/metrics.csv").set_index("model")
