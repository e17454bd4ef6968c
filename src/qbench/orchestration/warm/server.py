"""Import the libraries once, and run each job's script in a fork of this process."""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from qbench.orchestration.warm import ADDRESS_VARIABLE, STREAMS, SUCCEEDED
from qbench.support.lifeline import when_cut

# Never TensorFlow, whose threads would not survive a fork, nor a user's own code.
PRELOADED = (
    "snakemake.iocontainers",
    "snakemake.logging",
    "pyarrow.dataset",
    "pyarrow.parquet",
    "sklearn.ensemble",
    "sklearn.naive_bayes",
    "sklearn.neural_network",
    "sklearn.neighbors",
    *(f"qbench.classical:{model}" for model in ("DecisionTree", "MLP", "RandomForest", "SVM")),
    *(f"qbench.quantum:{model}" for model in ("ExactQMC", "KQM", "QMC", "QMCD", "QMCSGD")),
    "qbench.report.build",
    "qbench.study.steps.preparing.preprocess",
    *(f"qbench.study.steps.{step}" for step in ("search", "train", "evaluate")),
)


def start_server(environment: dict[str, str]) -> None:
    """Serve the jobs that this process starts, until the lifeline in `environment` is cut."""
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
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(server.kill)
        os.environ[ADDRESS_VARIABLE] = address


def _preload() -> None:
    # Or the garbage collector would walk the modules again and again, and in each fork.
    gc.disable()
    for name in PRELOADED:
        pkgutil.resolve_name(name)
    # Its result is cached, so that no job reads the packages' metadata again.
    pkgutil.resolve_name("qbench.study.results.software:installed_versions")()
    gc.freeze()
    gc.enable()


def _fork_for_each_job(listener: socket.socket) -> socket.socket:
    """Return only in a fork."""
    # So that ended forks need no waiting for.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        connection = listener.accept()[0]
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return connection
        connection.close()


def _run_job(connection: socket.socket) -> None:
    import numpy as np

    streams = socket.recv_fds(connection, 1, len(STREAMS))[1]
    with connection.makefile("rb") as lines:
        script, folder, environment = json.loads(lines.readline())
    for received, own in zip(streams, STREAMS, strict=True):
        os.dup2(received, own)
        os.close(received)
    os.chdir(folder)
    # That of an outer Snakemake, which has started this one after a failure.
    os.environ.pop(ADDRESS_VARIABLE, None)
    os.environ.update(environment)
    tempfile.tempdir = None
    # Or an unseeded model would draw the same numbers in every job.
    np.random.seed()  # noqa: NPY002

    # The client waits for this to close: last of all, and whatever workers a model leaves behind.
    reply, nowhere = connection.detach(), os.open(os.devnull, os.O_WRONLY)
    os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, reply, inheritable=False))
    # This fails if the client has gone already.
    os.write(reply, b"%d\n" % os.getpid())
    runpy.run_path(script, run_name="__main__")
    os.write(reply, SUCCEEDED)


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
    when_cut(_exit_at_once)
    _preload()
    _run_job(_fork_for_each_job(socket.socket(fileno=int(sys.argv[1]))))
