"""The preprocess job: read a data set's files into arrays."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from qbench.data.dataset import Dataset
from qbench.data.images import pixels
from qbench.data.images.builtin import read_built_in
from qbench.data.images.own import open_own_images, with_pixels
from qbench.data.sources.source import Source
from qbench.data.tabular.reader import read_table
from qbench.study.plan.tasks import DataTask, JobFiles
from qbench.study.results.records import DataRecord, Record
from qbench.study.training.folds import subsample


def read_dataset(source: Source) -> Dataset:
    """Images with a backbone come without their features, which only the embed job computes."""
    if source.kind == "table":
        return read_table(source)
    data, images = open_images(source)
    if source.backbone:
        return replace(data, X=np.empty((len(images), 0)))
    return with_pixels(data, images, source) if source.file else data


def open_images(source: Source) -> tuple[Dataset, pixels.Images]:
    """A user's own images are not read yet, so their data set has an empty `X`."""
    if source.file:
        data, images = open_own_images(source)
    else:
        data = read_built_in(source)
        images = pixels.array_images(Path(source.format), data.X)
    if source.max_images and source.max_images < (n_all := len(data.rows)):
        rows = subsample(data.rows, data.y, source.max_images, seed=0)
        notes = [*data.notes, f"A sample of the {n_all:,} images is used."]
        data = replace(data, X=data.X[rows], y=data.y[rows], n_official_test=0, notes=notes)
        images = images.select(rows)
    return data, images


def preprocess(task: DataTask, files: JobFiles) -> None:
    if not skip_if_absent(task, files):
        write_dataset(read_dataset(task.source), task, files)


def skip_if_absent(task: DataTask, files: JobFiles) -> bool:
    reason = Record.read(files[task.download_record]).reason if task.needs_download else ""
    if reason:
        files[task.arrays].parent.mkdir(parents=True, exist_ok=True)
        files[task.arrays].touch()
        Record(key=task.key, status="skipped", reason=reason).write(files[task.record])
    return bool(reason)


def write_dataset(data: Dataset, task: DataTask, files: JobFiles) -> None:
    data.save(files[task.arrays])
    record = DataRecord(key=task.key, dataset=data.describe())
    record.write(files[task.record], [files[task.arrays]])
