"""A package's public names, imported on first use: one model should not load the others."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def lazy_exports(package: str, file: str) -> tuple[list[str], Callable[[str], Any], Callable]:
    """Return `__all__`, `__getattr__` and `__dir__`, for the names that `__init__.pyi` imports."""
    stub = Path(file).with_suffix(".pyi").read_text(encoding="utf-8")
    modules = {name: module for module, name in re.findall(r"^from (\S+) import (\w+)", stub, re.M)}

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name]), name)

    return list(modules), find, lambda: sorted({*vars(import_module(package)), *modules})
