"""Share a job's work among forks of its process, which need no imports and no copies."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

# The forks inherit these, so they need not be picklable.
_calls: list[Callable[[], Any]] = []


def map_in_forks(
    function: Callable[..., T], jobs: Sequence[tuple], n_processes: int
) -> Iterator[T]:
    """Yield the results in order. The first job runs here, and warms the caches for the others."""
    _calls[:] = [partial(function, *arguments) for arguments in jobs]
    # macOS's own libraries may crash in a fork.
    n_here = 1 if n_processes > 1 and sys.platform == "linux" else len(jobs)
    yield from (call() for call in _calls[:n_here])
    if len(jobs) > n_here:
        context = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(n_processes, context, _end_with_parent) as pool:
            yield from pool.map(_call, range(n_here, len(jobs)))
    _calls.clear()


def _call(number: int) -> Any:
    return _calls[number]()


def _end_with_parent() -> None:
    """After a kill, a worker would wait for work for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
