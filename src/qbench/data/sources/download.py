"""Fetch a data set's files, and read them with their checksums verified."""

import hashlib
import tarfile
import zipfile
import zlib
from pathlib import Path

import pooch
import requests
from tqdm import tqdm

from qbench import progress
from qbench.data.sources.source import Download
from qbench.errors import QbenchError

# Seconds to wait for a connection, and then for each piece of the answer.
TIMEOUT = (4, 20)


class UnreachableError(QbenchError):
    """The server did not send the file. The data set is skipped; a damaged download fails."""


def how_to_supply(download: Download) -> str:
    wanted, found = download.url, "that archive or its unpacked folder"
    if download.is_folder:
        names = ", ".join(Path(member).name for member in download.members)
        wanted, found = f"{names} from {download.url}", "what you got"
    return (
        f"To supply it, get {wanted} on any machine, put {found} in a folder, name that folder in "
        "the environment variable QBENCH_DATA, and run again."
    )


def fetch(download: Download) -> Path:
    """Download into the cache, and return the archive or the folder. Nothing damaged is kept."""
    if download.is_folder:
        # Fetch the first member last, because `find_copy` takes it as the sign of a complete copy.
        for member, checksum in reversed(download.members.items()):
            name = Path(member).name
            _fetch_file(download, download.url + name, checksum, download.cache / name)
        return download.cache
    archive = download.cache / download.archive_name
    _fetch_file(download, download.url, download.checksum, archive)
    if download.checksum is None:
        try:
            read_members(download, archive)
        except QbenchError as error:
            archive.unlink()
            raise _wrong_content(download, download.url, "files with their checksums") from error
    return archive


def _wrong_content(download: Download, url: str, expected: str) -> QbenchError:
    return QbenchError(
        f"The file from {url} does not have the {expected}, and was discarded. Run again to retry. "
        + how_to_supply(download)
    )


def _fetch_file(download: Download, url: str, checksum: str | None, path: Path) -> None:
    with tqdm(desc=path.name, unit="B", unit_scale=True, file=progress.console()) as bar:
        # pooch calls bool(bar), which raises an error in tqdm until the bar has a total.
        bar.total = 1
        downloader = pooch.HTTPDownloader(progressbar=bar, timeout=TIMEOUT, chunk_size=2**16)
        try:
            pooch.retrieve(url, checksum, path.name, path.parent, None, downloader)
        except requests.RequestException as error:
            if bar.n == 0 and not isinstance(error, requests.exceptions.ChunkedEncodingError):
                bar.leave = False
                raise UnreachableError(_short_cause(error)) from error
            raise QbenchError(
                f"The download of {url} stopped early. Run again. {how_to_supply(download)}"
            ) from error
        except ValueError as error:
            raise _wrong_content(download, url, f"checksum {checksum}") from error


def _short_cause(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"HTTP status {error.response.status_code}"
    return "no answer in time" if isinstance(error, requests.Timeout) else "no connection"


def read_members(download: Download, copy: Path) -> dict[str, bytes]:
    """Read the listed files, by their names without folders and in the listed order.

    Only the files' checksums are verified, so an archive that was packed again is accepted too.
    """
    checksums = {Path(member).name: checksum for member, checksum in download.members.items()}
    if copy.is_dir():
        found = {name: (copy / name).read_bytes() for name in checksums if (copy / name).is_file()}
    else:
        found = _read_archive(copy, set(checksums))

    advice = f"Replace {copy} with a good copy from {download.url}, or remove it."
    for name, checksum in checksums.items():
        algorithm, expected = checksum.split(":")
        if name not in found:
            raise QbenchError(f"{copy} does not contain {name}, or is damaged. {advice}")
        if hashlib.new(algorithm, found[name], usedforsecurity=False).hexdigest() != expected:
            raise QbenchError(f"{name} in {copy} does not have the checksum {checksum}. {advice}")
    return {name: found[name] for name in checksums}


def _read_archive(path: Path, names: set[str]) -> dict[str, bytes]:
    found = {}
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                listed = (member for member in zipped.namelist() if Path(member).name in names)
                return {Path(member).name: zipped.read(member) for member in listed}
        with tarfile.open(path) as archive:
            for member in archive:
                name = Path(member.name).name
                if name in names and (content := archive.extractfile(member)):
                    found[name] = content.read()
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, OSError) as error:
        # The caller names the first file that is missing.
        progress.step(f"Reading {path} stopped: {error}")
    return found
