"""The download job: find a data set's files, or fetch them, or say why it is skipped."""

import os

from qbench import progress
from qbench.study.plan.tasks import DataTask
from qbench.study.results.records import write_record


def is_offline(configured: bool) -> bool:
    return configured or os.environ.get("QBENCH_OFFLINE", "").lower() not in ("", "0", "false")


def locate(task: DataTask, offline: bool) -> None:
    download = task.source.download
    copy = download.find_copy() if download else task.source.file
    if download is None or copy is not None:
        write_record(task.source_record, task.key, {"copy": str(copy or "scikit-learn")})
        return

    # Most data sets are local, and need no HTTP libraries.
    from qbench.data.sources.download import UnreachableError, fetch, how_to_supply

    cause, retry = "is not on this machine, and the run is offline", ""
    if not offline:
        try:
            write_record(task.source_record, task.key, {"copy": str(fetch(download))})
            return
        except UnreachableError as error:
            cause = f"could not be downloaded ({error})"
            retry = f" To try the download again, delete {task.source_record}."
    reason = f"{task.name} {cause}. {how_to_supply(download)}{retry}"
    progress.announce(f"Skipped: {reason}")
    content = {"reason": reason, "offline": offline}
    write_record(task.source_record, task.key, content, status="skipped")
