"""How large a data set is, as far as the jobs that have run can tell."""

import math
from dataclasses import dataclass
from pathlib import Path

from qbench.data.limits import MAX_ENCODED_CELLS, MAX_INDICATORS
from qbench.files import read_json
from qbench.study.plan.tasks import DataTask, SplitTask


@dataclass(frozen=True)
class Size:
    """The defaults stand in for a data set that has not been read, as in a dry run.

    `n_values` counts a row's columns or an image's bytes, and `width` those once encoded.
    """

    n_rows: int = 10_000
    n_values: int = 50
    width: int = 100
    n_classes: int = 2
    is_holdout: bool = False


def read_size(split: SplitTask) -> Size | None:
    """Snakemake asks for a job's resources again once its inputs exist."""
    record, protocol = read_json(split.data.record), split.protocol
    if record.get("key") != split.data.key or "dataset" not in record:
        return None
    described = record["dataset"]
    n_rows, n_values = described["n_rows"], math.prod(described["shape"])
    widths = (
        min(len(levels or ()) + 1, MAX_INDICATORS) for levels in described["columns"].values()
    )
    return Size(
        n_rows=n_rows,
        n_values=n_values,
        width=max(n_values, min(sum(widths), MAX_ENCODED_CELLS // n_rows)),
        n_classes=len(described["classes"]),
        is_holdout=protocol.outer_folds is None
        or (protocol.holdout_above is not None and n_rows > protocol.holdout_above),
    )


def guess_size(split: SplitTask) -> Size:
    n_rows = split.data.source.known_rows or Size.n_rows
    return Size(n_rows=n_rows, is_holdout=split.protocol.outer_folds is None)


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
