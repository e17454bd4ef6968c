"""What is known of a data set without its arrays. Records and saved models hold this."""

from typing import Any, NotRequired

# Before Python 3.12, pydantic can check only this TypedDict.
from typing_extensions import TypedDict

from qbench.support.redaction import HIDDEN, without_values

Columns = dict[str, list[str] | None]


class BackboneUsed(TypedDict):
    """`name` is that on the hub, or a whole path. `revision` is the hub's commit, or a hash.

    With `first_token`, the features of a network without a pooler are its first token or channel.
    """

    name: str
    revision: str
    first_token: NotRequired[bool]
    device: NotRequired[str]


class Description(TypedDict):
    """`Dataset` explains the fields. `shape` is that of one row or image."""

    n_rows: int
    shape: list[int]
    class_counts: list[int]
    classes: list[str]
    columns: Columns
    n_official_test: int
    dates: dict[str, str | None]
    missing: list[str]
    decimal_marks: list[str]
    ranges: dict[str, list[float]]
    dropped: dict[str, str]
    warnings: list[str]
    notes: list[str]
    baseline_column: NotRequired[Columns]
    backbone: NotRequired[BackboneUsed]
    group: NotRequired[str]
    last_years: NotRequired[dict[str, int]]
    accepts_swapped_dates: NotRequired[bool]
    value_labels: NotRequired[dict[str, dict[str, str]]]
    white: NotRequired[int]
    target: NotRequired[str]
    weights: NotRequired[str]
    texts: NotRequired[list[str]]
    frame_types: NotRequired[dict[str, str]]


def is_of_images(description: Description) -> bool:
    """Whether new data comes as images, even if a backbone then makes columns of them."""
    return not description["columns"] or "backbone" in description


def input_columns(description: Description) -> list[str]:
    """The columns that new rows need: the features, and any other that a pipeline names."""
    return list(description.get("frame_types", {}) | description["columns"])


def for_all(descriptions: list[Description]) -> Description:
    """One data set's description, by which new rows are read for all of these models."""
    types = {n: kind for each in descriptions for n, kind in each.get("frame_types", {}).items()}
    return {**descriptions[0], "frame_types": types} if types else descriptions[0]


def shareable_warnings(description: Description, target: str | None) -> list[str]:
    """The warnings for a page that is passed on: they name columns and classes, and no value."""
    names = {target, *description["columns"], *description["dropped"], *description["classes"]}
    shown = (without_values(warning, names) for warning in description["warnings"])
    return [text + " `qbench inspect` shows what is hidden." * (HIDDEN in text) for text in shown]


def summarise(description: Description) -> dict[str, Any]:
    """Return what `qbench inspect` shows. Dates count as numeric."""
    columns = {} if is_of_images(description) else description["columns"]
    texts = description.get("texts", [])
    return {
        "n_rows": description["n_rows"],
        "classes": dict(zip(description["classes"], description["class_counts"], strict=True)),
        "numeric": [name for name in columns if columns[name] is None and name not in texts],
        "categorical": [name for name, levels in columns.items() if levels is not None],
        "text": texts,
        "dropped": description["dropped"],
        "warnings": description["warnings"],
        "notes": description["notes"],
    }
