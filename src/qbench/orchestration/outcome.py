"""Say what became of a run's jobs."""

from collections import Counter
from collections.abc import Iterator

from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import DatasetPlan
from qbench.study.results.logs import log_path, stated_cause
from qbench.study.results.records import ScoresRecord, ShiftRecord

CANNOT_START = "The study cannot start.\n"
STOPPED = "Stopped. Finished work is kept: run the same command to go on."


def _further_jobs(dataset: DatasetPlan) -> Iterator[str]:
    """What became of the jobs that are no cells, and that the report can do without."""
    for job in ("importance", "learning_curve", "shift"):
        log = log_path(dataset.study, f"{job}/{dataset.name}")
        if getattr(dataset, job) and log.exists() and (cause := stated_cause(log)):
            yield f"  Failed: the {job} job of {dataset.name}\n    {cause} (log: {log})"
    if dataset.shift and (shift := ShiftRecord.current(dataset.shift_record, dataset.shift_key)):
        yield f"  The report's Shift view has the scores of {dataset.name} under shift."
        yield from (f"    Warning: {warning}" for warning in shift.warnings)


def describe_cells(plan: Plan) -> str:
    counts: Counter[str] = Counter()
    notes: dict[tuple[str, str], list[str]] = {}
    cuts = []
    for name, dataset in plan.datasets.items():
        record = ScoresRecord.find(dataset.record)
        for model, cell in record.cells.items() if record else ():
            counts[cell.status] += 1
            if cell.status != "ok":
                notes.setdefault((cell.status, cell.reason), []).append(f"{name} × {model}")
            elif cell.reason:
                cuts.append(f"  {name} × {model}: {cell.reason}")

    lines = ["Cells: " + ", ".join(f"{count} {status}" for status, count in counts.items())]
    for (status, reason), cells in notes.items():
        lines.append(f"  {status.capitalize()}: {', '.join(cells)}\n    {reason}")
    lines += cuts
    lines += [line for dataset in plan.datasets.values() for line in _further_jobs(dataset)]
    if counts["failed"]:
        lines.append("  Fix any cause and run again: only the failed cells are retried.")
    return "\n".join(lines)
