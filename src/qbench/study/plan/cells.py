"""Plan the cells of one data set: a task for each model and repeat."""

from typing import Any, TypeVar

from qbench.study.config.entries import Config, DatasetEntry, ModelEntry, ResolvedStudy
from qbench.study.config.settings import Recipe, Search
from qbench.study.plan.keys import class_version, make_key, step_version, version_of
from qbench.study.plan.survey import Survey
from qbench.study.plan.tasks import CellTask, SplitTask
from qbench.support.errors import QbenchError
from qbench.support.schema import Settings
from qbench.verdicts.options import built_in_metrics

S = TypeVar("S", bound=Settings)
Cells = dict[str, list[CellTask]]
# They decide whether a cell runs, and not what it gives.
UNKEYED_LIMITS = {"skip_above_classes": None, "skip_above_columns": None}


def plan_cells(
    study: ResolvedStudy, entry: DatasetEntry, splits: list[SplitTask], survey: Survey
) -> Cells:
    models = study.models
    wanted = [m for m in models.values() if m.datasets is None or entry.name in m.datasets]
    suited = [model for model in wanted if model.input == entry.input and not model.is_ensemble]
    cells: Cells = {}
    # Backbones first, since their keys are part of the keys of the models that use them.
    for model in sorted(suited, key=lambda model: bool(model.on(entry.name).backbone)):
        cells[model.name] = [
            _plan_cell(study.config, entry, model, split, cells, survey)
            for split in splits[: model.on(entry.name).repeats]
        ]
    _share_training(cells)
    # For each repeat that all of them have.
    trained = [cells[name] for name in sorted(cells) if not models[name].is_baseline]
    by_repeat = list(zip(*trained, strict=False))
    for model in (model for model in wanted if model.is_ensemble and len(trained) > 1):
        settings = model.on(entry.name)
        cells[model.name] = [
            _plan_ensemble(model.name, part_of(Recipe, settings), members)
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


def _plan_cell(
    config: Config,
    dataset: DatasetEntry,
    model: ModelEntry,
    split: SplitTask,
    planned: Cells,
    survey: Survey,
) -> CellTask:
    settings = model.on(dataset.name)
    here, where = f"datasets.{dataset.name}", f"models.{model.name}"
    recipe = part_of(Recipe, settings)
    if both := recipe.params.keys() & recipe.space.keys():
        raise QbenchError(f"{where}: {min(both)!r} is in both `params` and `space`. Keep one.")
    search = override(config.search, here, "search", dataset.search)
    search = override(search, where, "search", settings.search)
    encoding = override(config.encoding, here, "encoding", dataset.encoding)
    encoding = override(encoding, where, "encoding", settings.encoding)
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
    backbone = _backbone_key(recipe, split, planned, where) if recipe.backbone else None
    key = make_key(split.key, keyed, cell_versions(recipe, fields["search"]), backbone)
    version, primary = version_of(recipe.estimator), config.metrics.primary
    return CellTask(key=key, split=split, version=version, primary=primary, **fields)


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


def part_of(kind: type[S], entry: Settings) -> S:
    return kind(**{field: getattr(entry, field) for field in kind.model_fields})


def override(settings: S, where: str, block: str, changes: dict[str, Any]) -> S:
    if not changes:
        return settings
    return type(settings).parse(settings.model_dump() | changes, f"{where}.{block}")
