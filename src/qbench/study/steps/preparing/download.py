"""The download job: find or fetch a data set's files and its backbone, or say why it is skipped."""

from typing import Any

from qbench.data.images.backbones.weights import NoWeightsError, hub_folder
from qbench.data.sources.source import UnreachableError
from qbench.study.plan.tasks import DataTask, JobFiles
from qbench.study.results.records import DownloadRecord
from qbench.support import progress
from qbench.support.redaction import without_private_urls, without_url_credentials


def download(task: DataTask, files: JobFiles, offline: bool) -> None:
    """The files themselves are no outputs: they may be the user's own copy, which must stay."""
    record = DownloadRecord(key=task.key, offline=offline)
    record.reason = without_url_credentials(_fetch_data(task, offline))
    if task.backbone_on_hub and not record.reason:
        try:
            record.revision = hub_folder(str(task.source.backbone), offline).name
        except NoWeightsError as error:
            record.reason = str(error)
    if record.reason:
        record.status = "skipped"
        progress.announce(f"Skipped: {record.reason}")
    if (wanted := task.source.download) and not wanted.is_public:
        # The report shows the reason, and is passed on.
        record.reason = without_private_urls(record.reason, [wanted.url])
    record.write(files[task.download_record])


def _fetch_data(task: DataTask, offline: bool) -> str:
    """Return why the files are not there, or nothing."""
    # Planning imports this module, and needs no pandas.
    from qbench.data.sources import download as from_url
    from qbench.data.sources import openml as from_openml

    if (wanted := task.source.remote) is None:
        return ""
    way: Any = from_openml if task.source.openml else from_url
    cause = "is not on this machine, and the run is offline"
    try:
        copy = wanted.find_copy() or (None if offline else way.fetch(wanted))
    except UnreachableError as error:
        copy, cause = None, f"could not be downloaded ({error}). The next run tries again"
    return "" if copy else f"{task.name} {cause}. {way.how_to_supply(wanted)}"
