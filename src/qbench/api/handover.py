"""Hand a study's model to someone else: as a folder, in MLflow's registry, and with its card.

Each function takes the output folder of a run. A `Study` stands for its folder, and has them as
its methods.
"""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

from sklearn.linear_model import LogisticRegression

from qbench.api.display import Markdown
from qbench.api.models import Chosen, InOwnFolder, chosen_in
from qbench.api.options import ExportOptions, PathLike, RegisterOptions
from qbench.api.row_free import Offer, offered
from qbench.data.description import is_of_images
from qbench.saved.copies import copy_model, what_it_holds
from qbench.saved.model import SavedModel
from qbench.saved.spec import SPEC, Spec
from qbench.study.migration.superseded import why_in_doubt
from qbench.study.results.destination import Registered, destination, is_own_database
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.keywords import with_keywords
from qbench.support.objects.trust import is_trusted
from qbench.support.own_code import import_object, is_stored, stored_files

OUTCOME = "qbench-outcome: "
FROM_ITS_STUDY = "Name the study's folder, and the ensemble is weighed again from other models."


@with_keywords
def card(folder: PathLike, **options: Unpack[ExportOptions]) -> Markdown:
    """Return the model card, as Markdown. Only a logistic regression is fitted, for its equation.

    With `without_rows`, it is the card of the model that `export` then writes.
    """
    with chosen_in(folder, options) as chosen, offered(chosen, options) as offer:
        return Markdown(_card(offer))


@with_keywords
def register(folder: PathLike, name: str, **options: Unpack[RegisterOptions]) -> Registered:
    """Register the final model in MLflow, with a signature, an input example and its card.

    `without_rows` is the default in any MLflow but the folder's own mlflow.db. A category of only
    one or two rows is then sent only if you give that keyword yourself.

    Parameters
    ----------
    name : str
        The registered model. If it has this very model as a version, no new one is made.

    Returns
    -------
    Registered
        Its `uri` loads and serves the model from the store at its `tracking_uri`.
    """
    return _register_apart(os.fspath(folder), name, options)


def _register_apart(*given: Any) -> Registered:
    """In another process, since MLflow is steered by environment variables and global settings."""
    command = [sys.executable, "-P", "-m", __name__, json.dumps(given)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        outcome: dict[str, Any] = {"error": "Registering has stopped. See the output above."}
        for line in (raw.decode(errors="replace").rstrip() for raw in child.stdout or ()):
            if line.startswith(OUTCOME):
                outcome = json.loads(line.removeprefix(OUTCOME))
            elif line:
                progress.announce(line)
    if "error" in outcome:
        raise QbenchError(outcome["error"])
    return Registered(**outcome)


def register_here(folder: PathLike, name: str, options: RegisterOptions) -> Registered:
    """For a process that is qbench's own."""
    # MLflow takes seconds to import, and only this function needs it.
    from qbench.tracking.registry import Form, check_names, register_model

    alias = options.get("alias")
    with_rows, without_rows = options.get("with_rows"), options.get("without_rows")
    check_names(name, alias)
    if with_rows and without_rows:
        raise QbenchError("--with-rows and --without-rows contradict each other. Give one of them.")
    with chosen_in(folder, options) as chosen:
        remedy = f"To send the rows to {destination()}, give --with-rows." * (not without_rows)
        is_unasked = not (with_rows or without_rows or is_own_database())
        with offered(
            chosen, options | {"without_rows": without_rows or is_unasked}, remedy
        ) as offer:
            text, form = _card(offer), Form(offer.chosen.calibrator, offer.without_rows, is_unasked)
            return register_model(chosen.plan, offer.save(), form, name, alias, text)


@with_keywords
def export(folder: PathLike, out: PathLike, **options: Unpack[ExportOptions]) -> Path:
    """Write the final model into the new or empty folder `out`, which `qbench predict` takes."""
    without_rows = bool(options.get("without_rows"))
    source, target = Path(folder), Path(out).expanduser().resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise QbenchError(f"{out} exists, and is no empty folder. Name a new folder.")
    if (source / SPEC).exists():
        saved = InOwnFolder(source, options)
        try:
            spec = copy_model(saved.folder, target, saved.calibrator, without_rows)
        except QbenchError as error:
            if without_rows and saved.spec.members:
                raise QbenchError(f"{error} {FROM_ITS_STUDY}") from error
            raise
    else:
        with chosen_in(folder, options) as chosen, offered(chosen, options) as offer:
            spec = copy_model(offer.save(), target, offer.chosen.calibrator, without_rows)
    progress.announce(f"Note: {out} has {spec.title}. {what_it_holds(spec)}")
    return target


def _card(offer: Offer) -> str:
    # The report's modules import matplotlib, which `export` does not need.
    from qbench.report.card import write_card

    chosen = offer.chosen
    names = chosen.dataset.name, chosen.model, chosen.calibrator
    updates = Spec.read(chosen.updated).updates if chosen.updated else []
    regression: SavedModel | str | None = None
    try:
        if _is_logistic_regression(chosen):
            chosen.save()
            regression = SavedModel.load(chosen.folder)
    except (QbenchError, OSError) as error:
        progress.announce(f"Warning: the card has no equation. {error}")
        regression = "The final model could not be fitted or loaded, so its equation is missing."
    text = write_card(
        chosen.plan, *names, offer.without_rows, offer.files, offer.cost, updates, regression
    )
    doubt = why_in_doubt(chosen.plan, chosen.dataset)
    return f"**Warning:** {doubt}\n\n{text}" if doubt else text


def _is_logistic_regression(chosen: Chosen) -> bool:
    task = chosen.dataset.cells[chosen.model][0]
    if is_of_images(chosen.description) or not task.encoding or task.encoding.categories == "codes":
        return False
    path = task.recipe.estimator
    # Nothing of a user's is run just for a card, unless it is trusted.
    if is_stored(path) and all(is_trusted(file.read_bytes()) for file in stored_files([path])):
        return type(import_object(path)()) is LogisticRegression
    return path == "sklearn.linear_model.LogisticRegression"


if __name__ == "__main__":
    try:
        answer = asdict(register_here(*json.loads(sys.argv[1])))
    except QbenchError as error:
        answer = {"error": str(error)}
    print(f"\n{OUTCOME}{json.dumps(answer)}")
