"""Start Snakemake, and show progress in place of its output. qbench itself runs no job."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from qbench.orchestration.handlers import STOPPED
from qbench.orchestration.lifeline import Lifeline
from qbench.orchestration.locks import FOLDER, clear_if_dead
from qbench.orchestration.request import CLOSING_RULES, Request
from qbench.orchestration.users_files import protect_users_files
from qbench.orchestration.watch import follow_logs, logs_since
from qbench.study.config.home import HOME
from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.results.logs import log_path, stated_cause
from qbench.study.results.records import TrackRecord
from qbench.support import progress
from qbench.support.errors import QbenchError, disk_fault, explained
from qbench.support.files import write_text

# A run that has just been killed needs a moment to end.
SECONDS_TO_END = 5
# A failed job's files are deleted, so a disk that was full may have this much room again.
SPARE_BYTES = 4 * 2**20
ONE_JOB = ("--force", "--nolock", "--cores", "1")


def refuse_if_running(plan: Plan) -> None:
    deadline = time.monotonic() + SECONDS_TO_END
    while not clear_if_dead(plan.folder):
        if time.monotonic() > deadline:
            raise QbenchError(f"Another run is using {plan.folder.absolute()}. Wait, or stop it.")
        time.sleep(0.1)


def run_workflow(
    config: dict[str, Any], plan: Plan, options: list[str], request: Request, show: Callable | None
) -> int:
    """Run in the working folder. Return Snakemake's exit status, which is 1 if a cell failed.

    Without `show`, Snakemake's own output is shown.
    """
    # In a file, so that no shell or parser of arguments ever sees the user's names.
    text = json.dumps(config, default=str)
    config_file = FOLDER / f"{make_key(text)}.json"
    write_text(config_file, text)
    return _launch(plan, ["--configfile", str(config_file), *options], request, show)


def build_report(plan: Plan, cores: str) -> None:
    refuse_if_running(plan)
    protect_users_files(plan)
    _run_stored(plan, plan.record("report"), CLOSING_RULES, "--cores", cores)


def track(plan: Plan) -> TrackRecord:
    if unscored := [name for name, d in plan.datasets.items() if not d.record.exists()]:
        raise QbenchError(f"MLflow needs the scores of {unscored[0]}. Run `qbench report` first.")
    _run_stored(plan, plan.record("track"), ["track"], *ONE_JOB)
    return TrackRecord.read(plan.record("track"))


def save_model(plan: Plan, record: Path) -> None:
    _run_stored(plan, record, ["finalize"], *ONE_JOB)


def _run_stored(plan: Plan, target: Path, rules: list[str], *options: str) -> None:
    """Run on this machine, from the study's own plan.json and whatever has finished."""
    request = Request(finished_only=True, stored_plan=str(plan.record("plan")))
    request.tracks_only = rules == ["track"]
    request.may_replace_results = "report" in rules
    arguments = [str(target), "--allowed-rules", *rules, "--profile", "none", *options]
    _launch(plan, arguments, request, partial(follow_logs, plan))


def _launch(plan: Plan, options: list[str], request: Request, show: Callable | None) -> int:
    # -P, or a user's random.py in this folder would take the place of Python's own.
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(HOME / "Snakefile")]
    # The profile is named, or a folder of that name in the working folder would take its place.
    command += [*options, "--workflow-profile", str(HOME / "profiles/default")]
    environment = os.environ | request.environment
    if request.stored_plan or not ("--profile" in options or "SNAKEMAKE_PROFILE" in environment):
        # Snakemake's Slurm plugin calls scontrol on import, which waits ten seconds for a
        # controller that is down. With an empty configuration it gives up at once.
        environment["SLURM_CONF"] = os.devnull

    log = log_path(plan.config.name, "snakemake")
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()  # the clock of the file system, which dates the jobs' logs too
    started = log.stat().st_mtime
    n_earlier = log.stat().st_size
    with log.open("ab") as file, _stoppable() as start:
        stream = file if show else None
        snakemake = start(command, environment, stream)
        if show:
            show(snakemake, started)
        status = snakemake.wait()

    # A failed cell is no error here: the report was written, and names the cell.
    report = plan.record("report")
    if status and not (report.exists() and report.stat().st_mtime > started):
        if status > 0:
            _raise_fault_of_disk(log, n_earlier)
        found = {path: stated_cause(path) for path in logs_since(plan, started)}
        causes = [f"{cause} (log: {path})" for path, cause in found.items() if cause]
        details = f"The workflow stopped. Snakemake's output is in {log.absolute()}"
        raise QbenchError(STOPPED if status < 0 else "\n".join([*causes[:5], details]))
    return status


def _raise_fault_of_disk(log: Path, n_earlier: int) -> None:
    """Snakemake's own faults are only in its log, and on a full disk not even there."""
    with explained(), TemporaryFile(dir=log.parent) as probe:
        # Random bytes, since some file systems compress.
        probe.write(os.urandom(SPARE_BYTES))
        os.fsync(probe.fileno())
    output = log.read_bytes()[n_earlier:].decode(errors="replace")
    for number, name in re.findall(r"Error: \[Errno (\d+)\] [^:\n]*(?:: '(.*?)')?", output):
        if cause := disk_fault(OSError(int(number), "", name)):
            raise QbenchError(cause)


@contextmanager
def _stoppable() -> Iterator[Callable[..., subprocess.Popen]]:
    """On Ctrl-C or a plain kill, stop Snakemake, and give it the time to end its jobs."""
    received, started = [], list[subprocess.Popen]()

    def start(command: list[str], variables: dict[str, str], out: IO | None) -> subprocess.Popen:
        variables = variables | lifeline.environment
        started.append(subprocess.Popen(command, env=variables, stdout=out, stderr=out))
        return started[-1]

    def stop(number: int, _: object) -> None:
        received.append(number)
        lifeline.cut()
        # Snakemake watches the lifeline only once it has planned the jobs.
        for snakemake in started:
            snakemake.terminate()

    # Only the main thread may handle signals.
    is_main = threading.current_thread() is threading.main_thread()
    with closing(Lifeline()) as lifeline:
        before = {n: signal.signal(n, stop) for n in (signal.SIGINT, signal.SIGTERM) if is_main}
        try:
            yield start
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    if signal.SIGINT in received:
        progress.announce(STOPPED)
        raise KeyboardInterrupt
    if received:
        raise QbenchError(STOPPED)
