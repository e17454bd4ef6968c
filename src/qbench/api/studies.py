"""Make a study from a data file and options, or read one from its file.

A run with nothing to do loads no NumPy, so what reads the data is imported where it is used.
"""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml

from qbench.api.estimators import as_entries
from qbench.api.options import RunOptions, costs_entry, existing, reading_of
from qbench.data.description import Description, is_of_images, summarise
from qbench.data.images.listing import SUFFIXES
from qbench.data.sources.source import CATALOG, Source
from qbench.study.config.entries import MODEL_CATALOG, written_out
from qbench.study.config.home import DEFAULTS
from qbench.study.plan.tasks import RESULTS
from qbench.study.start import plan_run
from qbench.support.errors import QbenchError
from qbench.support.files import (
    bare_name,
    folder_name,
    free_name,
    read_catalog,
    spell_from,
    write_text,
)
from qbench.support.keywords import as_config
from qbench.support.own_code import module_files, split_file_form

# Of a study's file.
Content = dict[str, Any]

STUDY_FILE = "study.yaml"
# For a user who names no models. Above these sizes, each takes most of a study's time.
WITH_SIZE_LIMITS: list[Content] = [
    {"name": "qmc_sgd", "skip_above_classes": 100},
    {"name": "svm_rbf", "skip_above_classes": 100},
    {"name": "rf", "skip_above_columns": 1000},
    {"name": "boosting", "skip_above_classes": 100, "skip_above_columns": 1000},
]
# The catalog's range suits dozens of columns. With hundreds, no two rows would overlap.
QMC_ON_FEATURES: Content = {
    "name": "qmc",
    "params": {"n_components": 8192},
    "start": [{"gamma": 0.004}, {"gamma": 0.008}, {"gamma": 0.001}],
    "space": {"gamma": {"float": [0.0003, 0.03], "log": True}},
}
# A fifth of so many rows is enough test rows for a verdict, at a fifteenth of the fits.
HOLDOUT_ABOVE = 1500
MAX_LISTED = 40
HEADER = """\
# Written by `qbench run`. Edit it, then give this file to `qbench run`: only what has changed
# runs again. `qbench init` writes a study that explains the keys.
"""


class _Loader(yaml.SafeLoader):
    """Keeps `costs: 1:5` as text. YAML would read it as 65, a number in base 60."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        is_ratio = kind is yaml.ScalarNode and re.fullmatch(r"[-+]?[\d_]+(:[\d._]+)+", value)
        return self.DEFAULT_SCALAR_TAG if is_ratio else super().resolve(kind, value, implicit)


def read_study(path: Path) -> Content:
    try:
        study = yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise QbenchError(f"{path} is not valid YAML in UTF-8. {error}") from None
    if not isinstance(study, dict):
        raise QbenchError(f"{path} needs keys such as `datasets`. `qbench init` writes an example.")
    return study


def with_defaults(study: Content, defaults: Path = DEFAULTS) -> Content:
    return _merged(deepcopy(read_catalog(defaults)), study)


def _merged(config: Any, changes: Any) -> Any:
    """As Snakemake merges its config files. Importing its function would slow `qbench inspect`."""
    if not isinstance(changes, dict):
        return changes
    known = config if isinstance(config, dict) else {}
    merged = {key: _merged(known.get(key, {}), value) for key, value in changes.items()}
    return known | merged if changes else config


def dataset_entry(known: Content, options: Mapping[str, Any]) -> tuple[Content, Source]:
    """`known` has the entry's `path`, its `target`, and what else is no option or replaces one."""
    reading_of(options)
    known = {key: value for key, value in known.items() if value is not None}
    entry = as_config(RunOptions, options).get("datasets", {}) | known
    entry |= {key: str(existing(entry[key])) for key in ("path", "test") if key in entry}
    file = Path(entry["path"])
    if file.suffix.lower() in SUFFIXES:
        raise QbenchError(f"{file} is one image. Name a folder that holds one folder per class.")
    if "target" in entry:
        entry["target"] = str(entry["target"])
    elif not (file.is_dir() or file.suffix.lower() == ".npz"):
        raise QbenchError(f"Name the column of classes in {file} with --target COLUMN.")
    source = Source.parse({k: entry[k] for k in entry if k in Source.model_fields}, str(file))
    if "costs" in entry:
        entry["costs"] = costs_entry(entry["costs"], lambda: _sorted_classes(source))
    return known | entry, source


def _sorted_classes(source: Source) -> list[str]:
    """In the order of `classes_`, and of scikit-learn's confusion matrix."""
    from qbench.api.frames import own_labels
    from qbench.study.steps.preparing.preprocess import read_dataset

    classes = read_dataset(source).classes
    return [name for _, name in sorted(zip(own_labels(source, classes), classes, strict=True))]


def describe_file(file: Path, target: str | None, options: Mapping[str, Any]) -> Description:
    """Read the data, and check the options that ask more of it, as a run would."""
    from qbench.study.steps.preparing.preprocess import read_dataset

    entry, source = dataset_entry({"path": file, "target": target}, options)
    name = folder_name(bare_name(file), "data")
    study = with_defaults(study_of({"name": name, **entry}, source.input))
    dataset = plan_run(study)[0].datasets[name]
    if dataset.has_options:
        from qbench.study.steps.preparing.checks import check_dataset

        return check_dataset(dataset).dataset
    return read_dataset(source).describe()


def describe_reading(title: str, description: Description) -> Iterator[str]:
    summary = summarise(description)
    unit = "images" if is_of_images(description) else "rows"
    yield f"{title}: {summary['n_rows']:,} {unit}. {' '.join(summary['notes'])}"
    lists = {
        "Classes": [f"{label} ({count:,})" for label, count in summary["classes"].items()],
        "Numeric": summary["numeric"],
        "Categorical": summary["categorical"],
        "Text": summary["text"],
    }
    yield from (f"  {heading}: {_some(names)}" for heading, names in lists.items() if names)
    yield from (f"  Dropped {name}: {reason}" for name, reason in summary["dropped"].items())
    yield from (f"  Warning: {warning}" for warning in summary["warnings"])


def _some(names: list[str]) -> str:
    more = f", and {len(names) - MAX_LISTED:,} more" * (len(names) > MAX_LISTED)
    return ", ".join(names[:MAX_LISTED]) + more


def with_options(study: Content, options: RunOptions, kind: str) -> Content:
    """Apply the options that are not about a data set. `kind` is what the user's models take."""
    changes = as_config(RunOptions, options)
    changes.pop("datasets", None)
    names = as_entries(changes.pop("models"), kind) if "models" in changes else None
    if names == []:
        raise QbenchError("--models names no model. `qbench list` shows the built-in ones.")
    if names and isinstance(study["models"], list):
        changes["models"] = _choose_models(names, study, kind)
    if listed := changes.get("calibrators"):
        changes["calibrators"] = _with_own_written_out([n for n in listed if n != "none"])
    for key, block in changes.items():
        if isinstance(block, dict):
            # A faulty block stays as it is, for the settings to refuse.
            changes[key] = study[key] | block if isinstance(study[key], dict) else study[key]
    return study | changes


def study_of(entry: Content, kind: str) -> Content:
    """The study of one data set, with every key that its user may want to edit."""
    study = with_defaults({"name": entry["name"], "datasets": [entry]})
    catalog = read_catalog(MODEL_CATALOG)
    suited = [m for m in catalog if catalog[m].get("input", "table") == kind] + ["ensemble"]
    study["models"] = [model for model in study["models"] if model in suited]
    study["protocol"]["holdout_above"] = HOLDOUT_ABOVE
    return {key: value for key, value in study.items() if key not in ("offline", "reference")}


def _with_own_written_out(listed: Any) -> Any:
    """An import path becomes an entry, and a built-in name stays."""
    if not isinstance(listed, list):
        return listed
    return [written_out(item) if "." in str(item) else item for item in listed]


def _choose_models(names: list[Any], study: Content, kind: str) -> list[Any]:
    """A name means the study's own entry if it has one, else a built-in one or an estimator."""
    listed = _with_own_written_out(study["models"])
    entries = {m.get("name") if isinstance(m, dict) else m: m for m in listed}
    catalog, models = read_catalog(MODEL_CATALOG), []
    for name in names:
        if isinstance(name, dict):
            models.append(name)
            continue
        backbone = catalog.get(name, {}).get("backbone")
        if backbone and backbone not in names:
            models.append(entries.get(backbone, backbone))
        if "." in name:
            entries[name] = written_out(name) | {"title": re.split("[.:]", name)[-1], "input": kind}
        models.append(entries.get(name, name))
    return models


def relocate(study: Content, sources: list[Path], folder: Path) -> None:
    """Rewrite the study's paths, which start from one of `sources`, to start from `folder`."""

    def moved(name: str | Path) -> str:
        path = Path(name).expanduser()
        found = next((s / path for s in sources if (s / path).exists()), sources[0] / path)
        return spell_from(folder, found)

    def entries(listed: Any) -> list[dict]:
        return [e for e in listed if isinstance(e, dict)] if isinstance(listed, list) else []

    for dataset in entries(study.get("datasets")):
        for key in ("path", "test"):
            if isinstance(dataset.get(key), str):
                dataset[key] = moved(dataset[key])
        # These may be names and not paths.
        for block, key in ((dataset, "backbone"), (dataset.get("shift"), "foreign")):
            name = block.get(key) if isinstance(block, dict) else None
            is_built_in = key == "foreign" and str(name) in read_catalog(CATALOG)
            if name and not is_built_in and any((s / str(name)).exists() for s in sources):
                block[key] = moved(name)  # type: ignore[index]
    study |= {key: _with_own_written_out(study[key]) for key in ("models", "calibrators")}
    extra = study["metrics"].get("extra") if isinstance(study["metrics"], dict) else None
    for entry in entries(study["models"]) + entries(study["calibrators"]) + entries(extra):
        key = "function" if "function" in entry else "estimator"
        import_path = str(entry.get(key, ""))
        module, _, name = import_path.rpartition(".")
        if found := split_file_form(import_path):
            # The copy of such a file has been brought along.
            if found[0].parts[0] == RESULTS.name and (folder / found[0]).is_file():
                continue
            entry[key] = f"{moved(found[0])}:{found[1]}"
        elif "." not in module and not module_files(folder, module):
            # Jobs run in the output folder, and would not find a module that lies elsewhere.
            beside = [s for s in sources if module and (s / f"{module}.py").is_file()]
            entry |= {key: f"{moved(f'{module}.py')}:{name}"} if beside else {}
    reference = study.get("reference")
    if isinstance(reference, str) and any((source / reference).exists() for source in sources):
        study["reference"] = moved(reference)


def write_study(study: Content, path: Path) -> Path | None:
    """Write the study's file. A different one that is there is kept, under the name returned."""
    dumped = yaml.safe_dump(
        study, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )
    kept = None
    if path.exists() and path.read_bytes() != (HEADER + dumped).encode():
        kept = path.rename(free_name(path))
    write_text(path, HEADER + dumped)
    return kept
