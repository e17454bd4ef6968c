"""Has the data moved since a study, and does its model still hold?"""

import os
import re
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import pandas as pd

from qbench.api.models import check_against_study, choose_model
from qbench.data.description import Description, is_of_images
from qbench.monitor.checks import check
from qbench.monitor.new_data import NewData, read_new_data
from qbench.monitor.result import Monitoring
from qbench.saved.frames import restore_lost_levels
from qbench.saved.model import SavedModel
from qbench.saved.origin import Origin
from qbench.saved.spec import SPEC, Spec
from qbench.study.config.home import DEFAULTS
from qbench.study.plan.tasks import IN_PLACE
from qbench.study.results.finished import choose, find_study, opened
from qbench.support.errors import QbenchError
from qbench.support.files import read_catalog
from qbench.tables.reading import Reading
from qbench.verdicts.options import POSITIVE, RAW


def monitor(
    folder: str | os.PathLike[str],
    data: str | os.PathLike[str] | pd.DataFrame,
    *,
    model: str | None = None,
    calibrator: str | None = None,
    dataset: str | None = None,
    study: str | None = None,
    target: str | None = None,
    **reading: Any,
) -> Monitoring:
    """Compare new rows with those that a model was made on.

    Parameters
    ----------
    folder : path
        The output folder of a run, or a saved model's folder.
    data : path or DataFrame
        New rows, or new images. Rows that have a label are also scored.
    model, calibrator, dataset, study : str, optional
        As for `qbench predict`.
    target : str, optional
        The column of true classes, if it has another name than in the study.
    **reading
        How to read an ambiguous file: separator, decimal, encoding, header, sheet and missing.
    """
    folder, how, start = Path(folder).expanduser(), Reading.parse(reading), Path.cwd()
    rows = _path_or_frame(data)

    def compare(
        description: Description, origin: Origin, load: Callable[[], tuple[SavedModel, str]]
    ) -> Monitoring:
        def read(source: Path | pd.DataFrame) -> NewData:
            named = target or origin.target
            with chdir(start):
                return read_new_data(
                    source, description, how, named, origin.group, needs_target=bool(target)
                )

        if isinstance(rows, Path):
            # Before the model is fitted, so that a mistake in the file shows at once.
            new = read(rows)
            return check(*load(), origin, new)
        if is_of_images(description):
            raise QbenchError("This model takes images. Name an .npz, an image or a folder.")
        saved, used = load()
        return check(saved, used, origin, read(restore_lost_levels(saved, rows)[0]))

    if (folder / SPEC).exists():
        spec = Spec.read(folder)
        check_against_study(folder)
        if not spec.has_rows:
            raise QbenchError(
                f"{folder} was exported without its training rows, so there is nothing to compare "
                "with. Name the study's folder."
            )
        choose("model", model, [spec.model])
        names = [RAW, *(c.name for c in spec.calibrators)]
        used = choose("calibrator", calibrator or spec.calibrator, names)
        origin = spec.origin or _unknown_origin(folder, spec)
        return compare(spec.description, origin, lambda: (SavedModel.load(folder), used))
    with opened(find_study(folder, study)) as plan:
        chosen = choose_model(plan, dataset, model, calibrator)
        origin = Origin.of(chosen.dataset, chosen.model, chosen.evidence, IN_PLACE)
        return compare(chosen.description, origin, chosen.load)


def _path_or_frame(data: Any) -> Path | pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if not isinstance(data, str | os.PathLike):
        raise QbenchError(f"Expected a pandas data frame or a path, got {type(data).__name__}.")
    if not (path := Path(data).expanduser()).exists():
        raise QbenchError(f"There is no file {path}.")
    return path


def _unknown_origin(folder: Path, spec: Spec) -> Origin:
    """An earlier release did not store it, and only a note shows that the rows came in groups."""
    if any(re.search(r" forms [\d,]+ groups\.$", note) for note in spec.description["notes"]):
        raise QbenchError(
            f"The training rows of {folder} came in groups, and an earlier release saved it "
            "without their sizes. Name the study's folder."
        )
    scoring = read_catalog(DEFAULTS)["metrics"]
    return Origin(
        target=None,
        group=None,
        group_size=1,
        positive=POSITIVE,
        scoring=scoring,
        scores={},
        miscalibrated=[],
    )
