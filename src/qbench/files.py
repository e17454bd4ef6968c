"""Files that are either whole or absent."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run as a formula. A signed number, or a sign alone, is none.
FORMULA = re.compile(r"\s*(?![-+]\d*\.?\d*\Z)[=+@-]")
SQLITE_URI = re.compile(r"sqlite(?:\+pysqlite)?:///(?P<file>[^?]*)(?P<options>.*)")


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Change the folder. A relative MLFLOW_TRACKING_URI goes on to name the same database."""
    given = os.environ.get(variable := "MLFLOW_TRACKING_URI", "")
    if sqlite := SQLITE_URI.match(given):
        os.environ[variable] = f"sqlite:///{Path(sqlite['file']).resolve()}{sqlite['options']}"
    try:
        with chdir(folder):
            yield
    finally:
        if sqlite:
            os.environ[variable] = given


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name to write to, and rename it to `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays, since writers choose their format by it. The rest is fixed, so that the
    # next attempt overwrites what a killed one left.
    temporary = path.with_name(f".partial.{path.name}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@cache
def read_catalog(path: Path) -> dict[str, dict[str, Any]]:
    import yaml  # not above: `qbench --help` imports this module

    return yaml.safe_load(path.read_text(encoding="utf-8"))


def bare_name(path: Path) -> str:
    """The name without its format's suffixes: churn for churn.csv.gz."""
    return Path(path.name.removesuffix(".gz")).stem


def spell_from(folder: Path, path: Path) -> str:
    """Name `path` relative to `folder` if it is near, and so likely to move with it."""
    path = path.parent.resolve() / path.name
    return os.path.relpath(path, folder) if path.is_relative_to(folder.parent) else str(path)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    write_text(path, as_csv(table))


def is_formula(value: object) -> bool:
    return isinstance(value, str) and FORMULA.match(value) is not None


def as_csv(table: "pd.DataFrame") -> str:
    def as_text(value: object) -> object:
        return f"'{value}" if is_formula(value) else value

    safe = table.rename(columns=as_text)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(as_text)
    return safe.to_csv(index=False, float_format="%.12g")


def read_json(path: Path) -> dict[str, Any]:
    """Return the file's object; an empty one if the file is absent or damaged."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
