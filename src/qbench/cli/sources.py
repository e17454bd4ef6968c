"""Turn a data file and the options about it into a data set's entry."""

from pathlib import Path
from typing import Any

from qbench.cli import options
from qbench.data.images.listing import SUFFIXES
from qbench.data.sources.source import Source
from qbench.errors import QbenchError


def dataset_entry(file: Path, given: options.Arguments) -> dict[str, Any]:
    if not file.exists():
        raise QbenchError(f"There is no file {file}.")
    if file.suffix.lower() in SUFFIXES:
        raise QbenchError(f"{file} is one image. Name a folder that holds one folder per class.")
    entry = {"path": str(file), "target": given["target"], "group": given["group"]}
    entry["reading"] = options.reading_block(given)
    for name in ("drop", "keep", "categorical"):
        entry[name] = options.split_all(given[name])
    if entry["target"] is None and not (file.is_dir() or file.suffix.lower() == ".npz"):
        raise QbenchError(f"Name the column of classes in {file} with --target COLUMN.")
    return {key: value for key, value in entry.items() if value}


def source_of(entry: dict[str, Any]) -> Source:
    source = Source.parse(entry, entry["path"])
    source.check_file(entry["path"])
    return source
