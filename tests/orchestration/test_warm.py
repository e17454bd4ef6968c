"""A job that is forked from the server behaves like one in a process of its own."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from qbench.orchestration.warm import ADDRESS_VARIABLE
from qbench.support.files import read_json
from qbench.support.lifeline import Lifeline

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the server")

HOST = f"""
import os, sys
from qbench.orchestration.warm.server import start_server
from qbench.orchestration.logged import thread_limits
from qbench.support.lifeline import Lifeline
lifeline = Lifeline()
start_server(os.environ | thread_limits(1) | lifeline.environment)
print(os.environ["{ADDRESS_VARIABLE}"], flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def address():
    piped = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOST], **piped) as host:
        served = host.stdout.readline().strip()
        yield served
    assert not Path(served).parent.exists()


def start(address, **variables):
    Path("seen.json").unlink(missing_ok=True)
    script = Path(__file__).with_name("warm_job.py")
    environment = os.environ | {ADDRESS_VARIABLE: address} | variables
    # A shell's background jobs ignore Ctrl-C, and would pass that on.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with Path("console").open("w") as console:
        command = [sys.executable, script]
        return subprocess.Popen(command, env=environment, stderr=console, preexec_fn=heed_ctrl_c)


def run(address, **variables):
    return start(address, **variables).wait(100), read_json(Path("seen.json"))


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_each_job_gets_a_fresh_fork_and_its_log(address):
    (status, first), (_, second) = run(address), run(address)
    assert (status, first["warm"], first["threads"]) == (0, True, "1")
    assert first["draw"] != second["draw"]
    assert Path("job.log").read_text() == "to the log\n"


def test_a_job_with_more_threads_runs_by_itself(address):
    status, seen = run(address, THREADS="2")
    assert (status, seen["warm"], seen["threads"]) == (0, False, "2")


def test_a_job_without_a_server_runs_by_itself():
    status, seen = run("gone")
    assert (status, seen["warm"]) == (0, False)


def test_a_failure_reaches_the_console_and_the_log(address):
    assert run(address, FAULT="raises")[0] == 1
    for file in ("console", "job.log"):
        assert "Failed: RuntimeError: out of luck" in Path(file).read_text()


def test_a_killed_fork_fails_its_job(address):
    status, seen = run(address, FAULT="dies")
    os.kill(int(Path("worker").read_text()), signal.SIGKILL)
    assert (status, seen["warm"]) == (1, True)


def test_a_crash_leaves_its_cause_in_the_log(address):
    assert run(address, FAULT="crashes")[0] == 1
    assert "Segmentation fault" in Path("job.log").read_text()


def wait_for_the_end_of(pid):
    for _ in range(600):
        if not is_running(pid):
            return
        time.sleep(0.1)
    pytest.fail("the process ran on")


@pytest.mark.parametrize("cause", ["kill", "ctrl-c", "end of the run"])
def test_a_job_that_is_stopped_takes_its_fork_along(address, cause):
    with closing(Lifeline()) as run, start(address, FAULT="hangs", **run.environment) as client:
        while client.poll() is None and not Path("seen.json").exists():
            time.sleep(0.05)
        fork = read_json(Path("seen.json"))["pid"]
        assert fork != client.pid
        if cause == "end of the run":
            run.cut()
        else:
            client.send_signal(signal.SIGKILL if cause == "kill" else signal.SIGINT)
        wait_for_the_end_of(fork)
    assert client.returncode


def test_the_server_ends_with_a_killed_run():
    piped = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": tempfile.mkdtemp()}
    with subprocess.Popen([sys.executable, "-c", HOST], env=environment, **piped) as host:
        host.stdout.readline()
        (server,) = psutil.Process(host.pid).children()
        host.kill()
    wait_for_the_end_of(server.pid)
    shutil.rmtree(environment["TMPDIR"])
