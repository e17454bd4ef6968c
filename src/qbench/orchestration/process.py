"""Begin and end a job's process. Its script imports nothing else before this."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qbench.orchestration.warm.client import hand_over


@contextmanager
def job(snakemake: Any) -> Iterator[Any]:
    """Take the script's `snakemake` object, and yield the `JobFiles` that its rule declares."""
    threads = snakemake.params.get("n_threads", 1)
    # The server's libraries have counted their threads already.
    if threads == 1:
        hand_over()
    from qbench.orchestration.logged import logged
    from qbench.study.plan.tasks import JobFiles

    with logged(snakemake.log[0], threads, snakemake.resources.get("time_limit_seconds", 0)):
        yield JobFiles([*snakemake.input, *snakemake.output])
    # Or Python would search all objects for garbage several times on its way out.
    gc.freeze()


@contextmanager
def importing() -> Iterator[None]:
    """Keep the garbage collector from walking the modules, which it would do again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
