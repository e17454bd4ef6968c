"""Make a text safe to show or pass on: no credentials, values of the data or control characters."""

import os
import re
from collections.abc import Collection

# A database's password may hold a / or an @. A number before a / is a port, and no password.
LOGIN = re.compile(r"(?<=://)(?:[^/:@]*:(?!\d+/).*|[^/]*)@")
QUERY = re.compile(r"\?(?:[\w.-]+=.*|[^@]*$)")
# The quote or the punctuation that follows an address is no part of it.
URL = re.compile(r"""https?://\S+?(?=["<>]|'?[,.:)}\]]*(?:\s|$))""")
# What `repr` makes of a text. An apostrophe follows a letter.
QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
SECRET_VARIABLE = re.compile(r"(?i)(pass|password|passwd|_pwd|token|secret|key|credentials?)(_|$)")
# A short value or a number, as of MAX_TOKEN=4096, would also be hidden inside words and scores.
SECRET_VALUE = re.compile(r"(?s)(?![\d.]+$).{8,}")
HIDDEN = "[hidden]"


def secret_values() -> list[str]:
    """qbench logs no variable itself, but an error or a user's setting may quote one."""
    values = (value for name, value in os.environ.items() if SECRET_VARIABLE.search(name))
    return list(filter(SECRET_VALUE.match, values))


def replaced(text: str, private: Collection[str], mark: str = HIDDEN) -> str:
    for value in sorted(private, key=len, reverse=True):
        text = text.replace(value, mark)
    return text


def without_credentials(uri: str) -> str:
    return LOGIN.sub("", QUERY.sub("", uri), count=1)


def origin(url: str) -> str:
    """
    Examples
    --------
    >>> origin("https://ada:secret@example.org:8000/s/token/data.zip?key=secret")
    'https://example.org:8000'
    """
    return "/".join(without_credentials(url).split("/")[:3])


def without_url_credentials(text: str) -> str:
    return URL.sub(lambda url: without_credentials(url[0]), text)


def without_private_urls(text: str, private: Collection[str]) -> str:
    """Of an address on the server of a `private` one, only the server stays, since the token of a
    shared link is in its path. Any other address loses its login."""
    servers = set(map(origin, private))

    def shown(url: re.Match[str]) -> str:
        server = origin(url[0])
        return f"{server}/hidden" if server in servers else LOGIN.sub("", url[0], count=1)

    return URL.sub(shown, text)


def without_values(message: str, names: Collection[object] = ()) -> str:
    """Hide all that a message quotes, but for these `names` of columns and classes.

    Examples
    --------
    >>> without_values("In 'who', 'Ann' isn't a date.", ["who"])
    "In 'who', [hidden] isn't a date."
    """
    allowed = set(map(repr, names))
    return QUOTED.sub(lambda quoted: quoted[0] if quoted[0] in allowed else HIDDEN, message)


def printable(text: str) -> str:
    """A control character in a user's name must not steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in text)
