"""The error that reaches users as a message, with no traceback."""

import errno
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from qbench.support.redaction import replaced, secret_values

# A GPU's libraries raise no MemoryError. These are the class names and words of TensorFlow, JAX,
# PyTorch, CUDA and C++.
OUT_OF_MEMORY = re.compile(
    r"resource_?exhausted|out.?of.?memory|_alloc_failed|bad_alloc|cudaErrorMemoryAllocation"
    r"|Dst tensor is not initialized|can't allocate memory",
    re.IGNORECASE,
)


class QbenchError(Exception):
    """A fault that the user can fix. The message names the cause and the remedy."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """Answer an unknown name with the nearest valid one, and the whole list."""
    names = list(valid)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}Valid: {', '.join(names)}."


def is_out_of_memory(error: BaseException) -> bool:
    """Whether the machine or its GPU lacked memory, which says nothing about a model."""
    if isinstance(error, MemoryError) or OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"):
        return True
    return error.__cause__ is not None and is_out_of_memory(error.__cause__)


def disk_fault(error: BaseException) -> str | None:
    """Explain a full disk or a lack of permission. A relative path starts at the working folder."""
    if not isinstance(error, OSError):
        return None
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cause = "The disk is full" + ", for your quota" * (error.errno == errno.EDQUOT)
        return f"{cause}. Free some space and run again: finished work is kept."
    if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS) or not error.filename:
        return None
    path = Path(str(error.filename)).absolute()
    found = next(place for place in (path, *path.parents) if os.access(place, os.F_OK))
    if not os.access(found, os.R_OK):
        return f"You have no permission to read {found}. Ask its owner for it."
    # Deleting or renaming a file needs the permission of its folder.
    if found.is_file() and not os.access(found.parent, os.W_OK):
        found = found.parent
    return (
        f"{found} is read-only for you. Make it writable, or use a place that is: name another "
        "--out, or work in a copy of the study's folder."
    )


@contextmanager
def explained() -> Iterator[None]:
    """Turn a fault of the disk into its message."""
    try:
        yield
    except OSError as error:
        if cause := disk_fault(error):
            raise QbenchError(cause) from error
        raise


def describe(error: BaseException) -> str:
    """Put any error in one line for a user."""
    text = " ".join(replaced(str(error), secret_values()).split())
    if cause := disk_fault(error):
        return cause
    if isinstance(error, QbenchError):
        return text
    if is_out_of_memory(error):
        return (
            f"The machine or its GPU ran out of memory ({type(error).__name__}: {text[:200]}). "
            "Run fewer jobs at once, give the job more memory, or use a smaller batch or model. "
            "Finished work is kept."
        )
    return f"{type(error).__name__}: {text}"


def log_traceback() -> None:
    sys.stderr.write(replaced(traceback.format_exc(), secret_values()))


@contextmanager
def blamed_on(culprit: str) -> Iterator[None]:
    """Put a key of the study, or the name of a user's code, in front of any error's message."""
    try:
        yield
    except Exception as error:
        raise QbenchError(f"{culprit}: {describe(error)}") from error
