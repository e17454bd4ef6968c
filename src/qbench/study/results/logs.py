"""Where each job's log is, and how the cause of a failure is found there."""

from pathlib import Path

from qbench.study.plan.tasks import RESULTS, CellTask
from qbench.study.results.records import read_current

FAILURE_MARK = "Failed: "


def log_path(study: str, stage: str, *names: str) -> Path:
    """For example results/default/logs/train/heart/qmc/r0.log."""
    return RESULTS / study / "logs" / ("/".join([stage, *names]) + ".log")


def failure_of(task: CellTask) -> str:
    """Say why a cell has no result, from the log of the first of its jobs that left none."""
    split, data, repeat = task.split, task.split.data, f"r{task.repeat}"
    jobs: list[tuple[Path, str, tuple[str, ...]]] = [
        (task.search_record, task.key, ("search", data.name, task.model, repeat)),
        (task.record, task.key, ("train", data.name, task.model, repeat)),
    ]
    if read_current(split.record, split.key) is None:
        jobs = [
            (data.source_record, data.key, ("download", data.folder.name)),
            (data.record, data.key, ("preprocess", data.folder.name)),
            (split.record, split.key, ("split", data.name, repeat)),
        ]
    elif (lender := task.recipe.backbone) and not (task.folder_of(lender) / "run.json").exists():
        return f"Its backbone {lender} failed."

    job = next((job for record, key, job in jobs if read_current(record, key) is None), jobs[-1][2])
    log = log_path(split.study, *job)
    if not log.is_file():
        return f"Its {job[0]} job has not run. Run the study again."
    for line in reversed(log.read_text(encoding="utf-8", errors="replace").splitlines()):
        if line.startswith(FAILURE_MARK):
            return f"{line.removeprefix(FAILURE_MARK)} (log: {log})"
    return (
        f"Its {job[0]} job ended without a result: it may have been stopped, or have run out of "
        f"memory, time or disk space. (log: {log})"
    )
