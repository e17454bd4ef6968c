"""Run Snakemake or the command line, and time it."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    # Each with the second at which it was printed.
    lines: list[tuple[float, str]]

    @property
    def output(self) -> str:
        return "".join(line for _, line in self.lines)


def snakemake(folder: Path, *options: str | Path, tree: Path = ROOT) -> Timed:
    """Run the workflow of the source `tree`, offline on two cores in `folder`."""
    command = [sys.executable, "-m", "snakemake", "--snakefile", tree / "Snakefile"]
    command += ["--directory", folder, "--cores", "2", *options]
    return _timed(command, tree, tree)


def qbench(folder: Path, *arguments: str | Path, tree: Path = ROOT) -> Timed:
    """The same for the command line, started in `folder`."""
    return _timed([sys.executable, "-m", "qbench", *arguments], folder, tree)


def _timed(command: list, folder: Path, tree: Path) -> Timed:
    environment = os.environ | {
        "PYTHONPATH": str(tree / "src"),
        "QBENCH_OFFLINE": "1",
        "QBENCH_DATA": "",
        "MLFLOW_TRACKING_URI": "",
        # Otherwise an installed Slurm that is down would add ten seconds (docs/cluster.md).
        "SLURM_CONF": os.devnull,
    }
    started, cpu_started = time.perf_counter(), _busy_seconds()
    piped: dict = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    with subprocess.Popen(command, cwd=folder, env=environment, **piped) as run:
        lines = [(time.perf_counter() - started, line) for line in run.stdout or ()]
    timed = Timed(time.perf_counter() - started, _busy_seconds() - cpu_started, lines)
    if run.returncode:
        raise RuntimeError(f"The run failed in {folder}:\n{timed.output[-3000:]}")
    return timed


def _busy_seconds() -> float:
    """Of the whole machine, so keep it quiet. Nothing waits for the forks that run the jobs, so
    their time is not counted among this process's children."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system
