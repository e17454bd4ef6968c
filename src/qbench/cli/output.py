"""Print for a terminal."""

import json
import shutil
import textwrap
from typing import Any

from qbench.api.display import printable


def print_wrapped(*paragraphs: str) -> None:
    """Spaces at the start of a paragraph indent it."""
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    for text in paragraphs:
        indent = " " * (len(text) - len(text.lstrip(" ")))
        wrapper = textwrap.TextWrapper(width, indent, indent + "  ", break_long_words=False)
        wrapper.break_on_hyphens = False
        print(wrapper.fill(printable(text).lstrip()), flush=True)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=1, ensure_ascii=False))
