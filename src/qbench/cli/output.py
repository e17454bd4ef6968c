"""Print for a terminal."""

import json
import shutil
import textwrap
from collections.abc import Iterable
from typing import Any

from qbench.data.description import Description, summarise

MAX_LISTED = 40


def print_wrapped(text: str, indent: str = "") -> None:
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    wrapper = textwrap.TextWrapper(width, indent, indent + "  ", break_long_words=False)
    wrapper.break_on_hyphens = False
    # A control character in a user's name must not steer the terminal.
    print(wrapper.fill("".join(c if c.isprintable() else " " for c in text)))


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=1, ensure_ascii=False))


def print_sentences(sentences: dict[str, str], indent: str = "") -> None:
    for sentence in sentences.values():
        print_wrapped(sentence, indent)


def print_reading(title: str, description: Description) -> None:
    summary = summarise(description)
    unit = "rows" if description["columns"] else "images"
    print_wrapped(f"{title}: {summary['n_rows']:,} {unit}. {' '.join(summary['notes'])}")
    lists = {
        "Classes": [f"{label} ({count:,})" for label, count in summary["classes"].items()],
        "Numeric": summary["numeric"],
        "Categorical": summary["categorical"],
    }
    for heading, names in lists.items():
        if names:
            print_wrapped(f"{heading}: {_some(names)}", "  ")
    for name, reason in summary["dropped"].items():
        print_wrapped(f"Dropped {name}: {reason}", "  ")
    for warning in summary["warnings"]:
        print_wrapped(f"Warning: {warning}", "  ")


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f", and {len(listed) - MAX_LISTED:,} more" if len(listed) > MAX_LISTED else ""
    return ", ".join(listed[:MAX_LISTED]) + more
