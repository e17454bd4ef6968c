"""Turn a study into the tasks of its jobs, each with a key over all that it depends on.

The plan is a pure function of the study and the survey. It reads no data and no result.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from qbench.data.sources.source import Source
from qbench.study.config.entries import Config, DatasetEntry, ModelEntry, ResolvedStudy
from qbench.study.config.reference import ReferenceValue
from qbench.study.config.settings import Protocol, UsedProtocol
from qbench.study.plan.cells import override, part_of, plan_cells
from qbench.study.plan.keys import class_version, make_key, step_version
from qbench.study.plan.survey import Survey
from qbench.study.plan.tasks import RESULTS, CellTask, DatasetPlan, DataTask, SplitTask
from qbench.suite.stored import Origin
from qbench.support.errors import QbenchError
from qbench.support.files import rooted, spell_from
from qbench.support.schema import Settings
from qbench.verdicts.options import Traits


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
    cells = plan_cells(study, entry, splits, survey)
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
    return DatasetPlan(
        key=make_key(len(splits), cell_keys, config.metrics, study.calibrators, code, asked),
        **asked,
        importance=entry.importance,
        learning_curve=entry.learning_curve,
        shift=entry.shift,
        foreign=_plan_foreign(entry, survey),
        saved_model_code=own + [(name, str(v)) for name, v in versions.items() if v != 1],
        study=config.name,
        name=entry.name,
        scoring=config.metrics,
        calibrators=study.calibrators,
        splits=splits,
        cells=cells,
    )


def _plan_foreign(entry: DatasetEntry, survey: Survey) -> DataTask | None:
    if not (entry.shift and entry.shift.foreign):
        return None
    source, content = survey.foreign[entry.name]
    name = "foreign" if source.path else entry.shift.foreign
    return DataTask(key=make_key(source, content), name=name, source=source)


def _plan_splits(config: Config, entry: DatasetEntry, survey: Survey) -> list[SplitTask]:
    source = part_of(Source, entry)
    key = data_key(source, survey.contents[entry.name])
    own_files = {"path": source.file if source.path else None, "test": source.test_file}
    paths = {k: spell_from(rooted().absolute(), file) for k, file in own_files.items() if file}
    source = source.replace(**paths)
    on_hub = entry.name in survey.on_hub
    data = DataTask(key=key, name=entry.name, source=source, backbone_on_hub=on_hub)

    protocol = override(config.protocol, f"datasets.{entry.name}", "protocol", entry.protocol)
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
