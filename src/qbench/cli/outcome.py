"""Say how a run came out, and what to do next."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qbench.cli.shared import print_wrapped
from qbench.orchestration.outcome import describe_cells
from qbench.study.plan.planning import Plan
from qbench.study.results.finished import read_verdicts
from qbench.study.results.records import LearningCurveRecord, Record, ScoresRecord, TrackRecord
from qbench.support.storage.bucket import as_url


def print_outcome(plan: Plan, shown: Path) -> None:
    if not Record.current(plan.record("report"), plan.keys["report"]):
        return
    print("\n" + describe_cells(plan))
    content = read_verdicts(plan.folder / "verdicts.json")
    if against := content.get("against"):
        _print_standings(plan, against)
    verdicts = {} if against else content["datasets"]
    for name, verdict in verdicts.items():
        print(f"\n{plan.dataset_entries[name].title}")
        sentences = [*verdict["sentences"].values(), *_remarks(plan, name)]
        print_wrapped(*(f"  {sentence}" for sentence in sentences))
    folder = as_url(shown) or (str(shown) if shown != Path() else os.path.relpath(plan.folder))
    folder = shlex.quote(folder)
    print()
    if verdicts:
        print(f"New rows: qbench predict {folder} FILE")
    if (tracked := TrackRecord.find(plan.record("track"))) and tracked.status == "ok":
        print(f"MLflow:   qbench ui {folder}")
    else:
        print(f"MLflow:   not up to date. Nothing is lost: try `qbench track {folder}`.")
        if tracked:
            print_wrapped(f"  {tracked.reason}")
    print(f"Report:   {(plan.folder / 'report.html').absolute()}")


def _remarks(plan: Plan, name: str) -> Iterator[str]:
    dataset = plan.datasets[name]
    curve = LearningCurveRecord.current(dataset.learning_curve_record, dataset.learning_curve_key)
    if curve and dataset.learning_curve:
        from qbench.verdicts.wording.beyond import more_data  # not above: it imports SciPy

        title = plan.model_entries[curve.model].title
        yield more_data(title, dataset.scoring.ranked_by, curve.points)
    if description := ScoresRecord.read(dataset.record).dataset:
        yield from (f"Warning: {warning}" for warning in description["warnings"])


def _print_standings(plan: Plan, against: dict[str, Any]) -> None:
    for group, found in against["groups"].items():
        for paragraph in found["sentences"]:
            print_wrapped("", paragraph)
        print(f"\nTable:    {(plan.folder / f'tables/against_{group}.md').absolute()}")
    print_wrapped("", *against["notes"])
