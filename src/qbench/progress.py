"""Tell the user how a job is doing. A job's ordinary output goes to its log file."""

import sys
import time
from typing import TextIO

QUIET_SECONDS = 20

_console: TextIO | None = None
_last_shown = time.monotonic()


def attach_console(stream: TextIO) -> None:
    """Name the stream that the user watches, once standard error has been sent to the log."""
    global _console
    _console = stream


def console() -> TextIO:
    return _console or sys.stderr


def announce(message: str) -> None:
    """Write to the log and to the console."""
    print(message, file=sys.stderr, flush=True)
    if _console is not None:
        print(message, file=_console, flush=True)


def step(message: str) -> None:
    """Write to the log, and also to the console if that has been quiet for a while."""
    global _last_shown
    if time.monotonic() - _last_shown < QUIET_SECONDS:
        print(message, file=sys.stderr, flush=True)
    else:
        _last_shown = time.monotonic()
        announce(message)
