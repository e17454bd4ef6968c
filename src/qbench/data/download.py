"""Fetch an archive, and read its files with their checksums verified."""

import hashlib
import tarfile
import zlib
from pathlib import Path

import pooch
import requests
from tqdm import tqdm

from qbench import progress
from qbench.data.source import DOWNLOADS, Download
from qbench.errors import QbenchError

# Seconds to wait for a connection, and then for each piece of the answer.
TIMEOUT = (4, 20)


class UnreachableError(QbenchError):
    """The server did not offer the file. Unlike a damaged download, this skips the data set."""


def how_to_supply(download: Download) -> str:
    return (
        f"To supply it, get {download.url} on any machine, put that archive or its unpacked folder "
        "in a folder, name that folder in the environment variable QBENCH_DATA, and run again."
    )


def fetch(download: Download) -> Path:
    """Download the archive into the cache. A damaged one is not kept."""
    with tqdm(
        desc=download.archive_name, unit="B", unit_scale=True, file=progress.console()
    ) as bar:
        # pooch tests the bar for truth, which tqdm refuses until it has a total.
        bar.total = 1
        downloader = pooch.HTTPDownloader(progressbar=bar, timeout=TIMEOUT, chunk_size=2**16)
        try:
            pooch.retrieve(
                download.url, download.checksum, download.archive_name, DOWNLOADS, None, downloader
            )
        except requests.RequestException as error:
            if bar.n == 0 and not isinstance(error, requests.exceptions.ChunkedEncodingError):
                bar.leave = False
                raise UnreachableError(_short_cause(error)) from error
            raise QbenchError(
                f"The download of {download.url} broke off. Run again to retry. "
                + how_to_supply(download)
            ) from error
        except ValueError as error:
            raise QbenchError(
                f"What {download.url} sent does not have the checksum {download.checksum}, and was "
                f"discarded. Run again to retry. {how_to_supply(download)}"
            ) from error
    return DOWNLOADS / download.archive_name


def _short_cause(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"HTTP status {error.response.status_code}"
    return "no answer in time" if isinstance(error, requests.Timeout) else "no connection"


def read_members(download: Download, copy: Path) -> dict[str, bytes]:
    """Read the listed files, by their bare names and in the listed order.

    Only their checksums count, so an archive that was packed again is as good as the original.
    """
    checksums = {Path(member).name: checksum for member, checksum in download.members.items()}
    if copy.is_dir():
        found = {name: (copy / name).read_bytes() for name in checksums if (copy / name).is_file()}
    else:
        found = _read_archive(copy, set(checksums))

    remedy = f"Replace {copy} with a good copy from {download.url}, or remove it."
    for name, checksum in checksums.items():
        algorithm, expected = checksum.split(":")
        if name not in found:
            raise QbenchError(f"{copy} lacks {name}, or is damaged before it. {remedy}")
        if hashlib.new(algorithm, found[name], usedforsecurity=False).hexdigest() != expected:
            raise QbenchError(f"{name} in {copy} does not have the checksum {checksum}. {remedy}")
    return {name: found[name] for name in checksums}


def _read_archive(path: Path, names: set[str]) -> dict[str, bytes]:
    found = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = Path(member.name).name
                if name in names and (content := archive.extractfile(member)):
                    found[name] = content.read()
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        # The caller names the first file that is missing.
        progress.step(f"Reading {path} stopped: {error}")
    return found
