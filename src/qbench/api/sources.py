"""Turn a data file and the options about it into a data set's entry."""

from pathlib import Path
from typing import Any

import numpy as np

from qbench.api import options, studies
from qbench.api.frames import own_labels
from qbench.data.description import Description
from qbench.data.images.listing import SUFFIXES
from qbench.data.sources.source import Source
from qbench.study.start import plan_run
from qbench.study.steps.checks import check_dataset
from qbench.study.steps.preprocess import read_dataset
from qbench.support.errors import QbenchError
from qbench.support.files import bare_name


def dataset_entry(file: Path, given: options.Arguments) -> dict[str, Any]:
    """`given` may also have the entry's `classes` and `levels`. An absent option is not set."""
    given = dict.fromkeys(options.OF_DATASET) | given
    for path in filter(None, (file, given["test"])):
        if not Path(path).exists():
            raise QbenchError(f"There is no file {path}.")
    if file.suffix.lower() in SUFFIXES:
        raise QbenchError(f"{file} is one image. Name a folder that holds one folder per class.")
    if given["target"] is None and not (file.is_dir() or file.suffix.lower() == ".npz"):
        raise QbenchError(f"Name the column of classes in {file} with --target COLUMN.")

    entry: dict[str, Any] = {"path": str(file)}
    entry |= {n: str(given[n]) for n in (*options.ONE_NAME, "test") if given[n] is not None}
    entry |= {name: options.as_names(given[name]) for name in options.MANY_NAMES}
    entry |= {name: bool(given[name]) for name in options.FLAGS}
    entry |= {name: given.get(name) for name in ("classes", "levels")}
    entry["reading"] = options.reading_block(given)
    entry = {key: value for key, value in entry.items() if value}
    if (costs := given["costs"]) is not None:
        classes = _sorted_classes(source_of(entry)) if options.is_bare_matrix(costs) else None
        entry["costs"] = options.costs_entry(costs, classes)
    return entry


def source_of(entry: dict[str, Any]) -> Source:
    source = Source.parse({k: entry[k] for k in entry if k in Source.model_fields}, entry["path"])
    source.check_file(entry["path"])
    return source


def describe_entry(entry: dict[str, Any]) -> Description:
    """Read the data, and check the options that ask more of it, as a run would."""
    source = source_of(entry)
    if entry.keys().isdisjoint(options.OF_VALIDATION):
        return read_dataset(source).describe()
    name = studies.folder_name(bare_name(Path(entry["path"])), "data")
    study = studies.study_of({"name": name, **entry}, source.input)
    return check_dataset(plan_run(studies.with_defaults(study))[0].datasets[name]).dataset


def _sorted_classes(source: Source) -> list[str]:
    """In the order of `classes_`, and of scikit-learn's confusion matrix."""
    classes = read_dataset(source).classes
    return [classes[i] for i in np.argsort(own_labels(source, classes))]
