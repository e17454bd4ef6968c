"""The local copy of a storage's studies. Where the two differ, the storage is right."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from qbench.support import files, progress
from qbench.support.errors import QbenchError
from qbench.support.storage.bucket import Bucket, as_url, stamp_of

MIRRORS = Path("qbench-storage")
# It has the URL, and each file's ETag and local stamp from when the two were equal.
INDEX = ".qbench-mirror.json"
MIRRORED = ("results/", "cache/datasets/")
# The results that are written under `files.guarded`, but for the records that jobs share.
EDITABLE = re.compile(r"results/[^/]+/((figures|tables|code)/|(?!plan\.json|track\.json)[^/]+$)")
N_AT_ONCE = 8


class Mirror(Bucket):
    @classmethod
    def of(cls, url: str) -> Self:
        """It lies in the working folder, unless that is this mirror."""
        is_here = files.read_json(Path(INDEX)).get("url") == url
        return cls(url, (Path() if is_here else MIRRORS / url.removeprefix("s3://")).absolute())

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        url = files.read_json(folder / INDEX).get("url")
        return cls(url, folder) if url else None

    def pull(self, quiet: bool = False) -> None:
        """Fetch what differs, and delete what has gone from the storage. Other files stay."""
        self.stored("results/?")  # so that a wrong address leaves no folder behind
        with self._index() as index, ThreadPoolExecutor(N_AT_ONCE) as pool:
            stored, local = self.stored(*MIRRORED), self.local(*MIRRORED)
            for name in index.keys() - stored.keys():
                if index.pop(name)[1] == local.get(name):
                    (self.folder / name).unlink()
            wanted = [n for n, file in stored.items() if index.get(n) != [file.etag, local.get(n)]]

            def fetch(name: str) -> None:
                if self._replace(name):
                    index[name] = [stored[name].etag, stamp_of(self.folder / name)]

            fetched = pool.map(fetch, wanted)
            list(fetched if quiet else progress.bar(fetched, len(wanted), f"Copying {self.url}"))

    def _replace(self, name: str) -> bool:
        """A file that the user has edited is kept under another name."""
        path, is_editable = self.folder / name, EDITABLE.match(name)
        if is_editable and files.is_users(path):
            kept = path.rename(files.free_name(path))
            progress.announce(f"Note: your {path.name} is kept as {kept}")
        if (is_there := self.download(name)) and is_editable:
            files.note_as_written(path, files.file_hash(path))
        return is_there

    @contextmanager
    def pushing(self) -> Iterator[None]:
        """Send what this block has changed. It also works with the right to read alone."""
        before = self.local(*MIRRORED)
        yield
        after = self.local(*MIRRORED)
        changed = {name for name in before | after if before.get(name) != after.get(name)}
        # A log alone is no reason to write.
        if all(name.endswith(".log") for name in changed):
            return
        try:
            with self._index() as index:
                stored = self.stored(*MIRRORED)
                if any(stored[n].etag != index.get(n, [""])[0] for n in changed & stored.keys()):
                    raise QbenchError(f"{self.url} has changed meanwhile.")
                self.send_changes(before, after)
                stored = self.stored(*MIRRORED)
                index |= {n: [stored[n].etag, after[n]] for n in changed & after.keys() & {*stored}}
        except QbenchError as error:
            progress.announce(f"Warning: the new files are only in {self.folder}. {error}")

    @contextmanager
    def _index(self) -> Iterator[dict[str, Any]]:
        from filelock import FileLock

        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / f"{INDEX}.lock"):
            index = files.read_json(self.folder / INDEX).get("files", {})
            try:
                yield index
            finally:
                files.write_json(self.folder / INDEX, {"url": self.url, "files": index})


def local_folder(place: Path) -> Path:
    """For an s3:// address, bring its mirror up to date, and return that. Else return the path."""
    if (url := as_url(place)) is None:
        return place
    *start, parent, study = url.split("/")
    # One study's own folder can be named too.
    is_study = parent == "results" and len(start) > 2
    (mirror := Mirror.of("/".join(start) if is_study else url)).pull()
    return mirror.folder / parent / study if is_study else mirror.folder
