"""Fetch an OpenML task or data set with OpenML's own library, and keep it as Parquet files."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.data.sources.source import DOWNLOADS, OpenML, UnreachableError
from qbench.support.errors import QbenchError, describe
from qbench.support.extras import require
from qbench.support.files import atomic

NEVER_TESTED = -1


def how_to_supply(wanted: OpenML) -> str:
    return (
        f"To supply it, run this study on a machine that reaches OpenML, copy the folder "
        f"{DOWNLOADS} from there, name it in the environment variable QBENCH_DATA, and run again. "
        f"It needs {' and '.join(map(str, wanted.files))} from it."
    )


def fetch(wanted: OpenML) -> Path:
    """Return the table's file. Its `attrs` name the task's or the data set's own target."""
    require("openml", f"Downloading {wanted}")
    import openml
    import requests
    from openml.exceptions import OpenMLServerError, OpenMLServerException, PyOpenMLError

    # The library's own cache holds pickles, and would keep each table three times.
    earlier = openml.config.get_config_as_dict()["cachedir"]
    DOWNLOADS.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=DOWNLOADS) as folder:
            openml.config.set_root_cache_directory(folder)
            frames = _download(openml, wanted)
    except OpenMLServerException as error:
        raise QbenchError(f"{wanted} cannot be had: {error.message}. Check its id.") from error
    except (requests.RequestException, OpenMLServerError) as error:
        raise UnreachableError(describe(error)) from error
    except PyOpenMLError as error:
        raise QbenchError(f"{wanted} cannot be had: {describe(error)}") from error
    finally:
        openml.config.set_root_cache_directory(earlier)
    # The table last, since it is the sign of a whole copy.
    for name, frame in reversed(list(zip(wanted.files, frames, strict=True))):
        with atomic(DOWNLOADS / name) as temporary:
            frame.to_parquet(temporary, index=False)
    return DOWNLOADS / wanted.files[0]


def _download(openml: Any, wanted: OpenML) -> list[pd.DataFrame]:
    task = openml.tasks.get_task(wanted.task) if wanted.task else None
    if task and not isinstance(task, openml.tasks.OpenMLClassificationTask):
        raise QbenchError(f"{wanted} is {task.task_type}. qbench covers classification only.")
    dataset = task.get_dataset() if task else openml.datasets.get_dataset(wanted.dataset)
    # Without the columns that OpenML marks as a row's id, or as to be ignored.
    table = dataset.get_data()[0]
    sparse = [name for name, kind in table.dtypes.items() if isinstance(kind, pd.SparseDtype)]
    table = table.astype({name: table.dtypes[name].subtype for name in sparse})
    target = task.target_name if task else dataset.default_target_attribute
    if target in table:
        table.attrs["target"] = target
    return [table, _test_folds(task, len(table), wanted)] if task else [table]


def _test_folds(task: Any, n_rows: int, wanted: OpenML) -> pd.DataFrame:
    n_repeats, n_folds, _ = task.get_split_dimensions()
    folds = np.full((n_rows, n_repeats), NEVER_TESTED, np.int16)
    for repeat, fold in np.ndindex(n_repeats, n_folds):
        train, test = task.get_train_test_split_indices(fold, repeat)
        is_partition = np.array_equal(np.sort(np.concatenate([train, test])), np.arange(n_rows))
        if not is_partition or (folds[test, repeat] != NEVER_TESTED).any():
            raise QbenchError(
                f"The splits of {wanted} are no cross-validation or holdout of all its rows. Name "
                f"its data set, {task.dataset_id}, and qbench draws its own."
            )
        folds[test, repeat] = fold
    return pd.DataFrame(folds).add_prefix("repeat_")


def find_table(wanted: OpenML) -> Path:
    if (path := wanted.find_copy()) is None:
        raise QbenchError(f"The files of {wanted} are gone. {how_to_supply(wanted)}")
    return path


def default_target(wanted: OpenML) -> str:
    if not (target := pd.read_parquet(find_table(wanted), columns=[]).attrs.get("target")):
        raise QbenchError(f"{wanted} names no single target. Give `target` in its entry.")
    return target


def read_test_folds(wanted: OpenML, n_rows: int) -> NDArray:
    """For each row and repeat, the fold in which it is tested, or NEVER_TESTED."""
    table = find_table(wanted)
    path = table.parents[1] / "folds" / table.name
    try:
        folds = pd.read_parquet(path).to_numpy(int)
    except (OSError, ValueError) as error:
        raise QbenchError(f"{path} is missing or damaged. {how_to_supply(wanted)}") from error
    if len(folds) != n_rows:
        raise QbenchError(
            f"{path} has {len(folds):,} rows, and {table} has {n_rows:,}. Replace or remove both."
        )
    return np.where(folds < (wanted.folds or np.inf), folds, NEVER_TESTED)
