"""Find, hash and import a user's own code: a model, a calibrator or a metric."""

import ast
import hashlib
import importlib
import os
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from qbench.support.errors import QbenchError, blamed_on, describe, suggest
from qbench.support.files import file_hash, rooted
from qbench.support.objects.factory import Factory
from qbench.support.objects.files import load_object, read_header
from qbench.support.objects.trust import SUFFIX, read_trusted
from qbench.support.progress import announce_once

# A user's file gets a module name of its own, so that random.py shadows nothing.
OWN_PREFIX = "qbench_own_"
# In a study's results, the copies of the user's files.
KEPT_CODE = "code"
# An upgrade of qbench may upgrade these too, and must retrain nothing.
COME_WITH_QBENCH = {
    "qbench", "sklearn", "numpy", "scipy", "pandas", "pyarrow", "joblib", "threadpoolctl", "keras",
    "tensorflow", "optuna", "matplotlib", "yaml", "pydantic", "tqdm", "PIL", "psutil",
    "typing_extensions",
}  # fmt: skip
# On a machine that lacks the user's files: the copy of each import path's own file.
COPIES: dict[str, Path] = {}


def import_object(path: str, folder: Path = Path()) -> Any:
    """`folder` is where a user's own file or module may lie. A stored object gives a factory."""
    # Scoring asks for qbench's own names thousands of times, so the disk is not searched for them.
    is_built_in = path.startswith("qbench.") and ":" not in path
    found, folder = (None, folder) if is_built_in else _locate(path, folder)
    module_name, _, name = path.rpartition(".")
    if found and is_stored(path):
        return _factory(folder / found[0], read_trusted(folder / found[0]))
    try:
        if found:
            file, name = (folder / found[0]).resolve(), found[1]
            module = _run_file(file, file.read_bytes())
            sys.modules[module.__name__] = module
        else:
            if not is_built_in and module_files(folder, module_name):
                _search_also(folder)
            module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        is_absent = isinstance(error, ModuleNotFoundError)
        remedy = " Check the spelling, and install the package in this environment." * is_absent
        raise QbenchError(
            f"{path} cannot be imported ({describe(error)}{_own_line(path, error)}).{remedy}"
        ) from error
    if not callable(getattr(module, name, None)):
        names = (key for key, value in vars(module).items() if callable(value))
        raise QbenchError(f"{path}: there is no class or function {name!r}. {suggest(name, names)}")
    return getattr(module, name)


def _locate(path: str, folder: Path = Path()) -> tuple[tuple[Path, str] | None, Path]:
    """The file and name of the file form, and the folder to start from.

    If the original is gone, these lead to its copy among the results, unless there are several.
    """
    found, start = split_file_form(path), rooted(folder)
    if copy := COPIES.get(path):
        if found:
            return (Path(copy.name), found[1]), copy.parent
        return None, next(top for top in copy.parents[::-1] if copy in module_files(top, path))
    kept = sorted(start.glob(f"results/*/{KEPT_CODE}"))
    if not kept or ((start / found[0]).is_file() if found else module_files(start, path)):
        return found, start
    places = kept + [each for code in kept for each in sorted(code.glob("[0-9]*"))]
    if found:
        copies = [file for place in places if (file := place / found[0].name).is_file()]
        if len({file_hash(file) for file in copies}) == 1:
            announce_once(f"Note: {found[0]} is gone, so its copy in {copies[0].parent} is used.")
            return (Path(found[0].name), found[1]), copies[0].parent
    elif places := [place for place in places if module_files(place, path)]:
        # An installed package of that name is still the one that is meant.
        spec = find_spec(path.partition(".")[0])
        if spec is None or "-packages/" not in str(spec.origin):
            return None, places[0]
    return found, start


def is_stored(path: str) -> bool:
    """Whether it names an estimator object, as in estimators/1f2e.pkl:Pipeline."""
    return path.rpartition(":")[0].endswith(SUFFIX)


def stored_files(paths: Iterable[str]) -> list[Path]:
    return [file for path in paths if is_stored(path) for file in own_files(path).values()]


def stored_imports(path: str) -> list[str]:
    """The dotted names that a stored object needs. Nothing is unpickled."""
    return [name for file in stored_files([path]) for name in read_header(file).imports]


@lru_cache(maxsize=32)
def _factory(file: Path, content: bytes) -> Any:
    with blamed_on(f"{file.name} does not load"):
        return Factory(load_object(file))


def _search_also(folder: Path) -> None:
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))


@cache
def _run_file(file: Path, source: bytes) -> ModuleType:
    name = OWN_PREFIX + file.stem.replace(".", "_")
    _search_also(file.parent)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    # From source: cached bytecode would hide an edit of the same size within the same second.
    exec(compile(source, file, "exec"), vars(module))
    return module


def _own_line(path: str, error: BaseException) -> str:
    with suppress(QbenchError):
        own = {file.resolve() for file in own_files(path).values()}
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if Path(frame.filename).resolve() in own:
                return f", in {Path(frame.filename).name}, line {frame.lineno}"
    return ""


def split_file_form(estimator: str) -> tuple[Path, str] | None:
    """Return the file and the class of a name such as models/mine.py:Mine."""
    file, colon, name = estimator.rpartition(":")
    return (Path(file).expanduser(), name) if colon else None


def own_files(estimator: str) -> dict[str, Path]:
    """Return the estimator's file, then the files beside it that it imports, by relative name.

    An installed estimator has none. A module in the working folder counts as a file.
    """
    found, folder = _locate(estimator)
    if found:
        if not (first := Path(os.path.normpath(folder / found[0]))).is_file():
            raise QbenchError(f"there is no file {first.absolute()}.")
        folder, pending = first.parent, [first]
    else:
        pending = module_files(folder, estimator)
    files: dict[str, Path] = {}
    while pending:
        file = pending.pop(0)
        if files.setdefault(file.relative_to(folder).as_posix(), file) is file:
            pending += _imported_files(file, folder)
    return files


def own_code_hashes(estimator: str) -> list[tuple[str, str]]:
    # A pickle's bytes differ each time that it is made.
    hashed = (lambda file: read_header(file).fingerprint) if is_stored(estimator) else file_hash
    return [(name, hashed(file)) for name, file in own_files(estimator).items()]


def module_files(folder: Path, dotted: str) -> list[Path]:
    """List the files in `folder` that importing the dotted name would run."""
    parts = [part for part in dotted.split(".") if part]
    bases = (folder.joinpath(*parts[: n + 1]) for n in range(len(parts)))
    candidates = (p for base in bases for p in (base / "__init__.py", base.with_suffix(".py")))
    return [path for path in candidates if path.is_file()]


def _imported_files(file: Path, folder: Path) -> list[Path]:
    files = []
    for level, name in _imports(file):
        start = file.parents[min(level, len(file.parents)) - 1] if level else folder
        files += module_files(start, name)
    return [path for path in files if path.is_relative_to(folder)]


def _imports(file: Path) -> list[tuple[int, str]]:
    """Each dotted name that the file imports, after its number of leading dots."""
    if file.suffix == SUFFIX:
        return []
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        # Importing the file names the line.
        return []
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [(node.level, f"{node.module or ''}.{alias.name}") for alias in node.names]
    return found


def package_hashes(import_path: str) -> dict[str, str]:
    """Hash the installed package that the path names, or those that its own files import."""
    (found, start), own = _locate(import_path), own_files(import_path).values()
    folder = start / found[0].parent if found else start
    names = [name for file in own for level, name in _imports(file) if not level]
    names += [import_path] * (not found) + stored_imports(import_path)
    packages = {name.partition(".")[0] for name in names if not module_files(folder, name)}
    packages -= {*COME_WITH_QBENCH, *sys.stdlib_module_names, "__main__"}
    return {name: hashed for name in sorted(packages) if (hashed := _package_hash(name))}


def _package_hash(name: str) -> str | None:
    """The sources count too: a package under development changes without a new version."""
    if (spec := find_spec(name)) is None:
        return None
    folders = [Path(place) for place in spec.submodule_search_locations or ()]
    sources = [file for folder in folders for file in sorted(folder.rglob("[!.]*.py"))]
    sources = [file for file in sources if ".ipynb_checkpoints" not in file.parts]
    sources = sources or [Path(str(spec.origin))]
    parts = sorted({version(each) for each in packages_distributions().get(name, ())})
    parts += [file_hash(file) for file in sources if file.is_file()]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]
