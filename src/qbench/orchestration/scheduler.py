"""Put the scheduler's own reason in the log of a job that it has refused or ended."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from qbench.orchestration.snakemake_internals import FailedJob, Snakemake
from qbench.study.results.logs import FAILURE_MARK

# The words of the Slurm plugin, for a job and for an array, and of the cluster-generic plugin.
REFUSALS = (
    r"sbatch failed\. The error message was '(.*)'\.\n\s+sbatch call:",
    r"(failed array sbatch submission)",
    r"Error submitting jobscript \(exit code -?\d+\):\n(.*)For further error details",
)
# A job that ends as FAILED has stated its own cause.
ENDED = r"SLURM-job '([^']+)' failed.*SLURM status is: '(?!FAILED)([^']+)'"
RETRY = "Finished trials and epochs are kept: run again to go on."
REMEDIES = {
    "TIMEOUT": f"{RETRY} For more time, raise the model's `resources.minutes_per_trial`.",
    "OUT_OF_MEMORY": "For more memory, raise the model's `resources.mem_mb`.",
}


class SchedulerNotes(logging.Handler):
    """Listens to Snakemake's log. `folder` has the study's logs: a module sees others' jobs too."""

    def __init__(self, snakemake: Snakemake, folder: Path) -> None:
        super().__init__(logging.ERROR)
        self._snakemake, self._folder = snakemake, folder
        self._refused: set[tuple] = set()
        snakemake.listen(self)

    def growth(self, rule: str, wildcards: Any, attempt: int) -> int:
        """A retry asks for more memory and time, unless the scheduler has refused the job."""
        return 1 if _identity(rule, wildcards) in self._refused else attempt

    def emit(self, record: logging.LogRecord) -> None:
        job = self._snakemake.failed_job(record)
        if job is None or str(self._folder / "logs") not in str(job.log):
            return
        if (reason := _refusal(job.message)) is not None:
            self._refused.add(_identity(job.rule, job.wildcards))
            _note(
                job,
                f"The scheduler refused the job: {reason or 'it gave no reason'}.",
                "Check the profile's account and partitions, or cap `mem_mb` and `runtime` under "
                "its `resources`.",
            )
        elif ended := re.search(ENDED, job.message):
            number, state = ended.groups()
            _note(job, f"Slurm ended job {number} as {state}.", REMEDIES.get(state, RETRY))


def _identity(rule: str, wildcards: Any) -> tuple:
    return rule, frozenset(wildcards.items())


def _refusal(message: str) -> str | None:
    for pattern in REFUSALS:
        if found := re.search(pattern, message, re.DOTALL):
            return "; ".join(found[1].strip().splitlines()).rstrip(".")
    return None


def _note(job: FailedJob, cause: str, remedy: str) -> None:
    asked = f"It asked for {job.mem_mb} MB and {job.minutes} minutes."
    # An error here would hide the failure from Snakemake, which would wait for the job forever.
    with suppress(OSError):
        job.log.parent.mkdir(parents=True, exist_ok=True)
        with job.log.open("a", encoding="utf-8") as log:
            print(f"\n{FAILURE_MARK}{cause} {asked} {remedy}", file=log)
