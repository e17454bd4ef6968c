"""Find an estimator by its import path or its file, and ask it what it takes."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from qbench.errors import QbenchError, describe, suggest
from qbench.own_code import own_files, split_file_form

# A user's file gets a module name of its own, so that random.py shadows nothing.
OWN_PREFIX = "qbench_own_"


def import_estimator(path: str, folder: Path = Path()) -> Any:
    """`folder` is where a user's own file or module may lie."""
    found = split_file_form(path)
    module_name, _, name = path.rpartition(".")
    try:
        if found:
            module, name = _import_file((folder / found[0]).resolve()), found[1]
        else:
            _search_also(folder)
            module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        is_absent = isinstance(error, ModuleNotFoundError)
        remedy = " Check the spelling, and install the package in this environment." * is_absent
        raise QbenchError(
            f"{path} cannot be imported ({describe(error)}{_own_line(path, error)}).{remedy}"
        ) from error
    if not callable(getattr(module, name, None)):
        classes = (key for key, value in vars(module).items() if inspect.isclass(value))
        raise QbenchError(f"{path}: there is no class {name!r}. {suggest(name, classes)}")
    return getattr(module, name)


def _search_also(folder: Path) -> None:
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))


def _import_file(file: Path) -> ModuleType:
    name = OWN_PREFIX + file.stem.replace(".", "_")
    _search_also(file.parent)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    # From source: cached bytecode would hide an edit of the same size within the same second.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _own_line(path: str, error: BaseException) -> str:
    with suppress(QbenchError):
        own = {file.resolve() for file in own_files(path).values()}
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if Path(frame.filename).resolve() in own:
                return f", in {Path(frame.filename).name}, line {frame.lineno}"
    return ""


def accepts(function: Callable[..., Any], argument: str) -> bool:
    return argument in inspect.signature(function).parameters


def is_open_ended(model_class: Any) -> bool:
    parameters = inspect.signature(model_class).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


@cache
def argument_names(model_class: Any) -> list[str]:
    """XGBoost and its like hide most of their arguments behind **kwargs, but do list them."""
    parameters = inspect.signature(model_class).parameters.values()
    names = [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    if is_open_ended(model_class):
        with suppress(TypeError, AttributeError):
            names += model_class().get_params(deep=False)
    return list(dict.fromkeys(names))
