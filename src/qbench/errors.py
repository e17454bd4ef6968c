"""The error that reaches users as a message, with no traceback."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class QbenchError(Exception):
    """A fault that the user can fix. The message names the cause and the remedy."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """Answer an unknown name with the nearest valid one, and the whole list."""
    names = list(valid)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}Valid: {', '.join(names)}."


def describe(error: BaseException) -> str:
    """Put any error in one line for a user."""
    text = " ".join(str(error).split())
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space and run again: finished work is kept."
    return text if isinstance(error, QbenchError) else f"{type(error).__name__}: {text}"


@contextmanager
def blamed_on(culprit: str) -> Iterator[None]:
    """Put a key of the study, or the name of a user's code, in front of any error's message."""
    try:
        yield
    except Exception as error:
        raise QbenchError(f"{culprit}: {describe(error)}") from error
