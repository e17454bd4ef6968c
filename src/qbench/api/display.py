"""Text that the user sees, in a terminal or a notebook."""

from collections.abc import Iterator

from qbench.data.description import Description, is_of_images, summarise

MAX_LISTED = 40


class Markdown(str):
    """Text that a notebook shows formatted."""

    def _repr_markdown_(self) -> str:
        return str(self)


def printable(text: str) -> str:
    """A control character in a user's name must not steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in text)


def describe_reading(title: str, description: Description) -> Iterator[str]:
    summary = summarise(description)
    unit = "images" if is_of_images(description) else "rows"
    yield f"{title}: {summary['n_rows']:,} {unit}. {' '.join(summary['notes'])}"
    lists = {
        "Classes": [f"{label} ({count:,})" for label, count in summary["classes"].items()],
        "Numeric": summary["numeric"],
        "Categorical": summary["categorical"],
        "Text": summary["text"],
    }
    yield from (f"  {heading}: {_some(names)}" for heading, names in lists.items() if names)
    yield from (f"  Dropped {name}: {reason}" for name, reason in summary["dropped"].items())
    yield from (f"  Warning: {warning}" for warning in summary["warnings"])


def _some(names: list[str]) -> str:
    more = f", and {len(names) - MAX_LISTED:,} more" * (len(names) > MAX_LISTED)
    return ", ".join(names[:MAX_LISTED]) + more
