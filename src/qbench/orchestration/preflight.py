"""Before any job starts: find the outputs that cannot be trusted."""

from pathlib import Path

from qbench import progress
from qbench.files import read_json
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import DataTask
from qbench.study.results.records import check_format, damaged_files
from qbench.study.steps.download import is_offline
from qbench.tracking.destination import is_synced


def records_to_rebuild(plan: Plan) -> list[Path]:
    """List the records that exist but are stale, damaged or provisional."""
    expected = {plan.record(stage): key for stage, key in plan.keys.items()}
    rebuild = [] if is_synced(read_json(plan.record("track"))) else [plan.record("track")]
    for dataset in plan.datasets.values():
        data = dataset.data
        expected |= {data.source_record: data.key, data.record: data.key}
        expected |= {dataset.record: dataset.key} | {s.record: s.key for s in dataset.splits}
        for task in dataset.tasks:
            expected |= {task.search_record: task.key, task.record: task.key}
        if _worth_another_try(data, plan.config.offline):
            rebuild.append(data.source_record)

    rebuild += [path for path, key in expected.items() if path.exists() and _is_unsound(path, key)]
    return [path for path in rebuild if path.exists()]


def _is_unsound(path: Path, key: str) -> bool:
    record = read_json(path)
    check_format(path, record)
    if damaged := damaged_files(path, record):
        progress.announce(f"Rebuilding {damaged[0]}, which is missing or damaged.")
    return bool(damaged) or record.get("key") != key or record["status"] == "incomplete"


def _worth_another_try(data: DataTask, offline: bool) -> bool:
    """Whether a skipped data set has been supplied since, or may now be downloaded."""
    record = read_json(data.source_record)
    if record.get("status") != "skipped" or data.source.download is None:
        return False
    return data.source.download.find_copy() is not None or (
        record["offline"] and not is_offline(offline)
    )
