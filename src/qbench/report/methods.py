"""How a study treated its models, as plain values for the page's template."""

from collections import Counter

from qbench.report.views import CellView, StudyDataset
from qbench.study.plan.tasks import DatasetPlan
from qbench.study.results.records import ScoresRecord
from qbench.study.training.splitters import SPLITTERS


def describe_protocol(plan: DatasetPlan, scored: ScoresRecord) -> str:
    if (data := scored.dataset) is None or scored.method is None:
        return ""
    shape = " × ".join(map(str, data["shape"]))
    what = f"rows of {shape} columns" if data["columns"] else f"images of {shape}"
    text = f"{data['n_rows']:,} {what}, in {len(data['classes'])} classes. "
    text += SPLITTERS[scored.method](plan.splits[0].protocol).describe()
    if len(plan.splits) > 1:
        text += f" Scores are means over {len(plan.splits)} repeats; diagrams show the first."
    return text


def exceptions(dataset: StudyDataset) -> list[str]:
    """Say wherever a model was treated unlike the others, or a score needs a caveat."""
    notes: dict[str, list[str]] = {}
    for model in dataset.finished:
        for note in _differences(model, dataset):
            notes.setdefault(note, []).append(model.title)
    return [f"{', '.join(titles)}: {note}." for note, titles in notes.items()]


def calibrator_warnings(dataset: StudyDataset) -> list[str]:
    warned: dict[str, dict[str, None]] = {}
    for model in dataset.finished:
        for assessment in model.assessed.values():
            for warning in assessment.get("warnings", []):
                warned.setdefault(warning, {})[model.title] = None
    return [f"{', '.join(titles)}, in some fold: {text}" for text, titles in warned.items()]


def _differences(model: CellView, dataset: StudyDataset) -> list[str]:
    task, scores = model.result.tasks[0], model.scores
    notes = []
    most_rows = max(other.scores["n_train"] for other in dataset.finished)
    limit = task.row_limit()
    if scores["n_train"] == limit:
        notes.append(f"trained on a subsample of {limit:,} rows")
    elif not task.recipe.refit and scores["n_train"] < most_rows:
        notes.append(f"not refitted, so trained on {scores['n_train']:,.0f} rows")
    most_repeats = max(len(other.result.tasks) for other in dataset.finished)
    if len(model.result.tasks) < most_repeats:
        notes.append(
            f"ran {len(model.result.tasks)} of the {most_repeats} repeats, so all tests use no more"
        )
    if dataset.calibrators and task.recipe.refit and not model.result.has_inner_fits(0):
        notes.append(
            "trained by an earlier qbench, so its calibrators are applied to the refit, whose "
            "outputs they never saw. Delete its cell's folder to train it again"
        )

    encodings = Counter(map(_describe_encoding, dataset.finished))
    if _describe_search(model) != usual_search(dataset):
        notes.append(_describe_search(model))
    if task.encoding and _describe_encoding(model) != encodings.most_common(1)[0][0]:
        notes.append(f"encoded with {_describe_encoding(model)}")
    trials = (model.result.trials(repeat) for repeat in range(len(model.result.tasks)))
    if failed := sum(table["value"].isna().sum() for table in trials):
        notes.append(f"{failed} of the trials failed (see trials.csv)")
    if scores["n_floored"]:
        notes.append("gave some true classes a probability of 0, which inflates the log-loss")
    n_classes = len(dataset.classes)
    undefined = [n for n in ("precision", "recall", "auc") if scores[f"{n}_classes"] < n_classes]
    if undefined:
        notes.append(f"classes without a defined {' or '.join(undefined)} are left out of its mean")
    return notes


def _describe_encoding(model: CellView) -> str:
    options = model.result.tasks[0].encoding or ()
    return ", ".join(f"{key} = {value}" for key, value in options if key != "dtype")


def usual_search(dataset: StudyDataset) -> str:
    return Counter(map(_describe_search, dataset.finished)).most_common(1)[0][0]


def _describe_search(model: CellView) -> str:
    search, scores = model.result.tasks[0].search, model.scores
    if model.result.tasks[0].recipe.is_ensemble:
        return "weights chosen on the other models' inner predictions; its times are theirs, summed"
    if search is None:
        return "fixed settings, no search"
    sampler = "TPE" if search.sampler == "tpe" else search.sampler
    trials = "1 trial" if scores["n_trials"] == 1 else f"{scores['n_trials']:g} trials"
    text = f"{trials} of {sampler} search for the best {search.objective}"
    limit = f", on at most {search.max_rows:,} rows" if search.max_rows else ""
    return text.replace("log_loss", "log-loss") + limit
