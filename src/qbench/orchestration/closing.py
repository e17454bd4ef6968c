"""What happens when Snakemake has run out of jobs."""

import signal
import sys
import threading
from collections import Counter

from qbench.errors import describe
from qbench.files import read_json
from qbench.study.plan.planning import Plan
from qbench.study.results.records import read_current
from qbench.tracking.destination import how_to_open

_interrupted = threading.Event()


def watch_for_interrupt() -> None:
    """Note a Ctrl-C, which Snakemake hands to `onerror` like a failed job."""

    def note(*_: object) -> None:
        _interrupted.set()
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, note)


def salvage(plan: Plan) -> None:
    """After a failed job, report and track all that finished. Snakemake would stop short."""
    if _interrupted.is_set():
        print("Stopped. Finished work is kept: run the same command to go on.", file=sys.stderr)
        return
    from qbench.report.build import build_report
    from qbench.study.steps.aggregate import aggregate
    from qbench.study.steps.evaluate import evaluate
    from qbench.tracking.sync import track

    print("Some jobs failed. Writing the report for those that finished.", file=sys.stderr)
    try:
        for dataset in plan.datasets.values():
            evaluate(dataset)
        aggregate(plan)
        build_report(plan)
        track(plan)
    except Exception as error:
        print(f"The report could not be written. {describe(error)}", file=sys.stderr)
        return
    print_summary(plan)


def print_summary(plan: Plan) -> None:
    """Say what became of the cells, where the report is, and how to open MLflow."""
    if read_current(plan.record("report"), plan.keys["report"]) is None:
        # The run had another target.
        return
    lines = ["", describe_cells(plan), f"Report: {(plan.folder / 'report.html').absolute()}"]
    lines.append(f"MLflow: {how_to_open(read_json(plan.record('track')), plan.folder)}")
    print("\n".join(lines), file=sys.stderr)


def describe_cells(plan: Plan) -> str:
    counts: Counter[str] = Counter()
    notes: dict[tuple[str, str], list[str]] = {}
    for name, dataset in plan.datasets.items():
        for model, cell in read_json(dataset.record).get("cells", {}).items():
            counts[cell["status"]] += 1
            if cell["status"] != "ok":
                notes.setdefault((cell["status"], cell["reason"]), []).append(f"{name} × {model}")

    lines = ["Cells: " + ", ".join(f"{count} {status}" for status, count in counts.items())]
    for (status, reason), cells in notes.items():
        lines.append(f"  {status.capitalize()}: {', '.join(cells)}\n    {reason}")
    if counts["failed"]:
        lines.append("  Mend the cause and run again: only the failed cells are retried.")
    return "\n".join(lines)
