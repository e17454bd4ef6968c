"""Fetch a data set's files, and read them with their checksums verified."""

import gzip
import hashlib
import os
import shutil
import tarfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from qbench.data.sources.source import Download, UnreachableError
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import atomic, read_catalog

MIRRORS = Path(__file__).with_name("mirrors.yaml")
UNFINISHED = ".unfinished"


def how_to_supply(download: Download) -> str:
    wanted, found = download.url, "that archive or its unpacked folder"
    if download.is_folder:
        wanted, found = f"{', '.join(download.checksums)} from {download.url}", "what you got"
    return (
        f"To supply it, get {wanted} on any machine, put {found} in a folder, name that folder in "
        "the environment variable QBENCH_DATA, and run again."
    )


def fetch(download: Download) -> Path:
    """Download into the cache, and return the archive or the folder. Nothing damaged is kept."""
    from filelock import FileLock  # slow to import

    download.cache.mkdir(parents=True, exist_ok=True)
    # Two data sets, or two studies, may want the same files at the same time.
    with FileLock(download.cache.with_suffix(".lock"), mode=0o666):
        copy = download.find_copy() or _fetch_from_any(download)
        for leftover in download.cache.glob(f"*{UNFINISHED}"):
            leftover.unlink()
    return copy


def _fetch_from_any(download: Download) -> Path:
    errors: list[QbenchError] = []
    for url in [download.url, *read_catalog(MIRRORS).get(download.url, ())]:
        if errors:
            progress.announce(f"Trying the mirror {url}")
        try:
            return _fetch_from(download, url)
        except QbenchError as error:
            errors.append(error)
    # A mirror's fault never decides between skipping and failing.
    if isinstance(errors[0], UnreachableError):
        raise errors[0]
    raise QbenchError(f"{errors[0]} {how_to_supply(download)}") from errors[0]


def _fetch_from(download: Download, url: str) -> Path:
    if url.endswith("/"):
        # Store the first member last, because `find_copy` takes it as the sign of a complete copy.
        for name, checksum in reversed(download.checksums.items()):
            _fetch_file(download, url + name, download.cache / name, checksum)
        return download.cache
    archive = download.cache / download.archive_name
    # A mirror may have packed the files again, so the archive's own checksum is not for it.
    _fetch_file(download, url, archive, download.checksum if url == download.url else None)
    return archive


def _fetch_file(download: Download, url: str, path: Path, checksum: str | None) -> None:
    """A file without a checksum is an archive, whose members have theirs."""
    from qbench.data.sources.transfer import transfer  # slow to import

    def is_right(file: Path) -> bool:
        if checksum:
            return _matches(file.read_bytes(), checksum)
        with suppress(QbenchError):
            return bool(_read_members(download, file))
        return False

    if path.is_file() and is_right(path):
        return
    # One for each address, since the bytes of two servers may not fit together.
    received = path.with_name(hashlib.sha256(url.encode()).hexdigest()[:16] + UNFINISHED)
    was_continued = received.exists()
    transfer(url, received, path.name)
    # `Content-Encoding: gzip` may mean that the file is a .gz, or that the server compressed it.
    # Only the checksum can tell.
    if is_right(received) or (_gunzip(received) and is_right(received)):
        received.replace(path)
        return
    received.unlink()
    if not was_continued:
        raise QbenchError(
            f"The file from {url} does not have the expected checksum, and was discarded. "
            "Run again to retry."
        )
    # The part from an earlier run may have been the faulty one.
    _fetch_file(download, url, path, checksum)


def _gunzip(path: Path) -> bool:
    """Unpack the file in place. Return False if it is not gzipped."""
    with suppress(gzip.BadGzipFile, EOFError, zlib.error):
        with atomic(path) as temporary, gzip.open(path) as packed, temporary.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return True
    return False


def _matches(content: bytes, checksum: str) -> bool:
    algorithm, expected = checksum.split(":")
    return hashlib.new(algorithm, content, usedforsecurity=False).hexdigest() == expected


def read_download(download: Download) -> dict[str, bytes]:
    if (copy := download.find_copy()) is None:
        raise QbenchError(f"The data set's files are gone. {how_to_supply(download)}")
    return _read_members(download, copy)


def _read_members(download: Download, copy: Path) -> dict[str, bytes]:
    """Read the listed files, by their names without folders and in the listed order.

    Only the files' checksums are verified, so an archive that was packed again is accepted too.
    """
    checksums = download.checksums
    for file in [copy, *(copy / name for name in checksums)]:
        if file.is_file() and not os.access(file, os.R_OK):
            raise QbenchError(f"You may not read {file}. Ask its owner to run: chmod go+r {file}")
    if copy.is_dir():
        found = {name: (copy / name).read_bytes() for name in checksums if (copy / name).is_file()}
    else:
        found = _read_archive(copy, set(checksums))

    advice = f"Replace {copy} with a good copy from {download.url}, or remove it."
    for name, checksum in checksums.items():
        if name not in found:
            raise QbenchError(f"{copy} does not contain {name}, or is damaged. {advice}")
        if not _matches(found[name], checksum):
            # The checksum of a .gz may be that of its content.
            with suppress(gzip.BadGzipFile, EOFError, zlib.error):
                found[name] = gzip.decompress(found[name])
        if not _matches(found[name], checksum):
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
