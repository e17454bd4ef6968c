"""Turn a config into the tasks of its jobs, each with a key over all that it depends on."""

from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

from qbench.data.images.listing import list_files
from qbench.data.sources.source import Source
from qbench.errors import QbenchError
from qbench.files import spell_from
from qbench.own_code import own_code_key
from qbench.schema import Settings
from qbench.study.config.entries import (
    Config,
    DatasetEntry,
    ModelEntry,
    resolve_calibrators,
    resolve_datasets,
    resolve_models,
)
from qbench.study.config.reference import ReferenceValue, read_reference
from qbench.study.config.settings import Calibrator, Protocol, Recipe, UsedProtocol
from qbench.study.plan.keys import PACKAGE, code_key, file_key, make_key
from qbench.study.plan.tasks import RESULTS, CellTask, DataTask, SplitTask
from qbench.tables.limits import check_size
from qbench.verdicts.options import Scoring

S = TypeVar("S", bound=Settings)

PLAN_FILE = "plan.json"

# A new metric must not retrain a model, nor a new file format draw new splits. The keys of
# settings and data cover what these modules decide.
NOT_TRAINING = (
    "qbench.metrics",
    "qbench.data.sources.source",
    "qbench.study.config.settings",
    "qbench.study.plan.tasks",
    "qbench.study.results.records",
    "qbench.own_code",
)
# For models without a colour of their own: Paul Tol's, not used by the catalog.
SPARE_COLORS = ("#AA4499", "#009988", "#997700", "#661100", "#66CCEE", "#EE8866", "#555555")


class DatasetPlan(Settings):
    """One data set with its cells: all that `evaluate` needs."""

    key: str
    study: str
    name: str
    scoring: Scoring
    calibrators: list[Calibrator]
    splits: list[SplitTask]
    cells: dict[str, list[CellTask]]

    @property
    def data(self) -> DataTask:
        return self.splits[0].data

    @property
    def tasks(self) -> list[CellTask]:
        return [task for repeats in self.cells.values() for task in repeats]

    @property
    def record(self) -> Path:
        return RESULTS / self.study / "scores" / f"{self.name}.json"


class Plan(Settings):
    config: Config
    dataset_entries: dict[str, DatasetEntry]
    model_entries: dict[str, ModelEntry]
    datasets: dict[str, DatasetPlan]
    reference: list[ReferenceValue]
    keys: dict[str, str]

    @property
    def folder(self) -> Path:
        return RESULTS / self.config.name

    @property
    def tasks(self) -> list[CellTask]:
        return [task for dataset in self.datasets.values() for task in dataset.tasks]

    def record(self, stage: str) -> Path:
        """Where "aggregate", "report" or "track" leaves its record."""
        return self.folder / f"{stage}.json"


def make_plan(given: dict[str, Any], home: Path) -> Plan:
    """Check the config and plan its jobs. `home` is the Snakefile's folder."""
    config = Config.parse(given)
    entries = {entry.name: entry for entry in resolve_datasets(config)}
    spare = cycle(SPARE_COLORS)
    models = {
        model.name: model if model.color else model.model_copy(update={"color": next(spare)})
        for model in resolve_models(config, list(entries))
    }
    planned = (_plan_dataset(config, entry, models) for entry in entries.values())
    datasets = {dataset.name: dataset for dataset in planned if dataset.cells}
    if not datasets:
        raise QbenchError(
            "No model of this study suits any of its data sets. Tables need a model such as `lr`, "
            "and images one such as `lenet5`."
        )

    scores = [dataset.key for dataset in datasets.values()]
    reference = read_reference(config.reference, home) if config.reference else []
    shown = [config.model_dump(exclude={"offline", "versions"}), entries, models, reference]
    aggregate = make_key(scores, shown, code_key("qbench.study.steps.aggregate"))
    page = [file_key(path) for path in sorted((PACKAGE / "report" / "templates").iterdir())]
    keys = {
        "aggregate": aggregate,
        "report": make_key(aggregate, code_key("qbench.report.build"), page),
        "track": make_key(scores),
    }
    return Plan(
        config=config,
        dataset_entries=entries,
        model_entries=models,
        datasets=datasets,
        reference=reference,
        keys=keys,
    )


def _plan_dataset(
    config: Config, entry: DatasetEntry, models: dict[str, ModelEntry]
) -> DatasetPlan:
    splits = _plan_splits(config, entry)
    suited = {
        name: model
        for name, model in models.items()
        if model.input == entry.kind and (model.datasets is None or entry.name in model.datasets)
    }
    cells: dict[str, list[CellTask]] = {}
    # Backbones first, since their keys are part of their borrowers' keys.
    for model in sorted(suited.values(), key=lambda model: bool(model.on(entry.name).backbone)):
        cells[model.name] = [
            _plan_cell(config, entry, model, split, cells)
            for split in splits[: model.on(entry.name).repeats]
        ]
    cells = {name: cells[name] for name in suited}
    cell_keys = [task.key for repeats in cells.values() for task in repeats]
    calibrators, code = resolve_calibrators(config), code_key("qbench.study.steps.evaluate")
    return DatasetPlan(
        key=make_key(len(splits), cell_keys, config.metrics, calibrators, code),
        study=config.name,
        name=entry.name,
        scoring=config.metrics,
        calibrators=calibrators,
        splits=splits,
        cells=cells,
    )


def _plan_splits(config: Config, entry: DatasetEntry) -> list[SplitTask]:
    where = f"datasets.{entry.name}"
    data = _plan_data(entry, where)

    protocol = _override(config.protocol, where, "protocol", entry.protocol)
    used = _used_protocol(protocol, data.source)
    code = code_key("qbench.study.steps.split", ignore=NOT_TRAINING)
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


def _plan_data(entry: DatasetEntry, where: str) -> DataTask:
    source = _part(Source, entry)
    source.check_file(where)
    content = _content_key(source.file, where) if source.file else None
    code = code_key(
        "qbench.study.steps.preprocess", ignore=(*NOT_TRAINING, "qbench.data.sources.download")
    )
    key = make_key(source.model_dump(exclude={"path"}), content, code)
    if source.path and source.file:
        # Snakemake reruns a job whose task reads differently, so one file gets one spelling.
        source = source.model_copy(update={"path": spell_from(Path.cwd(), source.file)})
    return DataTask(key=key, name=entry.name, source=source)


def _content_key(path: Path, where: str) -> str:
    try:
        if path.is_dir():
            return make_key([(str(name), file_key(path / name)) for name in list_files(path)[0]])
        check_size(path, path.stat().st_size)
        return file_key(path)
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


def _plan_cell(
    config: Config,
    dataset: DatasetEntry,
    model: ModelEntry,
    split: SplitTask,
    planned: dict[str, list[CellTask]],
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
    try:
        own_code = own_code_key(recipe.estimator)
    except QbenchError as error:
        raise QbenchError(f"{where}.estimator: {error}") from None
    fields: dict[str, Any] = {
        "own_code": own_code,
        "model": model.name,
        "recipe": recipe.model_copy(update={"params": dict(sorted(recipe.params.items()))}),
        "search": search if recipe.space else None,
        "encoding": encoding if model.input == "table" else None,
    }
    jobs = ("qbench.study.steps.search", "qbench.study.steps.train")
    code = code_key(*jobs, recipe.estimator, ignore=NOT_TRAINING)
    backbone = _backbone_key(recipe, split, planned, where) if recipe.backbone else None
    return CellTask(key=make_key(split.key, fields, code, backbone), split=split, **fields)


def _backbone_key(
    recipe: Recipe, split: SplitTask, planned: dict[str, list[CellTask]], where: str
) -> str:
    lenders = planned.get(str(recipe.backbone), [])
    if len(lenders) <= split.repeat or lenders[0].recipe.backbone or lenders[0].encoding:
        raise QbenchError(
            f"{where}.backbone: {recipe.backbone!r} must be in `models`, as a network without a "
            f"backbone of its own that runs on {split.data.name!r} with at least as many repeats."
        )
    if lenders[0].recipe.refit:
        raise QbenchError(
            f"{where}.backbone: set `refit: false` for {recipe.backbone!r}. Refitted, it would "
            "have seen the validation rows on which this model is tuned."
        )
    return lenders[split.repeat].key


def _part(kind: type[S], entry: Settings) -> S:
    return kind(**{field: getattr(entry, field) for field in kind.model_fields})


def _override(settings: S, where: str, block: str, changes: dict[str, Any]) -> S:
    if not changes:
        return settings
    return type(settings).parse(settings.model_dump() | changes, f"{where}.{block}")
