"""What the user's environment variables say about downloads."""

import os
from pathlib import Path


def is_offline(configured: bool) -> bool:
    return configured or os.environ.get("QBENCH_OFFLINE", "").lower() not in ("", "0", "false")


def supplied_folders() -> list[Path]:
    named = filter(None, os.environ.get("QBENCH_DATA", "").split(os.pathsep))
    return [Path(name).expanduser().absolute() for name in named]
