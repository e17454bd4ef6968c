"""Begin and end a job's process. Its script imports nothing else before this."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from qbench.orchestration.warm.client import hand_over


@contextmanager
def job(log: str, threads: int = 1, time_limit_seconds: float = 0) -> Iterator[None]:
    # The server's libraries have counted their threads already.
    if threads == 1:
        hand_over()
    from qbench.orchestration.logged import logged

    with logged(log, threads, time_limit_seconds):
        yield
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
