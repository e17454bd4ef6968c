"""The keys that format 1 gave to today's tasks. A task whose result has such a key takes it over.

That leaves the results, the journals, the cache, Snakemake's notes and MLflow's runs as they are.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from qbench.data.sources.source import Source
from qbench.study.config.settings import Recipe
from qbench.study.migration.content import EARLIER_EXACT_QMC, EXACT_QMC, RELEASES
from qbench.study.plan.keys import make_key, step_version
from qbench.study.plan.planning import UNKEYED_LIMITS, cell_versions, data_key
from qbench.study.plan.survey import content_key
from qbench.study.plan.tasks import CellTask, DatasetPlan, DataTask, SplitTask
from qbench.support.errors import QbenchError
from qbench.support.files import read_catalog, read_json

# By the name of a step or class, the hash of its code. Only release 31bdf96 had these.
CodeHashes = Mapping[str, str]


def earlier_key(*parts: Any) -> str:
    return make_key(*_plain(list(parts)))


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        kind = type(value)
        keyed = read_catalog(RELEASES)["keyed"].get(kind.__name__, ())
        value = {k: v for k, v in value if k in keyed or v != kind.model_fields[k].default}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _code(versions: dict[str, int], hashes: CodeHashes) -> dict[str, int] | str:
    """A hash stands for version 1 of everything."""
    found = [hashes[name] for name in versions if name in hashes]
    return found[-1] if found and set(versions.values()) == {1} else versions


def data_keys(source: Source, content: str | None) -> Iterator[tuple[str, CodeHashes]]:
    """Each key that a release may have given to these data, with that release's hashes."""
    fields = {k: v for k, v in _plain(source).items() if k not in ("path", "test")}
    releases: list[CodeHashes] = [{}, *read_catalog(RELEASES)["code"].values()]
    # The second is for a table that 9804992 read again, because 31bdf96 had misread it.
    for each in (content, make_key(content, 2)):
        for hashes in releases:
            yield make_key(fields, each, _code(step_version("preprocess"), hashes)), hashes


def has_changed(data: DataTask) -> bool:
    """Whether the files differ from those that the study read. One that is gone may have moved."""
    if not (data.source.path or data.source.test):
        return False
    try:
        content = content_key(data.source, data.name)
    except QbenchError:
        return False
    earlier = (key for key, _ in data_keys(data.source, content))
    return data.key not in (data_key(data.source, content), *earlier)


def split_key(task: SplitTask, of_data: str, hashes: CodeHashes) -> str:
    code = _code(step_version("split"), hashes)
    return earlier_key(task.seed, task.data.name, of_data, task.repeat, task.protocol, code)


def stored_recipe(recipe: Recipe) -> Recipe:
    """As format 1 held it: with the defaults of today stated, and those of its own time not."""
    releases = read_catalog(RELEASES)
    then, now = (releases["defaults"].get(recipe.estimator, {}).get(k, {}) for k in ("then", "now"))
    # Format 1 has no result of today's ExactQMC, so no key on disk has the version 3.
    if version := {EARLIER_EXACT_QMC[2]: 2, EXACT_QMC: 3}.get(recipe.estimator):
        now = {"version": version}
    now = {name: value for name, value in now.items() if name not in recipe.space}
    params = {k: v for k, v in sorted((now | recipe.params).items()) if (k, v) not in then.items()}
    paths = {new: old for old, new in releases["moved"].items()}
    paths |= dict.fromkeys(EARLIER_EXACT_QMC.values(), EXACT_QMC)
    estimator = paths.get(recipe.estimator, recipe.estimator)
    return recipe.replace(estimator=estimator, params=params, **UNKEYED_LIMITS)


def cell_keys(
    dataset: DatasetPlan,
    split_keys: dict[str, str],
    hashes: CodeHashes,
    unkeyed_code: list[tuple[str, str]],
    root: Path,
) -> dict[str, str]:
    """Map the key of each cell that has begun in format 1 to the key that it has on disk."""
    found: dict[str, str] = {}

    def key_in_use(model: str, repeat: int) -> str:
        key = dataset.cells[model][repeat].key
        return found.get(key, key)

    def key_of(task: CellTask) -> str:
        recipe = stored_recipe(task.recipe)
        if task.recipe.is_ensemble:
            members = [key_in_use(model, task.repeat) for model in sorted(dataset.trained_models)]
            return earlier_key(members, task.model, recipe, step_version("ensemble"))
        fields = {
            "own_code": [each for each in task.own_code if each not in unkeyed_code],
            "model": task.model,
            "recipe": recipe,
            "search": task.search,
            "encoding": task.encoding,
        }
        versions = cell_versions(recipe, task.search)
        if recipe.estimator == EXACT_QMC:
            # Both were version 1 of one class, and an argument told them apart.
            versions["ExactQMC"] = 1
        code = _code(versions, hashes)
        backbone = recipe.backbone and key_in_use(recipe.backbone, task.repeat)
        return earlier_key(split_keys[task.split.key], fields, code, backbone)

    # After the cells that they are made from.
    in_order = sorted(dataset.tasks, key=lambda t: (t.recipe.is_ensemble, bool(t.recipe.backbone)))
    for task in in_order:
        stored = [read_json(root / path).get("key") for path in (task.search_record, task.journal)]
        if (key := key_of(task)) in stored:
            found[task.key] = key
    return found


def saved_model_keys(
    plan: DatasetPlan, model: str, chosen: str, stored: str, parts: list[Any]
) -> Iterator[str]:
    """The keys under which a saved model of format 1 is still the study's final model.

    `chosen` is the study's calibrator, and `stored` the model's. A model of 31bdf96, which had no
    `parts` in its key, stays for as long as its cell does.
    """
    key, encoding = plan.cells[model][0].key, plan.cells[model][0].encoding
    # 31bdf96 ignored these two options in the final fit, so its models for them are not current.
    ignored = encoding and (encoding.levels == "dataset" or not encoding.fit_on_validation)
    marks = [("encoding", "as tested")] * bool(ignored)
    stakes = [(plan.positive, plan.costs)] * bool(plan.positive or plan.costs)
    for calibrator, own in ((chosen, parts), (stored, [])):
        yield earlier_key(key, plan.calibrators, calibrator, *own, *marks, *stakes)
