"""Hand a study's model to someone else: as a folder, in MLflow's registry, and with its card.

Each public function takes the output folder of a run. A `Study` stands for its folder, and has them
as its methods.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from sklearn.linear_model import LogisticRegression

from qbench.api.models import Chosen, InOwnFolder, chosen_in
from qbench.api.options import ExportOptions, PathLike, RegisterOptions
from qbench.data.description import is_of_images
from qbench.saved.copies import copy_model, what_it_holds
from qbench.saved.finalize import finalize
from qbench.saved.kept_rows import why_rows_are_kept, why_words_are_kept
from qbench.saved.model import SavedModel
from qbench.saved.spec import SPEC, Spec
from qbench.study.migration.superseded import why_in_doubt
from qbench.study.plan.tasks import IN_PLACE, DatasetPlan, JobFiles, MovedFiles
from qbench.study.results.cells import gather_evidence
from qbench.study.results.destination import Registered, destination, is_own_database
from qbench.study.results.records import ScoresRecord
from qbench.study.steps.ensemble import ensemble
from qbench.study.steps.evaluate import evaluate
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import rooted
from qbench.support.keywords import with_keywords
from qbench.support.objects.trust import is_trusted
from qbench.support.own_code import import_object, is_stored, stored_files
from qbench.verdicts.judgement import is_useless
from qbench.verdicts.wording.words import listing, name_variant

OUTCOME = "qbench-outcome: "
FROM_ITS_STUDY = "Name the study's folder, and the ensemble is weighed again from other models."


class Markdown(str):
    """Text that a notebook shows formatted."""

    def _repr_markdown_(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Offer:
    """The model that is handed over. One with a `cost` stands in for an ensemble that needs rows.

    Its results are in `files`, as those of a study that has no model which needs rows.
    """

    chosen: Chosen
    without_rows: bool
    files: JobFiles = IN_PLACE
    cost: str = ""

    def save(self) -> Path:
        """Return the final model's folder."""
        chosen = self.chosen
        if self.cost:
            chosen.check_unchanged()
            finalize(chosen.dataset, chosen.model, self.files)
            progress.announce(f"Note: {self.cost}")
        else:
            chosen.save()
        chosen.warn_of_faults()
        return self.files[chosen.folder / SPEC].parent.absolute()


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
        wanted = options | {"without_rows": without_rows or is_unasked}
        with offered(chosen, wanted, remedy) as offer:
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


@contextmanager
def offered(chosen: Chosen, options: ExportOptions, remedy: str = "") -> Iterator[Offer]:
    """Refuse before anything is fitted."""
    without_rows = bool(options.get("without_rows"))
    if reason := without_rows and why_words_are_kept(chosen.description):
        raise QbenchError(
            f"No model of this study can do without its training rows: {reason}. {remedy}".strip()
        )
    if not (reason := without_rows and _why_rows_are_needed(chosen, chosen.model)):
        yield Offer(chosen, without_rows)
        return
    evidence, refusal = chosen.evidence, f"{chosen.model} cannot do without its training rows"
    free = [
        model
        for model in evidence.ranked
        if model in chosen.dataset.trained_models and not _why_rows_are_needed(chosen, model)
    ]
    if chosen.updated:
        others = "Update a model that can, or give --version 1."
    elif free and chosen.model in evidence.ensembles:
        # The final fit has rows, and the cache is where the study keeps those.
        (cache := chosen.dataset.data.folder.parent.absolute()).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="without-rows-", dir=cache) as folder:
            offer = _ensemble_of(free, chosen, options.get("calibrator"), Path(folder))
            if is_useless(evidence) or not is_useless(offer.chosen.evidence):
                yield offer
                return
        others = "The models that can are not shown to beat the class shares."
    elif free:
        scores = [f"{model} ({_brier(chosen, *evidence.chosen(model))})" for model in free]
        own = _brier(chosen, chosen.model, chosen.calibrator)
        others = (
            f"These can, best first: {', '.join(scores)}. Those are Brier scores, and its own is "
            f"{own}. Name one with --model."
        )
    else:
        others = "No model of this study can. Add one that does, such as lr, rf or boosting."
    raise QbenchError(f"{refusal}: {reason}. {others} {remedy}".strip())


def _ensemble_of(members: list[str], whole: Chosen, calibrator: str | None, folder: Path) -> Offer:
    """Weigh and score from the stored predictions, exactly as the study did. Nothing is trained."""
    name, kept = whole.model, {*members, whole.model, whole.dataset.baseline}
    cells = {model: tasks for model, tasks in whole.dataset.cells.items() if model in kept}
    dataset = whole.dataset.model_copy(update={"cells": cells, "importance": False, "shift": None})
    files = _written_to(folder, dataset, name)
    for task in cells[name]:
        ensemble(dataset, name, task.repeat, files)
    evaluate(dataset, files)
    evidence = gather_evidence(ScoresRecord.read(files[dataset.record]), dataset.scoring)
    assert evidence is not None
    weights = evidence.ensembles.get(name) or {members[0]: 1}
    # An ensemble of one member is just that member.
    model, default = evidence.chosen(name if len(weights) > 1 else next(iter(weights)))
    chosen = replace(
        whole,
        plan=whole.plan.model_copy(update={"datasets": {dataset.name: dataset}}),
        dataset=dataset,
        evidence=evidence,
        model=model,
        calibrator=calibrator or default,
    )
    needy = [member for member in whole.evidence.ensembles[name] if member not in members]
    parts = listing([f"{member} ({weight:.0%})" for member, weight in weights.items()])
    cost = (
        f"{name} includes {listing(needy)}, which cannot do without the training rows. This model "
        f"is weighed again from the other models, and has {parts}. On the test rows, its Brier "
        f"score is {_brier(chosen, model, chosen.calibrator)}, against "
        f"{_brier(whole, name, whole.calibrator)} for the study's "
        f"{name_variant(name, whole.calibrator)}. Lower is better."
    )
    return Offer(chosen, True, files, cost)


def _written_to(folder: Path, dataset: DatasetPlan, name: str) -> JobFiles:
    """Keep all that is written for the new ensemble away from the study's own results."""
    paths = [dataset.record, *(dataset.model_folder(model) / SPEC for model in dataset.cells)]
    for task in dataset.cells[name]:
        paths += [task.search_record, task.trials, task.record, task.predictions, task.inner_fits]
    return MovedFiles(IN_PLACE, {path: folder / path.relative_to(rooted()) for path in paths})


def _brier(chosen: Chosen, model: str, calibrator: str) -> str:
    return f"{chosen.evidence.scores(model, calibrator)['brier']:.3f}"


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


if __name__ == "__main__":
    try:
        answer = asdict(register_here(*json.loads(sys.argv[1])))
    except QbenchError as error:
        answer = {"error": str(error)}
    print(f"\n{OUTCOME}{json.dumps(answer)}")
