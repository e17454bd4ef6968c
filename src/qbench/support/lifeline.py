"""Let a process notice that the one that started it has ended, even by kill -9.

A run is a chain of them: `qbench run`, Snakemake, the jobs and the fork server, and a job's fork.
"""

import fcntl
import os
import platform
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

VARIABLE = "QBENCH_LIFELINE"


class Lifeline:
    """A lock that the parent holds, and that its children wait for. Give them `environment`."""

    def __init__(self, folder: Path | None = None) -> None:
        self._file = tempfile.NamedTemporaryFile(prefix="qbench-", dir=folder)  # noqa: SIM115
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self.environment = {VARIABLE: f"{platform.node()}:{self._file.name}"}

    def cut(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)

    def close(self) -> None:
        self._file.close()


def when_cut(action: Callable[[], None]) -> None:
    """Call `action` from another thread. A parent on another machine cannot be watched."""
    host, _, path = os.environ.pop(VARIABLE, "").partition(":")

    def wait() -> None:
        with suppress(OSError), Path(path).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            action()

    if path and host == platform.node():
        threading.Thread(target=wait, daemon=True).start()
