"""Tell the user how a job is doing. A job's ordinary output goes to its log file."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TextIO, TypeVar

T = TypeVar("T")

QUIET_SECONDS = 20

_console: TextIO | None = None
_last_shown = time.monotonic()
_collected = ContextVar[list[str] | None]("collected", default=None)


@contextmanager
def collected() -> Iterator[list[str]]:
    """In this block and this thread, messages go into the list, and no progress is shown."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def is_collected() -> bool:
    return _collected.get() is not None


def attach_console(stream: TextIO) -> None:
    """Name the stream that the user watches, once standard error has been sent to the log."""
    global _console, _last_shown
    _console, _last_shown = stream, time.monotonic()


def console() -> TextIO:
    return _console or sys.stderr


def announce(message: str) -> None:
    """Write to the log and to the console."""
    if (messages := _collected.get()) is not None:
        return messages.append(message)
    print(message, file=sys.stderr, flush=True)
    if _console is not None:
        print(message, file=_console, flush=True)


@cache
def announce_once(message: str) -> None:
    announce(message)


def bar(items: Iterable[T], total: int, title: str) -> Iterable[T]:
    """Show a bar on a terminal, once the loop has proved to be slow."""
    from tqdm import tqdm  # not above: every command and job imports this module

    layout = "{desc} {bar} {percentage:.0f}%, {remaining} left"
    return tqdm(
        items, title, total, leave=False, disable=is_collected() or None, delay=2, bar_format=layout
    )


def step(message: str) -> None:
    """Write to the log if there is one, and to the console if that has been quiet for a while."""
    global _last_shown
    if is_collected():
        return
    if time.monotonic() - _last_shown >= QUIET_SECONDS:
        _last_shown = time.monotonic()
        announce(message)
    elif _console is not None:
        print(message, file=sys.stderr, flush=True)
