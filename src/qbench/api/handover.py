"""Hand a study's model to someone else: as a folder, in MLflow's registry, and with its card.

Each function takes the output folder of a run. `Study` has a method for each, which documents it.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from qbench.api.models import InOwnFolder, chosen_in
from qbench.api.options import ChoiceInFolder, PathLike
from qbench.api.row_free import Offer, offered
from qbench.saved.copies import copy_model, refuse_rare_categories, what_it_holds
from qbench.saved.spec import SPEC
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.tracking.destination import destination, is_own_database

if TYPE_CHECKING:
    from qbench.tracking.registry import Registered

FROM_ITS_STUDY = "Name the study's folder, and the ensemble is weighed again from other models."


def card(folder: PathLike, *, without_rows: bool = False, **choice: Unpack[ChoiceInFolder]) -> str:
    with (
        chosen_in(folder, choice) as chosen,
        offered(chosen, choice.get("calibrator"), without_rows) as offer,
    ):
        return _card(offer, without_rows)


def register(
    folder: PathLike,
    name: str,
    *,
    alias: str | None = None,
    without_rows: bool = False,
    with_rows: bool = False,
    **choice: Unpack[ChoiceInFolder],
) -> "Registered":
    # MLflow takes seconds to import, and only this function needs it.
    from qbench.tracking.models import Form
    from qbench.tracking.registry import check_names, register_model

    check_names(name, alias)
    if with_rows and without_rows:
        raise QbenchError("--with-rows and --without-rows contradict each other. Give one of them.")
    with chosen_in(folder, choice) as chosen:
        remedy = f"To send the rows to {destination()}, give --with-rows." * (not without_rows)
        is_unasked = not (with_rows or without_rows or is_own_database())
        without_rows = without_rows or is_unasked
        with offered(chosen, choice.get("calibrator"), without_rows, remedy) as offer:
            text, form = _card(offer, without_rows), Form(offer.chosen.calibrator, without_rows)
            saved = offer.save()
            if is_unasked:
                refuse_rare_categories(saved)
            return register_model(chosen.plan, saved, form, name, alias, text)


def export(
    folder: PathLike, out: PathLike, *, without_rows: bool = False, **choice: Unpack[ChoiceInFolder]
) -> Path:
    """`folder` may also be a saved model's folder."""
    source, target = Path(folder), Path(out).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise QbenchError(f"{out} exists, and is no empty folder. Name a new folder.")
    if (source / SPEC).exists():
        saved = InOwnFolder(source, choice)
        try:
            spec = copy_model(source, target, saved.calibrator, without_rows)
        except QbenchError as error:
            if without_rows and saved.spec.members:
                raise QbenchError(f"{error} {FROM_ITS_STUDY}") from error
            raise
    else:
        with (
            chosen_in(folder, choice) as chosen,
            offered(chosen, choice.get("calibrator"), without_rows) as offer,
        ):
            spec = copy_model(offer.save(), target, offer.chosen.calibrator, without_rows)
    progress.announce(f"Note: {out} has {spec.model}. {what_it_holds(spec)}")
    return target


def _card(offer: Offer, without_rows: bool) -> str:
    # The report's modules import matplotlib, which `export` does not need.
    from qbench.report.card import write_card

    chosen = offer.chosen
    names = chosen.dataset.name, chosen.model, chosen.calibrator
    return write_card(chosen.plan, *names, without_rows, offer.files, offer.cost)
