"""What MLflow's pages show: the descriptions in Markdown, and the view that the runs open in."""

import json
import re

from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.results.records import ScoredCell, TrackRecord
from qbench.tracking.destination import ID_TAG, MODEL_TRAINING, VIEW, runs_page
from qbench.tracking.published import ADJUSTED_PVALUE, REPORT, Published
from qbench.verdicts.options import RAW
from qbench.verdicts.shapes import Verdict
from qbench.verdicts.wording.words import direction_in_words

DESCRIPTION_TAG = "mlflow.note.content"
NO_REPORT = "The report is missing, or older than the scores. Run `qbench report` to write it."
SHARED_EXPERIMENT = (
    "Several folders log a study of this name here, and their scores may not compare. Each has its "
    "own `study_id` tag, report and saved view. `qbench ui` opens the view of your folder."
)
# A comment in Markdown. It holds a hash of the text before it.
SIGNATURE = "\n\n[//]: # (qbench {})"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
# In their order, with their widths in pixels.
COLUMNS = {
    # First, because MLflow gives a skipped cell the same red cross as a failed one.
    "tags.`verdict`": 190,
    **{f"metrics.`{name}`": 100 for name in ("brier", "log_loss", "accuracy", "ece")},
    "tags.`miscalibration`": 150,
    "tags.`recommended`": 130,
    "tags.`reason`": 400,
}
NAME_COLUMN = {"attributes.`Run Name`": 230}


def experiment_tags(record: TrackRecord, stored: dict[str, str]) -> dict[str, str]:
    """The study's view, and the description above the list of runs."""
    view = VIEW_TAG + record.study_id
    is_shared = any(name.startswith(VIEW_TAG) and name != view for name in stored)
    run = f"#/experiments/{record.experiment_id}/runs/{record.last_run_id}"
    own_text = (
        f"[The report and the figures]({run}/artifacts/{REPORT}?{MODEL_TRAINING}) · "
        f"[The current models]({runs_page(record)})\n\n"
        "Each run is one model on one data set. Its child runs are single folds: do not rank them."
    )
    # There is one description for all, so its links would lead others to this study's report.
    text = SHARED_EXPERIMENT if is_shared else own_text
    return {
        view: _saved_view(record.study_id, is_shared),
        DESCRIPTION_TAG: updated_description(stored.get(DESCRIPTION_TAG), text),
    }


def _saved_view(study: str, is_shared: bool) -> str:
    """An address can filter and sort the runs, but only a saved view can choose the columns."""
    current = "tags.level = 'cell' and tags.superseded = 'false'"
    name = f"Current models of {study}" if is_shared else "Current models"
    state = {
        "searchFilter": f"{current} and tags.{ID_TAG} = '{study}'",
        "orderByKey": "metrics.`brier`",
        "orderByAsc": True,
        "selectedColumns": list(COLUMNS),
        "columnOrder": list(NAME_COLUMN | COLUMNS),
        "columnWidths": NAME_COLUMN | COLUMNS,
    }
    return json.dumps({"name": name, "createdAt": 0, "state": json.dumps(state)})


def updated_description(stored: str | None, text: str) -> str:
    """Users write their notes in the same field. Replace only our own text, if it is unedited."""
    signed = text + SIGNATURE.format(make_key(text))
    if not stored:
        return signed
    earlier = stored.partition(SIGNATURE.partition("{")[0])[0]
    ours = earlier + SIGNATURE.format(make_key(earlier))
    return signed + stored.removeprefix(ours) if stored.startswith(ours) else stored


def as_text(words: str) -> str:
    """Names of classes and causes of failures are the user's text, and no Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>&#|~]", lambda sign: f"&#{ord(sign[0])};", " ".join(words.split()))


def verdict_tags(model: str, verdict: Verdict) -> dict[str, str]:
    is_worse = model in verdict["worse_than_best"]
    untested = verdict.get("untested", {})  # an earlier release's verdict has no such key
    tie = untested.get("differences", "not significantly different")
    no_fault = untested.get("calibration", "no evidence")
    standing = "worse than the best" if is_worse else tie
    fault = verdict["miscalibrated"].get(model)
    return {
        "verdict": "best score" if model == verdict["best"] else standing,
        "miscalibration": direction_in_words(fault) if fault else no_fault,
        "recommended": str(model == verdict["recommended"]["model"]).lower(),
    }


def describe_cell(model: str, cell: ScoredCell, verdict: Verdict, pvalue: float) -> str:
    scores, tags = cell.assessed[RAW]["scores"], verdict_tags(model, verdict)
    best = as_text(verdict["best"])
    standing = {
        "best score": "the best test score",
        "worse than the best": f"shown to be worse than {best}",
        "not significantly different": f"not significantly different from {best}, the best",
    }
    lines = [
        f"**Brier score:** {scores['brier']:.3f} ({scores['brier_low']:.3f} to "
        f"{scores['brier_high']:.3f}), {standing.get(tags['verdict'], tags['verdict'])}.",
        f"**Miscalibration:** {as_text(tags['miscalibration'])} (p = {pvalue:.2g}). This is "
        f"`{ADJUSTED_PVALUE}`: `calibration_pvalue` is not adjusted for the number of models.",
    ]
    changes = {"helps": verdict["recalibration_helps"], "harms": verdict["recalibration_harms"]}
    for effect, variants in changes.items():
        if names := [variant["calibrator"] for variant in variants if variant["model"] == model]:
            lines.append(f"**Recalibration {effect}:** {as_text(', '.join(names))}.")
    if tags["recommended"] == "true":
        lines.insert(0, f"**Recommended.** {_advice(verdict)}")
    return "\n".join(f"- {line}" for line in lines)


def describe_study(plan: Plan, published: Published) -> str:
    has_report = REPORT in published.study_files()
    lines = [f"Open **{REPORT}** under **Artifacts**." if has_report else NO_REPORT, ""]
    for name, entry in plan.dataset_entries.items():
        if verdict := published.verdict(name):
            lines.append(f"- **{as_text(entry.title or name)}:** {_advice(verdict)}")
    return "\n".join(lines)


def _advice(verdict: Verdict) -> str:
    """Release 31bdf96 wrote no sentence for the recommendation."""
    return as_text(verdict["sentences"].get("recommendation", verdict["sentences"]["best"]))
