"""Turn a config into the tasks of its jobs, each with a key over all that it depends on."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

from qbench.data.images.backbones import weights
from qbench.data.images.listing import list_files
from qbench.data.sources.source import Source
from qbench.study.config import entries as resolving
from qbench.study.config.entries import Config, DatasetEntry, ModelEntry
from qbench.study.config.home import DEFAULTS, HOME
from qbench.study.config.reference import ReferenceValue, read_reference
from qbench.study.config.settings import Protocol, UsedProtocol
from qbench.study.plan.cells import hash_own_code, override, part_of, plan_cells
from qbench.study.plan.keys import (
    RELEASED,
    class_version,
    code_part,
    earlier_defaults,
    make_key,
    step_version,
)
from qbench.study.plan.packages import Packages, installed_packages, packages_to_key
from qbench.study.plan.rereading import SECOND_READER, was_misread
from qbench.study.plan.superseded import READER, is_superseded
from qbench.study.plan.tasks import RESULTS, CellTask, DatasetPlan, DataTask, SplitTask
from qbench.suite.stored import Origin
from qbench.support.errors import QbenchError, blamed_on
from qbench.support.files import file_hash, read_catalog, read_json, spell_from
from qbench.support.schema import Settings
from qbench.tables.limits import check_size
from qbench.verdicts.options import Traits

# For models without a colour of their own: Paul Tol's, not used by the catalog.
SPARE_COLORS = ("#AA4499", "#009988", "#997700", "#661100", "#66CCEE", "#EE8866", "#555555")


class Plan(Settings):
    config: Config
    dataset_entries: dict[str, DatasetEntry]
    model_entries: dict[str, ModelEntry]
    datasets: dict[str, DatasetPlan]
    reference: list[ReferenceValue]
    keys: dict[str, str]
    # The models that have an earlier release's settings, and whether the search has.
    kept_models: list[str] = []
    keeps_search: bool = False
    packages: Packages = {}

    @property
    def folder(self) -> Path:
        return RESULTS / self.config.name

    @property
    def traits(self) -> dict[str, Traits]:
        def of(model: ModelEntry) -> Traits:
            # The default effort says nothing about a model.
            effort = model.resources.model_dump(exclude_defaults=True).get("effort")
            row_cost = (model.resources.fit_seconds or (0, 0))[1]
            return Traits(model.title, model.family, effort, row_cost)

        return {name: of(model) for name, model in self.model_entries.items()}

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
    packages = _packages(config, list(entries), seen, root)[0]
    asked, config = config.search, _with_kept_search(config, entries, seen, root)
    kept = _kept_models(config, entries, seen, root)
    spare, models = cycle(SPARE_COLORS), {}
    for latest in resolving.resolve_models(config, list(entries)):
        model = kept.get(latest.name, latest)
        models[model.name] = model.model_copy(update={"color": model.color or next(spare)})
    baselines = resolving.baseline_models(list(entries.values()), list(models))
    with_baselines = models | {model.name: model for model in baselines}
    planned = (_plan_dataset(config, each, with_baselines, seen, root) for each in entries.values())
    datasets = {dataset.name: dataset for dataset in planned if dataset.trained_models}
    if (ensembles := [m.name for m in models.values() if m.is_ensemble]) and len(models) < 3:
        raise QbenchError(f"models: {ensembles[0]} averages other models. Name at least two more.")
    if not datasets:
        raise QbenchError(
            "No model of this study suits any of its data sets. Tables need a model such as `lr`, "
            "and images one such as `lenet5`, or a `backbone` to make a table of them."
        )

    scores = [dataset.key for dataset in datasets.values()]
    names = list(config.metrics.metrics)
    reference = read_reference(config.reference, HOME, names) if config.reference else []
    shown: list[Any] = [
        config.model_dump(exclude={"offline", "versions", "time_limit"}),
        entries,
        models,
        reference,
    ]
    shown += [dataset.shift_key for dataset in datasets.values() if dataset.shift]
    shown += [Origin.read()] if config.against else []
    aggregate = make_key(scores, shown, step_version("aggregate"))
    report = make_key(aggregate, step_version("report"))
    track = make_key(report, step_version("track"))
    return Plan(
        config=config,
        dataset_entries=entries,
        model_entries=with_baselines,
        datasets=datasets,
        reference=reference,
        keys={"aggregate": aggregate, "report": report, "track": track},
        kept_models=list(kept),
        keeps_search=config.search != asked,
        packages=packages,
    )


def _packages(
    config: Config, dataset_names: list[str], seen: dict, root: Path
) -> tuple[Packages, Packages]:
    """The installed packages of the user's own code, and those of them that go into keys."""
    if (place := str(root / config.name / "own packages")) not in seen:
        models = resolving.resolve_models(config, dataset_names)
        paths = [model.on(name).estimator for model in models for name in dataset_names]
        paths += [entry.import_path for entry in resolving.resolve_calibrators(config)]
        installed = installed_packages(paths + [str(m.function) for m in config.metrics.extra])
        seen[place] = installed, packages_to_key(installed, root / RESULTS / config.name)
    return seen[place]


def _as_released(config: Config, dataset_names: list[str]) -> list[ModelEntry]:
    """The study's models, with the catalog's settings and the defaults of an earlier release."""

    def with_defaults(own: Any) -> Any:
        defaults = {k: v for k, v in earlier_defaults(own.estimator).items() if k not in own.space}
        return own.model_copy(update={"params": defaults | own.params})

    models = resolving.resolve_models(config, dataset_names, read_catalog(RELEASED)["models"])
    return [
        with_defaults(model).model_copy(
            update={"per_dataset": {k: with_defaults(v) for k, v in model.per_dataset.items()}}
        )
        for model in models
    ]


def _n_begun(
    config: Config,
    entries: dict[str, DatasetEntry],
    models: list[ModelEntry],
    seen: dict,
    root: Path,
) -> int:
    """Count the cells of these models that have begun with these settings."""
    by_name = {model.name: model for model in models}
    plans = (_plan_dataset(config, entry, by_name, seen, root) for entry in entries.values())
    return sum(
        any(
            read_json(root / path).get("key") == task.key
            for path in (task.search_record, task.journal)
        )
        for dataset in plans
        for task in dataset.tasks
    )


def _with_kept_search(
    config: Config, entries: dict[str, DatasetEntry], seen: dict, root: Path
) -> Config:
    """A study that began under an earlier release's default search goes on with it."""
    released, default = read_catalog(RELEASED), read_catalog(DEFAULTS)["search"]
    # Each key that has today's default may have had the earlier one.
    candidates = [config.search]
    for key, value in released["search"].items():
        if getattr(config.search, key) == default[key]:
            candidates += [search.model_copy(update={key: value}) for search in candidates]
    configs = [config.model_copy(update={"search": search}) for search in candidates]

    def n_begun(number: int) -> int:
        own, names = configs[number], list(entries)
        catalogs = (resolving.resolve_models(own, names), _as_released(own, names))
        return sum(_n_begun(own, entries, models, seen, root) for models in catalogs)

    if (place := str(root / config.name / "kept search")) not in seen:
        has_choice = len(configs) > 1 and (root / RESULTS / config.name / "cells").exists()
        seen[place] = max(range(len(configs)), key=n_begun) if has_choice else 0
    return configs[seen[place]]


def _kept_models(
    config: Config, entries: dict[str, DatasetEntry], seen: dict, root: Path
) -> dict[str, ModelEntry]:
    """An upgrade retrains nothing, even where the catalog has better settings now."""
    latest = resolving.resolve_models(config, list(entries))
    earlier = _as_released(config, list(entries))

    # No data set's name has a space.
    if (place := str(root / config.name / "kept models")) not in seen:
        changed = (model for model in earlier if model not in latest)
        seen[place] = [m.name for m in changed if _n_begun(config, entries, [m], seen, root)]
    return {model.name: model for model in earlier if model.name in seen[place]}


def _plan_dataset(
    config: Config, entry: DatasetEntry, models: dict[str, ModelEntry], seen: dict, root: Path
) -> DatasetPlan:
    place = str(root / config.name / entry.name)
    if place not in seen:
        content = content_key(part_of(Source, entry), f"datasets.{entry.name}")
        seen[f"{place} foreign"] = _plan_foreign(entry)
        seen[f"{place} hub"] = bool(entry.backbone and weights.is_on_hub(entry.backbone))
        release = _release_on_disk(config, entry, content, root)
        code = read_catalog(RELEASED)["code"].get(release, {})
        if was_misread(_plan_splits(config, entry, content, code)[0].data, root):
            content = make_key(content, SECOND_READER)
        contents = content, make_key(content, READER)
        same, renewed = (_plan_splits(config, entry, each, code)[0] for each in contents)
        content = contents[is_superseded(same, renewed, config, root)]
        seen[place] = content, release
    content, release = seen[place]
    released = read_catalog(RELEASED)["code"].get(release, {})
    splits = _plan_splits(config, entry, content, released, seen[f"{place} hub"])
    packages = seen[str(root / config.name / "own packages")][1]
    cells = plan_cells(config, entry, models, splits, released, packages)
    cell_keys = [task.key for repeats in cells.values() for task in repeats]
    calibrators = resolving.resolve_calibrators(config)
    versions, own = step_version("finalize"), []
    for calibrator in calibrators:
        versions |= class_version(calibrator.import_path)
        where = f"calibrators.{calibrator.name}.estimator"
        own += hash_own_code(calibrator.import_path, where, packages)
    saved_model_code = own + [(name, str(v)) for name, v in versions.items() if v != 1]
    for metric in config.metrics.extra:
        own += hash_own_code(
            str(metric.function), f"metrics.extra.{metric.name}.function", packages
        )
    code = step_version("evaluate"), versions, own, config.metrics.metrics
    asked = entry.model_dump(include={"positive", "costs", "subgroups"})
    return DatasetPlan(
        key=make_key(len(splits), cell_keys, config.metrics, calibrators, code, asked),
        **asked,
        finds_event=True,
        importance=entry.importance,
        shift=entry.shift,
        foreign=seen[f"{place} foreign"],
        saved_model_code=saved_model_code,
        study=config.name,
        name=entry.name,
        scoring=config.metrics,
        calibrators=calibrators,
        splits=splits,
        cells=cells,
    )


def _plan_foreign(entry: DatasetEntry) -> dict[str, Any] | None:
    if not (name := entry.shift and entry.shift.foreign):
        return None
    source = resolving.foreign_source(name, where := f"datasets.{entry.name}.shift.foreign")
    key = make_key(source, content_key(source, where))
    return DataTask(key=key, name="foreign" if source.path else name, source=source).model_dump()


def _release_on_disk(config: Config, entry: DatasetEntry, content: str | None, root: Path) -> str:
    """Name the earlier release that wrote this data set's results, so that its keys are kept."""
    releases: dict[str, dict] = {"": {}} | read_catalog(RELEASED)["code"]
    first = {name: _plan_splits(config, entry, content, code)[0] for name, code in releases.items()}
    stored = read_json(root / first[""].record).get("key")
    by_split = [name for name, split in first.items() if split.key == stored]
    by_cache = [name for name, split in first.items() if (root / split.data.record).exists()]
    return [*by_split, *by_cache, ""][0]


def _plan_splits(
    config: Config,
    entry: DatasetEntry,
    content: str | None,
    released: Mapping[str, str],
    backbone_on_hub: bool = False,
) -> list[SplitTask]:
    source = part_of(Source, entry)
    key = data_key(source, content, released)
    if source.test_file:
        source = source.model_copy(update={"test": spell_from(Path.cwd(), source.test_file)})
    if source.path and source.file:
        source = source.model_copy(update={"path": spell_from(Path.cwd(), source.file)})
    data = DataTask(key=key, name=entry.name, source=source, backbone_on_hub=backbone_on_hub)

    protocol = override(config.protocol, f"datasets.{entry.name}", "protocol", entry.protocol)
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


def data_key(source: Source, content: str | None, released: Mapping[str, str]) -> str:
    code = code_part(step_version("preprocess"), released)
    return make_key(source.model_dump(exclude={"path", "test"}), content, code)


def content_key(source: Source, where: str) -> str | None:
    source.check_file(where)
    own = _hash_files(source.file, source.kind, f"{where}.path") if source.file else None
    if name := source.backbone:
        with blamed_on(f"{where}.backbone"):
            revision = None if weights.is_on_hub(name) else weights.local_revision(name)
        versions = step_version("embed") | ({} if weights.is_keras(name) else step_version("pool"))
        return make_key(own, revision, versions)
    if source.test_file:
        return make_key(own, _hash_files(source.test_file, source.kind, f"{where}.test"))
    return own


def _hash_files(path: Path, kind: str, where: str) -> str:
    try:
        if path.is_dir():
            images, others = list_files(path)
            names = images if kind == "images" else others
            return make_key([(str(name), file_hash(path / name)) for name in names])
        check_size(path, path.stat().st_size)
        return file_hash(path)
    except OSError as error:
        raise QbenchError(f"{where}: {error.filename}: {error.strerror}.") from error


def _used_protocol(protocol: Protocol, source: Source) -> UsedProtocol:
    """Leave out what the splits do not depend on, so that editing it reruns nothing."""
    unused = {"repeats"}
    if source.has_official_test:
        unused.add("test_size")
    # Of other tables, only the split job can tell which method applies.
    n_rows, effective = source.known_sizes or (0, 0)
    size = effective if protocol.by_rarest_class else n_rows
    if size and size <= protocol.holdout_above:
        unused |= {"holdout_above", "test_size", "validation_size"}
    elif source.kind == "images" or (size and not source.drop_incomplete):
        unused |= {"holdout_above", "outer_folds", "inner_folds"}
    return UsedProtocol(**protocol.model_dump(exclude=unused))
