"""How large a data set is, as far as the jobs that have run can tell."""

import math
from dataclasses import dataclass
from pathlib import Path

from qbench.data.limits import MAX_ENCODED_CELLS, MAX_INDICATORS
from qbench.study.plan.tasks import DataTask, SplitTask
from qbench.study.results.records import DataRecord, SplitRecord


@dataclass(frozen=True)
class Size:
    """`n_values` counts a row's columns or an image's bytes, and `width` those once encoded."""

    n_rows: int
    n_inner_splits: int
    n_test: int
    n_values: int = 50
    width: int = 100
    n_classes: int = 2
    is_final: bool = False


def read_size(split: SplitTask, root: Path) -> Size:
    """Guess what is not known yet. Snakemake asks again once a job's inputs exist."""
    drawn, protocol = SplitRecord.current(root / split.record, split.key), split.protocol
    record = drawn or DataRecord.current(root / split.data.record, split.data.key)
    n_rows = record.dataset["n_rows"] if record else split.data.source.known_rows or 10_000
    most_splits = (protocol.outer_folds or 1) * (protocol.inner_folds or 1)
    counts = (drawn and drawn.n_inner_splits) or most_splits, (drawn and drawn.n_test) or n_rows
    if record is None:
        return Size(n_rows, *counts)
    described, n_values = record.dataset, math.prod(record.dataset["shape"])
    widths = (
        min(len(levels or ()) + 1, MAX_INDICATORS) for levels in described["columns"].values()
    )
    width = max(n_values, min(sum(widths), MAX_ENCODED_CELLS // n_rows))
    return Size(n_rows, *counts, n_values, width, len(described["classes"]), drawn is not None)


def source_files(data: DataTask) -> list[Path]:
    """List the files that `preprocess` will read. There are none before a download."""
    source = data.source
    copy = source.download.find_copy() if source.download else source.file
    if copy is None or copy.is_file():
        return [copy] if copy else []
    if source.download:
        files = [copy / Path(member).name for member in source.download.members]
    else:
        files = list(copy.rglob("*"))
    return [file for file in files if file.is_file()]
