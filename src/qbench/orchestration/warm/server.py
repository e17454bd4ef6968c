"""Import the libraries once, and run each job's script in a fork of this process."""

import atexit
import fcntl
import importlib
import json
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from qbench.orchestration.logged import limit_threads
from qbench.orchestration.process import importing
from qbench.orchestration.warm import ADDRESS_VARIABLE, STARTED, STREAMS, SUCCEEDED

# Never TensorFlow, whose threads would not survive a fork, nor a user's own code.
PRELOADED = (
    "snakemake.iocontainers",
    "snakemake.logging",
    "pyarrow.dataset",
    "pyarrow.parquet",
    "sklearn.ensemble",
    "sklearn.naive_bayes",
    "sklearn.neural_network",
    "qbench.classical",
    "qbench.quantum",
    "qbench.report.build",
    *(f"qbench.study.steps.{step}" for step in ("preprocess", "timed", "evaluate")),
)


def start_server() -> None:
    """Serve the jobs that this process starts, for as long as it lives."""
    # macOS's own libraries may crash in a fork.
    if sys.platform != "linux":
        return
    # The folder keeps other users out.
    folder = tempfile.mkdtemp(prefix="qbench-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    address = str(Path(folder, "jobs"))
    # Bound here, so that the first jobs queue while the server imports. It fails on a long path.
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(server.communicate)
        os.environ[ADDRESS_VARIABLE] = address


def _preload() -> None:
    limit_threads(1)
    with importing():
        for module in PRELOADED:
            importlib.import_module(module)


def _fork_for_each_job(listener: socket.socket) -> socket.socket:
    """Return only in a fork. The server ends with its standard input, as it does after a kill."""
    while True:
        ready = select.select([listener, sys.stdin], [], [])[0]
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if sys.stdin in ready:
            os._exit(0)
        connection = listener.accept()[0]
        if os.fork() == 0:
            listener.close()
            return connection
        connection.close()


def _run_job(connection: socket.socket) -> None:
    import numpy as np

    lifeline, *streams = socket.recv_fds(connection, 1, 1 + len(STREAMS))[1]
    _die_with(lifeline)
    with connection.makefile("rb") as lines:
        request = json.loads(lines.readline())
    for received, own in zip(streams, STREAMS, strict=True):
        os.dup2(received, own)
        os.close(received)
    os.chdir(request["folder"])
    os.environ.pop(ADDRESS_VARIABLE, None)
    os.environ.update(request["environment"])
    tempfile.tempdir = None
    # Or an unseeded model would draw the same numbers in every job.
    np.random.seed()  # noqa: NPY002

    # The client waits for this to close: last of all, and whatever workers a model leaves behind.
    reply, nowhere = connection.detach(), os.open(os.devnull, os.O_WRONLY)
    os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, reply, inheritable=False))
    # This fails if the client has gone already.
    os.write(reply, STARTED)
    runpy.run_path(request["script"], run_name="__main__")
    os.write(reply, SUCCEEDED)


def _die_with(pipe: int) -> None:
    """Have the kernel kill this process, even in compiled code, when the other end closes."""
    fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _exit_at_once() -> None:
    """Taking the libraries apart would copy most of the server's memory into the fork."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    # The job's outcome is in its reply.
    os._exit(0)


if __name__ == "__main__":
    # Registered first, so it runs after the libraries' and the models' own exit handlers.
    atexit.register(_exit_at_once)
    _preload()
    _run_job(_fork_for_each_job(socket.socket(fileno=int(sys.argv[1]))))
