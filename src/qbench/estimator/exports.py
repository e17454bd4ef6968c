"""A package's public names, imported on first use: one model should not load the others."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(package: str, **modules: str) -> tuple[list[str], Callable[[str], Any], Callable]:
    """Return `__all__`, `__getattr__` and `__dir__`. Each name is given with its module."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return list(modules), find, lambda: sorted({*vars(import_module(package)), *modules})
