"""Let a study of format 1 run again without training what it has finished."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from qbench.study.config.entries import ModelEntry, ModelSettings, ResolvedStudy
from qbench.study.migration import keys
from qbench.study.migration.content import EARLIER_EXACT_QMC, convert_record
from qbench.study.migration.superseded import why_superseded
from qbench.study.plan.planning import Plan, make_plan
from qbench.study.plan.survey import Survey
from qbench.study.plan.tasks import RESULTS, DatasetPlan
from qbench.support import progress
from qbench.support.files import read_json, write_json

NOTES = "format-1.json"
SETTINGS = ("estimator", "params", "space", "start")


class Conversion(BaseModel):
    """The settings that a study keeps from its plan of format 1, and the keys of its results."""

    models: dict[str, ModelEntry] = {}
    # By block of the config, the values that take the place of today's defaults.
    blocks: dict[str, dict[str, str]] = {}
    keys: dict[str, str] = {}

    def plan(self, study: ResolvedStudy, survey: Survey) -> Plan:
        models = {name: self.models.get(name, entry) for name, entry in study.models.items()}
        blocks = {k: getattr(study.config, k).replace(**v) for k, v in self.blocks.items()}
        study = replace(study, config=study.config.replace(**blocks), models=models)
        return make_plan(study, survey, self.keys)


class _Notes(BaseModel):
    """What the first run after the upgrade found, before it replaced plan.json.

    `given` has the models as the study named them, and `entries` what that meant. Format 1 had no
    `packages` in its keys, so its results count as made with these. `superseded` says, by the key
    of a split, why its results are wrong. It is empty for those that are right.
    """

    given: list[Any] = []
    entries: dict[str, ModelEntry] = {}
    sampler: str | None = None
    packages: list[tuple[str, str]] = []
    superseded: dict[str, str] = {}

    @classmethod
    def find(cls, folder: Path, survey: Survey) -> Self | None:
        if stored := read_json(folder / NOTES):
            return cls.model_validate(stored)
        records = [folder / "plan.json", *folder.glob("splits/*/r0.json")]
        if all(read_json(path).get("format") != 1 for path in records):
            return None
        notes = cls(packages=[item for each in survey.packages.values() for item in each.items()])
        if (stored := read_json(records[0])).get("format") == 1:
            plan = Plan.model_validate(convert_record(stored, records[0])["plan"])
            notes.given, notes.entries = plan.config.models, plan.model_entries
            notes.sampler = plan.config.search.sampler
        return notes


def find_conversion(study: ResolvedStudy, survey: Survey, root: Path) -> Conversion:
    folder = root / RESULTS / study.config.name
    if (notes := _Notes.find(folder, survey)) is None:
        return Conversion()

    def trial(models: dict[str, ModelEntry], blocks: dict[str, dict[str, str]]) -> Conversion:
        """Leave out the models that have no result with these settings."""
        plan = Conversion(models=models, blocks=blocks).plan(study, survey)
        found: dict[str, str] = {}
        for dataset in plan.datasets.values():
            found |= _keys_on_disk(dataset, plan, survey, notes, root)
        begun = {task.model for task in plan.tasks if task.key in found}
        if models.keys() - begun:
            return trial({name: models[name] for name in models if name in begun}, blocks)
        return Conversion(models=models, blocks=blocks, keys=found)

    choices: list[dict[str, dict[str, str]]] = [{}]
    # No release had flags for missing numbers, and the default sampler of 31bdf96 was tpe.
    if study.config.encoding.missing_numbers == "flag":
        choices += [{"encoding": {"missing_numbers": "median"}}]
    if (notes.sampler, study.config.search.sampler) == ("tpe", "race"):
        choices += [{"search": {"sampler": "tpe"}} | blocks for blocks in choices]
    trials = [trial(_changed_models(study, notes), blocks) for blocks in choices]
    conversion = max(trials, key=lambda each: len(each.keys))
    if (content := notes.model_dump(mode="json")) != read_json(folder / NOTES):
        with suppress(OSError):  # a folder that is only read
            write_json(folder / NOTES, content)
    if kept := [f"the {block}" for block in conversion.blocks] + list(conversion.models):
        progress.announce_once(
            f"Note: these keep the settings that the study began with: {', '.join(kept)}. For "
            f"today's defaults, delete {folder / NOTES}."
        )
    return conversion


def _changed_models(study: ResolvedStudy, notes: _Notes) -> dict[str, ModelEntry]:
    """The models that the study names as before, but for which the defaults are different now."""

    def with_settings(now: Any, then: ModelSettings, **more: Any) -> Any:
        # Today's ExactQMC takes codes and NaN, and the earlier ones took neither.
        fields = [*SETTINGS, *["encoding"] * (then.estimator in EARLIER_EXACT_QMC.values())]
        return now.replace(**{field: getattr(then, field) for field in fields}, **more)

    changed = {}
    for given, now in zip(study.config.models, study.models.values(), strict=False):
        then = notes.entries.get(now.name) if given in notes.given else None
        if then and any(_differ(now.on(name), then.on(name)) for name in study.datasets):
            per_dataset = {k: with_settings(v, then.on(k)) for k, v in now.per_dataset.items()}
            changed[now.name] = with_settings(now, then, per_dataset=per_dataset)
    return changed


def _differ(now: ModelSettings, then: ModelSettings) -> bool:
    first, second = map(keys.stored_recipe, (now, then))
    return (first.params, first.space) != (second.params, second.space)


def _keys_on_disk(
    dataset: DatasetPlan, plan: Plan, survey: Survey, notes: _Notes, root: Path
) -> dict[str, str]:
    data, first = dataset.data, dataset.splits[0]
    for data_key, hashes in keys.data_keys(data.source, survey.contents[dataset.name]):
        splits = {task.key: keys.split_key(task, data_key, hashes) for task in dataset.splits}
        key = splits[first.key]
        if key not in notes.superseded and key == read_json(root / first.record).get("key"):
            stored = first.replace(data=data.replace(key=data_key))
            notes.superseded[key] = why_superseded(stored, plan.config, root)
            if cause := notes.superseded[key]:
                progress.announce(f"{dataset.name} is trained again: {cause}.")
        if notes.superseded.get(key) == "":
            cells = keys.cell_keys(dataset, splits, hashes, notes.packages, root)
            return {data.key: data_key} | splits | cells
    return {}
