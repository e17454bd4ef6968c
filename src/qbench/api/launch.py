"""Run the workflow from the command line, with a progress bar in place of Snakemake's output."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qbench.errors import QbenchError
from qbench.files import write_text
from qbench.orchestration.watch import watch
from qbench.study.config.home import HOME
from qbench.study.plan.planning import Plan

LOG_LINES_SHOWN = 25


def launch(config: dict[str, Any], plan: Plan, options: list[str], verbose: bool) -> int:
    """Run in the working folder, and return Snakemake's exit status."""
    # In a file, so that no shell or parser of arguments ever sees the user's names.
    config_file = Path(".snakemake/qbench") / f"{plan.config.name}.json"
    write_text(config_file, json.dumps(config, default=str))
    # -P, or a user's random.py in this folder would take the place of Python's own.
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(HOME / "Snakefile")]
    command += ["--configfile", str(config_file), *options]
    # Or a folder of that name in the working folder would take its place.
    command += ["--workflow-profile", str(HOME / "profiles/default")]

    log = log_path(plan)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as file:
        start, stream = file.tell(), None if verbose else file
        snakemake = subprocess.Popen(
            command, env=_environment(options), stdout=stream, stderr=stream
        )
    with _stoppable(snakemake):
        if not verbose:
            watch(plan, snakemake)
        snakemake.wait()
    output = log.read_bytes()[start:].decode(errors="replace")
    # A failed cell is no error here: the run went on, and its summary names the cell.
    if snakemake.returncode and not verbose and "\nCells: " not in output:
        raise QbenchError(_explain(output, plan))
    return snakemake.returncode


def _environment(options: list[str]) -> dict[str, str]:
    if "--profile" in options or os.environ.get("SNAKEMAKE_PROFILE"):
        return dict(os.environ)
    # Snakemake's Slurm plugin calls scontrol on import, which waits ten seconds for a controller
    # that is down. With an empty configuration it gives up at once.
    return os.environ | {"SLURM_CONF": os.devnull}


@contextmanager
def _stoppable(snakemake: subprocess.Popen) -> Iterator[None]:
    """On Ctrl-C or a plain kill, give Snakemake the time to end and to unlock the folder."""
    received = []

    def note(number: int, _: object) -> None:
        received.append(number)
        # The terminal sends Ctrl-C to Snakemake itself.
        if number != signal.SIGINT:
            snakemake.send_signal(signal.SIGINT)
            print("Stopping, once the jobs that are running have ended.", file=sys.stderr)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        raise QbenchError("Stopped. Finished work is kept: run the same command to go on.")


def log_path(plan: Plan) -> Path:
    return plan.folder / "logs" / "snakemake.log"


def _explain(output: str, plan: Plan) -> str:
    if "LockException" in output:
        return (
            f"{Path.cwd()} is locked: a run is going on there, or one was killed. If none is going "
            "on, run the same command with --unlock."
        )
    tail = "\n".join(output.strip().splitlines()[-LOG_LINES_SHOWN:])
    return f"The workflow stopped. The end of {log_path(plan).absolute()}:\n{tail}"
