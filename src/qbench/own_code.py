"""Find and hash the source files of a user's own estimator, without running them."""

import ast
from pathlib import Path

from qbench.errors import QbenchError
from qbench.study.plan.keys import file_key


def split_file_form(estimator: str) -> tuple[Path, str] | None:
    """Return the file and the class of a name such as models/mine.py:Mine."""
    file, colon, name = estimator.rpartition(":")
    return (Path(file).expanduser(), name) if colon else None


def own_files(estimator: str) -> dict[str, Path]:
    """Return the estimator's file, then the files beside it that it imports, by relative name.

    An installed estimator has none. A module in the working folder counts as a file.
    """
    if found := split_file_form(estimator):
        folder, pending = found[0].parent, [found[0]]
        if not found[0].is_file():
            raise QbenchError(f"there is no file {found[0].absolute()}.")
    else:
        folder, pending = Path(), module_files(Path(), estimator)
    files: dict[str, Path] = {}
    while pending:
        file = pending.pop(0)
        if files.setdefault(file.relative_to(folder).as_posix(), file) is file:
            pending += _imported_files(file, folder)
    return files


def own_code_key(estimator: str) -> list[tuple[str, str]]:
    return [(name, file_key(file)) for name, file in own_files(estimator).items()]


def module_files(folder: Path, dotted: str) -> list[Path]:
    """List the files in `folder` that importing the dotted name would run."""
    parts = [part for part in dotted.split(".") if part]
    bases = (folder.joinpath(*parts[: n + 1]) for n in range(len(parts)))
    candidates = (
        path for base in bases for path in (base / "__init__.py", base.with_suffix(".py"))
    )
    return [path for path in candidates if path.is_file()]


def _imported_files(file: Path, folder: Path) -> list[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        # Importing the file names the line.
        return []
    files = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            files += [path for alias in node.names for path in module_files(folder, alias.name)]
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[min(node.level, len(file.parents)) - 1] if node.level else folder
            names = (f"{node.module or ''}.{alias.name}" for alias in node.names)
            files += [path for name in names for path in module_files(start, name)]
    return [path for path in files if path.is_relative_to(folder)]
