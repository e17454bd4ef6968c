"""A span of time, as a user writes it."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
AMOUNT = r"(\d+\.?\d*|\.\d+) *(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"


def as_seconds(text: Any) -> float:
    """Read a duration.

    >>> as_seconds("10m"), as_seconds("1h 30min"), as_seconds("1.5 Hours")
    (600.0, 5400.0, 5400.0)
    """
    written = str(text).strip().lower()
    seconds = sum(float(number) * UNITS[unit[0]] for number, unit in re.findall(AMOUNT, written))
    if not re.fullmatch(f"(?:{AMOUNT})+", written) or not seconds:
        raise ValueError(f"expected a time with its unit, such as 90s, 10m or 1h30m; got {text!r}.")
    return seconds


def _checked(text: Any) -> str:
    as_seconds(text)
    return text


Duration = Annotated[str, BeforeValidator(_checked)]
