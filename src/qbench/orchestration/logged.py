"""Run a job with its output in a log file, and its failure in one plain line."""

import faulthandler
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from qbench.study.results.logs import FAILURE_MARK
from qbench.support import progress
from qbench.support.errors import QbenchError, describe, log_traceback
from qbench.support.lifeline import when_cut

THREAD_VARIABLES = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]
THREAD_VARIABLES += ["VECLIB_MAXIMUM_THREADS", "TF_NUM_INTRAOP_THREADS", "LOKY_MAX_CPU_COUNT"]


def thread_limits(threads: int) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(threads)) | {"TF_NUM_INTEROP_THREADS": "1"}


def limit_threads(threads: int) -> None:
    """Call this before importing NumPy or TensorFlow, which count their threads on import."""
    os.environ.update(thread_limits(threads))


@contextmanager
def logged(log: str, threads: int = 1, time_limit_seconds: float = 0) -> Iterator[None]:
    """Enter this before importing NumPy or TensorFlow.

    The number of threads changes the last digits of sums, so it comes from the study and not from
    the cores that happen to be free.
    """
    limit_threads(threads)
    progress.attach_console(os.fdopen(os.dup(2), "w", encoding="utf-8"))
    Path(log).parent.mkdir(parents=True, exist_ok=True)
    # By descriptor, to catch what compiled libraries print too.
    with Path(log).open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    # Or a crash in compiled code would leave the log empty.
    faulthandler.enable(2)
    when_cut(_end_now)
    if time_limit_seconds:
        _start_watchdog(time_limit_seconds)
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not isinstance(error, QbenchError):
            with suppress(OSError):
                log_traceback()
        _announce_failure(describe(error))
        sys.exit(1)


def _announce_failure(cause: str) -> None:
    # The console comes first: the log may be on a full disk.
    for stream in (progress.console(), sys.stderr):
        with suppress(OSError):
            print(f"\n{FAILURE_MARK}{cause}", file=stream, flush=True)


def _start_watchdog(seconds: float) -> None:
    def give_up() -> None:
        _announce_failure(
            f"The job exceeded its time limit of {seconds:g} s. Its finished trials and epochs are "
            "kept: run again to go on, or raise the model's `resources.time_limit_minutes`."
        )
        _end_now()

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()


def _end_now() -> None:
    """End the job and the workers of its model. An exception could not interrupt compiled code."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)
