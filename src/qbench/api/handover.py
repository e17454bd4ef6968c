"""Hand a study's model to someone else: as a folder, in MLflow's registry, and with its card.

Each function takes the output folder of a run. `study`, `dataset`, `model` and `calibrator` choose
as they do for `qbench predict`: by default the recommended model, with its chosen calibrator.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from qbench.api import row_free
from qbench.api.models import Chosen, check_against_study, choose_model
from qbench.api.row_free import Offer
from qbench.saved.copies import copy_model, refuse_rare_categories, what_it_holds
from qbench.saved.spec import SPEC, Spec
from qbench.study.results.finished import choose, find_study, opened
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.tracking.destination import destination, is_own_database
from qbench.verdicts.options import RAW

if TYPE_CHECKING:
    from qbench.tracking.registry import Registered

FROM_ITS_STUDY = "Name the study's folder, and the ensemble is weighed again from other models."


def card(
    folder: str | Path,
    *,
    without_rows: bool = False,
    model: str | None = None,
    calibrator: str | None = None,
    dataset: str | None = None,
    study: str | None = None,
) -> str:
    """Return the model card, as Markdown. Nothing is fitted.

    With `without_rows`, it is the card of the model that `export` then writes.
    """
    with (
        _chosen(folder, study, dataset, model, calibrator) as chosen,
        _offer(chosen, calibrator, without_rows) as offer,
    ):
        return _card(offer, without_rows)


def register(
    folder: str | Path,
    name: str,
    *,
    alias: str | None = None,
    without_rows: bool = False,
    with_rows: bool = False,
    model: str | None = None,
    calibrator: str | None = None,
    dataset: str | None = None,
    study: str | None = None,
) -> "Registered":
    """Register the final model in MLflow, with a signature, an input example and its card.

    Parameters
    ----------
    name : str
        The registered model. If it has this very model as a version, no new one is made.
    alias : str, optional
        Points to the version from now on, as in ``models:/NAME@ALIAS``.
    without_rows : bool
        Upload no training row, as `export` does. This is the default in any MLflow but the
        folder's own mlflow.db. A category of only one or two rows is sent only if you give it.
    with_rows : bool
        Upload the whole model, with its training rows, even to a server.

    Returns
    -------
    Registered
        Its `uri` loads and serves the model from the store at its `tracking_uri`.
    """
    # MLflow takes seconds to import, and only this function needs it.
    from qbench.tracking.models import Form
    from qbench.tracking.registry import check_names, register_model

    check_names(name, alias)
    if with_rows and without_rows:
        raise QbenchError("--with-rows and --without-rows contradict each other. Give one of them.")
    with _chosen(folder, study, dataset, model, calibrator) as chosen:
        remedy = f"To send the rows to {destination()}, give --with-rows." * (not without_rows)
        is_unasked = not (with_rows or without_rows or is_own_database())
        without_rows = without_rows or is_unasked
        with _offer(chosen, calibrator, without_rows, remedy) as offer:
            text, form = _card(offer, without_rows), Form(offer.chosen.calibrator, without_rows)
            saved = offer.save()
            if is_unasked:
                refuse_rare_categories(saved)
            return register_model(chosen.plan, saved, form, name, alias, text)


def export(
    folder: str | Path,
    out: str | Path,
    *,
    without_rows: bool = False,
    model: str | None = None,
    calibrator: str | None = None,
    dataset: str | None = None,
    study: str | None = None,
) -> Path:
    """Write the final model into the new or empty folder `out`, which `qbench predict` takes.

    `folder` may also be a saved model's folder. With `without_rows`, no training row is written:
    a study's ensemble is weighed again from the models that keep no rows inside them, and any other
    model that keeps rows is refused.
    """
    source, target = Path(folder), Path(out).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise QbenchError(f"{out} exists, and is no empty folder. Name a new folder.")
    if (source / SPEC).exists():
        spec = Spec.read(source)
        check_against_study(source)
        choose("model", model, [spec.model])
        names = [RAW, *(entry.name for entry in spec.calibrators)]
        calibrator = choose("calibrator", calibrator or spec.calibrator, names)
        try:
            spec = copy_model(source, target, calibrator, without_rows)
        except QbenchError as error:
            if without_rows and spec.members:
                raise QbenchError(f"{error} {FROM_ITS_STUDY}") from error
            raise
    else:
        with (
            _chosen(folder, study, dataset, model, calibrator) as chosen,
            _offer(chosen, calibrator, without_rows) as offer,
        ):
            spec = copy_model(offer.save(), target, offer.chosen.calibrator, without_rows)
    progress.announce(f"Note: {out} has {spec.model}. {what_it_holds(spec)}")
    return target


@contextmanager
def _chosen(
    folder: str | Path,
    study: str | None,
    name: str | None,
    model: str | None,
    calibrator: str | None,
) -> Iterator[Chosen]:
    with opened(find_study(Path(folder), study)) as plan:
        yield choose_model(plan, name, model, calibrator)


def _offer(
    chosen: Chosen, calibrator: str | None, without_rows: bool, remedy: str = ""
) -> AbstractContextManager[Offer]:
    if without_rows:
        return row_free.without_rows(chosen, calibrator, remedy)
    return nullcontext(Offer(chosen))


def _card(offer: Offer, without_rows: bool) -> str:
    # The report's modules import matplotlib, which `export` does not need.
    from qbench.report.card import write_card

    chosen = offer.chosen
    names = chosen.dataset.name, chosen.model, chosen.calibrator
    return write_card(chosen.plan, *names, without_rows, offer.files, offer.cost)
