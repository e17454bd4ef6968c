"""Hide what is private in each text that goes to MLflow. The study's own files stay as they are."""

from collections.abc import Callable

from markupsafe import escape

from qbench.data.description import shareable_warnings
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import JobFiles
from qbench.study.results.records import ScoresRecord
from qbench.support.redaction import HIDDEN, QUOTED, without_private_urls


def hider(plan: Plan, files: JobFiles) -> Callable[[str], str]:
    downloads = [entry.download for entry in plan.dataset_entries.values() if entry.download]
    private = [download.url for download in downloads if not download.is_public]
    values = _quoted_values(plan, files)

    def hide(text: str) -> str:
        # As the report of an earlier release shows them.
        for value in values:
            text = text.replace(escape(value), HIDDEN)
        return without_private_urls(text, private)

    return hide


def _quoted_values(plan: Plan, files: JobFiles) -> set[str]:
    values: set[str] = set()
    for dataset in plan.datasets.values():
        if data := ScoresRecord.read(files[dataset.record]).dataset:
            shown = shareable_warnings(data, dataset.data.source.target)
            for whole, shared in zip(data["warnings"], shown, strict=True):
                values |= {*QUOTED.findall(whole)} - {*QUOTED.findall(shared)}
    return values
