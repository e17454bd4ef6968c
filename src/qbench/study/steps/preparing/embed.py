"""The embed job: in place of `preprocess`, turn each image into its backbone's features."""

import shutil
from dataclasses import replace

from qbench.data.groups import with_copies_grouped
from qbench.data.images.backbones.embedding import embed_images, identify, load_backbone
from qbench.study.plan.tasks import DataTask, JobFiles
from qbench.study.results.records import DownloadRecord
from qbench.study.steps.preparing.preprocess import open_images, skip_if_absent, write_dataset


def embed(task: DataTask, files: JobFiles) -> None:
    if skip_if_absent(task, files):
        return
    assert task.source.backbone is not None
    fetched = files.find(task.download_record) if task.needs_download else None
    used = identify(task.source.backbone, DownloadRecord.read(fetched).revision if fetched else "")
    data, images = open_images(task.source)
    backbone = load_backbone(used["name"], used["revision"], offline=True)
    # No output of the rule, so it outlives a failed or killed job.
    kept = files[task.record].with_name(f"features-{used['revision']}")
    X = embed_images(backbone, images, f"{task.name}: features", kept)
    data = replace(data, X=X, backbone=used | {"device": backbone.device})
    if task.source.file:
        data = with_copies_grouped(data, str(task.source.file), task.source.no_group)
    data.columns.update(dict.fromkeys(f"feature_{i}" for i in range(X.shape[1])))
    write_dataset(data, task, files)
    shutil.rmtree(kept)
