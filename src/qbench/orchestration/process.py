"""Run a step in a job's process. Its script imports nothing else before this."""

import gc
import json
import pkgutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from qbench.orchestration.warm.client import hand_over

OWN_PARAMS = ("call", "key", "step", "task", "n_threads", "folder")
# Only these open a stored estimator. `qbench report` and `track`, which need no trust, run none.
FITTING_STEPS = ("search", "train", "importance", "learning_curve", "shift", "finalize")


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    """Take the script's `snakemake` object. The block runs in a fork of the server, if it can."""
    threads = snakemake.params.get("call", {}).get("n_threads", 1)
    # The server's libraries have counted their threads already.
    if threads == 1:
        hand_over()
    from qbench.orchestration.logged import logged

    with logged(snakemake.log[0], threads, snakemake.resources.get("time_limit_seconds", 0)):
        yield
    # Or Python would search all objects for garbage several times on its way out.
    gc.freeze()


def run_step(snakemake: Any) -> None:
    """Call the step's function with its task, its files, and the rule's other params by name.

    It runs in the param `folder`, if there is one.
    """
    params = dict(snakemake.params.items()) | snakemake.params.call
    # The garbage collector would walk the modules again and again.
    gc.disable()
    from pydantic import validate_call

    from qbench.orchestration.request import Request
    from qbench.orchestration.steps import function_of
    from qbench.study.plan.tasks import CellTask, JobFiles
    from qbench.study.results.finished import read_plan
    from qbench.support.objects.trust import trust_all

    function = pkgutil.resolve_name(function_of(step := params["step"]))
    gc.freeze()
    gc.enable()
    if step in FITTING_STEPS:
        trust_all()
    plan = snakemake.input.get("plan")
    task = read_plan(Path(plan)) if plan else json.loads(params["task"])
    declared, remote = [*snakemake.input, *snakemake.output], Request.received().remote
    files, is_cell = JobFiles(declared), step in ("search", "train")
    options = {name: value for name, value in params.items() if name not in OWN_PARAMS}
    # The function's annotations say which kind of task it takes.
    call = validate_call(config={"arbitrary_types_allowed": True})(function)
    cell = CellTask.model_validate(task) if remote and is_cell else None
    served = remote.serving(cell, snakemake.log[0], declared) if remote else nullcontext()
    with served, chdir(params.get("folder", ".")):
        call(task, files=files, **options)
