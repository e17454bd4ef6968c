"""The report's words and tables, as plain values for the page's template."""

from collections import Counter
from typing import Any

from qbench.report.views import DatasetView, ModelView
from qbench.study.settings import Dimension

CALIBRATION = ("brier", "log_loss", "ece", "ece_equal_mass", "ece_adaptive", "classwise_ece", "mce")
DISCRIMINATION = (
    "accuracy", "accuracy_validation", "accuracy_train",
    "precision", "recall", "specificity", "f1", "auc",
)  # fmt: skip


def describe_protocol(dataset: DatasetView) -> str:
    if dataset.description is None:
        return ""
    data, protocol = dataset.description, dataset.plan.splits[0].protocol
    shape = " × ".join(map(str, data["shape"]))
    what = f"rows of {shape} columns" if data["columns"] else f"images of {shape}"
    text = f"{data['n_rows']:,} {what}, in {len(data['classes'])} classes. "
    if dataset.method == "nested_cv":
        text += (
            f"Nested cross-validation with {protocol.outer_folds} outer and {protocol.inner_folds} "
            "inner folds: every row is a test row once."
        )
    else:
        text += "One split into training, validation and test rows"
        tested = [model.scores["n_test"] for model in dataset.finished]
        text += f", with {tested[0]:,.0f} test rows." if tested else "."
    if len(dataset.plan.splits) > 1:
        text += (
            f" Scores are means over {len(dataset.plan.splits)} repeats; figures show the first."
        )
    return text


def exceptions(dataset: DatasetView) -> list[str]:
    """Say wherever a model was treated unlike the others, or a score needs a caveat."""
    notes: dict[str, list[str]] = {}
    for model in dataset.finished:
        for note in _differences(model, dataset):
            notes.setdefault(note, []).append(model.entry.title)
    return [f"{', '.join(titles)}: {note}." for note, titles in notes.items()]


def _differences(model: ModelView, dataset: DatasetView) -> list[str]:
    task, scores = model.result.tasks[0], model.scores
    notes = []
    most_rows = max(other.scores["n_train"] for other in dataset.finished)
    limit = min(
        filter(None, [task.recipe.max_train_rows, task.split.protocol.max_train_rows]), default=None
    )
    if scores["n_train"] == limit:
        notes.append(f"trained on a subsample of {limit:,} rows")
    elif not task.recipe.refit and scores["n_train"] < most_rows:
        notes.append(
            f"not refitted with the validation rows, so trained on {scores['n_train']:,.0f} rows"
        )
    if len(model.result.tasks) < len(dataset.plan.splits):
        notes.append(f"ran {len(model.result.tasks)} of the {len(dataset.plan.splits)} repeats")

    searches = Counter(_describe_search(other) for other in dataset.finished)
    if _describe_search(model) != searches.most_common(1)[0][0]:
        notes.append(_describe_search(model))
    encodings = Counter(map(_describe_encoding, dataset.finished))
    if _describe_encoding(model) != encodings.most_common(1)[0][0]:
        notes.append(f"encoded with {_describe_encoding(model)}")
    trials = (model.result.trials(repeat) for repeat in range(len(model.result.tasks)))
    if failed := sum(table["value"].isna().sum() for table in trials):
        notes.append(f"{failed} of the trials failed (see trials.csv)")
    if scores["n_floored"]:
        notes.append("gave some true classes a probability of 0, which inflates the log-loss")
    undefined = [
        n for n in ("precision", "recall", "auc") if scores[f"{n}_classes"] < len(dataset.classes)
    ]
    if undefined:
        notes.append(f"classes without a defined {' or '.join(undefined)} are left out of its mean")
    return notes


def _describe_encoding(model: ModelView) -> str:
    options = model.result.tasks[0].encoding or ()
    return ", ".join(f"{key} = {value}" for key, value in options if key != "dtype")


def usual_search(dataset: DatasetView) -> str:
    return Counter(map(_describe_search, dataset.finished)).most_common(1)[0][0]


def _describe_search(model: ModelView) -> str:
    search, scores = model.result.tasks[0].search, model.scores
    if search is None:
        return "fixed settings, no search"
    sampler = "TPE" if search.sampler == "tpe" else search.sampler
    text = f"{scores['n_trials']:g} trials of {sampler} search for the best {search.objective}"
    limit = f", on at most {search.max_rows:,} rows" if search.max_rows else ""
    return text.replace("log_loss", "log-loss") + limit


def best_scores(dataset: DatasetView) -> dict[str, str]:
    """The best value of each score, as it is printed."""
    best = {}
    for name in (*CALIBRATION, *DISCRIMINATION):
        values = [model.scores[name] for model in dataset.finished if name in model.scores]
        if len(values) > 1 and name not in ("accuracy_train", "accuracy_validation"):
            best[name] = f"{(min if name in CALIBRATION else max)(values):.3f}"
    return best


def hyperparameters(model: ModelView) -> list[dict[str, str]]:
    """Each searched range with the value chosen in each fold, then the fixed settings."""
    recipe, folds = model.result.tasks[0].recipe, model.result.runs[0]["folds"]
    rows = [
        {
            "name": name,
            "range": _describe_range(dimension),
            "chosen": ", ".join(_short(fold["setting"][name]) for fold in folds),
        }
        for name, dimension in recipe.space.items()
    ]
    fixed = ", ".join(f"{name} = {_short(value)}" for name, value in recipe.params.items())
    if fixed or not rows:
        rows.append({"name": "", "range": "fixed", "chosen": fixed or "the estimator's defaults"})
    return rows


def _describe_range(dimension: Dimension) -> str:
    if bounds := dimension.int or dimension.float:
        return f"{bounds[0]:g} to {bounds[1]:g}" + (", log" if dimension.log else "")
    return ", ".join(map(_short, dimension.choice or []))


def _short(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def comparison_rows(compared: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Gather the compared values of each data set × model, under the worst of their verdicts."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for value in compared:
        rows.setdefault((value["dataset"], value["model"]), {})[value["metric"]] = value
    order = ("miss", "not run", "match", "not judged")
    return [
        {
            "dataset": dataset,
            "model": model,
            "metrics": values,
            "verdict": min((value["verdict"] for value in values.values()), key=order.index),
        }
        for (dataset, model), values in rows.items()
    ]
