"""Run the workflow from the command line, with a progress bar in place of Snakemake's output."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from qbench.errors import QbenchError
from qbench.files import write_text
from qbench.jobs.watch import watch
from qbench.study.home import HOME
from qbench.study.plan import Plan

LOG_LINES_SHOWN = 25


def launch(config: dict[str, Any], plan: Plan, options: list[str], verbose: bool) -> int:
    """Run in the working folder, and return Snakemake's exit status."""
    # In a file, so that no shell or parser of arguments ever sees the user's names.
    config_file = Path(".snakemake/qbench") / f"{plan.config.name}.json"
    write_text(config_file, json.dumps(config, default=str))
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(HOME / "Snakefile")]
    command += ["--configfile", str(config_file), *options]
    # Or a folder of that name in the working folder would take its place.
    command += ["--workflow-profile", str(HOME / "profiles/default")]
    if verbose:
        return subprocess.call(command)

    log_path(plan).parent.mkdir(parents=True, exist_ok=True)
    with (
        log_path(plan).open("ab") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as snakemake,
    ):
        start = log.tell()
        # The terminal sends Ctrl-C to Snakemake too, which needs time to stop its jobs.
        interrupted = []

        def pass_on(number: int, _: object) -> None:
            interrupted.append(number)
            snakemake.send_signal(signal.SIGINT)

        handlers = {
            signal.SIGINT: lambda number, _: interrupted.append(number),
            signal.SIGTERM: pass_on,
        }
        before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        try:
            watch(plan, snakemake)
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    if interrupted:
        raise QbenchError("Stopped. Finished work is kept: run the same command to go on.")
    output = log_path(plan).read_bytes()[start:].decode(errors="replace")
    if snakemake.returncode and "\nCells: " not in output:
        raise QbenchError(_explain(output, plan))
    return snakemake.returncode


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
