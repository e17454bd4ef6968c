"""Check a study's config, and fill in what its entries take from the catalogs."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from qbench.data.sources import source
from qbench.study.config import settings
from qbench.study.config.settings import BASELINE, CALIBRATORS, ENSEMBLE, Calibrator, Resources
from qbench.study.config.sweeps import in_words, variants
from qbench.support.errors import QbenchError, suggest
from qbench.support.files import folder_name, read_catalog, rooted
from qbench.support.schema import MAX_NAME_LENGTH, Name, Settings, Value
from qbench.verdicts.options import RAW, Scoring
from qbench.verdicts.stakes import Costs, Label

MODEL_CATALOG = Path(__file__).with_name("catalog.yaml")
# An entry adds to these mappings and lists. Any other field it replaces.
BLOCKS = ("encoding", "search", "protocol", "resources")
MERGED_MAPPINGS = (*BLOCKS, "params", "limits", "download", "levels", "reading")
MERGED_LISTS = ("drop", "keep", "categorical", "text")
# What a built-in name still gives an entry that names its own estimator.
LABEL_FIELDS = ("title", "family", "color", "input", "gpu", "resources")
# For models without a colour of their own: Paul Tol's, not used by the catalog.
SPARE_COLORS = ("#AA4499", "#009988", "#997700", "#661100", "#66CCEE", "#EE8866", "#555555")

Entry = dict[str, Any]


class Config(Settings):
    name: Name
    seed: settings.Seed
    offline: bool
    datasets: Annotated[list[Any], Field(min_length=1)]
    models: Annotated[list[Any], Field(min_length=1)]
    calibrators: list[Any]
    protocol: settings.Protocol
    search: settings.Search
    encoding: settings.Encoding
    metrics: Scoring
    reference: str | None
    #: such as 10m or 1h30m: the best study that fits
    time_limit: settings.Duration | None = None
    against: Literal["suite", "tabarena"] | None = None  #: place the models among known scores
    #: formats in which the figures are written besides SVG
    figure_formats: list[Literal["pdf", "png"]] = []
    #: written into a result folder's study.yaml, which can then be run again as it is
    versions: dict[str, str] = {}


class DatasetEntry(source.Source):
    name: Name  #: letters, digits, _ and -; used in paths and in metrics.csv
    title: str  #: for the report; by default the name
    credit: str = ""  #: shown in the report
    protocol: Entry = {}  #: other values for keys of this block
    search: Entry = {}  #: other values for keys of this block
    encoding: Entry = {}  #: other values for keys of this block
    positive: Label | None = None  #: of two classes, the event
    map_baseline: bool = False  #: map the baseline to a probability first
    subgroups: list[str] = []  #: columns whose values are scored apart
    costs: Costs | None = None  #: "FP:FN" in quotes, or a matrix of true class × decision
    importance: bool = False  #: measure each column's permutation importance
    learning_curve: bool = False  #: also fit the chosen model on fewer rows
    shift: settings.Shift | None = None  #: true, or these keys: also score changed test rows

    @field_validator("shift", mode="before")
    @classmethod
    def _read_flag(cls, given: Any) -> Any:
        return {} if given is True else None if given is False else given

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.map_baseline and not self.baseline:
            raise ValueError("`map_baseline` needs `baseline`, the column of an existing score.")
        if self.kind == "images" and (self.subgroups or self.importance):
            raise ValueError("`subgroups` and `importance` apply to tables, which have columns.")
        if self.kind == "images" and self.learning_curve:
            raise ValueError("`learning_curve` applies to tables.")
        for kind in (self.shift and self.shift.kinds) or ():
            if kind not in (valid := settings.SHIFTS[self.kind]):
                raise ValueError(f"shift.kinds: unknown {kind!r}. {suggest(kind, valid)}")
        if self.shift and self.shift.foreign and self.kind == "table":
            raise ValueError("shift.foreign applies to images, and this is a table.")
        return self


class ModelSettings(settings.Recipe):
    """The part of a model's entry that may differ between data sets."""

    repeats: PositiveInt | None = None  #: run only the first so many
    search: Entry = {}  #: other values for keys of this block
    encoding: Entry = {}  #: other values for keys of this block
    resources: Resources = Resources()  #: what its jobs ask for; no result changes


class ModelEntry(ModelSettings):
    name: Name  #: letters, digits, _ and -; used in paths and in metrics.csv
    title: str  #: for the report; by default the name
    #: one sentence for the report; a leaderboard shows the part before a colon
    description: str = ""
    argument_words: dict[str, str] = {}  #: what its arguments mean, for the report
    family: Literal["quantum", "classical", "ensemble", "baseline"] = "classical"  #: for verdicts
    color: Annotated[str, Field(pattern=r"^#[0-9A-Fa-f]{6}$")] | None = None  #: such as #0072B2
    input: Literal["table", "images"] = "table"  #: it runs on the data sets of this kind
    gpu: bool = False  #: its jobs carry the resource gpu=1
    datasets: list[str] | None = None  #: run only on these
    per_dataset: dict[str, ModelSettings] = {}  #: by data set, other values for its settings
    #: arguments, each with a list of values: there is one model for each value, or combination
    sweep: dict[str, Annotated[list[Value], Field(min_length=1)]] = {}
    variant_of: Name | None = None  #: written by qbench: the entry whose `sweep` made this one
    swept: dict[str, Value] = {}  #: written by qbench: this variant's values

    def on(self, dataset: str) -> ModelSettings:
        return self.per_dataset.get(dataset, self)


@dataclass(frozen=True)
class ResolvedStudy:
    """A config with its entries in full. The baselines follow the models that the config names."""

    config: Config
    datasets: dict[str, DatasetEntry]
    models: dict[str, ModelEntry]
    calibrators: list[Calibrator]


def resolve(settings: dict[str, Any]) -> ResolvedStudy:
    config = Config.parse(settings)
    datasets = {entry.name: entry for entry in _resolve_datasets(config)}
    models, spare = dict[str, ModelEntry](), cycle(SPARE_COLORS)
    for given in _named(config.models, "models"):
        entry = _resolve_model(given, list(datasets))
        for model in _variants(entry.replace(color=entry.color or next(spare))):
            if model.name.lower() in map(str.lower, models):
                raise QbenchError(f"models: a sweep makes a model {model.name}. Rename the other.")
            models[model.name] = model
    if (ensembles := [m.name for m in models.values() if m.is_ensemble]) and len(models) < 3:
        raise QbenchError(f"models: {ensembles[0]} averages other models. Name at least two more.")
    models |= {m.name: m for m in _baseline_models(list(datasets.values()), list(models))}
    return ResolvedStudy(config, datasets, models, _resolve_calibrators(config))


def _resolve_datasets(config: Config) -> list[DatasetEntry]:
    entries, catalog = [], read_catalog(source.CATALOG)
    for given in _named(config.datasets, "datasets"):
        own = ("path", "download", "format", "rdatasets", "openml")
        inherited = _inherit(given, catalog, "datasets", own)
        download = given.get("download")
        has_own_files = given.get("path") or (isinstance(download, dict) and "members" in download)
        if (has_own_files or given.get("rdatasets") or given.get("openml")) and "base" not in given:
            # The user's own data, even if it has a built-in name.
            inherited = {}
        fields = _layer({"title": given["name"]}, inherited, given)
        fields.pop("base", None)
        entries.append(DatasetEntry.parse(fields, f"datasets.{given['name']}"))
    return entries


def foreign_source(name: str, where: str) -> source.Source:
    """A built-in name wins over a folder of that name, which can be written ./name."""
    images = {k: v for k, v in read_catalog(source.CATALOG).items() if "format" in v}
    if name in images:
        fields = images[name].keys() & source.Source.model_fields
        return source.Source(**{field: images[name][field] for field in fields})
    path = rooted(Path(name).expanduser())
    if path.is_dir() or (path.suffix == ".npz" and path.exists()):
        return source.Source(path=name)
    hint = suggest(name, images)
    raise QbenchError(
        f"{where}: {name!r} is no folder, no .npz, and no built-in set of images. {hint}"
    )


def _resolve_model(given: Entry, dataset_names: list[str]) -> ModelEntry:
    where = f"models.{given['name']}"
    inherited = _inherit(given, read_catalog(MODEL_CATALOG), "models", own=("estimator",))
    if "estimator" in given:
        # A model of the user's own may be called `ensemble`, and is no ensemble of the others.
        kept = [] if inherited.get("estimator") == ENSEMBLE else [*LABEL_FIELDS]
        if inherited.get("estimator") == given["estimator"]:
            kept += ["description", "argument_words"]
        inherited = {field: inherited[field] for field in kept if field in inherited}
    general = _layer({"title": given["name"]}, inherited, given, {"per_dataset": {}})
    general.pop("base", None)
    general.pop("keeps_training_rows", None)  # saved/kept_rows.py reads it from the catalog
    entry = ModelEntry.parse(general, where)

    built_in, own = inherited.get("per_dataset", {}), given.get("per_dataset", {})
    if not isinstance(own, dict) or not all(isinstance(fields, dict) for fields in own.values()):
        raise QbenchError(f"{where}.per_dataset: expected a mapping per data set, got {own!r}.")
    known = dict.fromkeys([*dataset_names, *read_catalog(source.CATALOG)])
    for name in [*own, *(entry.datasets or [])]:
        if name not in known:
            raise QbenchError(f"{where}: unknown data set {name!r}. {suggest(name, known)}")

    def varying(fields: Entry) -> Entry:
        return {key: value for key, value in fields.items() if key in ModelSettings.model_fields}

    per_dataset = {
        name: ModelSettings.parse(
            _layer(varying(inherited), built_in.get(name, {}), varying(given), own.get(name, {})),
            f"{where}.per_dataset.{name}",
        )
        for name in dataset_names
        if name in built_in or name in own
    }
    return entry.replace(per_dataset=per_dataset)


def _variants(entry: ModelEntry) -> list[ModelEntry]:
    """A swept argument is no longer searched."""
    if not entry.sweep:
        return [entry]
    if entry.is_ensemble:
        raise QbenchError(f"models.{entry.name}: an ensemble takes no `sweep`. List it twice.")

    def others(arguments: Entry) -> Entry:
        return {name: value for name, value in arguments.items() if name not in entry.sweep}

    def without_swept(own: Any) -> Any:
        return own.replace(space=others(own.space), start=[*map(others, own.start)])

    per_dataset = {name: without_swept(own) for name, own in entry.per_dataset.items()}
    shared = without_swept(entry).replace(sweep={}, variant_of=entry.name, per_dataset=per_dataset)
    found = []
    for name, values in variants(entry.name, entry.sweep).items():
        words = ", ".join(f"{key} = {in_words(value)}" for key, value in values.items())
        found.append(shared.replace(name=name, title=f"{entry.title} ({words})", swept=values))
    return found


def _baseline_models(datasets: list[DatasetEntry], taken: list[str]) -> list[ModelEntry]:
    """A model for each column that is named as a baseline. `taken` has the other models' names."""
    by_name: dict[str, list[DatasetEntry]] = {}
    for dataset in (each for each in datasets if each.baseline):
        name = folder_name(str(dataset.baseline), "")[: MAX_NAME_LENGTH - 10]
        if not name or name.lower() in map(str.lower, taken):
            name = f"{name}_baseline".lstrip("_")
        # Some file systems do not tell upper from lower case.
        name = next((other for other in by_name if other.lower() == name.lower()), name)
        by_name.setdefault(name, []).append(dataset)

    def on(dataset: DatasetEntry) -> ModelSettings:
        # A mapped score is the same for either event.
        positive = {} if dataset.map_baseline else {"positive": dataset.positive}
        return ModelSettings(estimator=BASELINE, params={"mapped": dataset.map_baseline} | positive)

    return [
        ModelEntry(
            name=name,
            title=str(own[0].baseline),
            description="Baseline: an existing score, from a column of the table.",
            family="baseline",
            color="#000000",
            estimator=BASELINE,
            resources=Resources(effort=1),
            datasets=[dataset.name for dataset in own],
            per_dataset={dataset.name: on(dataset) for dataset in own},
        )
        for name, own in by_name.items()
    ]


def _resolve_calibrators(config: Config) -> list[Calibrator]:
    entries = []
    for given in _named(config.calibrators, "calibrators"):
        where = f"calibrators.{given['name']}"
        entry = Calibrator.parse({"base": given["name"]} | given, where)
        if entry.name == RAW:
            raise QbenchError(f"{where}: the raw model is always scored. For no other, write [].")
        if entry.base not in CALIBRATORS and not entry.estimator:
            hint = f"{suggest(entry.base, CALIBRATORS)} One of your own needs `estimator`."
            raise QbenchError(f"calibrators: unknown name {entry.base!r}. {hint}")
        entries.append(entry)
    return entries


def written_out(item: Any) -> Any:
    """The entry for a bare name, or for an import path such as mine.py:Mine."""
    if not isinstance(item, str):
        return item
    if "." not in item:
        return {"name": item}
    return {"name": folder_name(re.split("[.:]", item)[-1], "own").lower(), "estimator": item}


def _named(items: list[Any], key: str) -> list[Entry]:
    """Write bare names out as entries, and refuse two entries that would share a folder."""
    entries: dict[str, Entry] = {}
    for item in items:
        entry = written_out(item)
        if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
            raise QbenchError(f"{key}: expected a name, or a mapping with a `name`, got {item!r}.")
        if entries.setdefault(entry["name"].lower(), entry) is not entry:
            raise QbenchError(
                f"{key}: {entry['name']!r} is listed twice. For a variant, give another `name`, "
                "and the built-in one as its `base`."
            )
    return list(entries.values())


def _inherit(given: Entry, catalog: dict[str, Entry], key: str, own: tuple[str, ...]) -> Entry:
    """Return the catalog's entry for `given`, which needs none if it has one of the `own` keys."""
    base = str(given.get("base", given["name"]))
    if base in catalog:
        # A variant gets its own title and colour, so that figures tell the two apart.
        distinct = () if base == given["name"] else ("title", "color")
        return {field: value for field, value in catalog[base].items() if field not in distinct}
    if "base" not in given and any(field in given for field in own):
        return {}
    for field in given.keys() - {*DatasetEntry.model_fields, *ModelEntry.model_fields}:
        if meant := get_close_matches(str(field), own, 1):
            raise QbenchError(f"{key}.{base}: unknown key {field!r}. Did you mean {meant[0]!r}?")
    hint = f"{suggest(base, catalog)} An entry of your own needs `{own[0]}`."
    raise QbenchError(f"{key}: unknown name {base!r}. {hint}")


def _layer(*layers: Entry) -> Entry:
    """Let each layer override those before it."""
    result: Entry = {}
    for layer in layers:
        # A hyperparameter is either fixed or searched, and the later word counts.
        for field, other in (("params", "space"), ("space", "params")):
            if isinstance(layer.get(field), dict) and isinstance(result.get(other), dict):
                result[other] = {k: v for k, v in result[other].items() if k not in layer[field]}
        for field, value in layer.items():
            earlier = result.get(field)
            if field in MERGED_MAPPINGS and isinstance(earlier, dict) and isinstance(value, dict):
                result[field] = earlier | value
            elif field in MERGED_LISTS and isinstance(earlier, list) and isinstance(value, list):
                # Dropping one more column must not bring back a leaking one.
                result[field] = earlier + [item for item in value if item not in earlier]
            else:
                result[field] = value
    return result
