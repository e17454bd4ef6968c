"""A saved model's later versions. Each is a whole model, in versions/<number> of its folder."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from qbench.data.cells import pack
from qbench.saved.spec import SPEC, UPDATE_ROWS, VERSIONS, ModelRecord, Spec, Update
from qbench.study.training.fitting import Arrays
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import PARTIAL, atomic

KEEP, INTERCEPT, SLOPE, RETRAIN = "keep", "intercept", "slope", "retrain"
# From the simplest.
METHODS = {
    KEEP: "Keeping the model",
    INTERCEPT: "A new intercept",
    SLOPE: "A new intercept and slope",
    RETRAIN: "Training again on all rows",
}


def home_of(folder: Path) -> Path:
    """The folder of the model whose version this is."""
    above = folder.resolve().parent
    return above.parent if above.name == VERSIONS and (above.parent / SPEC).exists() else folder


def later_versions(home: Path) -> dict[int, Path]:
    found = (home / VERSIONS).glob("*")
    return dict(sorted((int(path.name), path) for path in found if path.name.isdecimal()))


def find_version(home: Path, wanted: int | None, first: int = 1) -> Path:
    """By default the latest. `first` is the version in `home` itself."""
    folders = {first: home} | later_versions(home)
    if (number := max(folders) if wanted is None else wanted) not in folders:
        known = ", ".join(map(str, folders))
        raise QbenchError(f"--version: there is no version {wanted}. This model has: {known}.")
    if number < max(folders):
        progress.announce(f"Note: this is version {number}, and the latest is {max(folders)}.")
    if (folder := folders[number]) != home and ModelRecord.find(folder / SPEC) is None:
        raise QbenchError(f"{folder} is damaged. Delete it, and run `qbench update` again.")
    return folder


def describe_version(spec: Spec) -> str:
    """For a model that has been updated."""
    last = spec.updates[-1]
    return (
        f"This is {spec.title}, updated with {sum(last.class_counts):,} "
        f"new rows: {METHODS[last.method].lower()}. The study's scores are those of version 1."
    )


def add_version(
    spec: Spec, source: Path, update: Update, arrays: Arrays, write: Callable[[Path], object]
) -> tuple[Path, int]:
    """Return its folder and number. `write` fills a folder with the model's own files.

    The folder gets its name when it is whole, so a kill leaves no version.
    """
    home = home_of(source)
    number = max([Spec.read(home).version, *later_versions(home)])

    def history(version: int) -> list[Update]:
        return [*spec.updates, update.model_copy(update={"version": version})]

    latest = ModelRecord.find((folder := home / VERSIONS / str(number)) / SPEC)
    made_before = latest and (latest.spec.updates, latest.spec.calibrator)
    if made_before == (history(number), spec.calibrator):
        return folder, number
    for killed in (home / VERSIONS).glob(f"{PARTIAL}*"):
        shutil.rmtree(killed, ignore_errors=True)
    (out := home / VERSIONS / f"{PARTIAL}{os.getpid()}").mkdir(parents=True)
    try:
        write(out)
        with atomic(out / UPDATE_ROWS) as temporary:
            np.savez_compressed(temporary, **pack(arrays))
        record = ModelRecord.read(out / SPEC)
        own = {"calibrators": spec.calibrators, "origin": spec.origin}
        record.spec = record.spec.model_copy(update=own | {"updates": history(number + 1)})
        record.write(out / SPEC, [out / name for name in [*record.files, UPDATE_ROWS]])
        return out.rename(out.with_name(str(number + 1))), number + 1
    finally:
        shutil.rmtree(out, ignore_errors=True)
