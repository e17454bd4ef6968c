"""Has the data moved since a study, does its model still hold, and how is it best updated?"""

import os
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from qbench.api.classifier import as_in_a_job
from qbench.api.frames import as_pandas
from qbench.api.models import Chosen, InOwnFolder, found_model
from qbench.api.options import MonitorOptions, PathLike, UpdateOptions, existing, reading_of
from qbench.data.description import is_of_images
from qbench.monitor.checks import check
from qbench.monitor.new_data import NewData, read_new_data
from qbench.monitor.result import Monitoring
from qbench.monitor.update import updating
from qbench.monitor.update.updating import Updated
from qbench.saved.model import SavedModel
from qbench.saved.predictions import restore_lost_levels
from qbench.saved.spec import Origin
from qbench.support.errors import QbenchError, explained
from qbench.support.keywords import with_keywords


@with_keywords
@as_in_a_job
def monitor(folder: PathLike, data: Any, **options: Unpack[MonitorOptions]) -> Monitoring:
    """Compare new rows with those that the model was fitted on, and score the labelled ones.

    Parameters
    ----------
    data : DataFrame or path
        New rows, or new images.

    Returns
    -------
    Monitoring
        Its `drifted` lists the columns that have moved.
    """
    with found_model(folder, options) as found:
        return check(*_model_and_rows(found, data, options))


@with_keywords
@as_in_a_job
def update(folder: PathLike, data: Any, **options: Unpack[UpdateOptions]) -> Updated:
    """Compare ways to update the model on new labelled rows, and save the simplest that will do.

    The ways are: keeping it, a new intercept, a new slope too, and training again on all rows.
    An update is saved as the next version, which the other methods then use. The earlier ones stay.

    Parameters
    ----------
    data : DataFrame or path
        New rows, or new images, with their labels.

    Returns
    -------
    Updated
    """
    may_retrain, group = not options.get("no_retrain"), not options.get("no_group")
    with explained(), found_model(folder, options) as found:
        given = _model_and_rows(found, data, options, needs_labels=True)
        return updating.update(*given, may_retrain=may_retrain, group=group)


def _model_and_rows(
    found: Chosen | InOwnFolder, data: Any, options: MonitorOptions, needs_labels: bool = False
) -> tuple[SavedModel, str, Origin, NewData]:
    if not isinstance(data := as_pandas(data), pd.DataFrame | str | os.PathLike):
        raise QbenchError(f"Expected a data frame or a path, got {type(data).__name__}.")
    rows = data if isinstance(data, pd.DataFrame) else existing(data)
    reading, origin, description = reading_of(options), found.origin(), found.input_description()
    is_needed = bool(options.get("target")) or (needs_labels and not is_of_images(description))
    columns = options.get("target") or origin.target, origin.group

    def read(source: Path | pd.DataFrame) -> NewData:
        return read_new_data(source, description, reading, *columns, needs_target=is_needed)

    if isinstance(rows, Path):
        new = read(rows)
        return found.load(), found.calibrator, origin, new
    if is_of_images(description):
        raise QbenchError("This model takes images. Name an .npz, an image or a folder.")
    saved = found.load()
    return saved, found.calibrator, origin, read(restore_lost_levels(saved, rows)[0])
