"""A job's script, for test_warm.py. It notes where it runs, and ends as FAULT says."""

import os
import resource
import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from qbench.orchestration.process import job
from qbench.support.files import write_json


def work():
    was_warm = "sklearn" in sys.modules
    import numpy as np

    print("to the log")
    seen = {"pid": os.getpid(), "warm": was_warm, "threads": os.environ["OMP_NUM_THREADS"]}
    write_json(Path("seen.json"), seen | {"draw": np.random.random()})  # noqa: NPY002
    fault = os.environ.get("FAULT")
    if fault == "raises":
        raise RuntimeError("out of luck")
    if fault == "hangs":
        time.sleep(120)
    if fault == "crashes":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    if fault == "dies":
        # A worker that outlives the job must not keep it from ending.
        if (worker := os.fork()) == 0:
            time.sleep(120)
        Path("worker").write_text(str(worker))
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    params = {"call": {"n_threads": int(os.environ.get("THREADS", "1"))}}
    with job(SimpleNamespace(log=["job.log"], params=params, resources={}, input=[], output=[])):
        work()
