"""Private names of scikit-learn. Nothing fails if a later version lacks them."""

from typing import Any


def check_ranges(model: Any) -> None:
    """Run scikit-learn's check of a model's arguments. Its public API does so only in `fit`."""
    if hasattr(model, "_parameter_constraints") and hasattr(model, "_validate_params"):
        model._validate_params()
