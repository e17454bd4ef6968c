"""Private names of scikit-learn and fontTools. Nothing fails if a later version lacks them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

SHAPING_TABLES = ["GDEF", "GPOS", "GSUB", "MATH", "kern"]


def check_ranges(model: Any) -> None:
    """Run scikit-learn's check of a model's arguments. Its public API does so only in `fit`."""
    if hasattr(model, "_parameter_constraints") and hasattr(model, "_validate_params"):
        model._validate_params()


@contextmanager
def without_shaping_tables() -> Iterator[None]:
    """A PDF does not need these font tables, which are slow to trim. matplotlib has no option."""
    from fontTools import subset

    dropped = getattr(subset.Options, "_drop_tables_default", [])
    n_before = len(dropped)
    dropped += SHAPING_TABLES
    try:
        yield
    finally:
        del dropped[n_before:]
