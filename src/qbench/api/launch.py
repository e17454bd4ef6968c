"""Start Snakemake, and show progress in place of its output. qbench itself runs no job."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from qbench.orchestration.budget.schedule import make_schedule
from qbench.orchestration.budget.watch import follow_logs, logs_since, watch
from qbench.orchestration.locks import FOLDER, clear_if_dead
from qbench.orchestration.outcome import CANNOT_START, STOPPED
from qbench.orchestration.preflight import records_to_rebuild
from qbench.orchestration.request import CLOSING_RULES, Request
from qbench.orchestration.storage import repeated
from qbench.orchestration.users_files import protect_users_files
from qbench.study.config.home import HOME
from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import RESULTS
from qbench.study.results.destination import database_file, tracking_uri
from qbench.study.results.logs import log_path, stated_cause
from qbench.study.results.records import SplitRecord, TrackRecord
from qbench.study.start import Findings
from qbench.support import progress
from qbench.support.environment import supplied_folders
from qbench.support.errors import QbenchError, disk_fault, explained
from qbench.support.files import rooted, write_text
from qbench.support.lifeline import Lifeline
from qbench.support.storage.mirror import Mirror

# A run that has just been killed needs a moment to end.
SECONDS_TO_END = 5
# A failed job's files are deleted, so a disk that was full may have this much room again.
SPARE_BYTES = 4 * 2**20
SECONDS_BETWEEN_PULLS = 10
ONE_JOB = ["--force", "--nolock", "--cores", "1"]


def refuse_if_running(plan: Plan) -> None:
    deadline = time.monotonic() + SECONDS_TO_END
    while not clear_if_dead(RESULTS / plan.config.name):
        if time.monotonic() > deadline:
            raise QbenchError(f"Another run is using {plan.folder.absolute()}. Wait, or stop it.")
        time.sleep(0.1)


def prepare_run(
    plan: Plan, findings: Findings, drawn: dict[str, SplitRecord], started: float, cores: int
) -> Request:
    """The last checks. `drawn` is from `check_study`, and `cores` jobs will run at once."""
    refuse_if_running(plan)
    records_to_rebuild(plan)
    protect_users_files(plan)
    schedule = make_schedule(plan, drawn, started, cores) if plan.config.time_limit else None
    return Request(findings={plan.config.name: findings}, schedule=schedule)


def run_workflow(
    config: dict[str, Any], plan: Plan, options: list[str], request: Request, cores: int | None
) -> int:
    """Run in the study's folder. Return Snakemake's exit status, which is 1 if a cell failed.

    `cores` serves the estimate of the time left. Without it, Snakemake's own output is shown.
    """
    # In a file, so that no shell or parser of arguments ever sees the user's names.
    text = json.dumps(config, default=str)
    write_text(config_file := rooted(FOLDER) / f"{make_key(text)}.json", text)
    write_text(plan_file := config_file.with_suffix(".plan.json"), plan.model_dump_json())
    request.plan_file = str(plan_file.absolute())
    deadline = request.schedule.deadline if request.schedule else None
    show = partial(watch, plan, cores, deadline) if cores else None
    options = ["--configfile", _for_snakemake(config_file), *options]
    if (mirror := Mirror.at(rooted().absolute())) is None:
        return _launch(plan, options, request, show)

    def pull() -> None:
        # A server that is down only delays the progress bar.
        with suppress(QbenchError):
            mirror.pull(quiet=True)

    options += ["--default-storage-provider", "s3", "--default-storage-prefix", mirror.url]
    return _launch(plan, options, request, show, repeated(pull, SECONDS_BETWEEN_PULLS))


def build_report(plan: Plan, cores: str, formats: Sequence[str] = ()) -> None:
    """`formats` are those of the figures, besides the study's own."""
    refuse_if_running(plan)
    protect_users_files(plan)
    options = ["--cores", cores, *["--forcerun", "figures"] * bool(formats)]
    _run_stored(plan, plan.record("report"), CLOSING_RULES, options, figure_formats=formats)


def track(plan: Plan) -> TrackRecord:
    if unscored := [name for name, d in plan.datasets.items() if not d.record.exists()]:
        raise QbenchError(f"MLflow needs the scores of {unscored[0]}. Run `qbench report` first.")
    _run_stored(plan, plan.record("track"), ["track"], ONE_JOB)
    return TrackRecord.read(plan.record("track"))


def save_model(plan: Plan, record: Path) -> None:
    _run_stored(plan, record, ["finalize"], ONE_JOB)


def _run_stored(
    plan: Plan, target: Path, rules: list[str], options: list[str], **more: Any
) -> None:
    """Run on this machine, from the study's own plan.json and whatever has finished."""
    request = Request(only_rules=rules, stored_plan=_for_snakemake(plan.record("plan")), **more)
    arguments = [_for_snakemake(target), "--allowed-rules", *rules, "--profile", "none", *options]
    _launch(plan, arguments, request, partial(follow_logs, plan))


def _for_snakemake(path: Path) -> str:
    """It starts in the study's folder, and knows its files by their relative names."""
    return str(path.relative_to(rooted()))


def _users_paths() -> dict[str, str]:
    """The variables that may name a path from the user's working folder."""
    folders = os.pathsep.join(map(str, supplied_folders()))
    is_named = os.environ.get("MLFLOW_TRACKING_URI") and database_file()
    paths = {"QBENCH_DATA": folders, "MLFLOW_TRACKING_URI": tracking_uri() if is_named else ""}
    return {name: path for name, path in paths.items() if path}


def _launch(
    plan: Plan,
    options: list[str],
    request: Request,
    show: Callable | None,
    meanwhile: AbstractContextManager | None = None,
) -> int:
    # -P, or a user's random.py in this folder would take the place of Python's own.
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(HOME / "Snakefile")]
    # The profile is named, or a folder of that name in the working folder would take its place.
    command += [*options, "--workflow-profile", str(HOME / "profiles/default")]
    environment = os.environ | _users_paths() | request.environment
    # Without a shared disk, a job starts the `python` that is on this path.
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    if request.stored_plan or not ("--profile" in options or "SNAKEMAKE_PROFILE" in environment):
        # Snakemake's Slurm plugin calls scontrol on import, which waits ten seconds for a
        # controller that is down. With an empty configuration it gives up at once.
        environment["SLURM_CONF"] = os.devnull

    log = log_path(plan.config.name, "snakemake")
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()  # the clock of the file system, which dates the jobs' logs too
    started = log.stat().st_mtime
    n_earlier = log.stat().st_size
    with (
        log.open("ab") as file,
        meanwhile or nullcontext(),
        _running(command, environment, file if show else None) as snakemake,
    ):
        if show:
            show(snakemake, started)
        status = snakemake.wait()

    # A failed cell is no error here: the report was written, and names the cell.
    report = plan.record("report")
    if status and not (report.exists() and report.stat().st_mtime > started):
        if status > 0:
            _raise_own_fault(log, n_earlier)
        found = {path: stated_cause(path) for path in logs_since(plan, started)}
        causes = [f"{cause} (log: {path})" for path, cause in found.items() if cause]
        details = f"The workflow stopped. Snakemake's output is in {log.absolute()}"
        raise QbenchError(STOPPED if status < 0 else "\n".join([*causes[:5], details]))
    return status


def _raise_own_fault(log: Path, n_earlier: int) -> None:
    """Snakemake's own faults are only in its log, and on a full disk not even there."""
    with explained(), TemporaryFile(dir=log.parent) as probe:
        # Random bytes, since some file systems compress.
        probe.write(os.urandom(SPARE_BYTES))
        os.fsync(probe.fileno())
    output = log.read_bytes()[n_earlier:].decode(errors="replace")
    if CANNOT_START in output:
        raise QbenchError(output.partition(CANNOT_START)[2].strip())
    for number, name in re.findall(r"Error: \[Errno (\d+)\] [^:\n]*(?:: '(.*?)')?", output):
        if cause := disk_fault(OSError(int(number), "", name and rooted(name))):
            raise QbenchError(cause)


@contextmanager
def _running(
    command: list[str], environment: dict[str, str], out: IO | None
) -> Iterator[subprocess.Popen]:
    """On Ctrl-C or a plain kill, stop Snakemake, and give it the time to end its jobs."""

    def stop(*_: object) -> None:
        raise QbenchError(STOPPED)

    with ExitStack() as undo:
        # Only the main thread may handle signals.
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, stop))
        environment = environment | undo.enter_context(closing(Lifeline())).environment
        snakemake = subprocess.Popen(command, cwd=rooted(), env=environment, stdout=out, stderr=out)
        try:
            yield snakemake
        except KeyboardInterrupt:
            progress.announce(STOPPED)
            raise
        finally:
            snakemake.terminate()
            snakemake.wait()
