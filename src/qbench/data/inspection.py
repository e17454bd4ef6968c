"""How a data set was read, in short."""

from typing import Any


def summarise(description: dict[str, Any]) -> dict[str, Any]:
    """Return what `qbench inspect` shows of a `Dataset.describe()`. Dates count as numeric."""
    columns = description["columns"]
    return {
        "n_rows": description["n_rows"],
        "classes": dict(zip(description["classes"], description["class_counts"], strict=True)),
        "numeric": [name for name, levels in columns.items() if levels is None],
        "categorical": [name for name, levels in columns.items() if levels is not None],
        "dropped": description["dropped"],
        "warnings": description["warnings"],
        "notes": description["notes"],
    }
