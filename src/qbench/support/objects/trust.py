"""Opening a pickle runs its code. So only those are opened that this user has made or accepted.

Their hashes are noted in the user's own state folder, which a study's folder cannot forge.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from qbench.support.errors import QbenchError

SUFFIX = ".pkl"

_in_this_process: set[str] = set()
_trusts_all = False
_is_lasting = ContextVar("is_lasting", default=True)


def _note(content: bytes) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state, "qbench", "trusted", hashlib.sha256(content).hexdigest())


@contextmanager
def only_in_this_process(applies: bool = True) -> Iterator[None]:
    """For temporary files, whose notes would only pile up."""
    token = _is_lasting.set(not applies)
    try:
        yield
    finally:
        _is_lasting.reset(token)


def trust(content: bytes) -> None:
    note = _note(content)
    _in_this_process.add(str(note))
    # Without a home folder that can be written, the trust ends with the process.
    if _is_lasting.get() and note.is_absolute():
        with suppress(OSError):
            note.parent.mkdir(0o700, parents=True, exist_ok=True)
            note.touch()


def trust_all() -> None:
    """For a job that trains. Its run has been checked, perhaps on a machine with another home."""
    global _trusts_all
    _trusts_all = True


def is_trusted(content: bytes) -> bool:
    note = _note(content)
    is_noted = note.is_absolute() and os.access(note, os.F_OK)
    return _trusts_all or is_noted or str(note) in _in_this_process


def read_trusted(file: Path) -> bytes:
    if not is_trusted(content := file.read_bytes()):
        raise QbenchError(
            f"{file.absolute()} holds Python code, which runs when it is loaded. It was not made "
            "with your account on this machine, or it has changed since. If you trust its author, "
            "give --trust (in Python, trust=True). That is needed once."
        )
    return content


def pickles_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob(f"[!.]*{SUFFIX}") if path.is_file())


def trust_files(files: Iterable[Path]) -> None:
    for file in files:
        trust(file.read_bytes())


def require_trust(files: Iterable[Path]) -> None:
    for file in files:
        read_trusted(file)
