"""The preprocess job: read a data set's files into arrays."""

from qbench.data.dataset import Dataset
from qbench.data.images.builtin import read_cifar10, read_digits
from qbench.data.images.own import read_own_images
from qbench.data.sources.download import how_to_supply, read_members
from qbench.data.sources.source import Source
from qbench.data.tabular.reader import read_table, source_table
from qbench.errors import QbenchError
from qbench.study.plan.rereading import READER
from qbench.study.plan.tasks import DataTask, JobFiles
from qbench.study.results.records import DataRecord, Record
from qbench.tables.table import Table


def open_source(source: Source) -> Table:
    return source_table(source, None if source.file else _downloaded(source))


def _downloaded(source: Source) -> dict[str, bytes]:
    assert source.download is not None
    copy = source.download.find_copy()
    if copy is None:
        raise QbenchError(f"The data set's files are gone. {how_to_supply(source.download)}")
    return read_members(source.download, copy)


def read_dataset(source: Source) -> Dataset:
    if source.file:
        return read_table(source) if source.kind == "table" else read_own_images(source)
    if source.format == "digits":
        return read_digits()
    members = _downloaded(source)
    if source.kind == "table":
        return read_table(source, members)
    assert source.classes is not None
    return read_cifar10(list(members.values()), source.classes)


def preprocess(task: DataTask, files: JobFiles) -> None:
    if task.source.download and (reason := Record.read(files[task.download_record]).reason):
        files[task.arrays].touch()
        return Record(key=task.key, status="skipped", reason=reason).write(files[task.record])
    data = read_dataset(task.source)
    data.save(files[task.arrays])
    record = DataRecord(key=task.key, dataset=data.describe(), reader=READER)
    record.write(files[task.record], [files[task.arrays]])
