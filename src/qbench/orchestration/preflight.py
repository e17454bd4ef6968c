"""Before any job starts: find the outputs that Snakemake would wrongly take as done."""

from pathlib import Path

from qbench.data.images.backbones.weights import is_cached
from qbench.orchestration.schedule import is_cut_short
from qbench.report.contents import figures_record
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import CellTask, DatasetPlan, DataTask
from qbench.study.results.records import (
    DownloadRecord,
    Record,
    ScoresRecord,
    SplitRecord,
    TrackRecord,
)
from qbench.study.steps.download import is_offline
from qbench.support import progress
from qbench.tracking.destination import is_synced


def records_to_rebuild(plan: Plan, may_train: bool = True) -> list[Path]:
    """List the records that exist but are stale, damaged or incomplete."""
    rebuild = _outdated({plan.record(rule): key for rule, key in plan.keys.items()})
    rebuild += [] if is_synced(TrackRecord.find(plan.record("track"))) else [plan.record("track")]
    for name, dataset in plan.datasets.items():
        data, scored = dataset.data, {split.record: split.key for split in dataset.splits}
        for task in dataset.tasks:
            scored |= {task.search_record: task.key, task.record: task.key}
        again = [path for task in dataset.tasks if may_train for path in _worth_more(task, plan)]
        if (changed := _outdated(scored) + again) or not all(path.exists() for path in scored):
            rebuild += [*changed, dataset.record]
        others = {data.download_record: data.key, data.record: data.key}
        others[dataset.all_splits.with_suffix(".json")] = dataset.splits[-1].key
        others[dataset.subgroups_record] = dataset.subgroups_key
        others[dataset.importance_record] = dataset.importance_key
        others[dataset.shift_record] = dataset.shift_key
        others[figures_record(plan.folder, name)] = plan.keys["report"]
        rebuild += _outdated(others | {dataset.record: dataset.key})
        if may_train and is_cut_short(Record.find(dataset.importance_record), plan):
            rebuild.append(dataset.importance_record)
        if (scores := ScoresRecord.find(dataset.record)) and scores.lacks_later_parts:
            rebuild.append(dataset.record)
        for each in filter(None, (data, dataset.foreign)):
            if _worth_another_try(each, plan.config.offline):
                rebuild += [each.download_record, each.record]
        if may_train and _lacks_its_backbone(dataset):
            rebuild.append(data.download_record)
    return [path for path in rebuild if path.exists()]


def _outdated(keys: dict[Path, str]) -> list[Path]:
    return [path for path, key in keys.items() if path.exists() and _is_outdated(path, key)]


def _is_outdated(path: Path, key: str) -> bool:
    record = Record.find(path)
    if damaged := record.damaged(path) if record else [path]:
        progress.announce(f"Rebuilding {damaged[0]}, which is missing or damaged.")
    return bool(damaged) or not record or record.key != key or record.status == "incomplete"


def _worth_more(task: CellTask, plan: Plan) -> list[Path]:
    """The records of a cell that a limit of time or size held back, if that has been raised."""
    if (record := Record.find(task.record)) is None:
        # The run was stopped halfway.
        begun = (task.first_try, task.search_record)
        return [path for path in begun if (found := Record.find(path)) and found.cut_at]
    if is_cut_short(record, plan):
        return [task.first_try, task.search_record]
    split = SplitRecord.find(task.split.record) if "`skip_above_" in record.reason else None
    is_lifted = split and not task.recipe.is_ensemble and not split.why_too_large(task.recipe)
    return [task.search_record] if is_lifted else []


def _lacks_its_backbone(dataset: DatasetPlan) -> bool:
    """Whether downloaded weights that a job still needs have been damaged or deleted since."""
    data = dataset.data
    is_needed = not data.record.exists() or (dataset.shift and not dataset.shift_record.exists())
    record = DownloadRecord.find(data.download_record) if is_needed else None
    if record is None or not record.revision:
        return False
    return not is_cached(f"{str(data.source.backbone).partition('@')[0]}@{record.revision}")


def _worth_another_try(data: DataTask, offline: bool) -> bool:
    """Whether a skipped data set has been supplied since, or may be downloaded in this run."""
    records = filter(None, map(Record.find, (data.download_record, data.record)))
    if not data.needs_download or all(record.status != "skipped" for record in records):
        return False
    if not is_offline(offline):
        return True
    return data.source.is_at_hand and (
        not data.backbone_on_hub or is_cached(str(data.source.backbone))
    )
