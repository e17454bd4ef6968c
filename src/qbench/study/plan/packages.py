"""Put the installed packages of a user's own code into the keys, so that an upgrade reruns it."""

import json
from contextlib import suppress
from pathlib import Path

from qbench.support.errors import QbenchError
from qbench.support.files import read_json, write_json
from qbench.support.own_code import package_hashes

# By import path, the hash of each of its packages.
Packages = dict[str, dict[str, str]]


def installed_packages(import_paths: list[str]) -> Packages:
    found = {}
    for path in dict.fromkeys(import_paths):
        with suppress(QbenchError):  # planning its cell names the missing file
            found[path] = package_hashes(path)
    return {path: hashes for path, hashes in found.items() if hashes}


def packages_to_key(installed: Packages, results: Path) -> Packages:
    """Earlier releases had no packages in their keys, and did not store which ones they used.

    Their results count as made with the packages that are found first, and keep their keys for as
    long as these stay installed.
    """
    file = results / "packages.json"
    if installed and not file.exists():
        stored = read_json(results / "plan.json").get("plan", {})
        text = "" if "packages" in stored else json.dumps(stored)
        if earlier := {
            path: found for path, found in installed.items() if json.dumps(path) in text
        }:
            write_json(file, earlier)
    earlier = read_json(file)
    return {path: found for path, found in installed.items() if earlier.get(path) != found}
