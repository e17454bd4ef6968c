"""The options that say how to read an ambiguous file."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from qbench.support.schema import Settings

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}


class Reading(Settings):
    """An option that is not set is detected from the file."""

    separator: str | None = None  #: one character, `tab`, or `space` for any run of spaces
    decimal: Literal[".", ","] | None = None  #: by default, the mark that the columns show
    encoding: str | None = None  #: such as cp1252; by default from a byte-order mark, else UTF-8
    header: Annotated[int, Field(ge=0)] | None = None  #: its line, from 1; 0 for none
    sheet: str | None = None  #: by default, the only visible sheet with a table
    missing: list[str] = []  #: further markers of a missing value, such as -999

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, given: str | None) -> str | None:
        if given is None:
            return None
        separator = (SEPARATORS | {r"\t": "\t"}).get(given.lower(), given)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError(
                f"expected one ASCII character or one of {', '.join(SEPARATORS)}, got {given!r}."
            )
        return separator

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, given: str | None) -> str | None:
        try:
            "a".encode(given or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"expected a name such as utf-8 or cp1252, got {given!r}.") from None
        return given


def option(name: str) -> str:
    """Name a reading option in both its forms: on the command line and in a study file."""
    return f"--{name} (in a study, `reading.{name}`)"
