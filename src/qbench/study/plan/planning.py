"""Turn a config into the tasks of its jobs, each with a key over all that it depends on."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

from qbench.data.images.listing import list_files
from qbench.data.sources.source import Source
from qbench.errors import QbenchError, blamed_on
from qbench.files import file_hash, read_catalog, read_json, spell_from
from qbench.own_code import own_code_hashes
from qbench.schema import Settings, added
from qbench.study.config import entries as resolving
from qbench.study.config.entries import Config, DatasetEntry, ModelEntry
from qbench.study.config.home import HOME
from qbench.study.config.reference import ReferenceValue, read_reference
from qbench.study.config.settings import Protocol, Recipe, UsedProtocol
from qbench.study.plan.keys import RELEASED, class_version, code_part, make_key, step_version
from qbench.study.plan.tasks import RESULTS, CellTask, DatasetPlan, DataTask, SplitTask
from qbench.tables.limits import check_size
from qbench.verdicts.options import Traits, built_in_metrics

S = TypeVar("S", bound=Settings)
Cells = dict[str, list[CellTask]]

# For models without a colour of their own: Paul Tol's, not used by the catalog.
SPARE_COLORS = ("#AA4499", "#009988", "#997700", "#661100", "#66CCEE", "#EE8866", "#555555")


class Plan(Settings):
    config: Config
    dataset_entries: dict[str, DatasetEntry]
    model_entries: dict[str, ModelEntry]
    datasets: dict[str, DatasetPlan]
    reference: list[ReferenceValue]
    keys: dict[str, str]
    # The models that have an earlier release's settings.
    kept_models: list[str] = added([])

    @property
    def folder(self) -> Path:
        return RESULTS / self.config.name

    @property
    def traits(self) -> dict[str, Traits]:
        entries = self.model_entries.items()
        return {name: Traits(m.title, m.family, m.resources.effort) for name, m in entries}

    @property
    def tasks(self) -> list[CellTask]:
        return [task for dataset in self.datasets.values() for task in dataset.tasks]

    def record(self, rule: str) -> Path:
        """Where "plan", "aggregate", "report" or "track" leaves its record."""
        return self.folder / f"{rule}.json"


def make_plan(given: dict[str, Any], seen: dict | None = None, root: Path = Path()) -> Plan:
    """Check the config and plan its jobs. `root` is the folder that holds `results`.

    `seen` keeps what was learned from each data file. With it, a job on another machine makes the
    same plan without that file.
    """
    config, seen = Config.parse(given), {} if seen is None else seen
    entries = {entry.name: entry for entry in resolving.resolve_datasets(config)}
    kept = _kept_models(config, entries, seen, root)
    spare, models = cycle(SPARE_COLORS), {}
    for latest in resolving.resolve_models(config, list(entries)):
        model = kept.get(latest.name, latest)
        models[model.name] = model.model_copy(update={"color": model.color or next(spare)})
    planned = (_plan_dataset(config, entry, models, seen, root) for entry in entries.values())
    datasets = {dataset.name: dataset for dataset in planned if dataset.cells}
    if (ensembles := [m.name for m in models.values() if m.is_ensemble]) and len(models) < 3:
        raise QbenchError(f"models: {ensembles[0]} averages other models. Name at least two more.")
    if not datasets:
        raise QbenchError(
            "No model of this study suits any of its data sets. Tables need a model such as `lr`, "
            "and images one such as `lenet5`."
        )

    scores = [dataset.key for dataset in datasets.values()]
    names = list(config.metrics.metrics)
    reference = read_reference(config.reference, HOME, names) if config.reference else []
    shown = [config.model_dump(exclude={"offline", "versions"}), entries, models, reference]
    aggregate = make_key(scores, shown, step_version("aggregate"))
    report = make_key(aggregate, step_version("report"))
    return Plan(
        config=config,
        dataset_entries=entries,
        model_entries=models,
        datasets=datasets,
        reference=reference,
        keys={"aggregate": aggregate, "report": report, "track": make_key(scores)},
        kept_models=list(kept),
    )


def _kept_models(
    config: Config, entries: dict[str, DatasetEntry], seen: dict, root: Path
) -> dict[str, ModelEntry]:
    """An upgrade retrains nothing, even where the catalog has better settings now."""
    latest = resolving.resolve_models(config, list(entries))
    earlier = resolving.resolve_models(config, list(entries), read_catalog(RELEASED)["models"])

    def has_run(model: ModelEntry) -> bool:
        only = {model.name: model}
        plans = (_plan_dataset(config, entry, only, seen, root) for entry in entries.values())
        return any(
            read_json(root / path).get("key") == task.key
            for dataset in plans
            for task in dataset.tasks
            for path in (task.search_record, task.journal)
        )

    # No data set's name has a space.
    if (place := str(root / config.name / "kept models")) not in seen:
        seen[place] = [m.name for m in earlier if m not in latest and has_run(m)]
    return {model.name: model for model in earlier if model.name in seen[place]}


def _plan_dataset(
    config: Config, entry: DatasetEntry, models: dict[str, ModelEntry], seen: dict, root: Path
) -> DatasetPlan:
    place = str(root / config.name / entry.name)
    if place not in seen:
        content = _content_key(_part(Source, entry), f"datasets.{entry.name}")
        seen[place] = content, _release_on_disk(config, entry, content, root)
    content, release = seen[place]
    released = read_catalog(RELEASED)["code"].get(release, {})
    splits = _plan_splits(config, entry, content, released)
    cells = _plan_cells(config, entry, models, splits, released)
    cell_keys = [task.key for repeats in cells.values() for task in repeats]
    calibrators = resolving.resolve_calibrators(config)
    versions, own = step_version("finalize"), []
    for calibrator in calibrators:
        versions |= class_version(calibrator.import_path)
        own += _own_code(calibrator.import_path, f"calibrators.{calibrator.name}.estimator")
    saved_model_code = own + [(name, str(v)) for name, v in versions.items() if v != 1]
    for metric in config.metrics.extra:
        own += _own_code(str(metric.function), f"metrics.extra.{metric.name}.function")
    code = step_version("evaluate"), versions, own, config.metrics.metrics
    return DatasetPlan(
        key=make_key(len(splits), cell_keys, config.metrics, calibrators, code),
        saved_model_code=saved_model_code,
        study=config.name,
        name=entry.name,
        scoring=config.metrics,
        calibrators=calibrators,
        splits=splits,
        cells=cells,
    )


def _release_on_disk(config: Config, entry: DatasetEntry, content: str | None, root: Path) -> str:
    """Name the earlier release that wrote this data set's results, so that its keys are kept."""
    releases: dict[str, dict] = {"": {}} | read_catalog(RELEASED)["code"]
    first = {name: _plan_splits(config, entry, content, code)[0] for name, code in releases.items()}
    stored = read_json(root / first[""].record).get("key")
    by_split = [name for name, split in first.items() if split.key == stored]
    by_cache = [name for name, split in first.items() if (root / split.data.record).exists()]
    return [*by_split, *by_cache, ""][0]


def _plan_splits(
    config: Config, entry: DatasetEntry, content: str | None, released: Mapping[str, str]
) -> list[SplitTask]:
    source, code = _part(Source, entry), code_part(step_version("preprocess"), released)
    key = make_key(source.model_dump(exclude={"path"}), content, code)
    if source.path and source.file:
        source = source.model_copy(update={"path": spell_from(Path.cwd(), source.file)})
    data = DataTask(key=key, name=entry.name, source=source)

    protocol = _override(config.protocol, f"datasets.{entry.name}", "protocol", entry.protocol)
    used, code = _used_protocol(protocol, source), code_part(step_version("split"), released)
    return [
        SplitTask(
            key=make_key(config.seed, entry.name, data.key, repeat, used, code),
            study=config.name,
            seed=config.seed,
            data=data,
            repeat=repeat,
            protocol=used,
        )
        for repeat in range(protocol.repeats)
    ]


def _content_key(source: Source, where: str) -> str | None:
    source.check_file(where)
    if (path := source.file) is None:
        return None
    try:
        if path.is_dir():
            return make_key([(str(name), file_hash(path / name)) for name in list_files(path)[0]])
        check_size(path, path.stat().st_size)
        return file_hash(path)
    except OSError as error:
        raise QbenchError(f"{where}.path: {error.filename}: {error.strerror}.") from error


def _used_protocol(protocol: Protocol, source: Source) -> UsedProtocol:
    """Leave out what the splits do not depend on, so that editing it reruns nothing."""
    unused = {"repeats"}
    if source.format == "cifar10":
        unused.add("test_size")
    # Of other tables, only the split job can tell which method applies.
    n_rows = source.known_rows
    if n_rows and n_rows <= protocol.holdout_above:
        unused |= {"holdout_above", "test_size", "validation_size"}
    elif source.kind == "images" or (n_rows and not source.drop_incomplete):
        unused |= {"holdout_above", "outer_folds", "inner_folds"}
    return UsedProtocol(**protocol.model_dump(exclude=unused))


def _plan_cells(
    config: Config,
    entry: DatasetEntry,
    models: dict[str, ModelEntry],
    splits: list[SplitTask],
    released: Mapping[str, str],
) -> Cells:
    wanted = [m for m in models.values() if m.datasets is None or entry.name in m.datasets]
    suited = [model for model in wanted if model.input == entry.kind and not model.is_ensemble]
    cells: Cells = {}
    # Backbones first, since their keys are part of the keys of the models that use them.
    for model in sorted(suited, key=lambda model: bool(model.on(entry.name).backbone)):
        cells[model.name] = [
            _plan_cell(config, entry, model, split, cells, released)
            for split in splits[: model.on(entry.name).repeats]
        ]
    # For each repeat that all of them have.
    by_repeat = list(zip(*(cells[name] for name in sorted(cells)), strict=False))
    for model in (model for model in wanted if model.is_ensemble and len(suited) > 1):
        settings = model.on(entry.name)
        cells[model.name] = [
            _plan_ensemble(model.name, _part(Recipe, settings), members)
            for members in by_repeat[: settings.repeats]
        ]
    return {name: cells[name] for name in models if name in cells}


def _plan_ensemble(name: str, recipe: Recipe, members: tuple[CellTask, ...]) -> CellTask:
    if recipe != Recipe(estimator=recipe.estimator, params=recipe.params):
        raise QbenchError(f"models.{name}: an ensemble trains nothing, and takes only `params`.")
    key = make_key([task.key for task in members], name, recipe, step_version("ensemble"))
    return CellTask(
        key=key, split=members[0].split, model=name, recipe=recipe, search=None, encoding=None
    )


def _plan_cell(
    config: Config,
    dataset: DatasetEntry,
    model: ModelEntry,
    split: SplitTask,
    planned: Cells,
    released: Mapping[str, str],
) -> CellTask:
    settings = model.on(dataset.name)
    here, where = f"datasets.{dataset.name}", f"models.{model.name}"
    recipe = _part(Recipe, settings)
    if both := recipe.params.keys() & recipe.space.keys():
        raise QbenchError(f"{where}: {min(both)!r} is in both `params` and `space`. Keep one.")
    search = _override(config.search, here, "search", dataset.search)
    search = _override(search, where, "search", settings.search)
    encoding = _override(config.encoding, here, "encoding", dataset.encoding)
    encoding = _override(encoding, where, "encoding", settings.encoding)
    fields: dict[str, Any] = {
        "own_code": _own_code(recipe.estimator, f"{where}.estimator"),
        "model": model.name,
        "recipe": recipe.model_copy(update={"params": dict(sorted(recipe.params.items()))}),
        "search": search if recipe.space else None,
        "encoding": encoding if model.input == "table" else None,
    }
    versions = step_version("train") | class_version(recipe.estimator)
    if recipe.space:
        versions[search.objective] = built_in_metrics()[search.objective].version
    code = code_part(versions, released)
    backbone = _backbone_key(recipe, split, planned, where) if recipe.backbone else None
    return CellTask(key=make_key(split.key, fields, code, backbone), split=split, **fields)


def _own_code(import_path: str, where: str) -> list[tuple[str, str]]:
    with blamed_on(where):
        return own_code_hashes(import_path)


def _backbone_key(recipe: Recipe, split: SplitTask, planned: Cells, where: str) -> str:
    backbones = planned.get(str(recipe.backbone), [])
    if len(backbones) <= split.repeat or backbones[0].recipe.backbone or backbones[0].encoding:
        raise QbenchError(
            f"{where}.backbone: {recipe.backbone!r} must be in `models`, as a network without a "
            f"backbone of its own that runs on {split.data.name!r} with at least as many repeats."
        )
    if backbones[0].recipe.refit:
        raise QbenchError(
            f"{where}.backbone: set `refit: false` for {recipe.backbone!r}. Refitted, it would "
            "have seen the validation rows on which this model is tuned."
        )
    return backbones[split.repeat].key


def _part(kind: type[S], entry: Settings) -> S:
    return kind(**{field: getattr(entry, field) for field in kind.model_fields})


def _override(settings: S, where: str, block: str, changes: dict[str, Any]) -> S:
    if not changes:
        return settings
    return type(settings).parse(settings.model_dump() | changes, f"{where}.{block}")
