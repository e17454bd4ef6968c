"""How a study treated its models, as plain values for the page's template."""

import re
import statistics
from pathlib import Path

from qbench.report.glossary import ENCODING, SHIFTS
from qbench.report.views import CellView, StudyDataset
from qbench.study.config.settings import MOST_GROWTH
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import DatasetPlan
from qbench.study.results.logs import cell_logs
from qbench.study.results.records import ScoresRecord
from qbench.study.training.splitters import GIVEN, METHODS
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.options import COMPARED, RAW
from qbench.verdicts.wording.words import a_score_of, capitalised, listing

ABOUT_GROUPS = re.compile(r"\d (groups|centres)\b|identifier in training\.$")
RESAMPLED = "takes no sampling weights, so it was fitted on a weighted resample of its rows"
FEW_EVENTS = 20
SMALL_CENTRES = (
    f"The typical centre has under {FEW_EVENTS} events. The means of O:E and the net benefit can "
    "then be biased, and their intervals miss too often. Merge small centres if you can."
)
WEIGHTED = (
    "With sampling weights, all means are weighted, and the uncertainty comes from the sampled "
    "rows. Calibration is tested by t tests on the weighted errors; noise floors and bands are "
    "approximate. Strata are not known, so the intervals of a stratified or case-control sample "
    "can be too wide."
)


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


def notes(plan: Plan, dataset: StudyDataset) -> dict[str, list[str]]:
    """How the models were treated, and where a score needs a caveat, by the page's anchors."""
    found: dict[str, list[str]] = {}
    models_by_note: dict[str, list[str]] = {}
    # In a tie, the baseline's words must not become the usual ones.
    baseline_last = sorted(dataset.finished, key=lambda model: model.family == "baseline")
    usual = statistics.mode(map(describe_search, baseline_last))
    for model in dataset.finished:
        own = _differences(model, dataset, usual)
        for note in own:
            models_by_note.setdefault(note, []).append(model.title)
        all_notes = dict.fromkeys([describe_search(model), *own])
        found[model.anchor] = [f"{capitalised(note)}." for note in all_notes]
    return found | {
        dataset.anchor: [
            f"Unless noted below: {usual}.",
            *(f"{', '.join(titles)}: {note}." for note, titles in models_by_note.items()),
            *[WEIGHTED] * dataset.evidence.is_weighted,
        ],
        f"{dataset.anchor}/scores": dataset.claims.two_bounds(),
        f"{dataset.anchor}/sets": _describe_sets(plan.datasets[dataset.name]),
        f"{dataset.anchor}/recalibration": _calibrator_warnings(dataset),
        f"{dataset.anchor}/importance": _describe_importance(dataset),
        f"{dataset.anchor}/centres": _describe_centres(dataset),
        f"{dataset.anchor}/shift": _describe_shift(plan.datasets[dataset.name], dataset),
        f"{dataset.anchor}/choice": _describe_choice(dataset.evidence),
    }


def model_files(model: CellView, plan: Plan, folder: Path) -> list[Path]:
    """The first repeat's results and the logs that are not empty, from the page's `folder`."""
    task = model.result.tasks[0]
    logs = [log for rule, log in cell_logs(task).items() if rule in ("search", "train")]
    own = [task.predictions, task.record, *[task.trials] * bool(task.search)]
    own, logs = ([path.relative_to(plan.folder) for path in paths] for paths in (own, logs))
    return own + [log for log in logs if (folder / log).is_file() and (folder / log).stat().st_size]


def _describe_choice(evidence: Evidence) -> list[str]:
    if evidence.choice is None:
        return []
    primary, scores = evidence.primary, evidence.choice["scores"]
    shown = dict.fromkeys([primary.name, "brier", "log_loss"])
    found = [a_score_of(COMPARED[k], scores) for k in shown]
    found.append(f"an accuracy of {scores['accuracy']:.3f}")
    notes = [
        "Each outer fold chose a model and a calibrator on its own training rows. On the test "
        f"rows, those choices together have {listing(found)}."
    ]
    if evidence.baseline_wins:
        notes.append("The baseline beats those choices, so `qbench predict` uses the baseline.")
    else:
        notes += [
            "Expect that on new rows, and not the best score on the leaderboard, which is partly "
            "luck.",
            "The bound on a simpler or faster model is against those choices too.",
            "`qbench predict` uses what was chosen on all folds.",
        ]
    if primary.name != "brier":
        notes.append(f"Models were chosen by {primary.noun}, and calibrators by Brier score.")
    return notes


def _describe_sets(plan: DatasetPlan) -> list[str]:
    source = plan.data.source
    promise = "The coverage holds on average, for new rows that are like the training rows."
    if source.test or source.time or source.centres:
        origin = "from another file" if source.test else "later"
        origin = "from other centres" if source.centres else origin
        promise = (
            f"The test rows are {origin} than the training rows, so the guarantee of 90% does not "
            "hold here. The table shows what was measured."
        )
    return [promise, "`qbench predict DIR FILE --coverage 0.9` gives the sets of new rows."]


def _describe_centres(dataset: StudyDataset) -> list[str]:
    if (found := dataset.evidence.centres) is None:
        return []
    events = [found["scores"][name]["n_events"] for name in found["combined"].get("oe_ratio", ())]
    are_small = "oe_ratio" in found["summary"] and statistics.median(events) < FEW_EVENTS
    notes = [
        "Each centre is predicted by the model and calibrator that were chosen, tuned and fitted "
        "without it. The model that you get is fitted on all centres."
    ]
    if "threshold" in found:
        notes.append(f"The net benefit is at a threshold of {found['threshold']:.3g}.")
    return notes + [SMALL_CENTRES] * are_small


def _describe_importance(dataset: StudyDataset) -> list[str]:
    if (found := dataset.importance) is None:
        return []
    times = "once" if found.n_shuffles == 1 else f"{found.n_shuffles} times"
    return [f"Each column was shuffled {times} among {found.n_rows:,} test rows."]


def _describe_shift(plan: DatasetPlan, dataset: StudyDataset) -> list[str]:
    if dataset.shift is None or plan.shift is None:
        return []
    at_full_strength = SHIFTS[plan.data.source.kind]
    kinds = dict.fromkeys(row["kind"] for row in dataset.shift.scores if row["strength"])
    return [
        f"Each point has {dataset.shift.scores[0]['n_test']:,.0f} test rows. The models and their "
        "calibrators have learned from clean rows alone.",
        *(f"At strength 1, {at_full_strength[kind]}." for kind in kinds),
        *[f"The foreign images are from {plan.shift.foreign}."] * bool(dataset.shift.foreign),
    ]


def _calibrator_warnings(dataset: StudyDataset) -> list[str]:
    warned: dict[str, dict[str, None]] = {}
    for model in dataset.finished:
        for assessment in model.assessed.values():
            for warning in assessment.get("warnings", []):
                warned.setdefault(warning, {})[model.title] = None
    return [f"{', '.join(titles)}, in some fold: {text}" for text, titles in warned.items()]


def _differences(model: CellView, dataset: StudyDataset, usual_search: str) -> list[str]:
    task, scores = model.result.tasks[0], model.scores
    notes = [f"cut by the time limit ({run.cut})" for run in model.result.runs if run.cut][:1]
    notes += [RESAMPLED] * model.resampled
    most_rows = max(other.scores["n_train"] for other in dataset.finished)
    if scores["n_train"] == (limit := task.row_limit()):
        notes.append(f"trained on a subsample of {limit:,} rows")
    elif not task.recipe.refit and scores["n_train"] < most_rows:
        notes.append(f"not refitted, so trained on {scores['n_train']:,.0f} rows")
    n_repeats, most = len(model.result.tasks), max(len(m.result.tasks) for m in dataset.finished)
    if n_repeats < most:
        notes.append(f"ran {n_repeats} of the {most} repeats, so all tests use no more")
    if dataset.calibrators and task.recipe.refit and not model.result.has_inner_fits(0):
        notes.append(
            "has no stored inner fits, so its calibrators are applied to the refit, whose "
            "outputs they never saw. Delete its cell's folder to train it again"
        )

    if describe_search(model) != usual_search:
        notes.append(describe_search(model))
    notes += _unusual_encoding(model, dataset) + _failed_trials(model)
    if scores["n_floored"]:
        notes.append("gave some true classes a probability of 0, which inflates the log-loss")
    n_classes = len(dataset.classes)
    undefined = [n for n in ("precision", "recall", "auc") if scores[f"{n}_classes"] < n_classes]
    if undefined:
        notes.append(f"classes without a defined {' or '.join(undefined)} are left out of its mean")
    return notes


def _unusual_encoding(model: CellView, dataset: StudyDataset) -> list[str]:
    if (own := model.result.tasks[0].encoding) is None:
        return []
    encodings = [e for other in dataset.finished if (e := other.result.tasks[0].encoding)]
    return [
        words[getattr(own, key)]
        for key, words in ENCODING.items()
        if getattr(own, key) != statistics.mode(getattr(each, key) for each in encodings)
    ]


def _failed_trials(model: CellView) -> list[str]:
    values = {t.trials: model.result.trials(t.repeat)["value"] for t in model.result.tasks}
    failed = {path: n for path, column in values.items() if (n := column.isna().sum())}
    if not failed:
        return []
    return [
        f"{sum(failed.values())} of its {sum(map(len, values.values()))} trials failed. Read the "
        f"errors in {listing(map(str, failed))}, and narrow the model's `space` to avoid them"
    ]


def describe_search(model: CellView) -> str:
    task, scores = model.result.tasks[0], model.scores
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
