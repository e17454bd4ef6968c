"""The download job: find a data set's files, or fetch them, or say why it is skipped."""

import os

from qbench import progress
from qbench.study.plan.tasks import DataTask, JobFiles
from qbench.study.results.records import DownloadRecord


def is_offline(configured: bool) -> bool:
    return configured or os.environ.get("QBENCH_OFFLINE", "").lower() not in ("", "0", "false")


def download(task: DataTask, files: JobFiles, offline: bool) -> None:
    """The files themselves are no outputs: they may be the user's own copy, which must stay."""
    # Planning imports this module, and needs no HTTP libraries.
    from qbench.data.sources.download import fetch, how_to_supply
    from qbench.data.sources.transfer import UnreachableError

    wanted, record = task.source.download, DownloadRecord(key=task.key, offline=offline)
    assert wanted is not None
    cause = "is not on this machine, and the run is offline"
    try:
        copy = wanted.find_copy() or (None if offline else fetch(wanted))
    except UnreachableError as error:
        copy, cause = None, f"could not be downloaded ({error}). The next run tries again"
    if copy is None:
        record.status = "skipped"
        record.reason = f"{task.name} {cause}. {how_to_supply(wanted)}"
        progress.announce(f"Skipped: {record.reason}")
    record.write(files[task.download_record])
