"""Hashes of settings, data and code. A result is current while its key is."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

PACKAGE = Path(__file__).parents[2]
KEY_LENGTH = 16
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
# Plumbing that computes nothing.
PLUMBING = ("qbench.errors", "qbench.files", "qbench.progress", "qbench.schema")


def make_key(*parts: Any) -> str:
    # Mappings are not sorted: the order of a search space decides which trials are drawn.
    text = json.dumps(to_jsonable_python(parts))
    return hashlib.sha256(text.encode()).hexdigest()[:KEY_LENGTH]


def file_key(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:KEY_LENGTH]


@cache
def code_key(*names: str, ignore: tuple[str, ...] = ()) -> str:
    """Hash the named modules or classes, with the qbench modules that they import.

    Comments and docstrings do not count. Neither do names outside qbench, nor under `ignore`.
    """
    code: dict[str, str] = {}
    pending = list(names)
    while pending:
        module = _defining_module(pending.pop())
        if module and module not in code and not module.startswith(PLUMBING + ignore):
            code[module], imported = _parse(module)
            pending += imported
    return make_key(sorted(code.items()))


def _module_file(name: str) -> Path | None:
    base = PACKAGE.joinpath(*name.split(".")[1:])
    return next((p for p in (base / "__init__.py", base.with_suffix(".py")) if p.is_file()), None)


@cache
def _defining_module(name: str) -> str | None:
    """Find the module of `name`, looking through a package that only passes the name on."""
    if not name.startswith("qbench."):
        return None
    if _module_file(name):
        return name
    module, _, attribute = name.rpartition(".")
    if not _module_file(module):
        return None
    origins = [origin for origin in _parse(module)[1] if origin.endswith(f".{attribute}")]
    return _defining_module(origins[0]) if origins and origins[0] != name else module


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    """Return a module's code without comments and docstrings, and the names that it imports."""
    path = _module_file(module)
    assert path is not None
    tree = ast.parse(path.read_text(encoding="utf-8"))
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imported += [f"{node.module}.{alias.name}" for alias in node.names]
        if isinstance(node, DOCUMENTED) and ast.get_docstring(node):
            node.body = node.body[1:]
    return ast.dump(tree), imported
