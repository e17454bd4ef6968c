"""Copy one file from a server, with retries, and continue a copy that was cut off."""

from pathlib import Path

import requests
import urllib3
from requests.adapters import HTTPAdapter
from tqdm import tqdm

from qbench.data.sources.source import UnreachableError
from qbench.support import progress
from qbench.support.errors import QbenchError

# Seconds to wait for a connection, and then for each piece of the answer.
TIMEOUT = (4, 20)
# Waits 0, 1, 2, 4 and 8 seconds, or as Retry-After says. A machine without internet, and a bad
# certificate (`other`), must not delay a study.
RETRY = urllib3.Retry(
    total=5,
    connect=2,
    read=2,
    other=0,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=0.5,
    retry_after_max=60,
    raise_on_status=False,
)


def transfer(url: str, partial: Path, title: str) -> None:
    """Add to `partial` what it lacks. Its bytes are the server's: nothing is decompressed."""
    retry, longest = RETRY, _size(partial)
    bar = tqdm(desc=title, unit="B", unit_scale=True, leave=False, file=progress.console())
    with requests.Session() as session, bar:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        while True:
            try:
                return _receive(session, url, partial, bar)
            except requests.RequestException as error:
                raise UnreachableError(_short_cause(error)) from error
            except urllib3.exceptions.HTTPError as error:
                # urllib3 does not retry once the answer has begun. Count the tries with no gain.
                if _size(partial) > longest:
                    retry, longest = RETRY, _size(partial)
                elif (retry := retry.increment()).total == 0:
                    raise QbenchError(
                        f"The download of {url} stopped early. Run again to continue it."
                    ) from error
                retry.sleep()


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _receive(session: requests.Session, url: str, partial: Path, bar: tqdm) -> None:
    # Unless the client accepts gzip, some servers unpack a .gz file before they send it.
    headers, start = {"Accept-Encoding": "gzip"}, _size(partial)
    if start:
        headers["Range"] = f"bytes={start}-"
    with session.get(url, headers=headers, stream=True, timeout=TIMEOUT) as answer:
        if start and answer.status_code == requests.codes.range_not_satisfiable:
            return  # Nothing is left to send.
        answer.raise_for_status()
        if answer.status_code != requests.codes.partial_content:
            start = 0
        length = answer.raw.length_remaining
        bar.total, bar.n, bar.leave = length and start + length, start, True
        with partial.open("ab" if start else "wb") as file:
            for piece in answer.raw.stream(2**16, decode_content=False):
                bar.update(file.write(piece))


def _short_cause(error: requests.RequestException) -> str:
    if error.response is not None and not error.response.ok:
        return f"HTTP status {error.response.status_code}"
    # requests wraps urllib3's error, which wraps the cause.
    reason = getattr(error.args[0], "reason", error) if error.args else error
    if isinstance(error, requests.exceptions.SSLError):
        tls = reason.args[0]
        if fault := getattr(tls, "verify_message", None):
            return (
                f"the server's TLS certificate was refused: {fault}; if your network has its own "
                "certificate authority, name its file in REQUESTS_CA_BUNDLE"
            )
        return f"the TLS connection failed: {getattr(tls, 'reason', None) or tls}"
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy did not connect; check HTTPS_PROXY and HTTP_PROXY"
    if isinstance(error, requests.Timeout) or type(reason) is urllib3.exceptions.ReadTimeoutError:
        return "no answer in time"
    if isinstance(error, requests.ConnectionError):
        return "no connection"
    return f"an invalid answer: {error}"
