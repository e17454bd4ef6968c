"""What MLflow's pages show: the descriptions in Markdown, and the view that the runs open in."""

import json
import re
from typing import Any

from qbench.data.description import shareable_warnings
from qbench.study.plan.keys import make_key
from qbench.study.plan.planning import Plan
from qbench.study.results.destination import ID_TAG, MODEL_TRAINING, VIEW, runs_page
from qbench.study.results.records import ScoresRecord, TrackRecord
from qbench.verdicts.shapes import Scores, Verdict
from qbench.verdicts.wording.tracker import verdict_points

REPORT = "report.html"
MAX_TEXT = 5000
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
        " If the browser's Back drops the columns, follow the second link."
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


def describe_cell(
    model: str, verdict: Verdict, scores: Scores, chosen: dict[str, Any], warnings: list[str]
) -> str:
    points = list(verdict_points(model, verdict, scores).items())
    if model == verdict["recommended"]["model"]:
        points[1:1] = _cautions(verdict, warnings)
    if chosen:
        settings = "; ".join(f"{name} = {_rounded(value)}" for name, value in chosen.items())
        points.append(("Chosen in the folds:", settings))
    return "\n".join(f"- **{heading}** {as_text(text)}" for heading, text in points)


def _rounded(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_rounded, value))})"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _cautions(verdict: Verdict, warnings: list[str]) -> list[tuple[str, str]]:
    """What the report shows beside a recommendation."""
    own = map(verdict["sentences"].get, ("disagreement", "caution"))
    return [("Warning:", text) for text in (*own, *warnings) if text]


def describe_study(
    plan: Plan, verdicts: dict[str, Verdict], records: dict[str, ScoresRecord], has_report: bool
) -> str:
    lines = [f"Open **{REPORT}** under **Artifacts**." if has_report else NO_REPORT, ""]
    for name, record in records.items():
        title, verdict = plan.dataset_entries[name].title, verdicts.get(name)
        points = _cautions(verdict, warnings_of(plan, name, record)) if verdict else []
        for status in ("failed", "skipped"):
            if models := [m for m, cell in record.cells.items() if cell.status == status]:
                points.append((f"{status.capitalize()}:", ", ".join(models)))
        advice = verdict["sentences"]["recommendation"] if verdict else "No verdict."
        lines.append(f"- **{as_text(title or name)}:** {as_text(advice)}")
        lines += [f"  - **{heading}** {as_text(text)}" for heading, text in points]
    # A cut must not part a recommendation from its warnings.
    if len(text := "\n".join(lines)) > MAX_TEXT - 500:
        text = text[: MAX_TEXT - 500].rpartition("\n- ")[0] + "\n\nThe report has the rest."
    return text


def warnings_of(plan: Plan, name: str, record: ScoresRecord) -> list[str]:
    target = plan.dataset_entries[name].target
    return shareable_warnings(record.dataset, target) if record.dataset else []
