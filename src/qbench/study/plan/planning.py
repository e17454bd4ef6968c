"""Turn a study into the tasks of its jobs, each with a key over all that it depends on.

The plan is a pure function of the study and the survey. It reads no data and no result.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from qbench.data.sources.source import Source
from qbench.study.config.entries import Config, DatasetEntry, ModelEntry, ResolvedStudy
from qbench.study.config.reference import ReferenceValue
from qbench.study.config.settings import Protocol, Recipe, Search, UsedProtocol
from qbench.study.plan.keys import class_version, make_key, step_version, version_of
from qbench.study.plan.survey import Survey
from qbench.study.plan.tasks import RESULTS, CellTask, DatasetPlan, DataTask, SplitTask
from qbench.suite.stored import Origin
from qbench.support.errors import QbenchError
from qbench.support.files import rooted, spell_from
from qbench.support.schema import Settings
from qbench.verdicts.options import Traits, built_in_metrics

S = TypeVar("S", bound=Settings)
Cells = dict[str, list[CellTask]]
# They decide whether a cell runs, and not what it gives.
UNKEYED_LIMITS = {"skip_above_classes": None, "skip_above_columns": None}


class Plan(Settings):
    config: Config
    dataset_entries: dict[str, DatasetEntry]
    model_entries: dict[str, ModelEntry]
    datasets: dict[str, DatasetPlan]
    reference: list[ReferenceValue]
    keys: dict[str, str]
    # The hashes of the installed packages that a user's own code needs, by import path.
    packages: dict[str, dict[str, str]] = {}

    @property
    def folder(self) -> Path:
        return rooted(RESULTS) / self.config.name

    @property
    def traits(self) -> dict[str, Traits]:
        traits = {}
        for name, model in self.model_entries.items():
            # The default effort says nothing about a model.
            effort = model.resources.model_dump(exclude_defaults=True).get("effort")
            costs = effort, (model.resources.fit_seconds or (0, 0))[1]
            traits[name] = Traits(model.title, model.family, *costs, model.variant_of, model.swept)
        return traits

    @property
    def tasks(self) -> list[CellTask]:
        return [task for dataset in self.datasets.values() for task in dataset.tasks]

    @property
    def import_paths(self) -> list[str]:
        """Of the models, the calibrators and the user's own metrics."""
        paths = [task.recipe.estimator for task in self.tasks]
        paths += [entry.import_path for d in self.datasets.values() for entry in d.calibrators]
        return list(dict.fromkeys(paths + [str(m.function) for m in self.config.metrics.extra]))

    def record(self, rule: str) -> Path:
        """Where "plan", "aggregate", "report" or "track" leaves its record."""
        return self.folder / f"{rule}.json"


def make_plan(study: ResolvedStudy, survey: Survey, aliases: Mapping[str, str] = {}) -> Plan:
    """A data set, split or cell whose key is in `aliases` goes by the key that is given there."""
    config = study.config
    planned = (_plan_dataset(study, entry, survey, aliases) for entry in study.datasets.values())
    datasets = {dataset.name: dataset for dataset in planned if dataset.trained_models}
    if not datasets:
        raise QbenchError(
            "No model of this study suits any of its data sets. Tables need a model such as `lr`, "
            "and images one such as `lenet5`, or a `backbone` to make a table of them."
        )
    scores = [dataset.key for dataset in datasets.values()]
    settings = config.model_dump(exclude={"offline", "versions", "time_limit", "figure_formats"})
    shown: list[Any] = [settings, study.datasets, study.models, survey.reference]
    shown += [dataset.shift_key for dataset in datasets.values() if dataset.shift]
    shown += [Origin.read()] if config.against == "suite" else []
    aggregate = make_key(scores, shown, step_version("aggregate"))
    report = make_key(aggregate, config.figure_formats, step_version("report"))
    track = make_key(report, step_version("track"))
    return Plan(
        config=config,
        dataset_entries=study.datasets,
        model_entries=study.models,
        datasets=datasets,
        reference=survey.reference,
        keys={"aggregate": aggregate, "report": report, "track": track},
        packages=survey.packages,
    )


def _plan_dataset(
    study: ResolvedStudy, entry: DatasetEntry, survey: Survey, aliases: Mapping[str, str]
) -> DatasetPlan:
    def aliased(task: Any, **parts: Any) -> Any:
        return task.replace(key=aliases.get(task.key, task.key), **parts)

    config, splits = study.config, _plan_splits(study.config, entry, survey)
    cells = _plan_cells(study, entry, splits, survey)
    # Only now, so that no key depends on an alias.
    if aliases:
        splits = [aliased(task, data=aliased(task.data)) for task in splits]
        for repeats in cells.values():
            repeats[:] = [aliased(task, split=splits[task.repeat]) for task in repeats]
    cell_keys = [task.key for repeats in cells.values() for task in repeats]
    versions, own = step_version("finalize"), []
    for calibrator in study.calibrators:
        versions |= class_version(calibrator.import_path)
        own += survey.own_code(calibrator.import_path)
    of_metrics = [survey.own_code(str(metric.function)) for metric in config.metrics.extra]
    code = step_version("evaluate"), versions, own, of_metrics, config.metrics.metrics
    asked = entry.model_dump(include={"positive", "costs", "subgroups"})
    foreign = None
    if entry.shift and entry.shift.foreign:
        source, content = survey.foreign[entry.name]
        name = "foreign" if source.path else entry.shift.foreign
        foreign = DataTask(key=make_key(source, content), name=name, source=source)
    return DatasetPlan(
        key=make_key(len(splits), cell_keys, config.metrics, study.calibrators, code, asked),
        **asked,
        importance=entry.importance,
        learning_curve=entry.learning_curve,
        shift=entry.shift,
        foreign=foreign,
        saved_model_code=own + [(name, str(v)) for name, v in versions.items() if v != 1],
        study=config.name,
        name=entry.name,
        scoring=config.metrics,
        calibrators=study.calibrators,
        splits=splits,
        cells=cells,
    )


def _plan_splits(config: Config, entry: DatasetEntry, survey: Survey) -> list[SplitTask]:
    source = _part_of(Source, entry)
    key = data_key(source, survey.contents[entry.name])
    own_files = {"path": source.file if source.path else None, "test": source.test_file}
    paths = {k: spell_from(rooted().absolute(), file) for k, file in own_files.items() if file}
    source = source.replace(**paths)
    on_hub = entry.name in survey.on_hub
    data = DataTask(key=key, name=entry.name, source=source, backbone_on_hub=on_hub)

    protocol = _override(config.protocol, f"datasets.{entry.name}", "protocol", entry.protocol)
    used = _used_protocol(protocol, source)
    split = partial(SplitTask, study=config.name, seed=config.seed, data=data, protocol=used)
    splits = []
    for repeat in range(protocol.repeats):
        key = make_key(config.seed, entry.name, data.key, repeat, used, step_version("split"))
        if keeps_splits := bool(config.against and (config.seed or repeat)):
            key = make_key(key, keeps_splits)
        splits.append(split(key=key, repeat=repeat, keeps_splits=keeps_splits))
    return splits


def data_key(source: Source, content: str | None) -> str:
    """A file counts by its content, so that it may move."""
    return make_key(source.replace(path=None, test=None), content, step_version("preprocess"))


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


def _plan_cells(
    study: ResolvedStudy, entry: DatasetEntry, splits: list[SplitTask], survey: Survey
) -> Cells:
    models = study.models
    wanted = [m for m in models.values() if m.datasets is None or entry.name in m.datasets]
    suited = [model for model in wanted if model.input == entry.input and not model.is_ensemble]
    cells: Cells = {}
    # Backbones first, since their keys are part of the keys of the models that use them.
    for model in sorted(suited, key=lambda model: bool(model.on(entry.name).backbone)):
        cells[model.name] = _plan_repeats(study.config, entry, model, splits, cells, survey)
    _share_training(cells)
    # For each repeat that all of them have.
    trained = [cells[name] for name in sorted(cells) if not models[name].is_baseline]
    by_repeat = list(zip(*trained, strict=False))
    for model in (model for model in wanted if model.is_ensemble and len(trained) > 1):
        settings = model.on(entry.name)
        cells[model.name] = [
            _plan_ensemble(model.name, _part_of(Recipe, settings), members)
            for members in by_repeat[: settings.repeats]
        ]
    return {name: cells[name] for name in models if name in cells}


def _share_training(cells: Cells) -> None:
    """It changes no result, and so no key."""
    alike: dict[str, list[str]] = {}
    for name, (task, *_) in cells.items():
        if task.at_prediction:
            fit = task.for_search.model_dump(exclude={"key", "model"})
            alike.setdefault(make_key(fit, len(cells[name])), []).append(name)
    for first, *others in alike.values():
        cells[first] = [
            task.replace(others=[cells[name][task.repeat] for name in others])
            for task in cells[first]
        ]
        for name in others:
            cells[name] = [task.replace(trained_by=first) for task in cells[name]]


def _plan_ensemble(name: str, recipe: Recipe, members: tuple[CellTask, ...]) -> CellTask:
    if recipe != Recipe(estimator=recipe.estimator, params=recipe.params):
        raise QbenchError(f"models.{name}: an ensemble trains nothing, and takes only `params`.")
    key = make_key([task.key for task in members], name, recipe, step_version("ensemble"))
    return CellTask(
        key=key, split=members[0].split, model=name, recipe=recipe, search=None, encoding=None
    )


def _plan_repeats(
    config: Config,
    dataset: DatasetEntry,
    model: ModelEntry,
    splits: list[SplitTask],
    planned: Cells,
    survey: Survey,
) -> list[CellTask]:
    settings = model.on(dataset.name)
    here, where = f"datasets.{dataset.name}", f"models.{model.name}"
    recipe = _part_of(Recipe, settings)
    if both := recipe.params.keys() & recipe.space.keys():
        raise QbenchError(f"{where}: {min(both)!r} is in both `params` and `space`. Keep one.")
    search = _override(config.search, here, "search", dataset.search)
    search = _override(search, where, "search", settings.search)
    encoding = _override(config.encoding, here, "encoding", dataset.encoding)
    encoding = _override(encoding, where, "encoding", settings.encoding)
    if search.sampler != "race" or not recipe.space:
        recipe = recipe.replace(start=[])
    elif search.trials is None and recipe.start and recipe.space.keys() <= recipe.start[0].keys():
        # The starts leave little to find. One more trial is guided by their scores.
        search = search.replace(trials=len(recipe.start) + 1)
    fields: dict[str, Any] = {
        "own_code": survey.own_code(recipe.estimator),
        "model": model.name,
        "recipe": recipe.replace(params=dict(sorted((recipe.params | model.swept).items()))),
        "search": search.replace(trials=search.n_trials) if recipe.space else None,
        "encoding": encoding if model.input == "table" and not recipe.is_baseline else None,
    }
    if model.variant_of:
        fields["variant_of"] = model.variant_of
        later = survey.prediction_params.get(recipe.estimator, []) if model.input == "table" else []
        if later := [name for name in model.swept if name in later]:
            params = recipe.params | {k: v for k, v in model.swept.items() if k not in later}
            fields |= {"at_prediction": later, "search_params": dict(sorted(params.items()))}
    keyed = fields | {"recipe": fields["recipe"].replace(**UNKEYED_LIMITS)}
    versions, tasks = cell_versions(recipe, fields["search"]), []
    fields |= {"version": version_of(recipe.estimator), "primary": config.metrics.primary}
    for split in splits[: settings.repeats]:
        backbone = _backbone_key(recipe, split, planned, where) if recipe.backbone else None
        key = make_key(split.key, keyed, versions, backbone)
        tasks.append(CellTask(key=key, split=split, **fields))
    return tasks


def cell_versions(recipe: Recipe, search: Search | None) -> dict[str, int]:
    versions = step_version("train") | class_version(recipe.estimator)
    if search:
        versions[search.objective] = built_in_metrics()[search.objective].version
    return versions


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


def _part_of(kind: type[S], entry: Settings) -> S:
    return kind(**{field: getattr(entry, field) for field in kind.model_fields})


def _override(settings: S, where: str, block: str, changes: dict[str, Any]) -> S:
    if not changes:
        return settings
    return type(settings).parse(settings.model_dump() | changes, f"{where}.{block}")
