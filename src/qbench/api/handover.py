"""Hand a study's model to someone else: as a folder, in MLflow's registry, and with its card.

Each function takes the output folder of a run. `study`, `dataset`, `model` and `calibrator` choose
as they do for `qbench predict`: by default the recommended model, with its chosen calibrator.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from qbench import progress
from qbench.api.models import Chosen, choose_model, save_final_model
from qbench.errors import QbenchError
from qbench.saved.copies import copy_model, what_it_holds
from qbench.saved.kept_rows import why_rows_are_kept
from qbench.saved.spec import SPEC, Spec
from qbench.study.results.finished import choose, find_study, opened
from qbench.verdicts.options import RAW

if TYPE_CHECKING:
    from qbench.tracking.registry import Registered


def card(
    folder: str | Path,
    *,
    model: str | None = None,
    calibrator: str | None = None,
    dataset: str | None = None,
    study: str | None = None,
) -> str:
    """Return the model card, as Markdown. Nothing is fitted."""
    with _chosen(folder, study, dataset, model, calibrator) as chosen:
        return _card(chosen)


def register(
    folder: str | Path,
    name: str,
    *,
    alias: str | None = None,
    without_rows: bool = False,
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
        Upload no training row. A model that keeps rows inside it is refused.

    Returns
    -------
    Registered
        Its `uri` loads and serves the model from the store at its `tracking_uri`.
    """
    # MLflow takes seconds to import, and only this function needs it.
    from qbench.tracking.models import Form
    from qbench.tracking.registry import check_names, register_model

    check_names(name, alias)
    with _chosen(folder, study, dataset, model, calibrator) as chosen:
        text, form = _card(chosen, without_rows), Form(chosen.calibrator, without_rows)
        return register_model(chosen.plan, _save(chosen, without_rows), form, name, alias, text)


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
    """Write the final model into the new folder `out`, which `qbench predict` takes.

    `folder` may also be a saved model's folder. With `without_rows`, no training row is written,
    and a model that keeps rows inside it is refused.
    """
    source, target = Path(folder), Path(out).absolute()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise QbenchError(f"{out} exists. Name a new folder, or delete this one first.")
    if (source / SPEC).exists():
        spec = Spec.read(source)
        choose("model", model, [spec.model])
        names = [RAW, *(entry.name for entry in spec.calibrators)]
        calibrator = choose("calibrator", calibrator or spec.calibrator, names)
    else:
        with _chosen(folder, study, dataset, model, calibrator) as chosen:
            source, calibrator = _save(chosen, without_rows).absolute(), chosen.calibrator
    spec = copy_model(source, target, calibrator, without_rows)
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


def _card(chosen: Chosen, without_rows: bool = False) -> str:
    # The report's modules import matplotlib, which `export` does not need.
    from qbench.report.card import write_card

    return write_card(
        chosen.plan, chosen.dataset.name, chosen.model, chosen.calibrator, without_rows
    )


def _save(chosen: Chosen, without_rows: bool) -> Path:
    """Refuse before anything is fitted. Nothing is logged, since MLflow would get the rows."""
    if without_rows and (reason := _why_rows_are_needed(chosen, chosen.model)):
        others = [m for m in chosen.evidence.ranked if not _why_rows_are_needed(chosen, m)]
        remedy = (
            f"These can, best first: {', '.join(others)}. Name one with --model."
            if others
            else "No model of this study can. Add one that does, such as lr, rf or boosting."
        )
        raise QbenchError(f"{chosen.model} cannot do without its training rows: {reason}. {remedy}")
    save_final_model(chosen.plan, chosen.dataset, chosen.model, chosen.evidence)
    chosen.warn_of_faults()
    return chosen.dataset.model_folder(chosen.model)


def _why_rows_are_needed(chosen: Chosen, model: str) -> str | None:
    if members := chosen.evidence.ensembles.get(model):
        reasons = {member: _why_rows_are_needed(chosen, member) for member in members}
        return " and ".join(f"it includes {m} ({why})" for m, why in reasons.items() if why) or None
    recipe = chosen.dataset.cells[model][0].recipe
    # An argument that is searched for could have any value.
    arguments = recipe.params | dict.fromkeys(recipe.space)
    # An inner fit can have just half of a class's rows. The copy checks each fit's own count.
    smallest_class = min(chosen.description["class_counts"]) // 2
    return why_rows_are_kept(recipe.estimator, arguments, smallest_class)
