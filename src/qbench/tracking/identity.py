"""The id that separates a folder's runs from those of other folders with the same study name."""

import socket
import uuid
from pathlib import Path

from qbench.support import progress
from qbench.support.files import read_json, write_json

# Outside `results`, so that it outlasts deleting the results to start again.
ID_FILE = Path("qbench-id.json")
ID_TAG = "study_id"


def folder_id() -> str:
    """A moved folder keeps its id, and a copy gets a new one. The caller holds the lock."""
    stored = read_json(ID_FILE)
    here = {"id": stored.get("id"), "folder": str(Path.cwd()), "host": socket.gethostname()}
    if here["id"] and _is_copy(stored):
        progress.announce(f"Note: MLflow treats this folder as a copy of {stored['folder']}.")
        here["id"] = None
    here["id"] = here["id"] or uuid.uuid4().hex[:12]
    if here != stored:
        write_json(ID_FILE, here)
    return str(here["id"])


def _is_copy(stored: dict[str, str]) -> bool:
    """If in doubt, it is one: then runs are logged twice, but nobody's runs are changed."""
    original = Path(stored.get("folder", ""), ID_FILE)
    try:
        if original.samefile(ID_FILE):
            return False
        if read_json(original).get("id") == stored["id"]:
            return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError:
        return True
    # The original is not in its place. It has moved here, unless it is on another machine.
    return stored.get("host") != socket.gethostname()
