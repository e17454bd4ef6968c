"""qbench in a real Jupyter kernel, with the real workflow."""

import os
import signal
import threading
from pathlib import Path

import psutil
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from support import ROOT
from workflows import TIMEOUT_SECONDS, write_study

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _a_kernel_of_this_tree(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(str(ROOT / name) for name in ("tests", "src")))
    monkeypatch.setenv("QBENCH_OFFLINE", "1")
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))


def shown(cell, kind="text/plain"):
    return "".join(output.get("data", {}).get(kind, "") for output in cell.outputs)


def test_progress_shows_and_an_interrupt_stops_the_jobs():
    write_study(
        models=[{"name": "slow", "estimator": "faulty.Moody", "params": {"fault": "hangs"}}]
    )
    running = new_code_cell("import qbench; qbench.run('study.yaml', out='out')")
    after = new_code_cell("import os; os.getcwd()")
    Path("out").mkdir()
    Path("out/hangs").touch()
    client = NotebookClient(
        new_notebook(cells=[running, after]), timeout=TIMEOUT_SECONDS, allow_errors=True
    )
    jobs, left, ended = [], [], threading.Event()

    def interrupt_the_fit():
        while not ended.wait(0.1):
            if Path("out/fits").exists() and "<progress" in shown(running, "text/html"):
                kernel = psutil.Process(client.km.provisioner.pid)
                jobs.extend(kernel.children(recursive=True))
                # As Jupyter's stop button does.
                os.killpg(kernel.pid, signal.SIGINT)
                return

    def look_for_jobs(**_):
        # While the kernel lives, since its end would stop them too.
        ended.set()
        left.extend(psutil.wait_procs(jobs, timeout=20)[1])

    client.on_cell_executed = look_for_jobs
    threading.Thread(target=interrupt_the_fit, daemon=True).start()
    client.execute()
    assert running.outputs[-1].ename == "KeyboardInterrupt"
    assert len(jobs) >= 2
    assert not left
    assert shown(after) == repr(str(Path.cwd()))
    assert not list(Path("out").rglob("run.json"))
