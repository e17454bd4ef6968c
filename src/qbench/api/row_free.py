"""Which of a study's models can do without their training rows, and an ensemble of only those."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from qbench.api.models import Chosen
from qbench.api.options import ExportOptions
from qbench.saved.finalize import finalize
from qbench.saved.kept_rows import why_rows_are_kept, why_words_are_kept
from qbench.saved.spec import SPEC
from qbench.study.plan.tasks import IN_PLACE, DatasetPlan, JobFiles, MovedFiles
from qbench.study.results.cells import gather_evidence
from qbench.study.results.records import ScoresRecord
from qbench.study.steps.ensemble import ensemble
from qbench.study.steps.evaluate import evaluate
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import rooted
from qbench.verdicts.judgement import is_useless
from qbench.verdicts.wording.words import listing, name_variant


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
