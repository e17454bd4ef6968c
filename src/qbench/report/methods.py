"""How a study treated its models, as plain values for the page's template."""

import re
import statistics
from collections.abc import Iterator
from pathlib import Path

from qbench.report.glossary import ENCODING
from qbench.report.views import CellView, StudyDataset
from qbench.study.config.settings import MOST_GROWTH
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import DatasetPlan
from qbench.study.results.logs import cell_logs
from qbench.study.results.records import ScoresRecord
from qbench.study.training.splitters import GIVEN, METHODS
from qbench.verdicts.options import RAW
from qbench.verdicts.shapes import Centres
from qbench.verdicts.wording.words import capitalised, listing

ABOUT_GROUPS = re.compile(r"\d (groups|centres)\b|identifier in training\.$")
RESAMPLED = "takes no sampling weights, so it was fitted on a weighted resample of its rows"
FEW_EVENTS = 20


def describe_protocol(plan: DatasetPlan, scored: ScoresRecord) -> str:
    if (data := scored.dataset) is None or scored.method is None:
        return ""
    shape = " × ".join(map(str, data["shape"]))
    what = f"rows of {shape} columns" if data["columns"] else f"images of {shape}"
    if used := data.get("backbone"):
        what = f"images, as {shape} features of {used['name']} (revision {used['revision'][:10]})"
    text = f"{data['n_rows']:,} {what}, in {len(data['classes'])} classes. "
    if texts := data.get("texts"):
        names = listing(f"“{name}”" for name in texts)
        text += f"The text in {names} is encoded by TF-IDF and SVD, fitted on training rows. "
    text += METHODS[scored.method].format_map(vars(plan.splits[0].protocol))
    finished = [cell.assessed[RAW]["scores"] for cell in scored.cells.values() if cell.assessed]
    if finished and scored.method in GIVEN:
        text += f" {finished[0]['n_test']:,.0f} of the rows are test rows."
    text += "".join(f" {note}" for note in data["notes"] if ABOUT_GROUPS.search(note))
    if column := data.get("weights"):
        text += f" The sampling weights are from the column “{column}”."
    if len(plan.splits) > 1:
        text += f" Scores are means over {len(plan.splits)} repeats; diagrams show the first."
    return text


def notes(dataset: StudyDataset) -> dict[str, list[str]]:
    """How the models were treated, and where a score needs a caveat, by the page's anchors."""
    found: dict[str, list[str]] = {}
    models_by_note: dict[str, list[str]] = {}
    # In a tie, the baseline's words must not become the usual ones.
    baseline_last = sorted(dataset.finished, key=lambda model: model.family == "baseline")
    usual = statistics.mode(map(describe_search, baseline_last))
    for model in dataset.finished:
        own = list(_differences(model, dataset, usual))
        for note in own:
            models_by_note.setdefault(note, []).append(model.title)
        all_notes = dict.fromkeys([describe_search(model), *own])
        found[model.anchor] = [f"{capitalised(note)}." for note in all_notes]
    exceptions = (f"{', '.join(titles)}: {note}." for note, titles in models_by_note.items())
    return found | {dataset.anchor: [f"Unless noted below: {usual}.", *exceptions]}


def model_files(model: CellView, plan: Plan, folder: Path) -> list[Path]:
    """The first repeat's results and the logs that are not empty, from the page's `folder`."""
    task = model.task
    logs = [log for rule, log in cell_logs(task).items() if rule in ("search", "train")]
    own = [task.predictions, task.record, *[task.trials] * bool(task.search)]
    own, logs = ([path.relative_to(plan.folder) for path in paths] for paths in (own, logs))
    return own + [log for log in logs if (folder / log).is_file() and (folder / log).stat().st_size]


def are_small(centres: Centres) -> bool:
    events = [centres["scores"][c]["n_events"] for c in centres["combined"].get("oe_ratio", ())]
    return "oe_ratio" in centres["summary"] and statistics.median(events) < FEW_EVENTS


def calibrator_warnings(dataset: StudyDataset) -> dict[str, list[str]]:
    """The titles of the models that got each."""
    warned: dict[str, list[str]] = {}
    for model in dataset.finished:
        own = (text for each in model.assessed.values() for text in each.get("warnings", []))
        for text in dict.fromkeys(own):
            warned.setdefault(text, []).append(model.title)
    return warned


def _differences(model: CellView, dataset: StudyDataset, usual_search: str) -> Iterator[str]:
    result, scores, refit = model.result, model.scores, model.task.recipe.refit
    yield from [f"cut by the time limit ({run.cut})" for run in result.runs if run.cut][:1]
    yield from [RESAMPLED] * model.resampled
    if model.subsample:
        yield f"trained on a subsample of {model.subsample:,} rows"
    elif not refit and scores["n_train"] < max(m.scores["n_train"] for m in dataset.finished):
        yield f"not refitted, so trained on {scores['n_train']:,.0f} rows"
    if len(result.tasks) < (most := max(len(m.result.tasks) for m in dataset.finished)):
        yield f"ran {len(result.tasks)} of the {most} repeats, so all tests use no more"
    if dataset.calibrators and refit and not result.has_inner_fits(0):
        yield (
            "has no stored inner fits, so its calibrators are applied to the refit, whose "
            "outputs they never saw. Delete its cell's folder to train it again"
        )
    if (search := describe_search(model)) != usual_search:
        yield search
    encodings = [other.task.encoding for other in dataset.finished if other.task.encoding]
    for key, words in ENCODING.items() if model.task.encoding else ():
        usual = statistics.mode(getattr(each, key) for each in encodings)
        if (own := getattr(model.task.encoding, key)) != usual:
            yield words[own]
    values = {task.trials: result.trials(task.repeat)["value"] for task in result.tasks}
    if failed := {path: n for path, column in values.items() if (n := column.isna().sum())}:
        yield (
            f"{sum(failed.values())} of its {sum(map(len, values.values()))} trials failed. Read "
            f"the errors in {listing(map(str, failed))}, and narrow the model's `space` to avoid "
            "them"
        )
    if scores["n_floored"]:
        yield "gave some true classes a probability of 0, which inflates the log-loss"
    n_classes, names = len(dataset.classes), ("precision", "recall", "auc")
    if undefined := [name for name in names if scores[f"{name}_classes"] < n_classes]:
        yield f"classes without a defined {' or '.join(undefined)} are left out of its mean"


def describe_search(model: CellView) -> str:
    task, scores = model.task, model.scores
    search, params = task.search, task.recipe.params
    if task.recipe.is_ensemble:
        return (
            "weights chosen on the other models' inner predictions; its time is that of all their "
            "searches, and of its members' fits"
        )
    if task.recipe.is_baseline:
        how = "mapped to a probability on the training rows" if params["mapped"] else "as it is"
        return f"the column of that name, {how}"
    if search is None:
        return f"{'fixed' if params else 'default'} settings, no search"
    sampler = {"tpe": "TPE", "race": "racing"}.get(search.sampler, search.sampler)
    trials = "1 trial" if scores["n_trials"] == 1 else f"{scores['n_trials']:g} trials"
    text = f"{trials} of {sampler} search for the best {search.objective}"
    limit = f", on at most {search.max_rows:,} rows" if search.max_rows else ""
    shares = [own["share"] for own in model.assessed[RAW]["classes"] if own["share"]]
    if search.rows_for(shares) != search.max_rows and task.split.protocol.by_rarest_class:
        limit += f", or up to {MOST_GROWTH} times that since a class is rare"
    return text.replace("log_loss", "log-loss") + limit
