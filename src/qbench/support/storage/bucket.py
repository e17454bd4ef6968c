"""Copy files between a folder and a place in S3. boto3 finds the server and the credentials."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from qbench.support.errors import QbenchError
from qbench.support.extras import require
from qbench.support.files import PARTIAL, WRITTEN, atomic
from qbench.support.redaction import without_url_credentials

# A `Path` has dropped one of the slashes.
URL = re.compile(r"s3:/+(?P<bucket>[^/]*)/*(?P<prefix>.*)", re.IGNORECASE)
SETTINGS = "AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or ~/.aws"

# A local file's size and the time of its last change.
Stamp = list[int]


class Stored(NamedTuple):
    etag: str
    seconds: float


class Bucket:
    """A file's name is its path below both the `url` and the `folder`."""

    def __init__(self, url: str, folder: Path) -> None:
        self.url, self.folder = url, folder
        self._name, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = prefix and f"{prefix}/"

    @cached_property
    def _client(self) -> Any:
        require("s3", "A study in S3")
        import boto3

        # Many servers other than Amazon's store a checksum as part of the file.
        config = boto3.session.Config(request_checksum_calculation="when_required")
        return boto3.Session().client("s3", config=config)

    def stored(self, *starts: str) -> dict[str, Stored]:
        """List the files in the storage whose names have one of these starts."""
        found = {}
        with self._explained():
            for start in starts:
                pages = self._client.get_paginator("list_objects_v2")
                for page in pages.paginate(Bucket=self._name, Prefix=self._prefix + start):
                    for item in page.get("Contents", ()):
                        name = item["Key"].removeprefix(self._prefix)
                        found[name] = Stored(item["ETag"], item["LastModified"].timestamp())
        return {name: file for name, file in found.items() if _is_copied(name)}

    def local(self, *starts: str) -> dict[str, Stamp]:
        """The same for the folder. A start is a file, or a folder with a slash at its end."""
        places = [self.folder / start for start in starts]
        paths = (path for place in places for path in (place, *place.rglob("*")))
        stamps = {path.relative_to(self.folder).as_posix(): stamp_of(path) for path in paths}
        return {name: stamp for name, stamp in stamps.items() if stamp and _is_copied(name)}

    def download(self, name: str) -> bool:
        """Return False if the file has gone, as it may while a study runs."""
        with self._explained(), suppress(self._client.exceptions.NoSuchKey):
            stored = self._client.get_object(Bucket=self._name, Key=self._prefix + name)
            with atomic(self.folder / name) as temporary:
                with temporary.open("wb") as file:
                    file.writelines(stored["Body"].iter_chunks(2**20))
                # Snakemake compares the dates of a job's inputs and outputs.
                os.utime(temporary, (stored["LastModified"].timestamp(),) * 2)
            return True
        return False

    def upload(self, names: Iterable[str]) -> None:
        for name in names:
            # Opened once, since a job may replace the file meanwhile.
            with self._explained(), (self.folder / name).open("rb") as file:
                self._client.upload_fileobj(file, self._name, self._prefix + name)

    def send_changes(self, before: dict[str, Stamp], after: dict[str, Stamp]) -> None:
        """In the order of writing, so that a record comes after its files. Deletions come last."""
        changed = (name for name, stamp in after.items() if stamp != before.get(name))
        self.upload(sorted(changed, key=lambda name: after[name][1]))
        with self._explained():
            for name in before.keys() - after.keys():
                self._client.delete_object(Bucket=self._name, Key=self._prefix + name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        client = self._client
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except client.exceptions.NoSuchBucket:
            raise QbenchError(f"{self.url}: there is no such bucket. Create it first.") from None
        except (BotoCoreError, ClientError) as error:
            cause = without_url_credentials(str(error)).rstrip(".")
            raise QbenchError(f"{self.url}: {cause}. Check {SETTINGS}.") from None


def as_url(place: Path | str) -> str | None:
    """Return it as s3://bucket/prefix, or None if it names no place in S3."""
    if (found := URL.fullmatch(str(place))) is None:
        return None
    if "@" in str(place):
        raise QbenchError(f"An s3:// address must hold no credentials. Put them in {SETTINGS}.")
    parts = [found["bucket"], *filter(None, found["prefix"].split("/"))]
    # Snakemake reads braces as wildcards, and its S3 plugin ends a name at ? or #.
    if not all(re.fullmatch(r"[\w.+=-]+", part) and part.strip(".") for part in parts):
        raise QbenchError(f"{place}: write s3://BUCKET/FOLDER, with letters, digits and . _ -")
    return "s3://" + "/".join(parts)


def stamp_of(path: Path) -> Stamp | None:
    with suppress(FileNotFoundError):
        return [(status := path.stat()).st_size, status.st_mtime_ns] if path.is_file() else None
    return None


def _is_copied(name: str) -> bool:
    """A name in the storage may be any text, and must not lead out of the folder."""
    *folders, file = name.split("/")
    return not {"", ".."} & {*folders, file} and not file.startswith((PARTIAL, WRITTEN))
