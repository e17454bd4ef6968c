"""Files that are either whole or absent, and that never take the place of a user's file."""

import hashlib
import itertools
import json
import os
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from qbench.support.errors import QbenchError

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run as a formula. A signed number, or a sign alone, is none.
FORMULA = re.compile(r"\s*(?![-+]\d*\.?\d*\Z)[=+@-]")
# In a folder whose files users may edit, it has the hash and name of each that qbench wrote. The
# user's id follows, since colleagues who share a folder cannot write to each other's files.
WRITTEN = ".qbench-written-"
PARTIAL = ".partial."
MAX_NAME_LENGTH = 60

_is_guarded = ContextVar("is_guarded", default=False)
_root = ContextVar[Path | None]("root", default=None)


def rooted(path: Path | str = Path()) -> Path:
    """Where a path of a study leads. Without `working_in`, it starts at the working folder."""
    if root := _root.get():
        return Path(os.path.normpath(root / path))
    return path if isinstance(path, Path) else Path(path)


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """In this block and this thread, a study's paths start at `folder`, as they do in its jobs.

    The process's working folder stays as it is, since it belongs to all threads.
    """
    token = _root.set(folder.resolve())
    try:
        yield
    finally:
        _root.reset(token)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name to write to, and rename it to `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays, since writers choose their format by it. The rest is fixed, so that the
    # next attempt overwrites what a killed one left.
    temporary = path.with_name(PARTIAL + path.name)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if _is_guarded.get():
            content = file_hash(temporary)
            if not (path.is_file() and file_hash(path) == content):
                refuse_users_files([path])
            # Before the file has its name, so that a kill leaves none that looks like a user's.
            note_as_written(path, content)
        temporary.replace(path)
    finally:
        # On a read-only disk this fails too, and would hide the first error.
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def removed_on_failure(path: Path) -> Iterator[None]:
    """If the block fails, remove this file or empty folder if it is new, and so its parents."""
    new = [place for place in (path, *path.parents) if not place.exists()]
    try:
        yield
    except BaseException:
        for place in new:
            with suppress(OSError):
                place.rmdir() if place.is_dir() else place.unlink()
        raise


@contextmanager
def guarded() -> Iterator[None]:
    """In this block, `atomic` notes what it writes, and refuses to replace a user's file."""
    token = _is_guarded.set(True)
    try:
        yield
    finally:
        _is_guarded.reset(token)


def noted_hashes(path: Path) -> set[str]:
    """The hashes of all that qbench has written under this name."""
    lines = []
    for notes in path.parent.glob(f"{WRITTEN}*"):
        with suppress(PermissionError):
            lines += notes.read_bytes().splitlines()
    entries = (os.fsdecode(line).partition(" ") for line in lines)
    return {content for content, _, name in entries if name == path.name}


def note_as_written(path: Path, content: str) -> None:
    if content not in noted_hashes(path):
        # Appended, since several processes draw figures. The line break comes first, to end a
        # line that a full disk has cut off.
        with path.with_name(f"{WRITTEN}{os.getuid()}").open("ab") as notes:
            notes.write(os.fsencode(f"\n{content} {path.name}"))
            notes.flush()
            os.fsync(notes.fileno())


def adopt(sizes: dict[Path, int]) -> None:
    """Note the files of a folder without notes by their sizes."""
    for path, size in sizes.items():
        if path.is_file() and path.stat().st_size == size and not noted_hashes(path):
            note_as_written(path, file_hash(path))


def _is_unchanged(path: Path) -> bool:
    """Whether qbench wrote this file, and nobody has changed it since."""
    return path.is_file() and bool(noted := noted_hashes(path)) and file_hash(path) in noted


def is_users(path: Path) -> bool:
    """Whether replacing it would lose something that qbench did not write."""
    is_empty = path.is_file() and not path.stat().st_size
    return os.path.lexists(path) and not is_empty and not _is_unchanged(path)


def refuse_users_files(paths: Iterable[Path]) -> None:
    refuse_to_replace([path for path in paths if is_users(path)])


def refuse_to_replace(paths: list[Path]) -> None:
    if paths:
        lines = [f"  {path.absolute()}" for path in paths[:10]]
        lines += [f"  and {len(paths) - 10} more"] * (len(paths) > 10)
        raise QbenchError(
            "qbench would replace files that it did not write, or that have changed since. Move "
            "or delete them, or name another --out:\n" + "\n".join(lines)
        )


def is_bookkeeping(path: Path) -> bool:
    """Whether qbench, Snakemake or a file browser keeps this file for itself."""
    names = ".snakemake_timestamp", ".DS_Store", "Thumbs.db"
    return path.name in names or path.name.startswith((WRITTEN, PARTIAL))


def free_name(path: Path) -> Path:
    """The first of study.1.yaml, study.2.yaml and so on that is not taken."""
    names = (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def remove_unchanged(path: Path) -> None:
    """Delete the file, or those in the folder, that are as qbench wrote them. The rest stays."""
    if path.is_symlink():
        return
    if path.is_dir():
        for child in (children := list(path.iterdir())):
            remove_unchanged(child)
        if children and all(map(is_bookkeeping, path.iterdir())):
            shutil.rmtree(path)
    elif _is_unchanged(path):
        path.unlink()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@cache
def read_catalog(path: Path) -> dict[str, dict[str, Any]]:
    import yaml  # not above: `qbench --help` imports this module

    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def bare_name(path: Path) -> str:
    """The name without its format's suffixes: churn for churn.csv.gz."""
    return Path(path.name.removesuffix(".gz")).stem


def folder_name(text: str, fallback: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w-]+", "_", plain).strip("_-")[:MAX_NAME_LENGTH] or fallback


def spell_from(folder: Path, path: Path) -> str:
    """Name `path` relative to `folder` if it is near, and so likely to move with it."""
    path = path.parent.resolve() / path.name
    return os.path.relpath(path, folder) if path.is_relative_to(folder.parent) else str(path)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    # With an indent, this is eight times as fast as `json.dumps`.
    write_text(path, to_json(content, indent=1).decode() + "\n")


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    write_text(path, as_csv(table))


def is_formula(value: object) -> bool:
    return isinstance(value, str) and FORMULA.match(value) is not None


def _for_spreadsheet(value: object) -> object:
    return f"'{value}" if is_formula(value) else value


def from_spreadsheet(cell: object) -> object:
    """Remove the ' that `as_csv` has put in front of a text."""
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and is_formula(cell[1:]) else cell


def as_csv(table: "pd.DataFrame") -> str:
    safe = table.rename(columns=_for_spreadsheet)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(_for_spreadsheet)
    return safe.to_csv(index=False, float_format="%.12g")


def read_json(path: Path) -> dict[str, Any]:
    """Return the file's object; an empty one if the file is absent or damaged."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
