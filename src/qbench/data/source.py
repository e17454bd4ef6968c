"""Where a data set's rows come from, and how they are read."""

import gzip
import os
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from qbench.schema import Settings

BUNDLED = Path(__file__).with_name("bundled")
CATALOG = Path(__file__).with_name("catalog.yaml")
DOWNLOADS = Path("cache/downloads")

Checksum = Annotated[str, Field(pattern=r"^(md5|sha256):[0-9a-f]+$")]


class Download(Settings):
    """A tar archive, and the checksum of each file that is read from it."""

    url: Annotated[str, Field(pattern=r"^https?://")]
    checksum: Checksum
    members: Annotated[dict[str, Checksum], Field(min_length=1)]

    @property
    def archive_name(self) -> str:
        return Path(urlsplit(self.url).path).name

    def find_copy(self) -> Path | None:
        """Return the archive, or the folder of its files: from QBENCH_DATA, else the downloads."""
        named = filter(None, os.environ.get("QBENCH_DATA", "").split(os.pathsep))
        first = Path(next(iter(self.members)))
        for folder in [*(Path(name).expanduser().absolute() for name in named), DOWNLOADS]:
            for unpacked in (folder / first.parent, folder):
                if (unpacked / first.name).is_file():
                    return unpacked
            if (folder / self.archive_name).is_file():
                return folder / self.archive_name
        return None


class Source(Settings):
    format: Literal["table", "digits", "cifar10"] = "table"
    path: str | None = None
    bundled: str | None = None
    download: Download | None = None
    target: str | None = None
    classes: list[str] | None = None
    drop: list[str] = []
    categorical: list[str] = []
    levels: dict[str, list[str]] = {}
    drop_incomplete: bool = False

    @model_validator(mode="after")
    def _check_format(self) -> Self:
        if self.format == "table" and not (self.file and self.target):
            raise ValueError("a table needs `path`, its CSV file, and `target`, its label column.")
        if self.format == "cifar10" and not (self.download and self.classes):
            raise ValueError("the cifar10 format needs `download` and `classes`.")
        if self.format != "cifar10" and self.download:
            raise ValueError("only the cifar10 format takes `download`; give a table's `path`.")
        if self.format != "table" and self.file:
            raise ValueError("only a table takes `path`; name a folder of images in QBENCH_DATA.")
        return self

    @property
    def kind(self) -> Literal["table", "images"]:
        return "table" if self.format == "table" else "images"

    @property
    def file(self) -> Path | None:
        """The local file of a table."""
        if self.path:
            return Path(self.path).expanduser()
        return BUNDLED / self.bundled if self.bundled else None

    def count_rows(self) -> int:
        """Count a table's rows without parsing them. Reading it reports whatever is wrong."""
        assert self.file is not None
        opener = gzip.open if self.file.suffix == ".gz" else open
        try:
            with opener(self.file, "rt", encoding="utf-8-sig") as lines:
                return sum(1 for line in lines if line.strip(' \t\n,"')) - 1
        except (OSError, EOFError, UnicodeError):
            return 0
