"""Keep a network's last finished epoch on disk, so that a killed job goes on from there."""

import json
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from qbench.estimator.epochs import History
from qbench.support.files import atomic


def save_checkpoint(path: Path, history: History, arrays: list[NDArray], seconds: float) -> None:
    with atomic(path) as temporary:
        np.savez(temporary, *arrays, history=json.dumps(history), seconds=seconds)


def load_checkpoint(path: Path) -> tuple[tuple[History, list[NDArray]] | None, float]:
    """Return the checkpoint and the seconds that it took; (None, 0) if there is no whole one."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays = [stored[name] for name in stored.files if name.startswith("arr_")]
            return (json.loads(str(stored["history"])), arrays), float(stored["seconds"])
    except (FileNotFoundError, BadZipFile, EOFError, ValueError):
        return None, 0.0
