"""Hashes of settings, data and versions: keys and seeds. A result is current while its key is."""

import hashlib
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from qbench.support.files import read_catalog

VERSIONS = Path(__file__).with_name("versions.yaml")
RELEASED = Path(__file__).with_name("released.yaml")


def make_key(*parts: Any) -> str:
    # Mappings are not sorted: the order of a search space decides which trials are drawn.
    text = json.dumps(to_jsonable_python(parts))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def step_version(step: str) -> dict[str, int]:
    return {step: read_catalog(VERSIONS)["steps"][step]}


def class_version(import_path: str) -> dict[str, int]:
    """Only qbench's own classes have one."""
    name, versions = import_path.rpartition(".")[2], read_catalog(VERSIONS)["classes"]
    return {name: versions[name]} if import_path.startswith("qbench.") and name in versions else {}


def earlier_defaults(import_path: str) -> dict[str, Any]:
    """What a stored plan or model means by an argument that it does not state."""
    return read_catalog(RELEASED)["defaults"].get(import_path, {}).get("then", {})


def params_to_store(
    import_path: str, params: dict[str, Any], searched: Collection[str]
) -> dict[str, Any]:
    """State each default that has changed, so that the key differs from an earlier release's."""
    now = read_catalog(RELEASED)["defaults"].get(import_path, {}).get("now", {})
    now = {name: value for name, value in now.items() if name not in searched}
    then = earlier_defaults(import_path).items()
    return dict(sorted(item for item in (now | params).items() if item not in then))


def code_part(versions: dict[str, int], released: Mapping[str, str]) -> dict[str, int] | str:
    """What a key holds of the code: the versions, or the hash that an earlier release used."""
    hashes = [released[name] for name in versions if name in released]
    return hashes[-1] if hashes and set(versions.values()) == {1} else versions


def derive_seed(*parts: int | str) -> int:
    """It depends on names alone, and so not on order, cores or restarts."""
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
