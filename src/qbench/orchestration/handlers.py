"""What the workflow does at its start, and when Snakemake has run out of jobs."""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import chdir
from pathlib import Path

from qbench.orchestration.logged import thread_limits
from qbench.orchestration.outcome import STOPPED, describe_cells
from qbench.orchestration.request import CLOSING_RULES, REFITTING_RULES, Request
from qbench.orchestration.snakemake_internals import starting_folder
from qbench.orchestration.warm.server import start_server
from qbench.orchestration.wiring import Wiring
from qbench.study.results.destination import how_to_open
from qbench.study.results.records import TrackRecord
from qbench.support.lifeline import Lifeline, when_cut

# For fewer jobs, the server's imports cost more than they save.
MIN_JOBS_FOR_SERVER = 3

_interrupted = threading.Event()


def on_start(wiring: Wiring) -> None:
    snakemake = wiring.snakemake
    snakemake.stop_polling()
    wiring.keep_plan()
    # Jobs end with this process.
    atexit.register((lifeline := Lifeline()).close)
    if threading.current_thread() is threading.main_thread():
        _watch_for_stops(lifeline)
    os.environ.update(lifeline.environment)
    if snakemake.jobs_share_this_python() and len(snakemake.pending_rules()) >= MIN_JOBS_FOR_SERVER:
        start_server(os.environ | thread_limits(1))


def _watch_for_stops(lifeline: Lifeline) -> None:
    """Stop on Ctrl-C, on a plain kill, and when the `qbench` command that started this one ends."""

    def interrupt(*_: object) -> None:
        # Snakemake hands a Ctrl-C to `onerror` like a failed job.
        _interrupted.set()
        raise KeyboardInterrupt

    def stop_all(*_: object) -> None:
        if not _interrupted.is_set():
            lifeline.cut()
            interrupt()

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    # Snakemake's own handler would wait for the running jobs, which may take hours.
    signal.signal(signal.SIGTERM, stop_all)
    main = threading.get_ident()
    when_cut(lambda: signal.pthread_kill(main, signal.SIGTERM))


def on_error(wiring: Wiring) -> None:
    """Snakemake runs no job that lacks an input. So call it again, for the cells that finished."""
    pending = set(wiring.snakemake.pending_rules())
    is_cut_short = pending & {"aggregate", "report"} and pending - {*CLOSING_RULES}
    if _interrupted.is_set():
        print(STOPPED, file=sys.stderr)
    elif is_cut_short and not wiring.request.only_rules:
        print("Some jobs failed. Writing the report for those that finished.", file=sys.stderr)
        # The stored plan, since the user may have edited the study in the meantime.
        stored = None if wiring.snakemake.uses_storage() else str(wiring.plan.record("plan"))
        # A program that uses Snakemake's API has no arguments to repeat.
        if "snakemake" not in Path(sys.argv[0]).parts[-2:]:
            folder = (wiring.root / wiring.plan.folder).absolute()
            print(f"For that, run: qbench report {folder}", file=sys.stderr)
            return
        request = wiring.request.model_copy(update={"stored_plan": stored, "schedule": None})
        # These jobs have waited for a failed cell. If they fail too, the report does without them.
        has_waited = pending & {*REFITTING_RULES} and pending - {*CLOSING_RULES, *REFITTING_RULES}
        if not (has_waited and _run_again(request, CLOSING_RULES + REFITTING_RULES)):
            _run_again(request, CLOSING_RULES)


def _run_again(request: Request, rules: list[str]) -> bool:
    """Return whether nothing is left to try.

    After a stop, `subprocess.run` would kill Snakemake before it has cancelled its jobs.
    """
    options = ["--allowed-rules", *rules, "--nolock"]
    command = [sys.executable, "-P", "-m", "snakemake", *options, *sys.argv[1:]]
    environment = os.environ | request.model_copy(update={"only_rules": rules}).environment
    snakemake = subprocess.Popen(command, env=environment, cwd=starting_folder())
    try:
        return snakemake.wait() == 0 or _interrupted.is_set()
    except KeyboardInterrupt:
        snakemake.terminate()
        snakemake.wait()
        return True


def on_success(wiring: Wiring) -> None:
    """Say what became of the cells, where the report is, and how to open MLflow."""
    plan = wiring.plan
    if not {"report", "all"} & {*wiring.snakemake.pending_rules(or_finished=True)}:
        return
    if wiring.mirror:
        wiring.mirror.pull()
    with chdir(wiring.root):
        lines = ["", describe_cells(plan), f"Report: {(plan.folder / 'report.html').absolute()}"]
        lines.append(f"MLflow: {how_to_open(TrackRecord.find(plan.record('track')), plan.folder)}")
    print("\n".join(lines), file=sys.stderr)
