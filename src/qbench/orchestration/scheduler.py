"""Put the scheduler's own words in the log of a job that it has refused or ended."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from qbench.orchestration.wiring import Wiring
from qbench.study.results.logs import FAILURE_MARK
from qbench.support.errors import QbenchError

# The words of the Slurm plugin, for a job and for an array, and of the cluster-generic plugin.
REFUSALS = ("sbatch failed", "failed array sbatch submission", "Error submitting jobscript")
AFTER_REFUSAL = (
    "Check the profile's account and partitions, or cap `mem_mb` and `runtime` under its "
    "`resources`."
)
AFTER_END = (
    "Finished trials and epochs are kept: run again to go on. For more time or memory, raise the "
    "model's `resources.minutes_per_trial` or `resources.mem_mb`."
)


class SchedulerNotes(logging.Handler):
    """Listens to Snakemake's log, where a module sees the jobs of others too."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(logging.ERROR)
        self._wiring, self._refused = wiring, list[tuple]()
        wiring.snakemake.listen(self)

    def growth(self, rule: str, wildcards: Any, attempt: int) -> int:
        """A retry asks for more memory and time, unless the scheduler has refused the job."""
        return 1 if (rule, dict(wildcards.items())) in self._refused else attempt

    def emit(self, record: logging.LogRecord) -> None:
        wiring = self._wiring
        job, message = wiring.snakemake.failed_job(record)
        if job is None or str(wiring.prefix / wiring.plan.folder / "logs") not in job.log[0]:
            return
        if any(words in message for words in REFUSALS):
            self._refused.append((job.rule.name, job.wildcards_dict))
            verb, remedy = "refused", AFTER_REFUSAL
        # A job that ends as FAILED has stated its own cause.
        elif "SLURM status is" in message and "'FAILED'" not in message:
            verb, remedy = "ended", AFTER_END
        else:
            return
        reason = message.partition("sbatch call:")[0].partition("For further error details")[0]
        cause = f"The scheduler {verb} the job: {' '.join(reason.split()).rstrip('.')}."
        asked = f"{job.resources.get('mem_mb')} MB and {job.resources.get('runtime')} minutes"
        # An error here would hide the failure from Snakemake, which would wait for the job forever.
        with suppress(OSError, QbenchError):
            (path := Path(job.log[0])).parent.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8") as log:
                print(f"\n{FAILURE_MARK}{cause} It asked for {asked}. {remedy}", file=log)
            if remote := wiring.request.remote:
                remote.bucket.upload([str(path.relative_to(remote.folder))])
