"""Every job ends by writing a record: its key, its status, and the sizes of its other files.

Snakemake notices neither a truncated file nor a lost sibling. A record shows both.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qbench.errors import QbenchError
from qbench.files import read_json, write_json

FORMAT = 1

Record = dict[str, Any]


def write_record(
    path: Path, key: str, content: Record, files: Iterable[Path] = (), status: str = "ok"
) -> None:
    sizes = {os.path.relpath(file, path.parent): file.stat().st_size for file in files}
    write_json(path, {"format": FORMAT, "key": key, "status": status, **content, "files": sizes})


def write_skipped(path: Path, key: str, reason: str) -> None:
    write_record(path, key, {"reason": reason}, status="skipped")


def read_current(path: Path, key: str) -> Record | None:
    """Return the record, unless it is absent, stale or damaged, or one of its files is."""
    record = read_json(path)
    if record.get("key") != key:
        return None
    return None if damaged_files(path, record) else record


def check_format(path: Path, record: Record) -> None:
    if record.get("format", FORMAT) > FORMAT:
        raise QbenchError(
            f"{path} was written by a later qbench. Upgrade, or run the study under another "
            "`name`: going on could overwrite its results."
        )


def damaged_files(path: Path, record: Record) -> list[Path]:
    """List the files that are lost or have another size than the record at `path` states."""
    if "files" not in record:
        return [path]
    sizes = {path.parent / name: size for name, size in record["files"].items()}
    return [
        file for file, size in sizes.items() if not file.is_file() or file.stat().st_size != size
    ]


def read_input(path: Path) -> Record:
    """Return the record of a job that this one depends on."""
    record = read_json(path)
    if not record:
        raise FileNotFoundError(f"{path} is missing or damaged. Run again to rebuild it.")
    return record
