"""Find an estimator by its import path."""

import importlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qbench.errors import QbenchError


def import_estimator(path: str) -> Any:
    module, _, name = path.rpartition(".")
    # A user's own module may lie in the working folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise QbenchError(
            f"{path} cannot be imported ({error}). Check the spelling, and install its package in "
            "this environment."
        ) from error


def accepts(function: Callable[..., Any], argument: str) -> bool:
    return argument in inspect.signature(function).parameters
