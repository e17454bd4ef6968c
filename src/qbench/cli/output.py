"""Print for a terminal."""

import shutil
import textwrap
from typing import Any


def print_wrapped(text: str, indent: str = "") -> None:
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    wrapper = textwrap.TextWrapper(width, indent, indent + "  ", break_long_words=False)
    wrapper.break_on_hyphens = False
    print(wrapper.fill(text))


def print_sentences(verdict: dict[str, Any]) -> None:
    print()
    for sentence in verdict["sentences"].values():
        print_wrapped(sentence)
    print()
